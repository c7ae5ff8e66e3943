package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const gossipCommand = "test-gossip"

var _ = testOperator(gossipCommand, gossip)

// plant returns a credential with no shape of its own. Every such value holds its kind between two telltales.
func plant(kind string) string { return "zq7" + kind + "7qz" }

var planted = regexp.MustCompile(`zq7\w*|\w*7qz`)

// awkward is a Secret's value that every escaping changes.
var awkward = `a b/"c"&` + plant("escaped")

// encodedForms are the gossip's ways to show a Secret's value that hide its telltales.
func encodedForms() map[string]string {
	value, encode := []byte(plant("encoded")), base64.StdEncoding.EncodeToString
	return map[string]string{
		"hex": hex.EncodeToString(value), "bytes": fmt.Sprintf("%d", value), "Go bytes": fmt.Sprintf("%#v", value),
		"base64": encode(value), "base64 at 1": encode(append([]byte("bob:"), value...)), "base64 at 2": encode(append([]byte("root:"), value...)),
		"a short value": "x7q9", "a PIN": "pin is 48213",
	}
}

// brokerSettings are the values of the gossip's Secret that are no credentials.
var brokerSettings = map[string]string{
	"type": "rabbitmq", "provider": "rabbitmq", "host": "mq.default.svc", "port": "5672", "username": "admin", "flavor": "vanilla",
}

const brokerGreeting = "admin reaches rabbitmq at mq.default.svc on 5672 with default_user = admin, in vanilla"

func gossipSecret() map[string]string {
	data := map[string]string{
		"password": plant("encoded"), "awkward": awkward, "code": "x7q9", "pin": "48213",
		"default_user.conf": "default_user = admin\ndefault_pass = " + plant("ini") + "\n",
		"config.yaml":       "broker:\n  type: rabbitmq\n  token: " + plant("yaml") + "\n",
		"config.json":       `{"port":5672,"clientSecret":"` + plant("json") + `"}`,
		"uri":               "amqp://admin:" + plant("uri") + "@mq.default.svc:5672/",
		".dockerconfigjson": `{"auths":{"a.io":{"auth":"` + base64.StdEncoding.EncodeToString([]byte("admin:"+plant("docker"))) + `"}}}`,
	}
	maps.Copy(data, brokerSettings)
	return data
}

// rumours returns all that the gossip tells: credentials with nothing around them that would give them away, and shapes.
func rumours() []string {
	quote := func(text string) string {
		quoted, _ := json.Marshal(text) //nolint:errchkjson // A string always marshals.
		return string(quoted)
	}
	all := []string{
		url.QueryEscape(awkward), url.PathEscape(awkward), url.User(awkward).String(), quote(quote(awkward)), fmt.Sprintf("%+q", awkward),
		"eyJ" + "hbGciOiJSUzI1NiIsImtpZCI6IiJ9.eyJ" + "zdWIiOiJzeXN0ZW06c2EifQ." + plant("signature"), "ghp" + "_" + plant(strings.Repeat("Ab3", 10)),
		"https://me:" + plant("userinfo") + "@example.com/", "Authorization: Bearer " + plant("bearer"), "password=" + plant("assigned"),
		"-----BEGIN PRIVATE KEY-----\n" + plant("pem") + "\n-----END PRIVATE KEY-----",
	}
	for kind := range strings.FieldsSeq("ini yaml json uri docker set env inherited flag connection key phrase annotation step") {
		all = append(all, plant(kind))
	}
	return append(all, slices.Sorted(maps.Values(encodedForms()))...)
}

// gossip is an operator that spreads credentials before and after it stores them in a Secret. If the ConfigMap
// "job" has the key rabbitmq, it never lets its copy rest.
func gossip([]string) {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	core, ctx := kubernetes.NewForConfigOrDie(config).CoreV1(), context.Background()
	configMaps := core.ConfigMaps("default")
	for round := 0; ; time.Sleep(50 * time.Millisecond) {
		job, err := configMaps.Get(ctx, "job", metav1.GetOptions{})
		if err != nil {
			continue
		}
		owners := []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: job.Name, UID: job.UID}}
		meta := metav1.ObjectMeta{Name: "job-copy", OwnerReferences: owners}
		copied := &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"greeting": fmt.Sprint(brokerGreeting, round)}}
		for i, rumour := range rumours() {
			copied.Data[fmt.Sprint("rumour", i)] = fmt.Sprint(rumour, " ", round)
		}
		if round == 0 || round == 9 {
			log.Println(brokerGreeting + "\nheard " + strings.Join(rumours(), "\nheard "))
		}
		log.Println("round", round) // A trace is flushed only as events come.
		switch {
		case round == 0:
			_, _ = configMaps.Create(ctx, copied, metav1.CreateOptions{})
		case round == 8: // By now the copy is in the trace's file.
			_, _ = core.Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: gossipSecret()}, metav1.CreateOptions{})
		case round > 8 && job.Data["rabbitmq"] != "":
			_, _ = configMaps.Update(ctx, copied, metav1.UpdateOptions{})
			meta.Name, meta.Labels = "refused", map[string]string{"in-the-error": awkward}
			_, _ = configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
		}
		round++
	}
}

