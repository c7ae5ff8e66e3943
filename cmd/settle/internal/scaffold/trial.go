package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/internal/wildcard"
)

// A trial only asks whether things come up, so it is less patient than a run.
const (
	trialDeadline = 20 * time.Second
	trialQuiet    = 3 * time.Second
	// mostAttempts bounds the clusters that are started for one draft, and mostSources the drafts.
	mostAttempts = 20
	mostSources  = 3
	// mostFailures bounds the installs that fail, since each may take the whole deadline.
	mostFailures = 5
)

// prove runs the operator, and mends the draft until its components come up. If the operator cannot
// start from the draft's source, it tries the next. The error says why none would do.
func prove(ctx context.Context, r *drafter, first *draft) (*draft, error) {
	r.Say("This runs the project's code: its build, and the operator against a throwaway cluster. With --write-only, nothing is run.")
	scratch, err := harness.Scratch()
	if err != nil {
		return first, err
	}
	defer scratch.Close()
	var failure error
	t := &trial{say: r.Say, dir: scratch.Dir}
	for d, tried := first, 0; d != nil && tried < mostSources && ctx.Err() == nil; d, tried = r.next(), tried+1 {
		t.draft, t.metricsKnown, t.outcomes = d, false, map[*component]outcome{}
		err := t.run(ctx)
		if err == nil {
			if d != first {
				d.note("passed over", "%s: %s", first.Source.Manifests[0], comment(failure.Error()))
			}
			return d, nil
		}
		failure = cmp.Or(failure, err)
		if _, aboutStart := errors.AsType[*problem](err); !aboutStart {
			break
		}
	}
	return first, failure
}

// trial tries one draft after another.
type trial struct {
	*draft

	say func(string)
	// dir holds the program, and built is the command that put it there.
	dir   string
	built []string
	// metricsKnown means that the draft's metrics have been looked for.
	metricsKnown bool
	outcomes     map[*component]outcome
	// last is the latest step that has ended.
	last verdict.Step
	// patient means that a component gets the deadline of a run.
	patient bool
}

// problem is something that went wrong in an attempt, and may be mended.
type problem struct {
	text string
	// up means that the operator runs, and has come to a finding.
	up      bool
	missing []schema.GroupVersionKind
}

func (p *problem) Error() string { return p.text }

// errChanged ends an attempt whose draft has changed.
var errChanged = errors.New("the draft has changed")

func (t *trial) run(ctx context.Context) error {
	if t.builds {
		t.program.AskMake(ctx)
	}
	for range mostAttempts {
		err := t.attempt(ctx)
		p, mendable := errors.AsType[*problem](err)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errChanged):
		case mendable && t.mend(ctx, p):
			t.say("  mending: " + comment(lastLine(p.text)))
		case mendable && p.up:
			t.need("the cause of this, which kept the trial from trying the samples: %s", comment(p.text))
			return nil
		default:
			return err
		}
	}
	return fmt.Errorf("the operator still lacked something after %d attempts", mostAttempts)
}

func lastLine(text string) string { return text[strings.LastIndex(text, "\n")+1:] }

// attempt starts a cluster and the operator, and then tries the components.
func (t *trial) attempt(ctx context.Context) (err error) {
	p, err := t.profile()
	if err != nil {
		return err
	}
	if p.Operator.Build != nil {
		t.say("building the operator")
	}
	run, err := harness.NewRun(ctx, harness.Options{Profile: p, OnStep: func(_ string, step verdict.Step) { t.last = step }})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, run.Close()) }()
	t.built = t.Build()
	t.say("starting the operator")
	h, err := run.Start(ctx)
	if err != nil {
		return &problem{text: err.Error()}
	}
	if err := t.start(ctx, h); err != nil {
		return err
	}
	err = t.choose(func(c *component) (outcome, error) { return t.try(ctx, h, c) })
	t.proven = err == nil
	return err
}

