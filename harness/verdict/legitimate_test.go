package verdict_test

import (
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const leader = "metadata.annotations[control-plane.alpha.kubernetes.io/leader]"

var _ = Describe("Legitimate activity", func() {
	DescribeTable("may go on through a quiet window and a probe",
		func(every time.Duration, act func(r *run, i int)) {
			r := begin()
			r.unmetered()
			n := 0
			background := func(i int) {
				if time.Duration(i)*tick%every == 0 {
					act(r, n)
					n++
				}
			}
			r.install("a")
			r.during(0, background)
			r.probe()
			r.during(20*time.Second, background)
			Expect(r.result()).To(end(verdict.Pass))
		},
		Entry("a Lease", tick, func(r *run, i int) {
			r.set(trace.Ref{Group: "coordination.k8s.io", Kind: "Lease", Name: "lock"}, "spec.renewTime", stamp(i))
		}),
		Entry("a lock on a ConfigMap", tick, func(r *run, i int) { r.set(config, leader, stamp(i)) }),
		Entry("Events", tick, func(r *run, i int) { r.set(trace.Ref{Kind: "Event", Name: strconv.Itoa(i)}, "reason", "Synced") }),
		Entry("a node's heartbeat", time.Second, func(r *run, i int) {
			r.change(trace.Change{Object: trace.Ref{Kind: "Node", Name: "n"}, Writer: "kubelet"}, "status.heartbeat", stamp(i))
		}),
		Entry("a stand-in's writes", time.Second, func(r *run, i int) {
			r.change(trace.Change{Object: config, Writer: trace.ControllerManager}, "data.ca", strconv.Itoa(i%2))
		}),
		Entry("settle's housekeeping", time.Second, func(r *run, i int) {
			r.change(trace.Change{Object: config, Writer: trace.HousekeepingManager}, "data.a", strconv.Itoa(i%2))
		}),
		Entry("a peer's objects, without content", 2*tick, func(r *run, i int) {
			for _, op := range []trace.Op{trace.Created, trace.Updated, trace.Deleted} {
				r.add(trace.Event{Change: &trace.Change{Op: op, Object: configMap("theirs-" + strconv.Itoa(i%2)), UID: "1", Actor: trace.Peer}})
			}
		}),
		Entry("dry-run drift checks", 2*time.Second, func(r *run, _ int) { r.request(config, trace.DryRun, 200) }),
		Entry("periodic no-op applies", 2*time.Second, func(r *run, _ int) { r.request(config, trace.NoOp, 200) }),
		Entry("deletes answered 404", 2*time.Second, func(r *run, _ int) { r.request(config, trace.NoOp, 404) }),
		Entry("conflicts that a retry resolves", 2*time.Second, func(r *run, _ int) {
			r.request(config, trace.Refused, 409)
			r.request(config, trace.NoOp, 200)
		}),
	)

	DescribeTable("gives nothing",
		func(story func(*run)) {
			r := begin()
			r.install("a")
			story(r)
			Expect(r.result()).To(end(verdict.Pass))
		},
		Entry("retries with growing gaps until a dependency comes", func(r *run) {
			r.during(0, func(i int) {
				if i == 256 {
					r.reconcile()
				} else if i < 256 && i&(i-1) == 0 {
					r.request(widget, trace.Refused, 404)
					r.fail()
				}
			})
		}),
		Entry("a hand-off and back", func(r *run) { r.loop(4, r.flip) }),
		Entry("a rollout's status", func(r *run) {
			r.loop(200, func(i int) {
				r.add(trace.Event{Change: &trace.Change{
					Op: trace.Updated, Object: widget, Writer: operator,
					Fields: []trace.Field{{Path: "status.replicas", From: strconv.Itoa(i), To: strconv.Itoa(i + 1)}},
				}})
			})
		}),
		Entry("late but finite settling", func(r *run) {
			r.during(0, func(i int) {
				if r.controller().Work = pick(i < 1000, 1, 0); i%250 == 0 {
					r.churn(i)
				}
			})
		}),
		Entry("CRDs, namespaces and claims kept after uninstall", func(r *run) {
			for _, ref := range []trace.Ref{crd, {Kind: "Namespace", Name: "ns"}, {Kind: "PersistentVolumeClaim", Namespace: "ns", Name: "db"}} {
				r.set(ref, "spec.a", "1")
			}
			r.rest()
			r.uninstall("a")
			r.rest()
		}),
	)

	It("does not cover the data of a ConfigMap that is also a lock", func() {
		r := begin()
		r.install("a")
		r.loop(-1, func(i int) { r.set(config, leader, stamp(i), "data.id", strconv.Itoa(i)) })
		Expect(r.result()).To(end(verdict.Fail, trace.Churn))
	})

	It("covers strangers' objects on a shared cluster, until the operator writes to them", func() {
		for _, written := range []bool{false, true} {
			r := begin(func(h *trace.Header) { h.Shared = true })
			r.install("a")
			r.request(pick(written, config, widget), trace.Changed, 200)
			r.loop(30, r.flip)
			Expect(r.result()).To(pick(written, end(verdict.Fail, trace.Fight), end(verdict.Pass)))
		}
	})
})
