package steps

import (
	"context"
	"fmt"
	"slices"

	"github.com/cucumber/godog"
	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

const component = `("?[A-Za-z0-9][\w.-]*"?)`

var isRefused = pattern(scenarios.RefusedAssertion + `(?: with ` + quoted + `)?`)

var edits = []Definition{
	define(`I set "PATH" of COMPONENT to "VALUE"`, "Edits the component's resource. One that is not installed will be installed with the edit.",
		`I set `+quoted+` of `+component+` to `+quoted, none, func(b *binding) any { return b.set }),
	define(`I unset "PATH" of COMPONENT`, "Removes a field, a map's key or a list's item.",
		`I unset `+quoted+` of `+component, none, func(b *binding) any { return b.unset }),
	define("I patch COMPONENT with:", "Edits several fields of the component's resource at once, with the doc string as a merge patch.",
		`I patch `+component+` with:`, docString, func(b *binding) any { return b.patchComponent }),
	define(`there is a Secret "NAME"`, "Makes one for a spec to name. Also a ConfigMap, ServiceAccount, StorageClass or PriorityClass.",
		`there is a (Secret|ConfigMap|ServiceAccount|StorageClass|PriorityClass) `+quoted, none, func(b *binding) any { return b.provide }),
	define("I add a second COMPONENT", `Copies its resource under the name "second". May end in "in another namespace", where it keeps its name.`,
		`I add a second `+component+`( in another namespace)?`, none, func(b *binding) any { return b.addSecond }),
	define("I remove the second COMPONENT", "Deletes that copy.", `I remove the second `+component, none, func(b *binding) any { return b.removeSecond }),
	plain(scenarios.FreshAssertion, "Has this state compared when the run ends: no edit-not-applied or, with two instances, no collision.",
		func(b *binding) any { return b.sameEndState }),
	{
		Usage:   scenarios.RefusedAssertion,
		Doc:     `Admission, a condition or a warning Event refuses the edit before it. May end in 'with "TEXT"'.`,
		pattern: isRefused, argument: none, bind: func(b *binding) any { return b.refused },
	},
}

// onComponent makes a step on the component of that name, which may be in quotes.
func (b *binding) onComponent(ctx context.Context, name string, step scenarios.Step) (err error) {
	step.Component, err = scenarios.ParseName(name)
	return b.route(ctx, step, err)
}

func (b *binding) set(ctx context.Context, path, name, value string) error {
	step := scenarios.Step{Action: scenarios.Set, Field: trace.Path(unquote(path)), Value: unquote(value)}
	check := trace.FieldCheck{Path: step.Field, Comparison: trace.Is, Want: step.Value}
	b.secrets.LearnCheck(trace.Ref{Kind: b.kindOf(name)}, check)
	if gjson.Valid(step.Value) {
		b.secrets.LearnJSON(trace.Ref{Kind: b.kindOf(name)}, step.Field.With(nil, step.Value))
	}
	return b.onComponent(ctx, name, step)
}

// kindOf returns the kind of a component's target, or "".
func (b *binding) kindOf(component string) string {
	name, _ := scenarios.ParseName(component) // The step says what is wrong with it.
	if c, known := b.profile.Component(name); known {
		return c.Target.Kind
	}
	return ""
}

func (b *binding) unset(ctx context.Context, path, name string) error {
	return b.onComponent(ctx, name, scenarios.Step{Action: scenarios.Unset, Field: trace.Path(unquote(path))})
}

func (b *binding) patchComponent(ctx context.Context, name string, doc *godog.DocString) error {
	body, err := mergePatch(content(doc))
	if err != nil {
		return b.do(fmt.Errorf("the doc string: %w", err), nil)
	}
	b.secrets.LearnJSON(trace.Ref{Kind: b.kindOf(name)}, body)
	if name, err = scenarios.ParseName(name); err == nil {
		err = harness.CheckPatch(b.profile, name)
	}
	return b.do(err, func(h *harness.Harness) error { return h.PatchComponent(ctx, name, body) })
}

func (b *binding) provide(ctx context.Context, kind, name string) error {
	return b.edit(ctx, harness.Provide{Kind: kind, Name: unquote(name)}, nil)
}

func (b *binding) addSecond(ctx context.Context, name, elsewhere string) error {
	return b.onComponent(ctx, name, scenarios.Step{Action: scenarios.AddSecond, Elsewhere: elsewhere != ""})
}

func (b *binding) removeSecond(ctx context.Context, name string) error {
	return b.onComponent(ctx, name, scenarios.Step{Action: scenarios.RemoveSecond})
}

func (b *binding) refused(ctx context.Context, text string) error {
	return b.do(nil, func(h *harness.Harness) error { return h.ExpectRefused(ctx, unquote(text)) })
}

// expectsRefusal reports whether the step after the running one says that it is refused.
func (b *binding) expectsRefusal() bool {
	next := b.lines[min(b.at+1, len(b.lines)):min(b.at+2, len(b.lines))]
	return slices.ContainsFunc(next, func(line trace.Line) bool { return isRefused.MatchString(line.Text) })
}

// Screen implements [explore.Screener].
func (e executor) Screen(ctx context.Context, c explore.Case, component string, ask func(explore.Admission) error) (err error) {
	e.harness.Begin(c.Scenario)
	defer func() {
		if e.harness.End(ctx, err); !harness.Broken(err) {
			err = nil
		}
	}()
	for _, step := range c.Route {
		if err := e.harness.Do(ctx, step); err != nil {
			return err
		}
	}
	return ask(func(patch []byte) (string, error) { return e.harness.Admits(ctx, component, patch) })
}