// profile returns the draft with every choice as a component, and with no finding in the way that is for a run to report.
func (t *trial) profile() (*profile.Profile, error) {
	inScratch := strings.NewReplacer("${BUILD_DIR}", profile.Escape(t.dir))
	d := *t.draft
	d.Command, d.Components, d.Absent = slices.Clone(d.Command), nil, []string{"Service/*", "Pod/*"}
	d.Command[0] = inScratch.Replace(d.Command[0])
	if !t.metricsKnown {
		d.Metrics = ""
	}
	for _, c := range t.triable() {
		d.Components = append(d.Components, &component{Name: c.id, Sample: c.Sample, Switch: c.Switch, Namespace: c.Namespace})
	}
	folder, err := os.MkdirTemp(t.dir, "samples-")
	if err != nil {
		return nil, err
	}
	r := &rendering{draft: &d, samplesDir: folder}
	if build := t.Build(); !slices.Equal(build, t.built) {
		for _, word := range build {
			r.Build = append(r.Build, inScratch.Replace(word))
		}
	}
	text, err := r.render()
	for _, sample := range r.samples {
		err = errors.Join(err, create(sample.path, sample.content))
	}
	if err != nil {
		return nil, err
	}
	p, err := profile.Parse(filepath.Join(t.project.Dir, profileFile), text, nil)
	if err != nil {
		return nil, &problem{text: err.Error()}
	}
	p.Bounds.SettleWithin, p.Bounds.QuietFor = trialDeadline, trialQuiet
	for _, class := range trace.Classes() {
		if class != trace.NotReady && class != trace.RejectedWrite && class != trace.Panic {
			p.Accept = append(p.Accept, trace.Accept{Class: class, Object: "*", Reason: "a trial"})
		}
	}
	return p, nil
}

func begin(h *harness.Harness, name string) {
	h.Begin(trace.Scenario{Name: name, Tags: []string{harness.NoProbeTag}})
}

// start sees the operator come to rest with nothing installed, and finds its metrics.
func (t *trial) start(ctx context.Context, h *harness.Harness) error {
	begin(h, "start")
	err := h.Settle(ctx)
	_, up := errors.AsType[*harness.FindingsError](err)
	var found string
	var unknown error
	if !t.metricsKnown && (err == nil || up) {
		found, unknown = h.FindMetrics(ctx)
	}
	result := h.End(ctx, err)
	if !t.metricsKnown && (err == nil || up) {
		if t.metricsKnown = true; unknown == nil {
			t.Metrics = found
		}
		if t.Metrics != "" {
			return errChanged
		}
	}
	if err != nil {
		return &problem{text: explain(h, result, err), up: up, missing: h.MissingKinds()}
	}
	return nil
}

// explain says why a scenario did not pass, with the operator's own error where there is one.
func explain(h *harness.Harness, result verdict.Scenario, err error) string {
	text := err.Error()
	if failing := result.Failing(); len(failing) > 0 {
		f := failing[0]
		text = fmt.Sprintf("%s %s", f.Object, f.Summary)
		if cause := cmp.Or(append([]string{f.Cause}, f.Evidence...)...); !strings.Contains(text, cause) {
			text += ": " + cause
		}
	}
	return h.Run().Secrets.Scrub(text)
}

