package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/cucumber/godog"
	"github.com/lithammer/dedent"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// route makes a step of a route, unless reading it gave an error.
func (b *binding) route(ctx context.Context, step scenarios.Step, err error) error {
	if err == nil {
		err = harness.CheckStep(b.profile, step)
	}
	return b.do(err, func(h *harness.Harness) error { return h.Do(ctx, step) })
}

func (b *binding) install(ctx context.Context, install, uninstall, withoutWaiting string) error {
	step, err := scenarios.ParseSwitch(install, uninstall)
	step.NoWait = withoutWaiting != ""
	return b.route(ctx, step, err)
}

func (b *binding) uninstall(ctx context.Context, components, inForeground, withoutWaiting string) error {
	step, err := scenarios.ParseSwitch("", components)
	step.Foreground, step.NoWait = inForeground != "", withoutWaiting != ""
	return b.route(ctx, step, err)
}

func (b *binding) unmanage(ctx context.Context, component string) error {
	name, err := scenarios.ParseName(component)
	return b.route(ctx, scenarios.Step{Action: scenarios.Unmanage, Component: name}, err)
}

func (b *binding) deleteTopLevel(ctx context.Context, propagation string) error {
	step := scenarios.Step{Action: scenarios.DeleteInBackground}
	if propagation == "foreground" {
		step.Action = scenarios.DeleteInForeground
	}
	return b.route(ctx, step, nil)
}

func (b *binding) startAt(ctx context.Context, version string) error {
	return b.route(ctx, scenarios.Step{Action: scenarios.StartAt, Version: unquote(version)}, nil)
}

func (b *binding) upgrade(ctx context.Context, version string) error {
	return b.route(ctx, scenarios.Step{Action: scenarios.Upgrade, Version: unquote(version)}, nil)
}

func (b *binding) restart(ctx context.Context) error {
	return b.route(ctx, scenarios.Step{Action: scenarios.Restart}, nil)
}

func (b *binding) mayChange(_ context.Context, times int) error {
	b.maxChanges = times
	return b.do(nil, func(*harness.Harness) error { return nil })
}

// edit makes a write of the user's own, unless reading it gave an error.
func (b *binding) edit(ctx context.Context, edit harness.Edit, err error) error {
	return b.do(err, func(h *harness.Harness) error { return h.Edit(ctx, edit) })
}

// content returns a doc string without its indentation, which Gherkin leaves where that is made of tabs.
func content(doc *godog.DocString) string { return dedent.Dedent(doc.Content) }

func (b *binding) applyText(ctx context.Context, doc *godog.DocString) error {
	objects, err := manifest.Parse("the doc string", []byte(content(doc)))
	edit := harness.Apply{Objects: objects}
	if len(objects) > 0 {
		edit.Text = fmt.Sprintf("I apply the %s %q", objects[0].GetKind(), objects[0].GetName())
	}
	return b.apply(ctx, edit, err)
}

func (b *binding) applyFile(ctx context.Context, file string) error {
	edit := harness.Apply{Text: b.lines[b.at].Text}
	path, err := b.locate(file)
	if err == nil {
		edit.Objects, err = manifest.Load(path)
	}
	return b.apply(ctx, edit, err)
}

func (b *binding) apply(ctx context.Context, edit harness.Apply, err error) error {
	if len(edit.Objects) == 0 {
		err = cmp.Or(err, errors.New("there is no object to apply"))
	}
	b.secrets.LearnObjects(edit.Objects...)
	return b.edit(ctx, edit, err)
}

func (b *binding) patch(ctx context.Context, kind, name string, doc *godog.DocString) error {
	body, err := mergePatch(content(doc))
	if err != nil {
		err = fmt.Errorf("the doc string: %w", err)
	}
	b.secrets.LearnJSON(trace.Ref{Kind: kind}, body)
	return b.edit(ctx, harness.Patch{Kind: kind, Name: unquote(name), MergePatch: body}, err)
}

var secondDocument = regexp.MustCompile(`(?ms)^[^#\s-].*^---\s*$.*^[^#\s]`)

func mergePatch(text string) ([]byte, error) {
	body, err := yaml.YAMLToJSONStrict([]byte(text))
	switch {
	case err != nil:
		return nil, err
	case secondDocument.MatchString(text):
		return nil, errors.New("a merge patch is one document")
	case body[0] != '{':
		return nil, errors.New("a merge patch is a mapping")
	}
	return body, nil
}

func (b *binding) delete(ctx context.Context, kind, name string) error {
	return b.edit(ctx, harness.Delete{Kind: kind, Name: unquote(name)}, nil)
}
