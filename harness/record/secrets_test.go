package record_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/internal/content"
	. "github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

var configRef = trace.Ref{Kind: "ConfigMap", Namespace: "ns", Name: "a"}

// telltale starts every secret value of these tests.
const telltale = "hunter2"

var secretRef = trace.Ref{Kind: "Secret", Namespace: "ns", Name: "a"}

func asJSON(value any) string {
	text, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

var _ = Describe("Secrets", func() {
	var secrets *Secrets
	BeforeEach(func() { secrets = NewSecrets() })
	clean := And(Not(ContainSubstring(telltale)), Not(ContainSubstring(base64Of(telltale)[:8])), ContainSubstring("REDACTED"))
	awkward, long := telltale+`&"p@ss`, telltale+strings.Repeat("0123456789", 150)
	copyOf := func(value string) trace.Event {
		return trace.Event{Change: &trace.Change{Fields: content.Fields(configRef, []byte(`{"data":{"a":`+asJSON(value)+`}}`), secrets)}}
	}
	// store writes an event to a file, learns a value, and returns what the file holds in the end.
	store := func(e trace.Event, value string) string {
		path := filepath.Join(GinkgoT().TempDir(), "trace.gz")
		file, err := Create(path, secrets)
		Expect(err).NotTo(HaveOccurred())
		NewTape(trace.Header{}, file.Append).Append(e)
		secrets.Learn(value)
		Expect(file.Close()).To(Succeed())
		var last *trace.Event
		for last, err = range trace.File(path) {
			Expect(err).NotTo(HaveOccurred())
		}
		return asJSON(last)
	}

	DescribeTable("are taken out of text",
		func(value, text string) {
			secrets.Learn(value)
			Expect(secrets.Scrub("<" + text + ">")).To(And(clean, HavePrefix("<"), HaveSuffix(">")))
		},
		Entry("plain", awkward, awkward),
		Entry("without the final newline", telltale+"\n", telltale),
		Entry("in base64", awkward, base64Of(awkward)),
		Entry("in JSON", awkward, `hunter2\u0026\"p@ss`),
		Entry("quoted by a logger", awkward, strconv.Quote(awkward)),
		Entry("escaped in a URL", awkward, "postgres://me:"+url.QueryEscape(awkward)+"@db"),
		Entry("one line of several", "first\n"+long+"\nlast", long),
		Entry("the start of a value that was cut", long, long[:20]+trace.Ellipsis),
	)

	It("takes the longer of two values, and leaves short ones alone", func() {
		secrets.Learn(telltale)
		secrets.Learn(telltale + "-tail")
		secrets.Learn("yes")
		Expect(secrets.Scrub("yes " + telltale + "-tail")).To(Equal("yes " + secrets.Mask(telltale+"-tail")))
	})

	DescribeTable("are learned from",
		func(body string) {
			secrets.LearnSecret([]byte(body))
			Expect(secrets.Scrub(telltale)).To(clean)
		},
		Entry("a merge patch", `{"data":{"a":"`+base64Of(telltale)+`","b":null}}`),
		Entry("YAML", "apiVersion: v1\nkind: Secret\nstringData: {a: "+telltale+"}"),
	)

	DescribeTable("are masked unseen, and their changes still show",
		func(ref trace.Ref, format string) {
			with := func(value string) content.Content {
				return content.Of(ref, gjson.Parse(fmt.Sprintf(format, value)), secrets)
			}
			fields := content.Diff(with(telltale+"a"), with(telltale+"b"))
			Expect(fields).To(HaveLen(1))
			Expect(asJSON(fields)).To(clean)
		},
		Entry("in a Secret", secretRef, `{"data":{"a.txt":"%s"}}`),
		Entry("in last-applied", secretRef, `{"metadata":{"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"%s"}}}`),
		Entry("in a variable", configRef, `{"env":[{"name":"DB_PASSWORD","value":"%s"}]}`),
		Entry("in a private key", configRef, `{"pem":"-----BEGIN PRIVATE KEY-----%s"}`),
		Entry("in a list whose items have no names", configRef, `{"users":[{"user":"me","password":"%s"}]}`),
	)

	It("are masked differently in each run", func() {
		Expect(secrets.Mask("a")).NotTo(Equal(NewSecrets().Mask("a")))
	})

	It("covers a value that was stored before its Secret was seen", func() { Expect(store(copyOf(awkward), awkward)).To(clean) })

	It("covers a long value copied elsewhere", func() {
		secrets.Learn(long)
		Expect(store(copyOf(long), long)).To(clean)
	})

	It("covers a long value that was cut before its Secret was seen", func() { Expect(store(copyOf(long), long)).To(clean) })

	fields := []trace.Field{{From: telltale, To: telltale}}
	DescribeTable("covers every free text of an event, and changes only a copy",
		func(e trace.Event) {
			before := asJSON(e)
			Expect(store(e, telltale)).To(clean)
			Clean(secrets, &e)
			Expect(asJSON(e)).To(Equal(before))
		},
		Entry("a schema", trace.Event{Change: &trace.Change{Fields: []trace.Field{{Inside: fields}}}}),
		Entry("a refusal", trace.Event{Request: &trace.Request{Message: telltale}}),
		Entry("a log", trace.Event{Log: &trace.Log{Text: telltale}}),
		Entry("a crash", trace.Event{Process: &trace.Process{LogTail: []string{telltale}}}),
		Entry("a read", trace.Event{Read: &trace.Read{Fields: fields, Error: telltale}}),
		Entry("a step", trace.Event{Step: &trace.Step{Text: `is "` + telltale + `"`}}),
		Entry("an expectation", trace.Event{Expectation: &trace.Expectation{Text: telltale, Fields: []trace.FieldCheck{{Want: telltale, Got: telltale}}}}),
		Entry("a result", trace.Event{Result: &trace.Result{Failure: telltale, Lines: []trace.Line{{DocString: telltale, Table: [][]string{{telltale}}}}}}),
		Entry("a sample", trace.Event{Sample: &trace.Sample{Busy: telltale, Waiting: []trace.Waiting{{Why: telltale}}}}),
		Entry("a gap", trace.Event{Gap: &trace.Gap{Reason: telltale}}),
		Entry("an unchecked kind", trace.Event{Unchecked: &trace.Unchecked{What: telltale}}),
		Entry("an outline's name", trace.Event{Scenario: &trace.Scenario{Name: "log in (" + telltale + ")"}}),
	)

	It("covers log files", func() {
		path := filepath.Join(GinkgoT().TempDir(), "operator.log")
		Expect(os.WriteFile(path, []byte("one\ntwo "+telltale), 0o600)).To(Succeed())
		secrets.Learn(telltale)
		Expect(secrets.ScrubFiles(filepath.Dir(path))).To(Succeed())
		Expect(os.ReadFile(path)).To(BeEquivalentTo("one\ntwo " + secrets.Mask(telltale)))
	})
})
