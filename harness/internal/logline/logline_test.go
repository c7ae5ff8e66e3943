package logline_test

import (
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/internal/logline"
	"github.com/settle-harness/settle/internal/testenv"
)

func TestLogline(t *testing.T) { testenv.Run(t, "logline") }

// read returns the last record of a log.
func read(log string) (entry logline.Entry) {
	var joiner logline.Joiner
	for line := range strings.SplitSeq(log, "\n") {
		entry = logline.Parse(joiner.Add(line))
	}
	return entry
}

var _ = DescribeTable("A reconcile's error is read",
	func(log string) {
		e := read(log)
		Expect(logline.Notable(e.Text)).To(BeTrue())
		Expect([]bool{e.IsError, e.Returned()}).To(HaveEach(true))
		Expect([]string{e.Controller, e.Object.Namespace, e.Object.Name, e.Cause()}).To(Equal([]string{"topic", "ns", "a", `no "x" y=1`}))
	},
	Entry("from zap's JSON", `{"level":"error","ts":1.5,"msg":"Reconciler error","controller":"topic","Topic":{"name":"b"},"namespace":"ns","name":"a","error":"no \"x\" y=1"}`),
	Entry("from JSON that was cut", logline.Cut(`{"level":"error","msg":"Reconciler error","controller":"topic","namespace":"ns","name":"a","error":"no \"x\" y=1","stacktrace":"`+strings.Repeat("x", 200), 150)),
	Entry("from zap's console", "2030-06-15T12:00:00Z\tERROR\tReconciler error\t"+`{"controller": "topic", "namespace": "ns", "name": "a", "error": "no \"x\" y=1"}`),
	Entry("from zap's console, in colour and of old", "1.6e+09\t\x1b[31mERROR\x1b[0m\tcontroller.topic\tReconciler error\t"+`{"name": "a", "namespace": "ns", "error": "no \"x\" y=1"}`),
	Entry("from klog", `E0615 12:00:00.000000      12 controller.go:353] "Reconciler error" err="no \"x\" y=1" controller="topic" namespace="ns" name="a"`),
	Entry("from klog's block", "E0615 12:00:00.000000      12 controller.go:353] \"Reconciler error\" err=<\n\tno \"x\" y=1\n > controller=\"topic\" namespace=\"ns\" name=\"a\""),
	Entry("from klog's JSON", `{"ts":1.5,"caller":"c.go:1","msg":"Reconciler error","controller":"topic","namespace":"ns","name":"a","err":"no \"x\" y=1"}`),
	Entry("from logr", `2030/06/15 12:00:00 "msg"="Reconciler error" "error"="no \"x\" y=1" "controller"="topic" "namespace"="ns" "name"="a"`),
	Entry("from slog's text", `time=2030-06-15T12:00:00Z level=ERROR msg="Reconciler error" controller=topic namespace=ns name=a err="no \"x\" y=1"`),
	Entry("from slog's default", `2030/06/15 12:00:00 ERROR Reconciler error controller=topic namespace=ns name=a err="no \"x\" y=1"`),
	Entry("from logfmt", `ts=2030-06-15T12:00:00Z caller=c.go:1 level=error controller=topic namespace=ns name=a msg="Reconciler error" err="no \"x\" y=1"`),
)

var _ = DescribeTable("The cause in free text leaves the time out",
	func(line, cause string) {
		e := logline.Parse(line)
		Expect(e.IsError).To(BeTrue())
		Expect(e.Cause()).To(Equal(cause))
	},
	Entry(nil, "E0615 12:00:00.000000 1 a.go:1] sync failed with size=3", "sync failed with size=3"),
	Entry(nil, "2030-06-15 12:00:00,123 ERROR no database", "no database"),
	Entry(nil, "[2030-06-15 12:00:00,123] kopf.objects [ERROR   ] no database", "kopf.objects [ERROR   ] no database"),
)

