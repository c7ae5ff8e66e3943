package harness

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/settle-harness/settle/harness/internal/content"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// Apply creates or updates objects, as a user would. The text names the step.
func (h *Harness) Apply(ctx context.Context, text string, objects ...profile.Object) error {
	var content strings.Builder
	for _, object := range objects {
		encoded, err := object.MarshalJSON()
		if err != nil {
			return err
		}
		content.Write(encoded)
	}
	return h.edit(ctx, text, content.String(), func(ctx context.Context) error {
		for _, object := range objects {
			err := h.pastDeadWebhooks(ctx, func() error { return h.wrote(h.session.apply(ctx, object)) })
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Patch changes an object with a JSON merge patch. Kind is "Kind" or "Kind.group", and name is
// "name" or "namespace/name".
func (h *Harness) Patch(ctx context.Context, kind, name string, mergePatch []byte) error {
	return h.editNamed(ctx, "patch", kind, name, string(mergePatch), func(ctx context.Context, target handle) (written, error) {
		return h.session.patch(ctx, target, mergePatch)
	})
}

// Delete deletes an object, named as for [Harness.Patch].
func (h *Harness) Delete(ctx context.Context, kind, name string) error {
	return h.editNamed(ctx, "delete", kind, name, "", func(ctx context.Context, target handle) (written, error) {
		w, err := h.session.remove(ctx, target, metav1.DeletePropagationBackground)
		if delete(h.state.planted, target.Ref); err == nil && !w.changed {
			err = fmt.Errorf("%s does not exist, or is not this run's to delete", target)
		}
		return w, err
	})
}

func (h *Harness) editNamed(ctx context.Context, verb, kind, name, content string, write func(context.Context, handle) (written, error)) error {
	return h.edit(ctx, fmt.Sprintf("I %s the %s %q", verb, kind, name), content, func(ctx context.Context) error {
		target, err := h.session.handleNamed(kind, name)
		if err != nil {
			return err
		}
		return h.pastDeadWebhooks(ctx, func() error { return h.wrote(write(ctx, target)) })
	})
}

// edit is a step after which the components alone no longer describe the state.
func (h *Harness) edit(ctx context.Context, text, content string, do func(context.Context) error) error {
	if err := h.start(ctx); err != nil {
		return err
	}
	h.state.edits = xxhash.Sum64String(strconv.FormatUint(h.state.edits, 16) + text + content)
	return h.action(ctx, trace.Step{Text: text}, true, do)
}

// plant is a user's object that must survive.
type plant struct {
	handle

	// paths are the fields that the user wrote.
	paths map[trace.Path]bool
}

// plant creates the users' objects of components that are ready for the first time.
func (h *Harness) plant(ctx context.Context) (planted bool, err error) {
	state := h.state
	notReady := h.waiting()
	for _, name := range state.components() {
		if state.plantedFor[name] || slices.ContainsFunc(notReady, func(w trace.Waiting) bool { return w.Component == name }) {
			continue
		}
		state.plantedFor[name] = true
		c, _ := h.run.Profile.Component(name)
		for _, object := range c.UserObjects {
			if err := h.pastDeadWebhooks(ctx, func() error { return h.plantObject(ctx, object) }); err != nil {
				return false, fmt.Errorf("plant the user objects of %s: %w", name, err)
			}
			planted = true
		}
	}
	return planted, nil
}

func (h *Harness) plantObject(ctx context.Context, object profile.Object) error {
	text, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	w, err := h.session.apply(ctx, object)
	if err != nil {
		return err
	}
	p := plant{handle: w.handle, paths: map[trace.Path]bool{}}
	for _, f := range content.Fields(w.Ref, text, h.run.Secrets) {
		p.paths[trace.Path(strings.Replace(string(f.Path), "stringData", "data", 1))] = true
	}
	h.state.planted[w.Ref] = p
	h.tape.Append(trace.Event{Write: &trace.Write{Verb: w.verb, Object: w.Ref, Plant: true, Awaited: h.session.local != nil && h.awaited(w)}})
	return nil
}

var failedWebhook = regexp.MustCompile(`failed calling webhook "([^"]+)"`)

// pastDeadWebhooks makes a user's write although the operator has registered webhooks for operands
// that nothing here serves. Each is set to fail open for the one write, and then put back,
// while the operator is kept from undoing that.
func (h *Harness) pastDeadWebhooks(ctx context.Context, write func() error) (err error) {
	if err = write(); err == nil || !h.session.cluster.Own || !failedWebhook.MatchString(err.Error()) {
		return err
	}
	defer h.session.gate.Close()()
	opened := map[string]bool{}
	waitErr := until(ctx, func() string {
		err = write()
		match := failedWebhook.FindStringSubmatch(fmt.Sprint(err))
		if match == nil {
			return ""
		}
		if name := match[1]; !opened[name] {
			if opened[name] = h.setFailurePolicy(ctx, name, "Fail", "Ignore"); !opened[name] {
				return ""
			}
			h.note("the operand's webhook " + name + ": nothing serves it here, so users' objects were written past it")
		}
		return "the API server has not seen the webhook change"
	})
	for name := range opened {
		h.setFailurePolicy(ctx, name, "Ignore", "Fail")
	}
	return errors.Join(err, waitErr)
}

// setFailurePolicy changes the webhooks of that name that are addressed to a Service, which the
// operator's own are not, and reports whether there was one.
func (h *Harness) setFailurePolicy(ctx context.Context, webhook, from, to string) (found bool) {
	s := h.session
	for _, o := range s.watcher.Objects() {
		if !o.Ref.IsWebhookConfiguration() || slices.ContainsFunc(h.webhooks(), func(own profile.Object) bool { return own.GetName() == o.Ref.Name }) {
			continue
		}
		target := handle{Ref: o.Ref, resource: o.Resource}
		text, _ := s.getJSON(ctx, target)
		for i, w := range gjson.GetBytes(text, "webhooks").Array() {
			if w.Get("name").Str == webhook && w.Get("failurePolicy").Str == from && w.Get("clientConfig.service").Exists() {
				patch := fmt.Appendf(nil, `[{"op":"replace","path":"/webhooks/%d/failurePolicy","value":%q}]`, i, to)
				_, err := s.client(target).Patch(ctx, o.Ref.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
				found = found || err == nil
			}
		}
	}
	return found
}
