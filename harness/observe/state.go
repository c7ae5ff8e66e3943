package observe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// State is the verdict so far on the open scenario, as of its latest sample.
type State struct {
	// At is the time in the trace.
	At       time.Duration
	Findings []verdict.Finding
	// Inconclusive says why the scenario cannot pass, or is empty.
	Inconclusive string
	// Activity is what has changed in the open step, the busiest first.
	Activity []verdict.Activity
	// Gaps and Unchecked say what may have been missed since the start, in order of appearance.
	Gaps      []trace.Gap
	Unchecked []string
	// Requests counts those of the operator, and the deliveries to its watches.
	Requests uint64
	// Pending names a request in flight or a watch that is behind, or is empty.
	Pending string
}

// State returns a copy of what is known now.
func (o *Observer) State() State {
	requests, pending := o.traffic.Count(), o.traffic.Draining()
	return recording.Ask(o.recording, func(j *verdict.Judge) State {
		state := State{At: o.now, Activity: j.Activity(), Requests: requests, Pending: pending}
		state.Gaps, state.Unchecked = slices.Clone(o.gaps), slices.Clone(j.Unchecked())
		if current := j.Current(); current != nil {
			state.Findings, state.Inconclusive = slices.Clone(current.Findings), current.Doubt
		}
		return record.Clean(o.secrets, state)
	})
}

// Object is what is known of one object in the open scenario.
type Object struct {
	Ref     trace.Ref
	Exists  bool
	Changes int
}

// Object looks an object up by its "Kind", "Kind.group" or "CRD", and its "name" or "namespace/name".
func (o *Observer) Object(kind, name string) (Object, error) {
	namespace, bare, namespaced := strings.Cut(name, "/")
	if !namespaced {
		bare = name
	}
	resource, err := o.watcher.Catalog.Named(kind, namespaced)
	switch {
	case err != nil:
		return Object{}, fmt.Errorf("look the kind up among those recorded: %w", err)
	case resource.Namespaced && !namespaced:
		return Object{}, fmt.Errorf("a %s has a namespace: write \"namespace/%s\"", resource.Kind, name)
	}
	object := Object{Ref: resource.Ref(namespace, bare)}
	for _, seen := range o.watcher.Objects() {
		object.Exists = object.Exists || seen.Ref == object.Ref
	}
	object.Changes = recording.Ask(o.recording, func(j *verdict.Judge) int {
		if j.Current() == nil {
			return 0
		}
		return j.Changes(object.Ref)
	})
	return object, nil
}
