// Package harness is settle's Go API: it starts a cluster and an operator, installs and uninstalls
// components, and waits for a verdict after each step.
//
// # Scenarios
//
// Work happens between [Harness.Begin] and [Harness.End]. The first action of a scenario resets the
// cluster and starts the operator afresh.
//
// # Actions
//
// Every action returns once the cluster is at rest, and makes every check that applies. A state
// that the run has not seen before is also probed: the operator is restarted, and nothing may change.
//
// # Errors
//
// An action fails with a [*FindingsError], with [ErrInconclusive], with an [*EnvironmentError] or an
// [*InputError], or with a plain error if the API server refused what was asked.
//
// A Harness serves one goroutine. Several can run side by side with one [Run] between them.
package harness

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/scenario"
	"github.com/settle-harness/settle/harness/internal/session"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/scenarios"
)

// NoProbeTag on a scenario keeps its states from being probed, unless a step asks for it.
const NoProbeTag = scenarios.NoProbeTag

// Harness drives one operator on one cluster.
type Harness struct {
	run   *Run
	trace string
	slot  *session.Slot
	open  *scenario.Scenario
	// failed means that some scenario did not pass.
	failed bool
}

// Begin opens a scenario. Only its Name is required.
func (h *Harness) Begin(s trace.Scenario) { h.open = scenario.Begin(s, h.slot, h.run.shared) }

// Do makes one step of a route.
func (h *Harness) Do(ctx context.Context, step scenarios.Step) error {
	if err := CheckStep(h.run.Profile, step); err != nil {
		return err
	}
	return h.open.Do(ctx, step)
}

// Install installs components together.
func (h *Harness) Install(ctx context.Context, components ...string) error {
	return h.Do(ctx, scenarios.Step{Install: components})
}

// Uninstall uninstalls components together.
func (h *Harness) Uninstall(ctx context.Context, components ...string) error {
	return h.Do(ctx, scenarios.Step{Uninstall: components})
}

// Edit is a write of the user's own: [Apply], [Patch] or [Delete].
type Edit = scenario.Edit

// Apply creates or updates Objects. Its Text names the step.
type Apply = scenario.Apply

// Patch changes the object of a Kind and Name, written as for [Harness.Get], with a JSON merge patch.
type Patch = scenario.Patch

// Delete deletes the object of a Kind and Name, written as for [Harness.Get].
type Delete = scenario.Delete

// Edit makes a write as a user would.
func (h *Harness) Edit(ctx context.Context, edit Edit) error { return h.open.Edit(ctx, edit) }

// Settle returns once the cluster is at rest, which it is already after any action that waited.
func (h *Harness) Settle(ctx context.Context) error { return h.open.Settle(ctx) }

// Probe forces the operator to reconcile everything again, and requires that nothing changes.
func (h *Harness) Probe(ctx context.Context) error { return h.open.Probe(ctx) }

// Get returns an object of the cluster at rest as JSON, or nil if it does not exist. Kind is "Kind",
// "Kind.group" or "CRD", and name is "name" or "namespace/name".
func (h *Harness) Get(ctx context.Context, kind, name string) ([]byte, error) {
	_, object, err := h.open.Get(ctx, kind, name)
	return object, err
}

// Expect has an assertion judged on the cluster at rest. Kind and name are those of its object, as for
// [Harness.Get], or empty.
func (h *Harness) Expect(ctx context.Context, kind, name string, e trace.Expectation) error {
	return h.open.Expect(ctx, kind, name, e)
}

// ExpectNone requires that the scenario has had no finding of the classes, other than known ones. Actions
// check the same, so this states what a scenario is about. It does not pass where a known finding has
// kept settle from looking.
func (h *Harness) ExpectNone(ctx context.Context, classes ...trace.Class) error {
	if err := h.open.ExpectNone(ctx, classes...); err != nil {
		return err
	}
	return h.Expect(ctx, "", "", trace.Expectation{None: classes})
}

// ExpectSameEndState has [Harness.CompareRoutes] compare the state of the cluster with a fresh
// install of the same components, even if no other scenario reaches it.
func (h *Harness) ExpectSameEndState(ctx context.Context) error {
	if err := h.open.ExpectSameEndState(ctx); err != nil {
		return err
	}
	return h.Expect(ctx, "", "", trace.Expectation{None: []trace.Class{trace.OrderDependence}})
}

// SetBounds replaces the deadline and the change bound for the steps to come. Zero restores the profile's.
func (h *Harness) SetBounds(within time.Duration, maxChanges int) {
	h.open.SetBounds(within, maxChanges)
}

// End closes the scenario and returns the verdict on it. Err is the error that stopped the
// scenario, if any; lines are its Gherkin steps, if it had any.
func (h *Harness) End(ctx context.Context, err error, lines ...trace.Line) verdict.Scenario {
	result := h.open.End(ctx, err, lines)
	h.failed = h.failed || result.Status != verdict.Pass
	return result
}

// Run returns the run that the harness belongs to.
func (h *Harness) Run() *Run { return h.run }

// Cluster returns the cluster. It is replaced if a reset cannot be verified.
func (h *Harness) Cluster() *cluster.Cluster { return h.slot.Cluster }

// Trace returns the path of the trace, relative to the output folder.
func (h *Harness) Trace() string { return h.trace }

// Unchecked lists the checks that this cluster could not make.
func (h *Harness) Unchecked() []string {
	return recording.Ask(h.slot.Recording, func(j *verdict.Judge) []string { return slices.Clone(j.Unchecked()) })
}

// Hint returns advice on kinds that the operator's log says the cluster lacks, or "".
func (h *Harness) Hint() string { return h.slot.Operator.Hint() }

func (h *Harness) close() (err error) {
	s := h.slot.Session
	if h.failed {
		err = s.Cluster.ExportLogs(s.LogDir)
	}
	return errors.Join(err, s.Close(), s.Recording.Close(), s.Secrets.ScrubFiles(s.LogDir))
}
