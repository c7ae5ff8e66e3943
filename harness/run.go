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
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/scenario"
	"github.com/settle-harness/settle/harness/internal/session"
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
	// Strict has warnings fail a scenario too.
	Strict bool
	// Settle is the value of ${SETTLE} in the profile. It defaults to this program.
	Settle string
	// Secrets learns the values that must stay out of every output. By default the run has its own.
	Secrets *record.Secrets
	// OnStep, if set, is called after every step, from the goroutine that made it.
	OnStep func(scenario string, step verdict.Step)
	// OnNote, if set, gets what a user should know besides the verdict.
	OnNote func(string)
}

// Run is what the harnesses of one run share: the operator's build, the end states that they
// compare, and the record of which states have been probed.
type Run struct {
	Options

	// EndStates holds the end state of every route so far.
	EndStates verdict.EndStates

	watchdog     *proc.Watchdog
	capabilities cluster.Capabilities
	shared       *scenario.Shared

	mu        sync.Mutex
	harnesses []*Harness
	started   int
}

// NewRun builds the operator, if its profile says how.
func NewRun(ctx context.Context, options Options) (_ *Run, err error) {
	r := &Run{Options: options, shared: &scenario.Shared{OnStep: options.OnStep, OnNote: options.OnNote}}
	if r.capabilities, err = Capabilities(r.Profile, r.Cluster); err != nil {
		return nil, &InputError{Err: err}
	}
	if r.shared.Model, err = Model(r.Profile); err != nil {
		return nil, &InputError{Err: err}
	}
	if r.Settle == "" {
		if r.Settle, err = os.Executable(); err != nil {
			return nil, &EnvironmentError{Err: err}
		}
	}
	if r.watchdog, err = proc.NewWatchdog(); err != nil {
		return nil, &EnvironmentError{Err: err}
	}
	r.OutDir, r.Secrets = cmp.Or(r.OutDir, r.watchdog.Dir), cmp.Or(r.Secrets, record.NewSecrets())
	if r.OnNote == nil {
		r.OnNote = func(string) {}
	}
	if err := r.checkIsolation(); err != nil {
		r.watchdog.Close()
		return nil, &EnvironmentError{Err: err}
	}
	learnProfile(r.Secrets, r.Profile)
	if err := operator.Build(ctx, r.Profile, r.watchdog, r.Secrets); err != nil {
		r.watchdog.Close()
		return nil, &EnvironmentError{Err: err}
	}
	return r, nil
}

// Start starts another cluster. It lasts until the run is closed.
func (r *Run) Start(ctx context.Context) (*Harness, error) {
	r.mu.Lock()
	r.started++
	name := fmt.Sprintf("cluster-%d", r.started)
	r.mu.Unlock()
	h, err := r.start(ctx, name)
	if err != nil {
		return nil, &EnvironmentError{Err: err}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.harnesses = append(r.harnesses, h)
	return h, nil
}

func (r *Run) start(ctx context.Context, name string) (*Harness, error) {
	logDir := filepath.Join(r.OutDir, "logs", name)
	if err := os.MkdirAll(logDir, 0o755); err != nil {
		return nil, err
	}
	s, err := session.Connect(ctx, session.Options{
		Profile: r.Profile, Provider: providers[r.Cluster.Backend], Choice: r.Cluster, Capabilities: r.capabilities,
		Secrets: r.Secrets, Settle: r.Settle, BuildDir: r.watchdog.Dir, LogDir: logDir, Note: r.OnNote,
	})
	if err != nil {
		return nil, err
	}
	h := &Harness{run: r, trace: "traces/" + name + ".jsonl.gz", slot: &session.Slot{Session: s}}
	header := trace.Header{
		Backend: string(cmp.Or(r.Cluster.Backend, cluster.Envtest)), Bounds: r.Profile.Bounds, Accept: r.Profile.Accept,
		Baseline: r.Baseline, Strict: r.Strict, Shared: !s.Cluster.Own, Isolated: s.Cluster.Own && !r.capabilities.RunsPods,
		Operands: operandRules(r.Profile, r.capabilities), Thresholds: trace.DefaultThresholdsFor(r.capabilities.RunsPods),
	}
	recorded, err := recording.New(recording.Options{Header: header, EndStates: &r.EndStates, Secrets: r.Secrets, Path: filepath.Join(r.OutDir, h.trace)})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := s.Attach(ctx, recorded); err != nil {
		h.failed = true
		return nil, errors.Join(err, h.close())
	}
	return h, nil
}

// Harnesses returns those that have been started and not closed, in the order of their traces' names.
func (r *Run) Harnesses() []*Harness {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(slices.Values(r.harnesses), func(a, b *Harness) int { return cmp.Compare(a.trace, b.trace) })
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
		return &EnvironmentError{Err: err}
	}
	return nil
}
