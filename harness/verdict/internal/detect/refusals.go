package detect

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// Refusals holds the requests that have been refused and have changed nothing since.
type Refusals map[refusalKey]*refusal

type refusalKey struct {
	object      trace.Ref
	subresource string
}

type refusal struct {
	trace.Request

	count       int
	first, last time.Duration
	// passed means that a write without effect succeeded after it: either the retry, or another
	// writer's request, in which case the refusal will recur.
	passed bool
}

// final reports whether the same request would be refused again, rather than having lost a race.
func (r *refusal) final() bool {
	switch r.Code {
	case http.StatusNotFound, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests:
		return false
	}
	return r.Code < http.StatusInternalServerError && !r.metDeletion()
}

// metDeletion reports whether a request was refused only because a namespace, a CRD or the object was being deleted.
func (r *refusal) metDeletion() bool {
	if len(r.Causes) > 0 {
		return !slices.ContainsFunc(r.Causes, func(c trace.Cause) bool { return !causedByDeletion(c) })
	}
	// The refusal of a CRD has no cause, and traces of version 1 kept none.
	return terminating.MatchString(r.Message)
}

func causedByDeletion(c trace.Cause) bool {
	return c.Type == "NamespaceTerminating" || c.Field == "metadata.finalizers" && c.Type == "FieldValueForbidden"
}

// terminating matches the API server's own sentences.
var terminating = regexp.MustCompile(`(not allowed while custom resource definition is terminating|` +
	`unable to create new content in namespace \S+ because it is being terminated)$|` +
	`is invalid: metadata\.finalizers: Forbidden: no new finalizers can be added`)

// refusedObject returns what a refusal is counted for. All Leases of a namespace are one, and so are all Events.
func refusedObject(ref trace.Ref) trace.Ref {
	if ref.Routine() {
		return world.KindOf(ref)
	}
	return ref
}

func (rs Refusals) follow(r *trace.Request, now time.Duration) {
	key := refusalKey{refusedObject(r.Object), r.Subresource}
	refused := rs[key]
	switch r.Outcome {
	case trace.Changed:
		delete(rs, key)
		delete(rs, refusalKey{world.KindOf(r.Object), r.Subresource})
	case trace.NoOp:
		if refused != nil {
			refused.passed = true
		}
	case trace.Refused:
		if refused == nil {
			refused = &refusal{first: now}
			rs[key] = refused
		}
		refused.Request, refused.last, refused.passed = *r, now, false
		refused.count++
	case trace.DryRun:
	}
}

func (rs Refusals) forget(object trace.Ref) {
	for _, subresource := range []string{"", "status", "scale"} {
		delete(rs, refusalKey{object, subresource})
	}
}

// standing returns the refusals that have not been overcome, in order.
func (v *View) standing() []*refusal {
	all := slices.SortedFunc(maps.Values(v.Scenario.Refusals), func(a, b *refusal) int {
		return cmp.Or(a.Object.Compare(b.Object), cmp.Compare(a.Subresource, b.Subresource))
	})
	return slices.DeleteFunc(all, func(r *refusal) bool { return r.passed && !v.recurs(r) })
}

func (v *View) recurs(r *refusal) bool { return r.count >= v.Thresholds.Recurring }
