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
// An action fails with a [*FindingsError], with [ErrInconclusive], with an [*EnvironmentError], or
// with a plain error if the API server refused what was asked.
//
// A Harness serves one goroutine. Several can run side by side with one [Run] between them.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/internal/operator"
	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// Options configures a [Run]. Only Profile is required.
type Options struct {
	Profile *profile.Profile
	Cluster cluster.Options
	// OutDir gets traces/ and logs/. By default they go to a scratch folder and are removed.
	OutDir string
	// Baseline holds the fingerprints of findings that do not fail a scenario.
	Baseline []string
	// Settle is the value of ${SETTLE} in the profile. It defaults to this program.
	Settle string
	// Secrets learns the values that must stay out of every output. By default the run has its own.
	Secrets *record.Secrets
	// OnStep, if set, is called after every step, from the goroutine that made it.
	OnStep func(scenario string, step verdict.Step)
}

// Run is what the harnesses of one run share: the operator's build, the end states that they
// compare, and the record of which states have been probed.
type Run struct {
	Options

	// EndStates holds the end state of every route so far.
	EndStates verdict.EndStates

	watchdog *proc.Watchdog
	// probed is a set of state keys, and demanded one of the states that must be compared.
	probed, demanded sync.Map

	mu        sync.Mutex
	harnesses []*Harness
	started   int
}

// NewRun builds the operator, if its profile says how.
func NewRun(ctx context.Context, options Options) (_ *Run, err error) {
	r := &Run{Options: options}
	if r.Settle == "" {
		if r.Settle, err = os.Executable(); err != nil {
			return nil, &EnvironmentError{err}
		}
	}
	if r.watchdog, err = proc.NewWatchdog(); err != nil {
		return nil, &EnvironmentError{err}
	}
	r.OutDir, r.Secrets = cmp.Or(r.OutDir, r.watchdog.Dir), cmp.Or(r.Secrets, record.NewSecrets())
	if err := operator.Build(ctx, r.Profile, r.watchdog); err != nil {
		r.watchdog.Close()
		return nil, &EnvironmentError{err}
	}
	return r, nil
}

// Close closes the run's harnesses, and removes what it built.
func (r *Run) Close() error {
	r.mu.Lock()
	harnesses := r.harnesses
	r.harnesses = nil
	r.mu.Unlock()
	errs := make([]error, len(harnesses))
	var wg sync.WaitGroup
	for i, h := range harnesses {
		wg.Go(func() { errs[i] = h.close() })
	}
	wg.Wait()
	r.watchdog.Close()
	if err := errors.Join(errs...); err != nil {
		return &EnvironmentError{err}
	}
	return nil
}

// Harness drives one operator on one cluster.
type Harness struct {
	run *Run
	// name tells its trace and logs from those of the run's other harnesses.
	name     string
	file     *record.File
	tape     *record.Tape
	judge    *verdict.Judge
	session  *session
	state    *scenarioState
	pressure proc.Pressure
	// failed means that some scenario did not pass.
	failed bool
}

// Start starts another cluster. It lasts until the run is closed.
func (r *Run) Start(ctx context.Context) (_ *Harness, err error) {
	r.mu.Lock()
	r.started++
	h := &Harness{run: r, name: fmt.Sprintf("cluster-%d", r.started), judge: verdict.NewJudge(&r.EndStates)}
	r.mu.Unlock()
	if err := os.MkdirAll(h.logDir(), 0o755); err != nil {
		return nil, &EnvironmentError{err}
	}
	if h.session, err = connect(ctx, h); err != nil {
		return nil, &EnvironmentError{err}
	}
	if h.file, err = record.Create(filepath.Join(r.OutDir, h.Trace()), r.Secrets); err != nil {
		return nil, &EnvironmentError{errors.Join(err, h.session.close())}
	}
	h.tape = record.NewTape(trace.Header{
		Backend: string(h.session.cluster.Backend), Bounds: r.Profile.Bounds, Accept: r.Profile.Accept,
		Baseline: r.Baseline, Shared: !h.session.cluster.Own,
	}, h.judge.Observe, h.file.Append)
	if err := h.session.prepare(ctx, h); err != nil {
		h.failed = true
		return nil, &EnvironmentError{errors.Join(err, h.close())}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.harnesses = append(r.harnesses, h)
	return h, nil
}

// Run returns the run that the harness belongs to.
func (h *Harness) Run() *Run { return h.run }

// Cluster returns the cluster. It is replaced if a reset cannot be verified.
func (h *Harness) Cluster() *cluster.Cluster { return h.session.cluster }

// Trace returns the path of the trace, relative to the output folder.
func (h *Harness) Trace() string { return "traces/" + h.name + ".jsonl.gz" }

func (h *Harness) logDir() string { return filepath.Join(h.run.OutDir, "logs", h.name) }

// Unchecked lists the checks that this cluster could not make.
func (h *Harness) Unchecked() (unchecked []string) {
	h.tape.Pause(func() { unchecked = slices.Clone(h.judge.Unchecked()) })
	return unchecked
}

// Hint returns advice on kinds that the operator's log says the cluster lacks, or "".
func (h *Harness) Hint() string {
	if h.session.operator == nil {
		return ""
	}
	return h.session.operator.Hint()
}

func (h *Harness) note(unchecked string) {
	h.tape.Append(trace.Event{Unchecked: &trace.Unchecked{What: unchecked}})
}

func (h *Harness) close() error {
	var err error
	if h.failed {
		err = h.session.cluster.ExportLogs(h.logDir())
	}
	err = errors.Join(err, h.session.close())
	h.tape.Pause(func() { err = errors.Join(err, h.file.Close()) })
	return errors.Join(err, h.run.Secrets.ScrubFiles(h.logDir()))
}
