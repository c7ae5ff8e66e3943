package disturb

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/trace"
)

// exchange passes on a request that is no watch, unless a rule has something else in store for it.
func (in *Injector) exchange(r *proxy.Request, next proxy.Handler) (*http.Response, error) {
	operation := r.Operation()
	object, dryRun, err := r.Subject()
	if err != nil {
		return nil, err
	}
	if dryRun {
		return next(r)
	}
	if operation == trace.ListObjects {
		in.relisted(object)
	}
	switch rule := in.fire(operation, object, trace.KillBefore, trace.FailRequest, trace.Conflict); rule.Kind {
	case trace.KillBefore:
		return nil, cmp.Or(in.awaitDeath(), errKilled)
	case trace.FailRequest:
		return failure(r, rule.Code), nil
	case trace.Conflict:
		_ = in.Touch(r.Context(), r) // If the object is gone, the write meets that instead.
	default:
	}
	response, err := next(r)
	if err != nil || operation.Writes() && r.Outcome != trace.Changed {
		return response, err
	}
	rule := in.fire(operation, object, trace.KillAfter, trace.LoseAnswer)
	in.count(operation, object)
	if rule.Kind == "" {
		return response, nil
	}
	_ = response.Body.Close() // It is in memory.
	if rule.Kind == trace.KillAfter {
		return nil, cmp.Or(in.awaitDeath(), errKilled)
	}
	return failure(r, http.StatusGatewayTimeout), nil
}

func (r *rule) matches(operation trace.Operation, object trace.Ref) bool {
	return !r.fired && r.Operation.Includes(operation) && Names(r.Disturbance, object)
}

// fire returns the first disturbance of the given kinds that is due at a request, or the zero one.
func (in *Injector) fire(operation trace.Operation, object trace.Ref, kinds ...trace.DisturbanceKind) trace.Disturbance {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		if !slices.Contains(kinds, r.Kind) || !r.matches(operation, object) || r.seen+1 < r.Occurrence {
			continue
		}
		if r.Kind.Part() == trace.Crashes && in.dying == nil {
			in.dying = make(chan struct{})
		}
		in.announce(r, trace.Fired, object)
		return r.Disturbance
	}
	return trace.Disturbance{}
}

// count notes a request that has had its effect.
func (in *Injector) count(operation trace.Operation, object trace.Ref) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		if r.matches(operation, object) {
			r.seen++
		}
	}
}

// status returns an error as the API server words it.
func status(err *apierrors.StatusError) *metav1.Status {
	err.ErrStatus.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	return &err.ErrStatus
}

// failure has no Retry-After, with which client-go would retry and the reconciler would never know.
func failure(r *proxy.Request, code int) *http.Response {
	return answer(r, code, status(apierrors.NewGenericServerResponse(code, r.Method, r.Resource, r.Object.Name, "injected by settle", 0, false)))
}

func answer[T *metav1.Status | *metav1.WatchEvent](r *proxy.Request, code int, content T) *http.Response {
	body, _ := json.Marshal(content) // These types always can be.
	return &http.Response{
		StatusCode: code, Request: r.Request, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}
