package steps

import (
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

var _ = Describe("A disturbance", func() {
	check := func(text string) error { return Check(trace.Line{Text: text}, testProfile, "", record.NewSecrets()) }

	It("is written as a step that can be read, whatever its names", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			text := rapid.StringMatching(`[a-z"\\ *]{1,6}`)
			d := trace.Disturbance{
				Kind: rapid.SampledFrom([]trace.DisturbanceKind{
					trace.DeleteChild, trace.ChangeChild, trace.PeerWrite, trace.KillBefore, trace.KillAfter, trace.FailRequest, trace.LoseAnswer,
					trace.Conflict, trace.HoldWatch, trace.MissStates, trace.StaleList, trace.StaleTerminating,
				}).Draw(t, "kind"),
				Operation:  rapid.SampledFrom(slices.Sorted(maps.Keys(trace.KillVerbs()))).Draw(t, "operation"),
				Object:     trace.Ref{Kind: "Widget", Name: text.Draw(t, "name")},
				Occurrence: rapid.IntRange(1, 120).Draw(t, "occurrence"), Code: 503, Path: trace.Path(text.Draw(t, "path")), Value: text.Draw(t, "value"),
				Removes: rapid.Bool().Draw(t, "removes"), Insists: rapid.Bool().Draw(t, "insists"),
			}
			NewWithT(t).Expect(check(d.Text())).To(Succeed())
			NewWithT(t).Expect(scenarios.Disturbs(d.Text())).To(BeTrue())
		})
	})

	It("is told from every other step", func() {
		for _, d := range slices.Concat(actions, assertions) {
			Expect(scenarios.Disturbs(d.Usage)).To(BeFalse(), d.Usage)
		}
	})

	It("cannot be an answer that Kubernetes would not give", func() {
		Expect(check(`its next write to the Widget "w" will fail with 404`)).To(MatchError(ContainSubstring("choose 429, 500, 503 or 504")))
	})
})
