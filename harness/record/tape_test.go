package record

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("Tape", func() {
	logged := func(text string) trace.Event { return trace.Event{Log: &trace.Log{Text: text}} }
	var read chan string
	var tape *Tape
	BeforeEach(func() {
		read = make(chan string, 10)
		tape = NewTape(trace.Header{}, func(e *trace.Event) {
			if e.Log != nil {
				read <- e.Log.Text
			}
		})
	})

	It("queues without waiting for a reader, and keeps the order", func() {
		tape.Pause(func() {
			tape.Queue(logged("a"))
			tape.Queue(logged("b"))
		})
		tape.Append(logged("c"))
		Expect([]string{<-read, <-read, <-read}).To(Equal([]string{"a", "b", "c"}))
	})

	DescribeTable("writes thresholds into its header",
		func(given, want trace.Thresholds) {
			var got trace.Thresholds
			NewTape(trace.Header{Thresholds: given}, func(e *trace.Event) { got = e.Header.Thresholds })
			Expect(got).To(Equal(want))
		},
		Entry("the defaults", trace.Thresholds{}, trace.DefaultThresholds()),
		Entry("those that it is given", trace.Thresholds{MinReturns: 5}, trace.Thresholds{MinReturns: 5}),
	)

	It("delivers a queued event although nothing follows it", func() {
		tape.Queue(logged("a"))
		Eventually(read).Should(Receive(Equal("a")))
	})
})
