package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

// fanOutProfile returns the flag for a profile with so many components, of so many objects each.
func fanOutProfile(b *testing.B, components, objects int) string {
	b.Helper()
	self, err := os.Executable()
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	dir := b.TempDir()
	text := fmt.Sprintf(`apiVersion: settle/v1
kind: Profile
bounds: {settleWithin: 10m}
operator:
  command: [%q, %s, "127.0.0.1:${METRICS_PORT}"]
  metrics: http://127.0.0.1:${METRICS_PORT}/metrics
components:
`, self, fanOutCommand)
	for i := range components {
		name := fmt.Sprint("c", i)
		write(b, dir, name+".yaml", fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {size: "%d"}}`, name, objects))
		text += fmt.Sprintf("  %s: {manifest: %[1]s.yaml}\n", name)
	}
	return "--config=" + write(b, dir, "settle.yaml", text)
}

// events calls visit with every event of a run's first trace.
func events(b *testing.B, o outcome, visit func(*trace.Event)) {
	b.Helper()
	for e, err := range trace.File(filepath.Join(o.out, o.report.Traces[0])) {
		if err != nil {
			b.Fatal(err)
		}
		visit(e)
	}
}

// BenchmarkObjects installs, probes and uninstalls ever more objects, then judges the trace again and
// renders its report again. The lag is the time from the operator's last write to the end of the wait.
func BenchmarkObjects(b *testing.B) {
	for _, objects := range []int{5, 5000, 50000} {
		b.Run(fmt.Sprint(objects), func(b *testing.B) {
			g := NewWithT(b)
			run := settle(b, "run", feature(b, "", "When I install c0\nAnd I uninstall c0"), fanOutProfile(b, 1, objects))
			g.Expect(run.code).To(BeZero())
			steps := run.report.Scenarios[0].Steps
			install, uninstall := steps[1], steps[3]
			g.Expect(install.Changes).To(Equal(objects))
			g.Expect(uninstall.Off).To(ConsistOf("c0"))
			var count int
			var lastWrite time.Duration
			events(b, run, func(e *trace.Event) {
				if count++; e.Request != nil {
					lastWrite = e.At
				}
			})
			check, report := settle(b, "check", run.out), settle(b, "report", run.out)
			g.Expect([]int{check.code, report.code}).To(HaveEach(BeZero()))
			b.ReportMetric(run.took.Seconds(), "s")
			b.ReportMetric(run.peak, "MB")
			b.ReportMetric(float64(objects)/install.Took.Seconds(), "writes/s")
			b.ReportMetric(uninstall.Took.Seconds(), "s-uninstall")
			b.ReportMetric(float64((install.At + install.Took - lastWrite).Milliseconds()), "ms-lag")
			b.ReportMetric(check.took.Seconds(), "s-check")
			b.ReportMetric(report.took.Seconds(), "s-report")
			b.ReportMetric(float64(count), "events")
			b.ReportMetric(float64(count)/check.report.Took.Seconds(), "events/s-judged")
		})
	}
}

// BenchmarkWatch measures what a watch of one second takes beyond that second.
func BenchmarkWatch(b *testing.B) {
	for _, objects := range []int{5, 5000, 50000} {
		b.Run(fmt.Sprint(objects), func(b *testing.B) {
			s := newStage(b, "When I install c0", fanOutProfile(b, 1, objects))
			defer s.close()
			watch := settle(b, "watch", "all", "--for", "1s", "--kubeconfig", s.kubeconfig)
			NewWithT(b).Expect(watch.code).To(BeZero())
			b.ReportMetric((watch.took - time.Second).Seconds(), "s")
			b.ReportMetric(watch.peak, "MB")
		})
	}
}

// BenchmarkComponents explores ever more components for half a minute at most.
func BenchmarkComponents(b *testing.B) {
	for _, components := range []int{3, 30} {
		b.Run(fmt.Sprint(components), func(b *testing.B) {
			config := fanOutProfile(b, components, 5)
			plan, run := timed(b, "explore", "--print", config), settle(b, "explore", "--transitions-only", "--budget", "30s", config)
			NewWithT(b).Expect([]int{plan.code, run.code}).To(HaveEach(BeZero()))
			var settling []time.Duration
			for _, step := range run.report.Scenarios[0].Steps {
				if step.Transition != "" {
					settling = append(settling, step.Took)
				}
			}
			b.ReportMetric(plan.took.Seconds(), "s-print")
			b.ReportMetric(float64(len(run.report.Coverage.Planned)), "planned")
			b.ReportMetric(float64(run.report.Coverage.Transitions), "checked")
			b.ReportMetric(median(settling), "ms/transition")
			b.ReportMetric(run.peak, "MB")
		})
	}
}

func median(durations []time.Duration) (milliseconds float64) {
	slices.Sort(durations)
	return durations[len(durations)/2].Seconds() * 1000
}

// BenchmarkSuite runs the embedded suite. From its trace it takes the time from the last write or
// change of a step to its being settled, and that from the start of a scenario to a clean cluster.
func BenchmarkSuite(b *testing.B) {
	g := NewWithT(b)
	run := settle(b, "run")
	g.Expect(run.code).To(BeZero())
	b.ReportMetric(run.took.Seconds(), "s")

	run = settle(b, "run", "--parallel", "1")
	g.Expect(run.code).To(BeZero())
	var activity []time.Duration
	events(b, run, func(e *trace.Event) {
		if e.Request != nil || e.Write != nil || e.Change != nil && e.Change.Object.Kind != "Lease" {
			activity = append(activity, e.At)
		}
	})
	var delays, resets []time.Duration
	for _, s := range run.report.Scenarios[1:] {
		resets = append(resets, s.Steps[0].At-s.At)
		for _, step := range s.Steps {
			if next, _ := slices.BinarySearch(activity, step.At+step.Took); step.Transition != "" {
				delays = append(delays, step.At+step.Took-activity[next-1])
			}
		}
	}
	b.ReportMetric(run.took.Seconds(), "s-one-cluster")
	b.ReportMetric(median(delays), "ms-to-settled")
	b.ReportMetric(slices.Max(delays).Seconds()*1000, "ms-to-settled-max")
	b.ReportMetric(median(resets), "ms-reset")
	b.ReportMetric(slices.Max(resets).Seconds()*1000, "ms-reset-max")
}

// BenchmarkLongFight records a fight over the real CRDs for ten minutes, under a change bound that
// it cannot reach before the deadline.
func BenchmarkLongFight(b *testing.B) {
	crds := filepath.Join(variable(b, "SETTLE_SHARED"), "upstream", "crds", "2025-01")
	run := settle(b, "run", feature(b, "", "When I install kserve and modelmesh"), "--fault", "shared-crd-loop",
		"--manifests", "kserve="+crds+"/kserve", "--manifests", "modelmesh="+crds+"/modelmesh",
		"--max-changes", "1000000", "--settle-within", "295s")
	steps := run.report.Scenarios[0].Steps
	b.ReportMetric(run.took.Minutes(), "min")
	b.ReportMetric(float64(steps[len(steps)-1].CRDChanges), "CRD-changes")
	b.ReportMetric(run.peak, "MB")
}