var _ = DescribeTable("A line is no error",
	func(line string) { Expect(logline.Parse(line).IsError).To(BeFalse()) },
	Entry(nil, `{"level":"info","msg":"Will retry","error":"conflict"}`),
	Entry(nil, `{"v":0,"msg":"Will retry","err":"conflict"}`),
	Entry(nil, `level=info msg="Log level is ERROR"`),
	Entry(nil, `I0615 12:00:00.000000 1 a.go:1] "Will retry" err="ERROR"`),
	Entry(nil, "2030-06-15T12:00:00Z\tINFO\tERROR count\t{}"),
	Entry(nil, `"level"=0 "msg"="Will retry" "error"="conflict"`),
	Entry(nil, "2030/06/15 12:00:00 INFO the level is ERROR"),
)

func writeToNilMap() (stack string) {
	defer func() {
		_ = recover()
		stack = string(debug.Stack())
	}()
	var m map[int]int
	m[0] = 1 //nolint:staticcheck // It is meant to panic.
	return ""
}

var _ = Describe("A panic", func() {
	DescribeTable("has its message read",
		func(log string) {
			e := read(log)
			Expect(e.Panic()).To(HaveField("Message", "bad (very)"))
		},
		Entry(nil, "panic: bad (very)"),
		Entry(nil, "panic: bad (very) [recovered, repanicked]"),
		Entry(nil, "fatal error: bad (very)"),
		Entry(nil, "2030/06/15 12:00:00 http2: panic serving [::1]:4: bad (very)"),
		Entry(nil, `{"level":"INFO","msg":"http: panic serving 127.0.0.1:4: bad (very)\ngoroutine 1 [running]:"}`),
		Entry(nil, "E0615 12:00:00.000000 1 runtime.go:79] Observed a panic: bad (very)"),
		Entry(nil, `E0615 12:00:00.000000 1 runtime.go:79] Observed a panic: &errors.errorString{s:"bad (very)"} (bad (very))`),
		Entry(nil, "E0615 12:00:00.000000 1 a.go:1] \"Observed a panic\" panic=\"bad (very)\" stacktrace=<\n\tgoroutine 1 [running]:\n >"),
		Entry(nil, "2030-06-15T12:00:00Z\tINFO\tObserved a panic in reconciler: bad (very)\t{}"),
		Entry(nil, `level=error msg="Reconciler error" error="panic: bad (very) [recovered]"`),
	)

	It("is traced to the function that caused it, not the one that recovers", func() {
		Expect(logline.OwnFrame(strings.Split(writeToNilMap(), "\n"))).To(MatchRegexp(`logline_test\.writeToNilMap at .*logline_test\.go:\d+$`))
	})

	It("is traced past the standard library and dependencies", func() {
		Expect(logline.OwnFrame([]string{
			"goroutine 1 [running]:", "reflect.Value.Set({0x1})", "\treflect/value.go:1 +0x1",
			"github.com/some/lib.Merge(...)", "\t/go/pkg/mod/github.com/some/lib@v1.0.0/merge.go:2",
			"op/controller.(*R).Reconcile(0x1, {0x2})", "\top/controller/r.go:3 +0x1",
		})).To(Equal("op/controller.(*R).Reconcile at op/controller/r.go:3"))
	})
})

var _ = It("reads back any error's text, and survives any cut", func() {
	rapid.Check(GinkgoT(), func(t *rapid.T) {
		text := "x" + rapid.String().Draw(t, "error")
		quoted, err := json.Marshal(text)
		g := NewWithT(t)
		g.Expect(err).NotTo(HaveOccurred())
		for _, line := range []string{fmt.Sprintf(`level=error msg=m err=%q`, text), fmt.Sprintf(`{"level":"error","error":%s}`, quoted)} {
			g.Expect(logline.Parse(line).Error).To(Equal(text))
			cut := logline.Parse(logline.Cut(line, rapid.IntRange(18, 60).Draw(t, "length")))
			g.Expect(cut.IsError).To(BeTrue())
		}
	})
})
