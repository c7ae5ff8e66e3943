package observe

import (
	"fmt"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/internal/recording"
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
		state := State{At: o.now, Activity: j.Activity(), Unchecked: o.secrets.ScrubAll(j.Unchecked()), Requests: requests, Pending: pending}
		for _, gap := range o.gaps {
			state.Gaps = append(state.Gaps, trace.Gap{Resource: gap.Resource, Reason: o.secrets.Scrub(gap.Reason)})
		}
		if current := j.Current(); current != nil {
			clean := current.Scrubbed(o.secrets)
			state.Findings, state.Inconclusive = clean.Findings, clean.Doubt
		}
		return state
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