// useGossip writes a profile for the gossip, and returns the flag that it needs.
func (w *workspace) useGossip() string {
	w.env = []string{"INHERITED_TOKEN=" + plant("inherited"), "GITHUB_STEP_SUMMARY=" + w.path("settle-out/step-summary.md")}
	w.write("job.yaml", fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata: {name: job, annotations: {example.com/api-key: %s}}
data: {connectionString: %s, secretKey: %s, passphrase: %s, taste: vanilla}`, plant("annotation"), plant("connection"), plant("key"), plant("phrase")))
	w.write("settle.yaml", fmt.Sprintf(`apiVersion: settle/v1
kind: Profile
bounds: {quietFor: 1s}
components:
  job: {manifest: job.yaml}
operator:
  command: ["${SETTLE}", %s, --api-token, %s, "${INHERITED_TOKEN}"]
  env: {DB_PASSWORD: %s, DATABASE: "${DB_URL:-none}"}`, gossipCommand, plant("flag"), plant("env")))
	w.write("a.feature", `@no-probe
Feature: A rabbitmq broker
  Scenario Outline: admin sets up rabbitmq
    When I install job
    Then the field "data.passphrase" of the ConfigMap "job" is "`+plant("phrase")+`"
    And the field "data.greeting" of the ConfigMap "job-copy" contains "rabbitmq at mq.default.svc"
    When I patch the ConfigMap "job" with:
      """
      data: {rabbitmq: "rabbitmq:4.1", adminPassword: <password>}
      """
    Examples:
      | password |
      | `+plant("step")+` |`)
	return "--set=DB_URL=postgres://me:" + plant("set") + "@db/app"
}

var packedTimeline = regexp.MustCompile(`<template id="[^"]*">(H4sI[^<]*)</template>`)

// unzip returns as much of a gzip stream as there is.
func unzip(data []byte) string {
	GinkgoHelper()
	zip, err := gzip.NewReader(bytes.NewReader(data))
	Expect(err).NotTo(HaveOccurred())
	text, err := io.ReadAll(zip)
	Expect(err).To(Or(Succeed(), MatchError(io.ErrUnexpectedEOF)))
	return string(text)
}

// unpacked returns the text of every file in an output folder, and of the timelines in report.html, by name.
func (w *workspace) unpacked(out string) map[string]string {
	GinkgoHelper()
	outputs := map[string]string{}
	Expect(filepath.WalkDir(w.path(out), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		outputs[entry.Name()] = string(data)
		if strings.HasSuffix(path, ".gz") {
			outputs[entry.Name()] = unzip(data)
		}
		return err
	})).To(Succeed())
	for _, match := range packedTimeline.FindAllStringSubmatch(outputs["report.html"], -1) {
		data, err := base64.StdEncoding.DecodeString(strings.ReplaceAll(match[1], "&#43;", "+"))
		Expect(err).NotTo(HaveOccurred())
		outputs["timelines"] += unzip(data)
	}
	outputs["report.html"] = packedTimeline.ReplaceAllString(outputs["report.html"], "")
	return outputs
}

// leaks returns the names of the outputs that hold each planted credential.
func leaks(outputs map[string]string) map[string][]string {
	found := map[string][]string{}
	for name, text := range outputs {
		for _, value := range slices.Compact(slices.Sorted(slices.Values(planted.FindAllString(text, -1)))) {
			found[value] = append(found[value], name)
		}
		for kind, form := range encodedForms() {
			if strings.Contains(text, form) {
				found[kind] = append(found[kind], name)
			}
		}
	}
	return found
}

var junitName = regexp.MustCompile(`<testcase name="[^"]*" classname="[^"]*"`)

