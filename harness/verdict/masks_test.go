package verdict_test

import (
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/harness/verdict/internal/detect"
)

func baselineOf(findings ...verdict.Finding) func(*trace.Header) {
	return func(h *trace.Header) {
		for _, f := range findings {
			h.Baseline = append(h.Baseline, f.Fingerprints()...)
		}
	}
}

// judged returns the finding that the judge makes of a detector's, under the given rules.
func judged(f detect.Finding, rules ...func(*trace.Header)) verdict.Finding {
	header := trace.Header{Started: started}
	for _, adjust := range rules {
		adjust(&header)
	}
	return verdict.Judged(f, &header)
}

func failsWith(cause string) detect.Finding {
	f := detect.NewFinding(trace.NotReady, trace.Ref{Kind: "Controller", Name: "main"}, "keeps failing")
	f.Cause = cause
	return f
}

func differsIn(class trace.Class, object trace.Ref, paths ...trace.Path) detect.Finding {
	f := detect.NewFinding(class, object, "differs")
	for _, path := range paths {
		f.Fields = append(f.Fields, detect.FieldValues{Path: path, Values: []string{"a", "b"}})
	}
	return f
}

var _ = Describe("A baseline", func() {
	DescribeTable("of a stored run",
		func(base, name string, known bool) {
			findings := judgeStored(name, baselineOf(judgeStored(base, nil).Findings...)).Findings
			Expect(findings).To(HaveEach(HaveField("Fails()", !known)))
		},
		EntryDescription("of %s masks %s: %t"),
		Entry(nil, "condition-dip", "condition-dip", true), Entry(nil, "timer-timestamp", "timer-timestamp", true),
		Entry(nil, "condition-dip", "timer-timestamp", false), Entry(nil, "timer-timestamp", "condition-dip", false),
		Entry(nil, "status-timestamp", "status-timestamp", true), Entry(nil, "status-timestamp", "noop-updates", false),
		Entry(nil, "status-timestamp", "condition-dip", false), Entry(nil, "status-timestamp", "timer-timestamp", false),
	)

	It("masks some of its fields, and no other", func() {
		base := baselineOf(judged(differsIn(trace.NotIdempotent, config, "data.a", "data.b", "spec.volumes[job-x7k2p]")))
		Expect(judged(differsIn(trace.NotIdempotent, config, "data.b", "spec.volumes[job-9qzw4]"), base).Fails()).To(BeFalse())
		Expect(judged(differsIn(trace.NotIdempotent, config, "data.b", "data.c"), base).Fails()).To(BeTrue())
	})

	It("masks an object under another hash, also by a stored fingerprint that holds the hash", func() {
		leak := func(name string, rules ...func(*trace.Header)) verdict.Finding {
			return judged(detect.NewFinding(trace.Leak, configMap(name), "stays"), rules...)
		}
		for before, now := range map[string]string{"id-a3f9c1": "id-07be42", "auth-mfrggzdfmztwq2lk": "auth-nnwg23tpobyxe43u"} {
			Expect(leak(now, baselineOf(leak(before))).Fails()).To(BeFalse())
			Expect(leak(now, accepting(leak(before).Entries()...)).Fails()).To(BeFalse())
		}
		Expect(leak("id-config", baselineOf(leak("id-a3f9c1"))).Fails()).To(BeTrue())
		stored := func(h *trace.Header) {
			h.Baseline = []string{fmt.Sprintf("leak-%012x", xxhash.Sum64String("/ConfigMap/ns/id-a3f9c1")>>16)}
		}
		Expect(leak("id-a3f9c1", stored).Fails()).To(BeFalse())
		Expect(leak("id-07be42", stored).Fails()).To(BeTrue())
	})

	It("masks every field and cause if it was written with none", func() {
		f := differsIn(trace.NotIdempotent, config, "data.a")
		f.Cause = "because"
		Expect(judged(f, func(h *trace.Header) { h.Baseline = []string{judged(f).Fingerprint} }).Fails()).To(BeFalse())
	})

	It("masks a loop whatever else happened to change beside it", func() {
		churn := func(progress int, rules ...func(*trace.Header)) verdict.Scenario {
			r := begin(rules...)
			r.install("a")
			r.loop(-1, func(i int) {
				r.set(config, "data.id", "id"+strconv.Itoa(i), "data.phase", strconv.Itoa(min(i, progress)))
			})
			return r.result()
		}
		base, busier := churn(0).Findings[0], churn(3).Findings[0]
		Expect(busier.Fields).To(HaveLen(2))
		Expect(busier.Fingerprint).To(Equal(base.Fingerprint))
		Expect(churn(3, baselineOf(base))).To(end(verdict.Pass, trace.Churn))
		Expect(churn(3, accepting(base.Entries()...))).To(end(verdict.Pass, trace.Churn))
		Expect(churn(1000, baselineOf(base))).To(end(verdict.Fail, trace.Churn))
	})

	DescribeTable("and a finding's own accept entry mask an error",
		func(before, now string, known bool) {
			base := judged(failsWith(before))
			Expect(judged(failsWith(now), baselineOf(base)).Fails()).To(Equal(!known))
			Expect(judged(failsWith(now), accepting(base.Entries()...)).Fails()).To(Equal(!known))
		},
		Entry("on another port", "dial tcp 10.0.0.7:41234: refused", "dial tcp 10.96.12.140:443: refused", true),
		Entry("of a named host", "dial localhost:41234: refused", "dial localhost:443: refused", true),
		Entry("at another time", "expired at 2027-01-02T08:55:27.453Z, 1.5s ago", "expired at 2027-11-30T23:01:02Z, 1m3.2s ago", true),
		Entry("on another day", "since Mon, 02 Jan 2027 08:55:27 GMT", "since Tue, 13 Feb 2027 18:05:07 GMT", true),
		Entry("with another UID", "uid 0e1f2a3b-a111-4222-8333-444455556666 is gone", "uid ffffeeee-aaaa-4bbb-8ccc-ddddeeeeffff is gone", true),
		Entry("with generated names", `pod "web-5d8f7c9b6d-x7k2p" of id-a3f9c1`, `pod "web-7b9c4f6d58-bcdfg" of id-abcdef`, true),
		Entry("with another count", "attempt 3 failed", "attempt 17 failed", true),
		Entry("but no other", "no quota is left", "the plugin is not loaded", false),
		Entry("nor another status", "the server said 403", "the server said 500", false),
		Entry("nor another name", `Secret "db-auth" not found`, `Secret "db-cert" not found`, false),
	)
})