// try installs a component after what it requires.
func (t *trial) try(ctx context.Context, h *harness.Harness, c *component) (outcome, error) {
	if known, tried := t.outcomes[c]; tried {
		return known, nil
	}
	if why := t.hopeless(c); why != "" {
		return outcome{trouble: why}, nil
	}
	t.say("trying " + c.describe())
	begin(h, c.id)
	if t.patient {
		h.SetBounds(trace.DefaultBounds().SettleWithin, 0)
	}
	made, err := install(ctx, h, c)
	passive := t.last.Changes == 0
	if err == nil && !made && !passive {
		err = h.Probe(ctx) // An operator on a long timer may come to its operands only then.
	}
	result := h.End(ctx, err)
	_, refused := errors.AsType[*harness.InputError](err)
	var o outcome
	switch failing := result.Failing(); {
	case ctx.Err() != nil, harness.Broken(err) && !refused:
		return o, cmp.Or(context.Cause(ctx), err)
	case made:
		o.trouble = "the operator makes it itself"
	case refused:
		_, why, _ := strings.Cut(explain(h, result, err), "write ")
		o.trouble = "it is refused: " + cmp.Or(why, explain(h, result, err))
	case len(failing) > 0 && failing[0].Class != trace.NotReady: // That is no fault of the sample's.
	case len(failing) > 0 || result.Failure != "":
		o.trouble = explain(h, result, err)
	default:
		o.passive = passive
	}
	// A conflict says nothing of the sample, and a slow rate limiter may put the retry past a trial's deadline.
	if !t.patient && strings.Contains(o.trouble, "the object has been modified") {
		t.patient = true
		defer func() { t.patient = false }()
		return t.try(ctx, h, c)
	}
	if (o.trouble != "" || o.passive) && t.addKinds(ctx, &problem{text: o.trouble, missing: h.MissingKinds()}, o.passive && len(t.outcomes) == 0) {
		return o, errChanged
	}
	o.failed, o.dials = o.trouble != "" && !refused && !made, t.noteOperands(h.Unchecked(), c)
	if t.outcomes[c] = o; o.trouble != "" {
		t.say("  " + comment(o.trouble))
	}
	return o, nil
}

// hopeless says why a component is not worth the time that a failure takes, or returns "".
func (t *trial) hopeless(c *component) string {
	failures, anyWorks := 0, false
	for tried, o := range t.outcomes {
		anyWorks = anyWorks || o.trouble == "" && !o.passive
		if !o.failed {
			continue
		}
		failures++
		for _, needed := range tried.requires {
			if t.outcomes[needed].dials && slices.ContainsFunc(needed.Sample.Kind.Samples, c.Sample.Requires) {
				return fmt.Sprintf("it needs %s to be up, whose operand does not run here", needed.Name)
			}
		}
	}
	if anyWorks && failures >= mostFailures || failures >= 2*mostFailures {
		return untried
	}
	return ""
}

// install reports whether the component's resource was there before anybody installed it.
func install(ctx context.Context, h *harness.Harness, c *component) (made bool, err error) {
	ids := func(components ...*component) (all []string) {
		for _, one := range components {
			for _, part := range append(slices.Clone(one.reads), one) {
				all = append(all, part.id)
			}
		}
		return lists.Unique(all)
	}
	before := ids(c.prerequisites()...)
	if len(before) > 0 {
		if err := h.Install(ctx, before...); err != nil {
			return false, err
		}
	}
	if inProfile, _ := h.Run().Profile.Component(c.id); c.Switch == nil {
		kind, target := c.Sample.Kind, inProfile.Target
		object, err := h.Get(ctx, kind.Kind+"."+kind.Group, strings.TrimPrefix(target.Namespace+"/"+target.Name, "/"))
		if object != nil || err != nil {
			return object != nil, err
		}
	}
	return false, h.Install(ctx, lists.Without(ids(c), before)...)
}

var neverReached = regexp.MustCompile(`(?:dials|execs into|cannot be ready without) (Service|Pod)/[^/ ]+/([a-z0-9*.-]+)`)

// noteOperands declares absent what the operator has dialled, for every resource of that kind. It reports whether that is new.
func (t *trial) noteOperands(unchecked []string, c *component) (added bool) {
	for _, match := range neverReached.FindAllStringSubmatch(strings.Join(unchecked, "\n"), -1) {
		pattern := match[1] + "/*/" + match[2]
		if slices.ContainsFunc(t.Absent, func(known string) bool { return wildcard.Match(known, pattern) }) {
			continue
		}
		for _, owner := range append(c.prerequisites(), c) {
			if before, after, named := strings.Cut(match[2], owner.Sample.Object.GetName()); named {
				pattern = match[1] + "/*/" + strings.ReplaceAll(before+"*"+after, "*-*", "*")
			}
		}
		t.Absent, added = append(t.Absent, pattern), true
	}
	return added
}
