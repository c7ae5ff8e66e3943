package verdict_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

var _ = Describe("Known findings", func() {
	fight := func(r *run) verdict.Scenario {
		r.install("a")
		r.loop(-1, r.flip)
		return r.result()
	}
	day := started.Truncate(24 * time.Hour)

	DescribeTable("an accept entry",
		func(entry trace.Accept, status verdict.Status, stale bool) {
			s := fight(begin(accepting(entry)))
			Expect(s).To(end(status, trace.Fight))
			Expect(verdict.Stale(entry, s.Findings)).To(Equal(stale))
		},
		Entry("by pattern", trace.Accept{Class: trace.Fight, Object: "ConfigMap/*"}, verdict.Pass, false),
		Entry("for a parent of the field", trace.Accept{Class: trace.Fight, Object: "*", Field: "data"}, verdict.Pass, false),
		Entry("on its last day", trace.Accept{Class: trace.Fight, Object: "*", Expires: day}, verdict.Pass, false),
		Entry("expired", trace.Accept{Class: trace.Fight, Object: "*", Expires: day.AddDate(0, 0, -1)}, verdict.Fail, false),
		Entry("for another class", trace.Accept{Class: trace.Churn, Object: "*"}, verdict.Fail, true),
		Entry("for part of the name", trace.Accept{Class: trace.Fight, Object: "ConfigMap/ns/conf"}, verdict.Fail, true),
		Entry("with a dot, which is no wildcard", trace.Accept{Class: trace.Fight, Object: "ConfigMap/ns/c.nfig"}, verdict.Fail, true),
		Entry("for part of the field's name", trace.Accept{Class: trace.Fight, Object: "*", Field: "data.own"}, verdict.Fail, true),
	)

	It("finds a loop on another field of an accepted object", func() {
		r := begin(accepting(trace.Accept{Class: trace.Fight, Object: "*", Field: "data.owner"}))
		r.install("a")
		r.loop(-1, r.flip)
		r.install("b")
		r.loop(-1, func(i int) { r.flip(i); r.set(config, "data.other", pick(i%2 == 0, "x", "y")) })
		Expect(r.result().Findings).To(HaveExactElements(HaveField("Fails()", false), HaveField("Fails()", true)))
	})

	It("finds a component that is not ready beside a known loop", func() {
		r := begin(accepting(trace.Accept{Class: trace.Fight, Object: "*"}))
		r.notReady()
		Expect(fight(r)).To(end(verdict.Fail, trace.Fight, trace.NotReady))
	})

	It("masks by baseline, and what an earlier scenario reported", func() {
		known := []string{fight(begin()).Findings[0].Fingerprint}
		s := fight(begin(func(h *trace.Header) { h.Baseline = known }))
		Expect(s).To(And(end(verdict.Pass, trace.Fight), HaveField("Findings", HaveEach(HaveField("Known.Source", verdict.InBaseline)))))
		r := open()
		r.scenario(trace.Scenario{Masked: known})
		Expect(fight(r).Findings).To(ConsistOf(HaveField("Known.Source", verdict.Repeated)))
	})

	DescribeTable("fingerprints",
		func(a, b string, equal bool) {
			of := func(name string) string {
				r := begin()
				r.add(trace.Event{Expectation: &trace.Expectation{Class: trace.Leak, Object: configMap(name), MaxChanges: new(-1)}})
				return r.result().Findings[0].Fingerprint
			}
			Expect(of(a)).To(pick(equal, Equal(of(b)), Not(Equal(of(b)))))
		},
		Entry("survive a generated suffix", "job-x7k2p", "job-9qzw4", true),
		Entry("survive a pod's name", "web-5d8f7c9b6d-x7k2p", "web-7b9c4f6d58-9qzw4", true),
		Entry("survive a UUID", "a-0e1f2a3b-1111-4222-8333-444455556666", "a-ffffeeee-aaaa-4bbb-8ccc-ddddeeeeffff", true),
		Entry("tell words apart", "web-config", "web-secret", false),
		Entry("tell ordinals apart", "db-0", "db-1", false),
	)

	Describe("Distinct", func() {
		finding := func(class trace.Class, known verdict.Source) verdict.Finding {
			r := begin()
			r.add(trace.Event{Expectation: &trace.Expectation{Class: class, Object: config, MaxChanges: new(-1)}})
			f := r.result().Findings[0]
			f.Known.Source = known
			return f
		}

		It("puts order-dependence above not-idempotent, and a failing finding above its masked twin", func() {
			order := finding(trace.OrderDependence, "")
			all := []verdict.Finding{finding(trace.NotIdempotent, ""), finding(trace.OrderDependence, verdict.Repeated), order}
			Expect(verdict.Distinct(all)).To(ConsistOf(order))
		})

		It("keeps a failing finding that only a masked one outranks", func() {
			failing := finding(trace.NotIdempotent, "")
			Expect(verdict.Distinct([]verdict.Finding{failing, finding(trace.OrderDependence, verdict.Accepted)})).To(ContainElement(failing))
		})
	})
})
