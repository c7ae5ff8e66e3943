package explore_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"go.uber.org/goleak"

	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/testenv"
	"github.com/settle-harness/settle/scenarios"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, testenv.GinkgoGoroutines()...) }

func TestExplore(t *testing.T) { testenv.Run(t, "explore") }

func model(names ...string) *scenarios.Model {
	var components []scenarios.Component
	for _, name := range names {
		components = append(components, scenarios.Component{Name: name, Unmanageable: true})
	}
	m, err := scenarios.NewModel(components, []string{"old"}, true)
	Expect(err).NotTo(HaveOccurred())
	return m
}

// orders returns the plan for that part alone.
func orders(m *scenarios.Model) explore.Plan {
	plan := explore.NewPlan(m)
	plan.Parts = []trace.Part{trace.Orders}
	return plan
}

// outcome is what a pretended operator does in one step.
type outcome struct {
	// finding, if not empty, names the object of a leak.
	finding      string
	inconclusive bool
	err          error
}

// fake is every cluster of a run. It pretends to run routes.
type fake struct {
	model *scenarios.Model
	// operator gets the route up to and including the step.
	operator func(route scenarios.Route) outcome
	// differs says whether a route ends differently from a fresh install.
	differs func(route scenarios.Route) bool

	mu          sync.Mutex
	started     int
	ran         []explore.Case
	differences []difference
}

type difference struct {
	verdict.Difference

	trial bool
}

func (f *fake) options() explore.Options {
	return explore.Options{Start: func(context.Context) (explore.Executor, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.started++
		return f, nil
	}}
}

func finding(class trace.Class, name string) verdict.Finding {
	return verdict.Finding{Class: class, Object: trace.Ref{Kind: "ConfigMap", Name: name}, Fingerprint: fmt.Sprint(class, "-", name)}
}

func (f *fake) Execute(_ context.Context, c explore.Case, proceed func() bool) (verdict.Scenario, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ran = append(f.ran, c)
	result := verdict.Scenario{Scenario: c.Scenario, Result: trace.Result{Lines: c.Steps()}, Status: verdict.Pass}
	walked, err := f.model.Walk(c.Route)
	Expect(err).NotTo(HaveOccurred())
	actions := 0
	for i := range result.Lines {
		if proceed != nil && !proceed() {
			result.Lines = result.Lines[:i]
			break
		}
		result.Lines[i].Ran = true
		if i >= len(c.Route) {
			continue
		}
		if c.Route[i].Action != scenarios.StartAt {
			actions++
		}
		did := f.step(c, i, actions)
		if did.err != nil || did.inconclusive {
			result.Status, result.Lines[i].Error = verdict.Inconclusive, "no verdict"
			return result, did.err
		}
		result.Steps = append(result.Steps, verdict.Step{Transition: walked[i].Key()})
		if did.finding == "" {
			continue
		}
		found := finding(trace.Leak, did.finding)
		if slices.Contains(c.Masked, found.Fingerprint) {
			found.Known.Source = verdict.Repeated
		}
		result.Findings = append(result.Findings, found)
		if found.Fails() {
			result.Status, result.Lines[i].Error = verdict.Fail, "a finding"
			break
		}
	}
	return result, nil
}

func (f *fake) step(c explore.Case, i, actions int) outcome {
	route := c.Route[:i+1]
	if f.differs != nil && f.differs(route) {
		d := verdict.Difference{Finding: finding(trace.OrderDependence, "shared"), Scenario: c.Name, Actions: actions}
		d.Routes = [][]string{{"I install a"}, route.Texts()}
		f.differences = append(f.differences, difference{d, c.Purpose == trace.Trial})
	}
	if f.operator == nil {
		return outcome{}
	}
	return f.operator(route)
}

func (f *fake) Replay(context.Context, explore.ReplayOptions) (string, error) { return "", nil }

func (f *fake) Differences(scenario string) []verdict.Difference {
	for _, d := range f.differences {
		if d.Scenario == scenario || scenario == "" && !d.trial {
			return []verdict.Difference{d.Difference}
		}
	}
	return nil
}

func (f *fake) Trace() string { return "traces/fake.jsonl.gz" }
