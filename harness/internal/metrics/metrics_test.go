package metrics

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/testenv"
)

func TestMetrics(t *testing.T) { testenv.Run(t, "metrics") }

// oldPage has the series of controller-runtime 0.14, and currentPage those of today.
const (
	oldPage = `# TYPE controller_runtime_reconcile_total counter
controller_runtime_active_workers{controller="a"} 1
controller_runtime_reconcile_time_seconds_bucket{controller="a",le="+Inf"} 10
controller_runtime_reconcile_total{controller="a",result="error"} 1
controller_runtime_reconcile_total{controller="a",result="requeue"} 2
controller_runtime_reconcile_total{controller="a",result="requeue_after"} 3
controller_runtime_reconcile_total{controller="a",result="success"} 4
workqueue_depth{name="a"} 2
workqueue_depth{name="no-controller"} 7
`
	currentPage = `controller_runtime_reconcile_total{controller="b",result="success"} 1e+06
controller_runtime_reconcile_total{controller="a",result="error"} 3
controller_runtime_terminal_reconcile_errors_total{controller="a"} 2
controller_runtime_reconcile_panics_total{controller="a"} 1
workqueue_work_duration_seconds_count{controller="a",name="a"} 3
workqueue_depth{controller="a",name="a",priority="-100"} 2
workqueue_depth{controller="a",name="a",priority="0"} 1
workqueue_depth{controller="b",name="b",priority="0"} -1
`
)

var _ = Describe("Metrics", func() {
	DescribeTable("are read",
		func(page string, want ...trace.Controller) {
			Expect(Parse([]byte(page), "")).To(HaveExactElements(want))
		},
		Entry("from 0.14", oldPage, trace.Controller{Name: "a", Work: 3, Reconciles: 10, Errors: 1, Requeues: 2, Timers: 3}),
		Entry("with priorities and terminal errors", currentPage,
			trace.Controller{Name: "a", Work: 3, Reconciles: 3, Errors: 1, TerminalErrors: 2, Panics: 1}, trace.Controller{Name: "b", Reconciles: 1e6}),
		Entry("from a plain queue under a prefix", `my_operator_workqueue_depth{name="q"} 1
my_operator_workqueue_adds_total{name="q"} 7
my_operator_workqueue_retries_total{name="q"} 3
my_operator_workqueue_work_duration_seconds_bucket{name="q",le="1"} 5
my_operator_workqueue_work_duration_seconds_count{name="q"} 5
`, trace.Controller{Name: "q", Plain: true, Work: 2, Reconciles: 5, Timers: 3}),
		Entry("as no controller from another page", "<html>{}</html>\ngo_goroutines 3\n"),
	)

	It("are refused when a series that matters is damaged", func() {
		Expect(Parse([]byte(`workqueue_depth{name="a"} many`+"\n"), "")).Error().To(MatchError(ContainSubstring("parse the metrics")))
	})
})
