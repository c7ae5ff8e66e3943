package watch

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/internal/content"
	"github.com/settle-harness/settle/harness/trace"
)

// stored is what is kept of an object to tell how its next version differs.
type stored struct {
	Object

	content  content.Content
	managers []managerEntry
}

// observe takes one version of an object and returns its name.
func (s *stream) observe(object gjson.Result, deleted bool) trace.Ref {
	w, metadata := s.watcher, object.Get("metadata")
	s.mu.Lock()
	resource, listed := s.resource, s.listed
	ref := resource.Ref(strings.Clone(metadata.Get("namespace").Str), strings.Clone(metadata.Get("name").Str))
	before := s.objects[ref]
	s.mu.Unlock()

	if ref.Is("", "Secret") {
		w.Secrets.LearnSecret([]byte(object.Raw))
	}
	if ref.Kind == "ClusterRole" && object.Get("aggregationRule").Exists() {
		s.aggregated[ref] = true
	}
	after := &stored{Object: describe(ref, object)}
	after.Resource, after.Version = resource, metadata.Get("resourceVersion").Uint()
	if after.Pending != "" && ref.Group == "apps" && w.KeptDown != nil && w.KeptDown(object) {
		after.Pending = ""
	}
	var events []trace.Event
	switch {
	case ref.IsEvent():
		if log := warning(object); log != nil && listed && !deleted && w.privacy.concernsNow(log.Object) {
			events = append(events, trace.Event{Log: log})
		}
	case deleted:
		events = append(events, deletion(&after.Object))
	default:
		if before != nil && before.UID != after.UID {
			events, before = append(events, deletion(&before.Object)), nil
		}
		after.content = content.Of(ref, object, w.Secrets)
		change := s.compare(before, after, metadata.Get("managedFields"), listed)
		if change != nil && !w.privacy.concerns(s.ctx, resource.GroupResource(), ref, metadata.Get("ownerReferences")) {
			change = withoutContent(change)
		}
		if change != nil {
			events = append(events, trace.Event{Change: change})
		}
	}

	w.authors.forget(ref, after.Version)
	if ref.IsCRD() {
		w.observeCRD(object, before != nil && before.Version != after.Version, deleted)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return ref
	}
	if w.Notify != nil {
		w.Notify(resource, object.Raw, deleted)
	}
	for _, e := range events {
		w.Tape.Append(e)
	}
	if deleted {
		delete(s.objects, ref)
	} else {
		s.objects[ref] = after
	}
	return ref
}

// compare returns the change from one version to the next, or nil if a list merely repeats one.
func (s *stream) compare(before, after *stored, managedFields gjson.Result, listed bool) *trace.Change {
	change := &trace.Change{
		Op: trace.Updated, Object: after.Ref, UID: after.UID,
		Owners: after.Owners, Terminating: after.Terminating, Pending: after.Pending,
	}
	if before == nil {
		before, change.Op = &stored{Object: Object{FirstOwners: after.Owners}}, trace.Listed
		if listed {
			change.Op = trace.Created
		}
	}
	change.Fields, change.Layouts = content.Diff(before.content, after.content), content.Layouts(before.content, after.content)
	var writer guess
	writer, after.managers = writerOf(managedFields, before.managers, change.Fields)
	if before.Version == after.Version {
		// Nobody wrote: the API server reads the object through another schema.
		writer = guess{manager: "kube-apiserver", certain: true}
	}
	s.attribute(change, writer, after)
	after.FirstOwners = before.FirstOwners
	after.Edits, after.ByControlPlane = before.Edits, before.ByControlPlane || change.Op == trace.Created && change.Actor == trace.ControlPlane
	if change.Op == trace.Updated && len(change.Fields) > 0 && change.Actor != trace.ControlPlane {
		after.Edits++
	}
	if before.Version == after.Version && len(change.Fields) == 0 {
		return nil
	}
	return change
}

func deletion(o *Object) trace.Event {
	return trace.Event{Change: &trace.Change{Op: trace.Deleted, Object: o.Ref, UID: o.UID}}
}

// forgetAllBut reports the objects that a list no longer shows as deleted.
func (s *stream) forgetAllBut(present map[trace.Ref]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ref, o := range s.objects {
		if present[ref] {
			continue
		}
		delete(s.objects, ref)
		if s.watcher.Notify != nil {
			s.watcher.Notify(s.resource, identity(&o.Object), true)
		}
		if !ref.IsEvent() {
			s.watcher.Tape.Append(deletion(&o.Object))
		}
	}
}

// identity returns JSON that names the object and holds nothing else.
func identity(o *Object) string {
	text := gjson.AppendJSONString([]byte(`{"metadata":{"name":`), o.Ref.Name)
	text = gjson.AppendJSONString(append(text, `,"namespace":`...), o.Ref.Namespace)
	text = gjson.AppendJSONString(append(text, `,"uid":`...), o.UID)
	return string(text) + "}}"
}

func describe(ref trace.Ref, object gjson.Result) Object {
	o := Object{Ref: ref, Pending: pending(ref, object), LeaderLock: ref.IsLease()}
	object.Get("metadata").ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "uid":
			o.UID = strings.Clone(value.Str)
		case "deletionTimestamp":
			o.Terminating = true
		case "finalizers":
			o.Finalizers = len(value.Array()) > 0
		case "annotations":
			o.LeaderLock = o.LeaderLock || strings.Contains(value.Raw, `"control-plane.alpha.kubernetes.io/leader":`)
		case "ownerReferences":
			for _, owner := range value.Array() {
				o.Owners = append(o.Owners, strings.Clone(owner.Get("uid").Str))
			}
		}
		return true
	})
	return o
}

// pending names the work that the control plane has yet to do on an object.
func pending(ref trace.Ref, object gjson.Result) string {
	switch {
	case ref.IsCRD() && !established(object):
		return "is not established"
	case ref.Is("apps", "Deployment") && !object.Get("spec.paused").Bool(), ref.Is("apps", "StatefulSet"):
		status, wanted := object.Get("status"), object.Get("spec.replicas").Int()
		if status.Get("observedGeneration").Int() < object.Get("metadata.generation").Int() ||
			status.Get("replicas").Int() != wanted || status.Get("availableReplicas").Int() != wanted {
			return "has not rolled out"
		}
	}
	return ""
}

// warning returns nil unless the Event is one.
func warning(event gjson.Result) *trace.Log {
	if event.Get("type").Str != "Warning" {
		return nil
	}
	about := event.Get("involvedObject")
	return &trace.Log{
		Source: "event",
		Object: referenced(about, about.Get("namespace").Str),
		Text:   "Warning " + event.Get("reason").Str + ": " + event.Get("message").Str,
	}
}
