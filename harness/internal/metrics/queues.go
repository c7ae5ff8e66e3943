package metrics

import (
	"maps"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"github.com/settle-harness/settle/harness/trace"
)

// series is one of the metrics that client-go keeps of a named workqueue.
type series string

const (
	depth   series = "depth"
	adds    series = "adds_total"
	retries series = "retries_total"
	done    series = "work_duration_seconds_count"
)

// queueSeries returns the series that a metric's name stands for, whatever its prefix, or "".
func queueSeries(name string) series {
	_, rest, _ := strings.Cut(name, "workqueue_")
	switch s := series(rest); s {
	case depth, adds, retries, done:
		return s
	}
	return ""
}

// queue holds the series that one workqueue has.
type queue map[series]int

// plainQueues returns every workqueue that counts its finished work, by name.
func plainQueues(families []*dto.MetricFamily) map[string]queue {
	queues := map[string]queue{}
	for _, family := range families {
		name := family.GetName()
		if family.GetType() == dto.MetricType_HISTOGRAM {
			name += "_count"
		}
		s := queueSeries(name)
		for _, m := range family.GetMetric() {
			name := label(m, "name")
			if s == "" || name == "" {
				continue
			}
			if queues[name] == nil {
				queues[name] = queue{}
			}
			queues[name][s] += valueOf(m)
		}
	}
	maps.DeleteFunc(queues, func(_ string, q queue) bool {
		_, counts := q[done]
		return !counts
	})
	return queues
}

// controller describes the queue. An item is counted when it is added and when it is done, so the
// difference is what waits or is being worked on.
func (q queue) controller(name string) trace.Controller {
	return trace.Controller{Name: name, Plain: true, Work: max(0, q[depth], q[adds]-q[done]), Reconciles: q[done], Timers: q[retries]}
}