var _ = Describe("The entries and the fingerprints of a run's findings", func() {
	for _, fault := range fixtures.Faults() {
		It("mask "+fault.Name, func() {
			groups := verdict.Group(judgeStored(fault.Name, nil).Findings)
			var entries []trace.Accept
			for _, f := range groups {
				entries = append(entries, f.Entries()...)
			}
			for _, rules := range []func(*trace.Header){accepting(entries...), baselineOf(groups...)} {
				Expect(judgeStored(fault.Name, rules).Findings).To(HaveEach(HaveField("Fails()", false)))
			}
		})
	}
})

var _ = Describe("An accept entry with an error", func() {
	DescribeTable("masks what holds that text",
		func(pattern, cause string, known bool) {
			entry := trace.Accept{Class: trace.NotReady, Object: "Controller/main", Error: pattern}
			f := judged(failsWith(cause), accepting(entry))
			Expect(f.Fails()).To(Equal(!known))
			Expect(verdict.Stale(entry, []verdict.Finding{f})).To(Equal(!known))
		},
		Entry(nil, "no quota", "topic: no quota is left", true), Entry(nil, "dial *: refused", "dial a\nb: refused", true),
		Entry(nil, "no quota", "the plugin is not loaded", false), Entry(nil, "n. quota", "no quota", false), Entry(nil, "*", "", false),
	)

	It("is matched by its own finding, whatever the text", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			f := failsWith(rapid.OneOf(rapid.String(), rapid.StringMatching(`[-a-f0-9:. TZ*]{0,40}`)).Draw(t, "cause"))
			NewWithT(t).Expect(judged(f, accepting(judged(f).Entries()...)).Fails()).To(BeFalse())
		})
	})
})

