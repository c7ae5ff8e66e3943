// Package metrics reads what the metrics of controller-runtime and of client-go's workqueues say of an operator's controllers.
package metrics

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/settle-harness/settle/harness/trace"
)

// The metrics that show whether a controller has work. Their names are the same from
// controller-runtime 0.14 on, but for the terminal errors and the panics, which came later.
const (
	reconciles     = "controller_runtime_reconcile_total"
	terminalErrors = "controller_runtime_terminal_reconcile_errors_total"
	panics         = "controller_runtime_reconcile_panics_total"
	activeWorkers  = "controller_runtime_active_workers"
	queueDepth     = "workqueue_depth"
)

// Parse reads the controllers out of a Prometheus text page, and puts the prefix before their names.
func Parse(page []byte, prefix string) ([]trace.Controller, error) {
	// Histograms' buckets are nearly all of a page, and parsing them would be nearly all of a scrape.
	var wanted []byte
	for line := range bytes.Lines(page) {
		name, _, labelled := bytes.Cut(line, []byte("{"))
		switch string(name) {
		case reconciles, terminalErrors, panics, activeWorkers:
			wanted = append(wanted, line...)
		default:
			if labelled && line[0] != '#' && queueSeries(string(name)) != "" {
				wanted = append(wanted, line...)
			}
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(wanted))
	if err != nil {
		return nil, fmt.Errorf("parse the metrics: %w", err)
	}
	return Controllers(slices.Collect(maps.Values(families)), prefix), nil
}

// Controllers returns the controllers, sorted by name, that the metric families describe.
func Controllers(gathered []*dto.MetricFamily, prefix string) []trace.Controller {
	families := map[string]*dto.MetricFamily{}
	for _, family := range gathered {
		families[family.GetName()] = family
	}
	byName := map[string]*trace.Controller{}
	for _, m := range families[reconciles].GetMetric() {
		name, value := label(m, "controller"), valueOf(m)
		if byName[name] == nil {
			byName[name] = &trace.Controller{Name: prefix + name}
		}
		c := byName[name]
		c.Reconciles += value
		switch label(m, "result") {
		case "error":
			c.Errors += value
		case "requeue":
			c.Requeues += value
		case "requeue_after":
			c.Timers += value
		}
	}
	add := func(family, nameLabel string, to func(*trace.Controller, int)) {
		for _, m := range families[family].GetMetric() {
			if c := byName[label(m, nameLabel)]; c != nil {
				to(c, valueOf(m))
			}
		}
	}
	add(activeWorkers, "controller", func(c *trace.Controller, n int) { c.Work += n })
	add(queueDepth, "name", func(c *trace.Controller, n int) { c.Work += max(0, n) })
	// A terminal error is not retried, so it is no backoff.
	add(terminalErrors, "controller", func(c *trace.Controller, n int) { c.Errors, c.TerminalErrors = max(0, c.Errors-n), n })
	add(panics, "controller", func(c *trace.Controller, n int) { c.Panics += n })
	for name, queue := range plainQueues(gathered) {
		if byName[name] == nil {
			byName[name] = new(queue.controller(prefix + name))
		}
	}

	var controllers []trace.Controller
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		controllers = append(controllers, *byName[name])
	}
	return controllers
}

// valueOf returns whichever value the metric has. A page is parsed without its types.
func valueOf(m *dto.Metric) int {
	return int(m.GetUntyped().GetValue() + m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount()))
}

func label(m *dto.Metric, name string) string {
	for _, pair := range m.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}
