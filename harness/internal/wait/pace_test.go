package wait_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/internal/wait"
	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("The pace of an operator without metrics", func() {
	on := func(causes ...string) wait.Occasion {
		return wait.Occasion{Causes: causes, Bounds: trace.DefaultBounds()}
	}

	DescribeTable("shortens the quiet window to twice its longest pause", func(pause, want time.Duration) {
		var pace wait.Pace
		pace.Learn(on("+a"), pause)
		pace.Learn(on("+a"), 0)
		Expect(pace.Window(on("+a"))).To(Equal(want))
	},
		Entry("but to no less than a second", 10*time.Millisecond, time.Second),
		Entry("for a short timer", 2*time.Second, 4100*time.Millisecond),
		Entry("and not at all for a long one", 6*time.Second, time.Duration(0)),
	)

	It("says nothing of a new cause or a new state", func() {
		var pace wait.Pace
		pace.Learn(on("+a"), 0)
		Expect(pace.Window(on("+a", "-b"))).To(BeZero())
		first := on("+a")
		first.FirstVisit = true
		Expect(pace.Window(first)).To(BeZero())
	})
})