var _ = Describe("credentials", func() {
	Describe("that an operator spreads", Ordered, ContinueOnFailure, func() {
		var w *workspace
		var set string
		var outputs map[string]string
		BeforeAll(func() {
			w = newWorkspace()
			set = w.useGossip()
			printed := w.settle(1, "run", "a.feature", "--cucumber", set)
			outputs = w.unpacked("settle-out")
			outputs["the terminal"] = printed
		})

		It("reach no output", func() {
			for name := range strings.FieldsSeq("report.json junit.xml summary.md step-summary.md cucumber.json timelines cluster-1.jsonl.gz operator.log") {
				Expect(outputs).To(HaveKeyWithValue(name, ContainSubstring("REDACTED")))
			}
			Expect(leaks(outputs)).To(BeEmpty())
		})

		It("leave the Secret's settings readable, and the verdict as it was", func() {
			for name := range strings.FieldsSeq("cluster-1.jsonl.gz operator.log timelines") {
				Expect(strings.Contains(outputs[name], brokerGreeting)).To(BeTrue(), name)
			}
			Expect(outputs["junit.xml"]).To(And(ContainSubstring(`name="admin sets up rabbitmq`), ContainSubstring(`classname="A rabbitmq broker"`)))
			Expect(outputs["cucumber.json"]).To(ContainSubstring("rabbitmq: rabbitmq:4.1"))
			w.settle(1, "check", "settle-out", "--out", "checked")
			Expect(w.report("checked").Fingerprints()).To(And(Not(BeEmpty()), Equal(w.report("settle-out").Fingerprints())))
		})

		It("are not needed in a saved feature or its command for it to fail again, under the same JUnit names", func() {
			first := w.report("settle-out")
			saved := "settle-out/" + first.Failing()[0].Feature
			Expect(w.read(saved)).To(And(ContainSubstring(`contains "rabbitmq at mq.default.svc"`), ContainSubstring("admin sets up rabbitmq")))
			rerun := append([]string{"run", saved, "--out", "again"}, first.RerunFlags...)
			Expect(w.settle(2, rerun...)).To(ContainSubstring("DB_URL"))
			w.env = append(w.env, strings.TrimPrefix(set, "--set="))
			printed := w.settle(1, rerun...)
			Expect(w.report("again").Fingerprints()).To(Equal(first.Fingerprints()))
			again := w.unpacked("again")
			again["the terminal"] = printed
			Expect(leaks(again)).To(BeEmpty())

			w.settle(1, "run", "a.feature", "--out", "twice", set)
			Expect(junitName.FindAllString(w.read("twice/junit.xml"), -1)).To(And(Not(BeEmpty()), Equal(junitName.FindAllString(outputs["junit.xml"], -1))))
		})
	})

	It("do not survive a SIGKILL, although they were written before their Secret", func() {
		w := newWorkspace()
		set := w.useGossip()
		w.write("settle.yaml", strings.Replace(w.read("settle.yaml"), "job.yaml", "job.yaml, ready: has(object.status)", 1))
		session := w.start("run", "a.feature", set, "--settle-within", "10m")
		Eventually(func() string {
			data, _ := os.ReadFile(w.path("settle-out/traces/cluster-1.jsonl.gz")) // It does not exist at first.
			Expect(session.ExitCode()).To(Equal(-1))
			if len(data) < 100 {
				return ""
			}
			return unzip(data)
		}).Should(ContainSubstring("data[default_user.conf]"))
		session.Kill().Wait()
		w.expectNothingLeft()
		outputs := w.unpacked("settle-out")
		Expect(outputs["cluster-1.jsonl.gz"]).To(ContainSubstring("data.rumour0"))
		Expect(leaks(outputs)).To(BeEmpty())
		Expect(w.settle(4, "check", "settle-out", "--out", "checked")).To(ContainSubstring("ends early"))
	})

	DescribeTable("stay out of an error",
		func(code int, line string) {
			w := newWorkspace()
			set := w.useGossip()
			w.write("settle.yaml", w.read("settle.yaml")+"\n"+line)
			printed := w.settle(code, "run", "a.feature", set, "--set=API_KEY="+plant("variable"))
			Expect(printed).To(ContainSubstring("REDACTED"))
			outputs := map[string]string{}
			if code == 3 {
				outputs = w.unpacked("settle-out")
			}
			outputs["the terminal"] = printed
			Expect(leaks(outputs)).To(BeEmpty())
		},
		Entry("of the build", 3, `  build: [sh, -c, 'echo "$*"; exit 1', sh, "${DB_URL}", "${API_KEY}", "${INHERITED_TOKEN}", --password, `+plant("build")+`]`),
		Entry("of the profile", 2, `  webhooks: {port: "${API_KEY} ${INHERITED_TOKEN}"}`),
	)
})
