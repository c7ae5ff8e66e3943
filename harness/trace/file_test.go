package trace_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/trace"
)

const (
	stored = "testdata/v1.jsonl.gz"
	header = `{"header":{"version":1}}` + "\n"
)

func collect(events iter.Seq2[*trace.Event, error]) (all []*trace.Event, err error) {
	for e, err := range events {
		if err != nil {
			return all, err
		}
		all = append(all, e)
	}
	return all, nil
}

func read(file []byte) ([]*trace.Event, error) { return collect(trace.Events(bytes.NewReader(file))) }

func write(g Gomega, events []*trace.Event) []byte {
	var file bytes.Buffer
	w := trace.NewWriter(&file)
	for _, e := range events {
		g.Expect(w.Write(e)).To(Succeed())
	}
	g.Expect(w.Close()).To(Succeed())
	return file.Bytes()
}

func zipped(text string) []byte {
	var file bytes.Buffer
	zip := gzip.NewWriter(&file)
	_, _ = io.WriteString(zip, text)
	_ = zip.Close()
	return file.Bytes()
}

// unzipped returns as much as the standard library can read.
func unzipped(file []byte) string {
	zip, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(zip)
	return string(text)
}

// changes returns a header and n small events.
func changes(n int, apart time.Duration) []*trace.Event {
	events := []*trace.Event{{Header: &trace.Header{Version: trace.FormatVersion}}}
	for i := range n {
		events = append(events, &trace.Event{At: time.Duration(i+1) * apart, Change: &trace.Change{
			Op: trace.Updated, Object: trace.Ref{Kind: "ConfigMap", Namespace: "ns", Name: strconv.Itoa(i % 500)}, UID: "uid", Writer: "operator",
			Fields: []trace.Field{{Path: "data.a", From: strconv.Itoa(i), To: strconv.Itoa(i + 1)}},
		}})
	}
	return events
}

var _ = Describe("A trace", func() {
	It("reads back as it was written", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g, text, events := NewWithT(t), rapid.String(), changes(0, 0)
			for _, at := range rapid.SliceOfN(rapid.Int64Min(0), 0, 10).Draw(t, "times") {
				events = append(events,
					&trace.Event{At: time.Duration(at), Log: &trace.Log{Text: text.Draw(t, "log")}},
					&trace.Event{At: time.Duration(at), End: &trace.End{Settled: at%2 == 0}},
					&trace.Event{At: time.Duration(at), Change: &trace.Change{Fields: []trace.Field{{Path: trace.Path(text.Draw(t, "path")), To: text.Draw(t, "to")}}}})
			}
			g.Expect(read(write(g, events))).To(Equal(events))
		})
	})

	It("takes text that is not UTF-8", func() {
		events := append(changes(0, 0), &trace.Event{Log: &trace.Log{Text: "a\xff"}})
		Expect(read(write(Default, events))).To(ContainElement(&trace.Event{Log: &trace.Log{Text: "a\ufffd"}}))
	})

	It("reads up to its last whole record, wherever it is cut", func() {
		const gzipHeader = 10
		events := changes(12, 90*time.Millisecond)
		file := write(Default, events)
		for size := gzipHeader; size < len(file); size++ {
			got, err := read(file[:size])
			Expect(err).To(MatchError(trace.ErrTruncated), "cut at %d", size)
			Expect(len(got)).To(BeNumerically(">=", strings.Count(unzipped(file[:size]), "\n")), "cut at %d", size)
			Expect(got).To(HaveExactElements(events[:len(got)]))
		}
	})

	It("is on disk up to each result without being closed", func() {
		var file bytes.Buffer
		w, events := trace.NewWriter(&file), append(changes(3, 1), &trace.Event{At: 4, Result: &trace.Result{}})
		for _, e := range events {
			Expect(w.Write(e)).To(Succeed())
		}
		got, err := read(file.Bytes())
		Expect(err).To(MatchError(trace.ErrTruncated))
		Expect(got).To(Equal(events))
	})

	DescribeTable("that is damaged names the file, the line and the cause",
		func(content func() []byte, message string) {
			path := filepath.Join(GinkgoT().TempDir(), "t.gz")
			Expect(os.WriteFile(path, content(), 0o600)).To(Succeed())
			_, err := collect(trace.File(path))
			Expect(err).To(MatchError(HavePrefix(path + ": " + message)))
		},
		Entry("no bytes", func() []byte { return nil }, "not a settle trace"),
		Entry("not gzipped", func() []byte { return []byte(header) }, "not a settle trace"),
		Entry("no lines", lines(""), "not a settle trace"),
		Entry("no header", lines(`{"end":{}}`), "line 1: a trace has one header"),
		Entry("two headers", lines(header+header), "line 2: a trace has one header"),
		Entry("a later version", lines(`{"header":{"version":3}}`), "line 1: format version 3"),
		Entry("bad JSON", lines(header+"{\n"+`{"end":{}}`), "line 2: "),
		Entry("a bad field of version 1", lines(header+`{"step":{"comparable":1}}`), "line 2: "),
		Entry("an unknown event", lines(header+`{"gaq":{}}`), "line 2: not exactly one event"),
		Entry("two events in one", lines(header+`{"gap":{},"end":{}}`), "line 2: not exactly one event"),
		Entry("an endless line", func() []byte { return zipped(header + strings.Repeat(" ", trace.MaxLine+1)) }, "line 2: longer than 32 MiB"),
		Entry("a wrong checksum", func() []byte {
			file := zipped(header)
			file[len(file)-5]++
			return file
		}, "line 2: gzip: invalid checksum"),
	)
})

func lines(text string) func() []byte { return func() []byte { return zipped(text) } }

func FuzzEvents(f *testing.F) {
	file, err := os.ReadFile(stored)
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	for line := range strings.Lines(unzipped(file)) {
		f.Add(header + line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		events, err := read(zipped(text))
		if err != nil {
			g.Expect(err).To(MatchError(MatchRegexp(`^(line \d+|not a settle trace): `)))
			return
		}
		g.Expect(read(write(g, events))).To(HaveLen(len(events)))
	})
}

func BenchmarkEvents(b *testing.B) {
	const n = 100_000
	g := NewWithT(b)
	file := write(g, changes(n, time.Millisecond))
	for b.Loop() {
		g.Expect(read(file)).To(HaveLen(n + 1))
	}
	b.ReportMetric(float64(b.N*n)/b.Elapsed().Seconds(), "events/s")
}
