package verdict_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
)

const placeholder trace.Class = "placeholder"

// placeholders is a made-up detector. It waits for config to lose a placeholder, and reports it at the deadline.
type placeholders struct{ detect.Base }

func (placeholders) Check(v *detect.View, _ detect.Moment) detect.Report {
	o := v.World.Object(config)
	if o == nil || o.Fields["data.a"] != `"TODO"` {
		return detect.Report{}
	}
	f := detect.NewFinding(placeholder, config, "is not filled in")
	return detect.Report{Holds: []detect.Hold{{Reason: "config is not filled in", Since: o.Since, Finding: f, Rank: detect.RankWaiting}}}
}

var _ = Describe("A new class needs only its detector", func() {
	install := func(adjust ...func(*trace.Header)) *run {
		r := begin(adjust...)
		r.Plug(placeholders{})
		r.install("a")
		r.set(config, "data.a", "TODO")
		return r
	}

	It("to hold a step open and let it pass", func() {
		r := install()
		Expect(r.look().Reason).To(Equal("config is not filled in"))
		r.loop(1, func(int) { r.set(config, "data.a", "1") })
		Expect(r.result()).To(end(verdict.Pass))
	})

	It("to fail a step, with a fingerprint that a baseline masks", func() {
		r := install()
		r.rest()
		Expect(r.result()).To(end(verdict.Fail, placeholder))
		f := r.result().Findings[0]
		Expect(f).To(And(HaveField("Step", "I install a"), HaveField("Fingerprint", HavePrefix("placeholder-"))))

		r = install(func(h *trace.Header) { h.Baseline = []string{f.Fingerprint} })
		r.rest()
		Expect(r.result()).To(And(end(verdict.Pass, placeholder), HaveField("Took", BeNumerically("<", 3*time.Second))))
	})

	It("to be accepted", func() {
		r := install(accepting(trace.Accept{Class: placeholder, Object: "ConfigMap/*"}))
		r.rest()
		Expect(r.result()).To(end(verdict.Pass, placeholder))
	})
})
