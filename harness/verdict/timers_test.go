package verdict_test

import (
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/internal/wait"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const window = 11 * time.Second

// sleeper is an operator that sets timers, in a run that learns of them.
type sleeper struct {
	*run

	timers wait.Timers
	due    time.Duration
	wake   func()
}

func newSleeper() *sleeper { return &sleeper{run: begin()} }

// after finishes a reconcile that asks for another.
func (s *sleeper) after(delay time.Duration, wake func()) {
	s.reconcile()
	s.controller().Timers++
	s.due, s.wake = s.now+delay, wake
}

func (s *sleeper) every(period time.Duration, act func(i int)) {
	var from func(i int)
	from = func(i int) { s.after(period, func() { act(i); from(i + 1) }) }
	from(0)
}

// await ends the step as the harness does, and returns how long that took.
func (s *sleeper) await(o wait.Occasion) time.Duration {
	o.Bounds = trace.DefaultBounds()
	goal, from := s.timers.Run(o, wait.Rest(0)), s.now
	for {
		Expect(s.now-from).To(BeNumerically("<", 10*time.Minute), "the step never ends")
		if wake := s.wake; wake != nil && s.now >= s.due {
			s.wake = nil
			wake()
		}
		p := s.look()
		if reached, _ := goal(p); reached || p.Done {
			s.add(trace.Event{End: &trace.End{Settled: !p.Done}})
			return s.now - from
		}
	}
}

func (s *sleeper) begin(cause string) wait.Occasion {
	s.ask(trace.Step{Text: cause, On: []string{cause}})
	return wait.Occasion{Causes: []string{cause}}
}

func about(d time.Duration) OmegaMatcher { return BeNumerically("~", d, 8*tick) }

func warned() OmegaMatcher {
	return And(end(verdict.Pass, trace.NotIdempotent), HaveField("Findings", HaveEach(HaveField("Known.Source", verdict.Warning))))
}

var _ = Describe("A timer", func() {
	var s *sleeper
	BeforeEach(func() { s = newSleeper() })
	never := func() { Fail("the timer was waited for") }

	It("costs nothing if none is set", func() {
		o := s.begin("a")
		s.reconcile()
		Expect(s.await(o)).To(about(0))
	})

	It("gets the window once for each cause, and again on a second look", func() {
		for _, c := range []struct {
			cause    string
			thorough bool
			want     time.Duration
		}{{"a", false, window}, {"a", false, 0}, {"b", false, window}, {"b", false, 0}, {"b", true, window}} {
			o := s.begin(c.cause)
			o.Thorough = c.thorough
			s.after(5*time.Minute, never)
			Expect(s.await(o)).To(about(c.want), "%+v", c)
		}
		Expect(s.result()).To(And(end(verdict.Pass), HaveField("Steps", HaveEach(HaveField("Took", about(0))))))
	})

	It("is not waited for once it has run", func() {
		o := s.begin("a")
		s.after(time.Second, s.reconcile)
		Expect(s.await(o)).To(about(time.Second))
	})

	It("is waited for on every visit if it has changed something", func() {
		for visit, want := range []time.Duration{4*time.Second + window, 12 * time.Second} {
			o := s.begin("a")
			s.after(4*time.Second, func() {
				s.set(config, "data.visit", strconv.Itoa(visit))
				s.after(5*time.Minute, never)
			})
			Expect(s.await(o)).To(about(want))
			Expect(s.Changes(config)).To(Equal(visit + 1))
		}
	})

	It("that only polls is seen to run once in each new state", func() {
		for _, c := range []struct {
			first bool
			want  time.Duration
		}{{true, window}, {true, 3 * time.Second}, {false, 0}} {
			o := s.begin("a")
			o.FirstVisit = c.first
			s.every(3*time.Second, func(int) {})
			Expect(s.await(o)).To(about(c.want), "%+v", c)
		}
	})

	It("may be a requeue under a slow rate limiter", func() {
		o := s.begin("a")
		s.reconcile()
		s.controller().Requeues++
		s.due, s.wake = s.now+3*time.Second, func() { s.set(config, "data.a", "b"); s.reconcile() }
		s.await(o)
		Expect(s.Changes(config)).To(Equal(1))
	})

	It("may be the slow retry of one object among others that succeed", func() {
		for visit := range 2 {
			o := s.begin("a")
			s.fail()
			s.reconcile()
			s.due, s.wake = s.now+time.Second, func() { s.set(config, "data.visit", strconv.Itoa(visit)); s.reconcile() }
			s.await(o)
			Expect(s.Changes(config)).To(Equal(visit + 1))
		}
	})

	DescribeTable("that goes on",
		func(period time.Duration, act func(*run, int), want OmegaMatcher) {
			o := s.begin("a")
			s.every(period, func(i int) { act(s.run, i) })
			s.await(o)
			Expect(s.result()).To(want)
			Expect(s.again(nil)).To(want)
		},
		Entry("can fight", 2*time.Second, (*run).flip, end(verdict.Fail, trace.Fight)),
		Entry("can churn", 2*time.Second, (*run).churn, end(verdict.Fail, trace.Churn)),
		Entry("can churn slowly", 9*time.Second, (*run).churn, end(verdict.Fail, trace.Churn)),
		Entry("can grow", 2*time.Second, func(r *run, i int) { r.set(configMap("snapshot-" + strconv.Itoa(i))) }, end(verdict.Fail, trace.UnboundedGrowth)),
		Entry("can move a transition time", 2*time.Second, func(r *run, i int) { r.set(widget, "status.lastTransitionTime", stamp(i)) }, end(verdict.Fail, trace.Churn)),
		Entry("may note when it looked", 2*time.Second, func(r *run, i int) { r.set(widget, "status.lastHeartbeatTime", stamp(i)) }, warned()),
		Entry("may note that as a Unix time", 2*time.Second, func(r *run, i int) {
			r.set(widget, "status.lastSeen", strconv.FormatInt(started.UnixMilli()+int64(i), 10))
		}, warned()),
		Entry("may do ten stages of work", 2*time.Second, func(r *run, i int) { r.churn(min(i, 9)) }, end(verdict.Pass)),
	)

	DescribeTable("in a plain queue",
		func(growth int, log string, want OmegaMatcher) {
			o := s.begin("a")
			s.controller().Plain = true
			var retry func(delay time.Duration)
			retry = func(delay time.Duration) {
				s.add(trace.Event{Log: &trace.Log{Source: operator, Text: log}})
				s.after(delay, func() { retry(delay * time.Duration(growth)) })
			}
			retry(2 * tick)
			s.await(o)
			Expect(s.result()).To(want)
		},
		Entry("is a failure if it backs off and logs errors", 2, `{"level":"error","msg":"no"}`, end(verdict.Fail, trace.NotReady)),
		Entry("is none if it keeps its pace", 1, `{"level":"error","msg":"no"}`, end(verdict.Pass)),
		Entry("is none if it logs no error", 2, `{"level":"info","msg":"not yet"}`, end(verdict.Pass)),
	)
})

var _ = Describe("A probe", func() {
	var s *sleeper
	secret := trace.Ref{Kind: "Secret", Namespace: "ns", Name: "tls"}
	BeforeEach(func() {
		s = newSleeper()
		s.install("a")
		s.churn(0)
		s.set(widget, "status.lastResync", stamp(0), "status.lastTransitionTime", stamp(0), "metadata.annotations[startedAt]", stamp(0))
		s.set(secret, "data[tls.crt]", "0", "data[tls.key]", "0", "data.password", "0")
	})
	// probes repeats the probe as the harness does. Act reports whether the reconcile sets a timer.
	probes := func(act func(i int) (sleeps bool)) (count int) {
		s.rest()
		for again := true; again; again = s.ProbeAgain() {
			count++
			s.probe()
			if act(count) {
				s.controller().Timers++
			}
			s.rest()
		}
		return count
	}

	DescribeTable("with no timer pending",
		func(act func(), want OmegaMatcher) {
			Expect(probes(func(int) bool { act(); return false })).To(Equal(1))
			Expect(s.result()).To(want)
		},
		Entry("may move a time of last sight", func() { s.set(widget, "status.lastResync", stamp(1)) }, warned()),
		Entry("may do so in each of its reconciles", func() {
			s.set(widget, "status.lastResync", stamp(1))
			s.set(widget, "status.lastResync", stamp(2))
		}, warned()),
		Entry("may renew a certificate", func() { s.set(secret, "data[tls.crt]", "1", "data[tls.key]", "1") }, warned()),
		Entry("may note its start", func() { s.set(widget, "metadata.annotations[startedAt]", stamp(1)) }, warned()),
		Entry("must not renew one in each reconcile", func() {
			s.set(secret, "data[tls.crt]", "1")
			s.set(secret, "data[tls.crt]", "2")
		}, end(verdict.Fail, trace.NotIdempotent)),
		Entry("must not renew a key alone", func() { s.set(secret, "data[tls.key]", "1") }, end(verdict.Fail, trace.NotIdempotent)),
		Entry("must not renew a password too", func() { s.set(secret, "data[tls.crt]", "1", "data.password", "1") }, end(verdict.Fail, trace.NotIdempotent)),
		Entry("must not move a transition", func() { s.set(widget, "status.lastResync", stamp(1), "status.lastTransitionTime", stamp(1)) }, end(verdict.Fail, trace.NotIdempotent)),
		Entry("must not restart Pods", func() { s.set(widget, "spec.template.metadata.annotations[startedAt]", stamp(1)) }, end(verdict.Fail, trace.NotIdempotent)),
		Entry("must not do more work", func() { s.churn(1) }, end(verdict.Fail, trace.NotIdempotent)),
	)

	DescribeTable("in place of a long timer",
		func(act func(i int) bool, count int, want OmegaMatcher) {
			s.controller().Timers++
			Expect(probes(act)).To(Equal(count))
			Expect(s.result()).To(want)
			Expect(s.again(nil)).To(want)
		},
		Entry("is made once if it changes nothing", func(int) bool { return true }, 1, end(verdict.Pass)),
		Entry("may finish the work", func(int) bool { s.churn(1); return false }, 2, end(verdict.Pass)),
		Entry("may do eight stages", func(i int) bool { s.churn(min(i, 8)); return true }, 9, end(verdict.Pass)),
		Entry("warns of one change that only a start may make", func(int) bool { s.churn(1); return true }, 2, warned()),
		Entry("fails work that never ends", func(i int) bool { s.churn(i); return true }, 13, end(verdict.Fail, trace.NotIdempotent)),
		Entry("fails a value that comes back", func(i int) bool { s.churn(i % 2); return true }, 2, end(verdict.Fail, trace.NotIdempotent)),
		Entry("fails a new password at once", func(int) bool { s.set(secret, "data.password", "1"); return true }, 1, end(verdict.Fail, trace.NotIdempotent)),
		Entry("fails a new transition time at once", func(int) bool { s.set(widget, "status.lastTransitionTime", stamp(1)); return true }, 1, end(verdict.Fail, trace.NotIdempotent)),
	)

	DescribeTable("leaves two routes at different stages comparable",
		func(probed bool, differences int) {
			s.controller().Timers++
			if probed {
				probes(func(int) bool { s.churn(1); return false })
			} else {
				s.rest()
			}
			for _, stage := range []int{0, 1} {
				s.scenario(trace.Scenario{Name: "again"})
				if stage > 0 {
					s.install("b")
					s.rest()
					s.uninstall("b")
					s.rest()
				}
				s.install("a")
				s.churn(stage)
				s.set(widget, "status.lastResync", stamp(0), "status.lastTransitionTime", stamp(0), "metadata.annotations[startedAt]", stamp(0))
				s.set(secret, "data[tls.crt]", "0", "data[tls.key]", "0", "data.password", "0")
				s.rest()
			}
			s.result()
			Expect(s.states.Differences()).To(HaveLen(differences))
		},
		Entry("once it has shown that they are stages", true, 0), Entry("and not otherwise", false, 1),
	)
})

var _ = Describe("A time in a status", func() {
	It("is churn if it sets off the reconcile that moves it again", func() {
		r := begin()
		r.install("a")
		r.loop(-1, func(i int) { r.set(widget, "status.lastResync", stamp(i)) })
		Expect(r.result()).To(end(verdict.Fail, trace.Churn))
	})
})

var _ = Describe("Writes to a workload", func() {
	server := trace.Ref{Group: "apps", Kind: "StatefulSet", Namespace: "ns", Name: "server"}
	DescribeTable("that each follow its rollout",
		func(stages int, rollsOut bool, want OmegaMatcher) {
			r := begin()
			r.install("a")
			r.loop(stages, func(i int) {
				r.set(server, "spec.template.metadata.annotations[stage]", strconv.Itoa(i))
				if rollsOut {
					r.change(trace.Change{Object: server, Writer: "kube-controller-manager"}, "status.observedGeneration", strconv.Itoa(i))
				}
			})
			Expect(r.result()).To(want)
		},
		Entry("may be eight", 8, true, end(verdict.Pass)),
		Entry("may be thirty", 30, true, end(verdict.Pass)),
		Entry("must end", -1, true, end(verdict.Fail, trace.Churn)),
		Entry("are over the bound if they do not wait for it", 8, false, end(verdict.Fail, trace.OverBudget)),
	)
})

var _ = Describe("A change between two steps", func() {
	It("is counted, and asks for another step", func() {
		r := begin()
		r.install("a")
		r.rest()
		Expect(r.Unjudged()).To(BeFalse())
		r.churn(0)
		Expect(r.Unjudged()).To(BeTrue())
		Expect(r.Changes(config)).To(Equal(1))
		r.step(trace.Step{Kind: trace.Action, Text: "the cluster settles"})
		r.rest()
		Expect(r.Unjudged()).To(BeFalse())
	})
})

var _ = Describe("A component that stays unready", func() {
	isolated := func(h *trace.Header) { h.Isolated = true }
	DescribeTable("is reported",
		func(header func(*trace.Header), step trace.Step, controller trace.Controller, took time.Duration) {
			r := begin(header)
			step.Text, step.On = "I install a", []string{"a"}
			r.ask(step)
			controller.Name, controller.Reconciles = "main", 1
			*r.controller() = controller
			r.notReady()
			from := r.now
			r.rest()
			Expect(r.now - from).To(about(took))
			Expect(r.result()).To(And(HaveField("Status", verdict.Fail), HaveField("Findings", HaveEach(HaveField("Class", trace.NotReady)))))
		},
		Entry("early if the operator has nothing left to do", isolated, trace.Step{}, trace.Controller{}, 20*time.Second),
		Entry("sooner after a terminal error", isolated, trace.Step{}, trace.Controller{TerminalErrors: 1}, 5*time.Second),
		Entry("at the deadline if a timer is pending", isolated, trace.Step{}, trace.Controller{Timers: 1}, time.Minute),
		Entry("at the deadline if a retry is", isolated, trace.Step{}, trace.Controller{Errors: 1}, time.Minute),
		Entry("at a deadline that the scenario has set", isolated, trace.Step{Within: 40 * time.Second}, trace.Controller{}, 40*time.Second),
		Entry("at the deadline where Pods run", func(*trace.Header) {}, trace.Step{}, trace.Controller{}, time.Minute),
	)
})

var _ = Describe("An operator without metrics that starts slowly", func() {
	It("gets the whole quiet window once it is up", func() {
		r := begin()
		r.step(trace.Step{Kind: trace.Action, Text: "I restart the operator"})
		r.unmetered()
		up := r.now + 15*time.Second
		r.during(0, func(int) {
			r.sample = trace.Sample{}
			if r.now < up {
				r.sample = trace.Sample{Starting: true, Busy: "the operator has not listed its targets"}
			}
		})
		Expect(r.now - up).To(about(trace.DefaultBounds().QuietFor))
	})
})