var _ = Describe("Behind a known finding", func() {
	failingController := accepting(trace.Accept{Class: trace.NotReady, Object: "Controller/main"})
	assert := func(r *run, class trace.Class) verdict.Scenario {
		r.add(trace.Event{Expectation: &trace.Expectation{None: []trace.Class{class}}})
		return r.result()
	}
	neverReady := func() *run {
		r := begin(failingController)
		r.install("a")
		r.notReady()
		r.during(0, func(i int) {
			if i&(i-1) == 0 {
				r.fail()
			}
		})
		return r
	}

	It("a step is tried and not checked, and says why", func() {
		s := neverReady().result()
		Expect(s).To(end(verdict.Pass, trace.NotReady))
		Expect(s.Steps[0].Unchecked).To(BeEmpty())
		Expect(s.Steps[1]).To(And(HaveField("Transition", ">a"), HaveField("Unchecked", HaveSuffix("behind the known not-ready of Controller/main"))))
	})

	It("no assertion passes that was not looked at", func() {
		Expect(assert(neverReady(), trace.NotReady)).To(And(HaveField("Status", verdict.Fail), HaveField("Failure", HavePrefix("a is not ready, behind"))))
		Expect(assert(neverReady(), trace.Leak)).To(And(HaveField("Status", verdict.Inconclusive), HaveField("Doubt", HavePrefix("leak cannot be ruled out"))))
		Expect(assert(neverReady(), trace.RejectedWrite).Status).To(Equal(verdict.Pass))
	})

	It("or a warning, a component whose conditions say that it is not ready is not taken for ready", func() {
		asserted := func(readiness trace.Readiness) verdict.Scenario {
			r := begin()
			r.install("a")
			r.set(config, "data.a", "b")
			r.sample.Waiting = []trace.Waiting{{
				Component: "a", Why: "is not ready", Target: widget, Inferred: &trace.Inference{Component: trace.Component("a"), Readiness: readiness},
			}}
			r.rest()
			return assert(r, trace.NotReady)
		}
		Expect(asserted(trace.Undetermined)).To(And(end(verdict.Inconclusive, trace.NotReady), HaveField("Doubt", HavePrefix("a is not ready"))))
		Expect(asserted(trace.Current)).To(end(verdict.Pass))
	})

	It("steps and assertions count if it keeps nothing from being checked", func() {
		r := begin(accepting(trace.Accept{Class: trace.Fight, Object: "*"}))
		r.install("a")
		r.loop(-1, r.flip)
		Expect(assert(r, trace.NotReady)).To(And(end(verdict.Pass, trace.Fight), HaveField("Steps", HaveEach(HaveField("Unchecked", "")))))
	})

	It("a storm of updates is found, and the applies that its loop sets off are none", func() {
		storm := func(verb string) verdict.Scenario {
			r := begin(accepting(trace.Accept{Class: trace.Churn, Object: "*"}))
			r.install("a")
			r.loop(-1, func(i int) {
				r.churn(i)
				r.add(trace.Event{Request: &trace.Request{Verb: verb, Object: configMap("other"), Outcome: trace.NoOp, Code: 200}})
			})
			return r.result()
		}
		Expect(storm("update")).To(end(verdict.Fail, trace.Churn, trace.WriteStorm))
		Expect(storm("apply")).To(end(verdict.Pass, trace.Churn))
	})

	DescribeTable("on one field, its object can still leak",
		func(class trace.Class, misbehave func(*run)) {
			route := func(leaks bool) verdict.Scenario {
				r := begin(accepting(trace.Accept{Class: class, Object: "*", Field: "data.id"}))
				r.install("a")
				r.set(config, "data.id", stamp(0), "data.name", "a")
				misbehave(r)
				r.uninstall("a")
				if !leaks {
					r.remove(config)
				}
				r.rest()
				return r.result()
			}
			Expect(route(true)).To(end(verdict.Fail, class, trace.Leak))
			Expect(route(false)).To(end(verdict.Pass, class))
		},
		Entry("after a loop", trace.Churn, func(r *run) { r.loop(-1, r.churn) }),
		Entry("after a probe", trace.NotIdempotent, func(r *run) {
			r.rest()
			r.probe()
			r.set(config, "data.id", stamp(5))
			r.rest()
		}),
	)

	It("on one field, its object's other fields are still compared between routes", func() {
		differences := func(other string) []verdict.Difference {
			r := open(accepting(trace.Accept{Class: trace.Churn, Object: "*", Field: "data.id"}))
			for i, order := range [][]string{{"a", "b"}, {"a", "b"}, {"b", "a"}} {
				r.scenario(trace.Scenario{Name: strconv.Itoa(i)})
				r.install(order[0])
				r.rest()
				r.install(order[1])
				r.set(config, "data.first", pick(order[0] == "a", "a", other))
				r.loop(-1, func(n int) { r.churn(n + 1000*len(other)*(i/2)) })
			}
			r.result()
			return r.states.Differences()
		}
		Expect(differences("b")).To(ConsistOf(HaveField("Fields", ConsistOf(HaveField("Path", trace.Path("data.first"))))))
		Expect(differences("a")).To(BeEmpty())
	})

	It("the way back from a state that was never reached is not checked", func() {
		steps := judgeStored("known-missing-dependency", nil).Scenarios[0].Steps
		Expect(steps[len(steps)-1]).To(And(HaveField("Transition", "modelregistry>"), HaveField("Unchecked", ContainSubstring("not reached"))))
	})
})

