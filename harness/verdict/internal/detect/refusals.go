package detect

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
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
	racing := strings.Contains(r.Message, "terminat") || strings.Contains(r.Message, "being deleted")
	switch r.Code {
	case http.StatusNotFound, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests:
		return false
	}
	return r.Code < http.StatusInternalServerError && !racing
}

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
