package live

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/observe"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

func TestLive(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "live")
}

var _ = Describe("the view", func() {
	var out *strings.Builder
	var state observe.State
	BeforeEach(func() {
		out = &strings.Builder{}
		state = observe.State{At: time.Second, Activity: []verdict.Activity{
			{Object: trace.CRD("a"), Changes: 1, Paths: []trace.Path{"spec.x"}, Writers: []string{"evil\x1b[2J\n"}},
		}}
	})

	It("prints each change and each piece of news once when piped, as text", func() {
		view := New(out)
		state.Gaps = []trace.Gap{{Resource: "pods", Reason: "the watch expired"}}
		view.Show(state, "down")
		Expect(out.String()).To(And(
			ContainSubstring(`changed CustomResourceDefinition/a changes=1 managers=evil\x1b[2J\n fields=spec.x`),
			ContainSubstring("gap pods: the watch expired"), ContainSubstring("reconnecting: down"), Not(ContainSubstring("\x1b")),
		))
		out.Reset()
		state.At, state.Activity[0].Ago = 2*time.Second, time.Second
		view.Show(state, "down")
		Expect(out.String()).To(BeEmpty())

		By("telling a change in a new window from the one before, although the count is the same")
		state.At, state.Activity[0].Ago = 5*time.Minute, 0
		view.Show(state, "")
		Expect(out.String()).To(And(ContainSubstring("changes=1"), ContainSubstring("reconnected")))
	})

	It("redraws a table that fits the terminal, with findings first", func() {
		for i := range 30 {
			state.Activity = append(state.Activity, verdict.Activity{Object: trace.CRD(fmt.Sprint(i, strings.Repeat("x", 99))), Changes: 1})
		}
		state.Findings = []verdict.Finding{{Class: trace.Fight, Object: state.Activity[30].Object}}
		rows := table(state, 70, 10)
		Expect(rows).To(And(HaveLen(10), HaveEach(MatchRegexp(`^[^\x1b\n]{1,70}$`))))
		Expect(rows[1]).To(MatchRegexp(`fight +CustomResourceDefinition/29x`))
		Expect(rows[9]).To(ContainSubstring("6 of 31"))

		view := &View{out: out, size: func() (int, int) { return 70, 12 }}
		view.Show(state, "")
		out.Reset()
		view.Show(state, "")
		Expect(out.String()).To(HavePrefix("\r\x1b[10A\x1b[J"))
	})
})
