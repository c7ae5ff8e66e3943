package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/scenarios"
)

// scenarioState is what the open scenario has asked of the cluster.
type scenarioState struct {
	trace.Scenario

	started bool
	version string
	// installed and unmanaged are sets of components.
	installed, unmanaged map[string]bool
	// headless means that the top-level resource has been deleted.
	headless bool
	// edits is a digest of the scenario's own writes, or 0 if it has only switched components.
	edits uint64
	// planted holds the users' objects that must survive, and plantedFor the components they came with.
	planted    map[trace.Ref]plant
	plantedFor map[string]bool
	// unsettled means that the last step did not wait.
	unsettled bool
	// starting is when the operator was started, until it is up.
	starting time.Time
	// within and maxChanges replace the profile's bounds.
	within     time.Duration
	maxChanges int
	// reported counts the findings that have been returned as errors.
	reported int
}

func (s *scenarioState) components() []string { return slices.Sorted(maps.Keys(s.installed)) }

// comparable reports whether the set of components says all there is to say about the state.
func (s *scenarioState) comparable() bool {
	return s.version == profile.Current && s.edits == 0 && !s.headless && len(s.unmanaged) == 0
}

func (s *scenarioState) intent() trace.Intent {
	intent := trace.Intent{Installed: s.components(), LeftUnmanaged: slices.Sorted(maps.Keys(s.unmanaged)), TopLevelDeleted: s.headless}
	if s.version != profile.Current {
		intent.Version = s.version
	}
	if s.edits != 0 {
		intent.Edits = "edited"
	}
	return intent
}

// key identifies the state, so that it is probed once.
func (s *scenarioState) key() string {
	return fmt.Sprint(s.Attempt, s.version, s.components(), slices.Sorted(maps.Keys(s.unmanaged)), s.headless, s.edits)
}

// Begin opens a scenario. Only its Name is required.
func (h *Harness) Begin(scenario trace.Scenario) {
	h.state = &scenarioState{
		Scenario: scenario, version: profile.Current, installed: map[string]bool{}, unmanaged: map[string]bool{},
		planted: map[trace.Ref]plant{}, plantedFor: map[string]bool{},
	}
	h.tape.Append(trace.Event{Scenario: &scenario})
}

// End closes the scenario and returns the verdict on it. Err is the error that stopped the
// scenario, if any; lines are its Gherkin steps, if it had any.
func (h *Harness) End(ctx context.Context, err error, lines ...trace.Line) verdict.Scenario {
	if err == nil && h.state.unsettled {
		err = h.Settle(ctx)
	}
	result := &trace.Result{Lines: lines}
	_, found := errors.AsType[*FindingsError](err)
	switch {
	case Broken(err):
		result.Aborted = err.Error()
	case err != nil && !found && !errors.Is(err, ErrInconclusive):
		result.Failure = err.Error()
	}
	h.tape.Append(trace.Event{Result: result})
	var scenario verdict.Scenario
	h.tape.Pause(func() { scenario = h.judge.Scenarios()[len(h.judge.Scenarios())-1] })
	h.failed = h.failed || scenario.Status != verdict.Pass
	if s := h.session; s.local != nil && !h.run.Cluster.Keep {
		_ = s.local.Stop(ctx) // A looping operator would take CPU from other clusters.
	}
	return scenario
}

// SetBounds replaces the deadline and the change bound for the steps to come. Zero restores the profile's.
func (h *Harness) SetBounds(within time.Duration, maxChanges int) {
	h.state.within, h.state.maxChanges = within, maxChanges
}

// StartAt starts the scenario with a version of the operator other than the current one.
func (h *Harness) StartAt(ctx context.Context, version string) error {
	if h.state.started {
		return errors.New("the operator's version can be chosen only in a scenario's first step")
	}
	if err := h.run.Profile.CheckVersion(version); err != nil {
		return err
	}
	h.state.version = version
	return h.start(ctx)
}

