package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

const (
	// stormAfter is how long writes that change nothing must keep up to be a storm, and
	// stormHoldAfter how long to hold the step open. A shorter burst ends every normal install.
	stormAfter     = 5 * time.Second
	stormHoldAfter = 250 * time.Millisecond
	// A refusal stands once the cluster has been still for refusalQuiet, since the same request
	// gets the same answer from the same cluster, or once it has recurred for refusalSpan.
	refusalQuiet = 2 * time.Second
	refusalSpan  = 10 * time.Second
	recurring    = 3
)

// repeats is an unbroken run of writes to one object that changed nothing, with no change
// anywhere to explain them.
type repeats struct {
	count       int
	first, last time.Duration
	verb        string
}

type refusalKey struct {
	object      trace.Ref
	subresource string
}

// refusal is a request that has been refused and has not succeeded since.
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

func (j *Judge) observeRequest(r *trace.Request) {
	j.world.written[r.Object] = true
	if j.step != nil {
		j.step.Requests.add(r.Outcome)
	}
	object := r.Object
	if object.Routine() {
		object.Name = ""
	}
	key := refusalKey{object, r.Subresource}
	refusals := j.scenario.refusals
	switch r.Outcome {
	case trace.Changed:
		delete(refusals, key)
		delete(refusals, refusalKey{kindOf(object), r.Subresource})
	case trace.NoOp, trace.DryRun:
		if refused := refusals[key]; refused != nil && r.Outcome == trace.NoOp {
			refused.passed = true
		}
		if j.step != nil && !object.Routine() {
			j.repeat(r.Object, r.Verb)
		}
	case trace.Refused:
		refused := refusals[key]
		if refused == nil {
			refused = &refusal{first: j.now}
			refusals[key] = refused
		}
		refused.Request, refused.last, refused.passed = *r, j.now, false
		refused.count++
		if j.step != nil && j.step.degraded {
			j.step.laps++
		}
	}
}

func (r *Requests) add(outcome trace.Outcome) {
	switch outcome {
	case trace.Changed:
		r.Changed++
	case trace.NoOp:
		r.NoOp++
	case trace.DryRun:
		r.DryRun++
	case trace.Refused:
		r.Refused++
	}
}

func (j *Judge) forgetRefusals(object trace.Ref) {
	for _, subresource := range []string{"", "status", "scale"} {
		delete(j.scenario.refusals, refusalKey{object, subresource})
	}
}

// noOpGap is the longest pause between two writes that are still above the no-op rate.
func (j *Judge) noOpGap() time.Duration {
	return time.Duration(float64(time.Second) / j.bounds.MaxNoOpRate)
}

func (j *Judge) repeat(object trace.Ref, verb string) {
	run := j.step.repeats[object]
	if run == nil || j.now-run.last >= j.noOpGap() {
		run = &repeats{first: j.now}
		j.step.repeats[object] = run
	}
	run.count, run.last, run.verb = run.count+1, j.now, verb
}

// storms holds the step open for each object above the no-op rate.
func (j *Judge) storms() (holds []hold) {
	maps.DeleteFunc(j.step.repeats, func(_ trace.Ref, run *repeats) bool { return j.now-run.last >= j.noOpGap() })
	above := maps.Clone(j.step.repeats)
	maps.DeleteFunc(above, func(_ trace.Ref, run *repeats) bool { return run.last-run.first < stormHoldAfter })
	for _, ref := range sortedRefs(above) {
		run := above[ref]
		span := run.last - run.first
		f := newFinding(trace.WriteStorm, ref, "got %s in %s that changed nothing", words.Count(run.count, run.verb+" request"), words.Brief(span))
		f.Period, f.Controllers = span/time.Duration(run.count-1), j.operator.busySince(run.last-j.noOpGap())
		holds = append(holds, hold{
			reason: "writes that change nothing keep reaching " + ref.String(), since: run.first, finding: f,
			due: span >= stormAfter, rank: rankStorm, onMasked: func() { j.step.laps += run.count },
		})
	}
	return holds
}

// standing returns the refusals that have not been overcome, in order.
func (j *Judge) standing() []*refusal {
	all := slices.SortedFunc(maps.Values(j.scenario.refusals), func(a, b *refusal) int {
		return cmp.Or(a.Object.Compare(b.Object), cmp.Compare(a.Subresource, b.Subresource))
	})
	return slices.DeleteFunc(all, func(r *refusal) bool { return r.passed && r.count < recurring })
}

// rejections holds the step open for each refusal that a retry will not cure, and for any other
// that recurs while a controller fails.
func (j *Judge) rejections() (holds []hold) {
	failing := j.operator.failing()
	for _, r := range j.standing() {
		// Without metrics, an error of the server's that keeps coming is all there is to see of a backoff.
		unmetered := len(j.operator.controllers) == 0 && !r.passed && r.Code >= http.StatusInternalServerError
		backedOff := r.count >= recurring && (len(failing) > 0 || unmetered)
		if !backedOff && (r.passed || !r.final()) || r.Code == http.StatusNotFound {
			continue
		}
		f := newFinding(trace.RejectedWrite, r.Object, "%s was refused %s and never succeeded",
			strings.TrimSpace(r.Verb+" "+r.Subresource), words.Count(r.count, "time"))
		if r.Object.Routine() {
			f.Fingerprint = fingerprint(trace.RejectedWrite, kindOf(r.Object))
		}
		f.Evidence, f.Controllers = []string{fmt.Sprintf("%d %s", r.Code, r.Message)}, failing
		if r.Manager != "" {
			f.Writers = []string{r.Manager}
		}
		still := j.now-max(r.first, j.step.lastChange) >= refusalQuiet && !j.outstandingOver(0) &&
			(!r.passed || r.last-r.first >= refusalQuiet)
		holds = append(holds, hold{
			reason: "a write to " + r.Object.String() + " was refused", since: r.first, finding: f, rank: rankRefused,
			due:      r.final() && (still || r.count >= recurring && r.last-r.first >= refusalSpan),
			onMasked: func() { j.step.degraded = j.step.degraded || len(failing) > 0 },
		})
	}
	return holds
}