var _ = Describe("A warning", func() {
	strict := func(h *trace.Header) { h.Strict = true }
	looks := func(rules ...func(*trace.Header)) verdict.Scenario {
		r := begin(rules...)
		r.install("a")
		r.set(widget, "status.lastResync", stamp(0))
		r.rest()
		r.probe()
		r.set(widget, "status.lastResync", stamp(5))
		r.rest()
		return r.result()
	}

	It("fails only a strict run, and not if it is accepted or in the baseline", func() {
		s := looks()
		warning := s.Findings[0]
		Expect(s).To(end(verdict.Pass, trace.NotIdempotent))
		Expect(warning.Warns()).To(BeTrue())
		Expect(looks(strict)).To(end(verdict.Fail, trace.NotIdempotent))
		for _, silence := range []func(*trace.Header){accepting(warning.Entries()...), baselineOf(warning)} {
			Expect(looks(strict, silence)).To(And(end(verdict.Pass, trace.NotIdempotent), HaveField("Findings", HaveEach(HaveField("Warns()", false)))))
		}
	})

	It("in a baseline masks no finding, and is masked by one", func() {
		finding := detect.NewFinding(trace.WriteStorm, config, "is written")
		warning := finding
		warning.Warning = true
		Expect(judged(finding, baselineOf(judged(warning))).Fails()).To(BeTrue())
		Expect(judged(warning, strict, baselineOf(judged(finding))).Fails()).To(BeFalse())
	})
})

var _ = Describe("The findings of a run", func() {
	on := func(name string, paths ...trace.Path) verdict.Finding {
		return judged(differsIn(trace.NotIdempotent, configMap(name), paths...))
	}

	It("are one for sightings that share a field, with all their fields", func() {
		Expect(verdict.Distinct([]verdict.Finding{on("x", "data.a"), on("x", "data.b"), on("x", "data.a", "data.b", "data.c")})).To(
			ConsistOf(HaveField("Fields", HaveLen(3))))
	})

	It("stay apart where their fields or errors differ", func() {
		order := judged(differsIn(trace.OrderDependence, configMap("x"), "data.c"))
		apart := []verdict.Finding{on("x", "data.a"), on("x", "data.b"), order, judged(failsWith("no quota")), judged(failsWith("no plugin"))}
		Expect(verdict.Group(verdict.Distinct(apart))).To(Equal(apart))
		Expect(verdict.Distinct([]verdict.Finding{on("x", "data.c"), order})).To(ConsistOf(order))
	})

	It("are one for a cause on many objects, with one accept entry and every fingerprint", func() {
		var all []verdict.Finding
		for _, name := range []string{"disks", "lag", "latency", "memory"} {
			all = append(all, on("dashboard-"+name, "data.id"))
		}
		groups := verdict.Group(append(all, on("dashboard-other", "data.other")))
		Expect(groups).To(HaveExactElements(HaveField("Others", HaveLen(3)), HaveField("Others", BeEmpty())))
		Expect(groups[0].Entries()).To(ConsistOf(trace.Accept{Class: trace.NotIdempotent, Object: "ConfigMap/ns/dashboard-*", Field: "data.id"}))
		Expect(all[3].Among(groups[0].Fingerprints())).To(BeTrue())
		Expect(on("dashboard-new", "data.id").Among(groups[0].Fingerprints())).To(BeFalse())
		Expect(verdict.Ungroup(groups[:1])).To(Equal(all))
	})

	It("say that they were seen only after a step that did not wait", func() {
		fight := func(wait bool) verdict.Finding {
			r := begin()
			r.install("a")
			if wait {
				r.rest()
			}
			r.install("b")
			r.loop(-1, r.flip)
			return r.result().Findings[0]
		}
		Expect(verdict.Distinct([]verdict.Finding{fight(false), fight(false)})).To(ConsistOf(HaveField("Interrupted", true)))
		Expect(verdict.Distinct([]verdict.Finding{fight(false), fight(true)})).To(ConsistOf(HaveField("Interrupted", false)))
	})
})