// start resets the cluster and brings the operator up, if the scenario has not done so yet.
func (h *Harness) start(ctx context.Context) error {
	state := h.state
	if state.started {
		return nil
	}
	state.started = true
	text := "the operator starts"
	if state.version != profile.Current {
		text = scenarios.Step{Action: scenarios.StartAt, Version: state.version}.Text()
	}
	var late []profile.Object
	err := h.guarded(ctx, func(ctx context.Context) error {
		if err := h.reset(ctx, h.run.Profile.Operator.Versions[state.version].CRDs); err != nil {
			return &EnvironmentError{fmt.Errorf("reset the cluster: %w", err)}
		}
		early, rest, err := h.setupObjects()
		if late = rest; err == nil {
			err = errors.Join(h.session.applyAll(ctx, early), h.session.drain(ctx))
		}
		if err != nil {
			return &EnvironmentError{fmt.Errorf("set the cluster up: %w", err)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	h.session.watcher.RepeatGaps()
	return h.act(ctx, trace.Step{Kind: trace.Start, Text: text}, true, func(ctx context.Context) error {
		if err := h.launch(ctx, late); err != nil {
			return &EnvironmentError{err}
		}
		return nil
	})
}

// launch starts the operator, registers its webhooks, and applies what had to wait for them.
func (h *Harness) launch(ctx context.Context, late []profile.Object) error {
	s := h.session
	if s.local != nil {
		if err := s.applyAll(ctx, h.webhooks()); err != nil {
			return err
		}
	}
	if err := h.startOperator(ctx); err != nil || len(late) == 0 && s.local != nil {
		return err
	}
	err := until(ctx, func() string {
		if why := s.operator.Starting(ctx); s.operator.Crash() == nil {
			return why
		}
		return ""
	})
	if err != nil || s.operator.Crash() != nil {
		return err
	}
	if s.local == nil {
		late = append(h.webhooks(), late...)
	}
	for _, object := range late {
		w, err := s.apply(ctx, object)
		if err != nil {
			return err
		}
		h.tape.Append(trace.Event{Write: &trace.Write{Verb: trace.VerbSwitch, Object: w.Ref, Awaited: h.isTarget(w.Ref)}})
	}
	return nil
}

func (h *Harness) startOperator(ctx context.Context) error {
	h.session.traffic.Restarted()
	h.state.starting = time.Now()
	h.tape.Append(trace.Event{Process: &trace.Process{Name: "operator", Awaited: h.anyTargetExists()}})
	return h.session.operator.Start(ctx, h.state.version)
}

// restartOperator replaces the operator's processes, over the state that they leave.
func (h *Harness) restartOperator(ctx context.Context) error {
	s := h.session
	err := s.stopOperator(ctx)
	if err == nil {
		err = s.releaseLeadership(ctx)
	}
	if err == nil {
		err = s.installCRDs(ctx, h.run.Profile.Operator.Versions[h.state.version].CRDs)
	}
	if err != nil {
		return err
	}
	if err := h.startOperator(ctx); err != nil {
		return &EnvironmentError{err}
	}
	return nil
}

// Restart stops the operator and starts it again.
func (h *Harness) Restart(ctx context.Context) error {
	return h.action(ctx, trace.Step{Text: restartText}, true, h.restartOperator)
}

const restartText = "I restart the operator"

// Upgrade swaps the operator for another version, with its CRDs, over the cluster as it is. An
// empty version means the current one.
func (h *Harness) Upgrade(ctx context.Context, version string) error {
	text := scenarios.Step{Action: scenarios.Upgrade}.Text()
	if version != "" {
		text += fmt.Sprintf(" to version %q", version)
	}
	version = cmp.Or(version, profile.Current)
	if err := h.run.Profile.CheckVersion(version); err != nil {
		return err
	}
	if err := h.start(ctx); err != nil {
		return err
	}
	h.state.version = version
	return h.action(ctx, trace.Step{Text: text, Upgrade: true}, true, h.restartOperator)
}

// startFailure describes an operator that ended while it was starting.
func (h *Harness) startFailure(crash *trace.Process) error {
	text := fmt.Sprintf("%s ended while starting (%s). The end of its log:\n  %s", crash.Name, crash.Exit, strings.Join(crash.LogTail, "\n  "))
	return &EnvironmentError{errors.New(text)}
}
