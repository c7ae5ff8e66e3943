// Package examples_test checks the CI examples and the GitHub Action that they use.
package examples_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestExamples(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "examples")
}

const actionFile = "../../action.yml"

func read(path ...string) string {
	GinkgoHelper()
	data, err := os.ReadFile(filepath.Join(path...))
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func write(path, content string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(path), 0o777)).To(Succeed())
	Expect(os.WriteFile(path, []byte(content), 0o777)).To(Succeed())
}

// shell runs a command in dir, where settle only notes its arguments and exits with the given code.
func shell(dir string, settleExits int, env []string, argv ...string) int {
	GinkgoHelper()
	write(filepath.Join(dir, "settle-bin", "settle"), fmt.Sprintf("#!/bin/sh\nprintf '%%s\\n' \"$@\" > arguments\nexit %d\n", settleExits))
	command := exec.CommandContext(GinkgoT().Context(), argv[0], argv[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, GinkgoWriter, GinkgoWriter
	command.Env = append([]string{"PATH=" + filepath.Join(dir, "settle-bin") + ":" + os.Getenv("PATH")}, env...)
	Expect(command.Start()).To(Succeed())
	_ = command.Wait() // The exit code is the result.
	return command.ProcessState.ExitCode()
}

type step struct {
	ID, Run string
	Env     map[string]string
}

type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct{ Steps []step }
}

var _ = Describe("The GitHub Action", func() {
	var a action
	var dir string
	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		Expect(yaml.Unmarshal([]byte(read(actionFile)), &a)).To(Succeed())
	})

	// runStep runs a step's script as the runner does.
	runStep := func(id string, settleExits int, inputs map[string]string) int {
		s := a.Runs.Steps[slices.IndexFunc(a.Runs.Steps, func(s step) bool { return s.ID == id })]
		env := []string{"RUNNER_TEMP=" + dir, "GITHUB_OUTPUT=" + filepath.Join(dir, "outputs"), "GITHUB_ACTION_PATH=" + filepath.Join(dir, "source")}
		for name, expression := range s.Env {
			input := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
			Expect(a.Inputs).To(HaveKey(input))
			value, given := inputs[input]
			if !given {
				value = a.Inputs[input].Default
			}
			env = append(env, name+"="+value)
		}
		return shell(dir, settleExits, env, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", s.Run)
	}

	It("explores by default", func() {
		Expect(runStep("run", 0, nil)).To(BeZero())
		Expect(read(dir, "arguments")).To(Equal("explore\n--out=settle-out\n"))
	})

	It("passes inputs on as they are, and reports the exit code", func() {
		Expect(a.Runs.Steps).To(HaveEach(HaveField("Run", Not(ContainSubstring("${{")))))
		Expect(runStep("run", 4, map[string]string{
			"command": "run", "config": "my $(profile).yaml", "shard": "1/4", "baseline": "a;b", "args": "--tags\r\n  @a && ~@b\n\n*\n", "out": "my out",
		})).To(Equal(4))
		Expect(read(dir, "arguments")).To(Equal("run\n--out=my out\n--config=my $(profile).yaml\n--baseline=a;b\n--shard=1/4\n--tags\n@a && ~@b\n*\n"))
		Expect(read(dir, "outputs")).To(MatchRegexp(`^out=/.*/my out\nexit-code=4\n$`))
	})

	It("refuses an unknown command and a missing folder name", func() {
		Expect(runStep("run", 0, map[string]string{"command": "explore --keep"})).To(Equal(2))
		Expect(runStep("run", 0, map[string]string{"out": ""})).To(Equal(2))
		Expect(filepath.Join(dir, "arguments")).NotTo(BeAnExistingFile())
	})

	It("keys its cache on the source, docs apart", func() {
		need("shasum")
		keyAfter := func(file, content string) string {
			write(filepath.Join(dir, "source", file), content)
			write(filepath.Join(dir, "outputs"), "")
			Expect(runStep("source", 0, nil)).To(BeZero())
			return read(dir, "outputs")
		}
		key := keyAfter("main.go", "one")
		Expect(keyAfter("docs/a.md", "words")).To(Equal(key))
		Expect(keyAfter("main.go", "two")).NotTo(Equal(key))
	})

	It("passes actionlint in the example workflow, which a wrong input does not", func() {
		need("actionlint")
		workflow := filepath.Join(dir, ".github", "workflows", "settle.yaml")
		write(filepath.Join(dir, ".git", "HEAD"), "")
		write(filepath.Join(dir, "third_party", "settle", "action.yml"), read(actionFile))
		write(workflow, read("github-matrix.yaml"))
		Expect(shell(dir, 0, nil, "actionlint")).To(BeZero())
		write(workflow, strings.Replace(read("github-matrix.yaml"), "command: report", "comand: report", 1))
		Expect(shell(dir, 0, nil, "actionlint")).To(Equal(1))
	})
})

func need(tool string) {
	if _, err := exec.LookPath(tool); err != nil {
		fmt.Fprintf(os.Stderr, "SKIPPED: a check of the GitHub Action needs %s on PATH\n", tool)
		Skip(tool + " is not on PATH")
	}
}

var _ = It("The Indexed Job counts shards from 1, and fails only if settle could not judge", func() {
	claim, job, _ := strings.Cut(read("indexed-job.yaml"), "\n---\n")
	Expect(yaml.UnmarshalStrict([]byte(claim), new(corev1.PersistentVolumeClaim))).To(Succeed())
	var parsed batchv1.Job
	Expect(yaml.UnmarshalStrict([]byte(job), &parsed)).To(Succeed())
	container, dir := parsed.Spec.Template.Spec.Containers[0], GinkgoT().TempDir()
	for settleExits, want := range []int{0, 0, 2, 3, 0} {
		Expect(shell(dir, settleExits, []string{"JOB_COMPLETION_INDEX=0"}, append(container.Command, container.Args...)...)).To(Equal(want))
	}
	Expect(read(dir, "arguments")).To(ContainSubstring(fmt.Sprintf("--shard\n1/%d\n", *parsed.Spec.Completions)))
})

var _ = It("The Prow job holds a valid pod and script", func() {
	var config struct {
		Presubmits map[string][]struct {
			Name      string         `json:"name"`
			Decorate  bool           `json:"decorate"`
			AlwaysRun bool           `json:"always_run"`
			Spec      corev1.PodSpec `json:"spec"`
		} `json:"presubmits"`
	}
	Expect(yaml.UnmarshalStrict([]byte(read("prow.yaml")), &config)).To(Succeed())
	script := config.Presubmits["example/operator"][0].Spec.Containers[0].Args[0]
	Expect(shell(GinkgoT().TempDir(), 0, nil, "bash", "-n", "-c", script)).To(BeZero())
})
