package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/trace"
)

func (t *Traffic) write(r *Request, next Handler) (*http.Response, error) {
	routine := r.Object.Routine()
	if !routine {
		defer t.begin()()
	}
	if err := t.prepare(r); err != nil {
		return nil, err
	}
	before, followed := t.watcher.Latest(r.Resource, r.Object)
	answered := t.watcher.Claim(r.Resource, r.Object)
	signed := t.watcher.Sign(r.Object, r.manager())
	response, body, err := exchange(r, next)
	after := parseAnswer(body)
	if r.Object.Name == "" && r.Verb == "create" {
		r.Object.Name = after.name
	}
	answered(r.Object.Name)
	if err != nil {
		signed(r.Object.Name, 0)
		return nil, err
	}

	outcome := t.outcome(r, response.StatusCode, before, after)
	r.Outcome = outcome
	var stored uint64
	if outcome == trace.Changed && followed && !routine && r.Verb != "deletecollection" {
		stored = after.version
	}
	signed(r.Object.Name, stored)
	switch {
	case outcome != trace.Changed || !followed:
	case r.Verb == "deletecollection": // The answer is a list, whose resourceVersion is the store's and no event's.
	case r.Verb == "delete":
		// Only the version tells of the last delete of an object that is already terminating.
		t.watcher.Expect(r.Resource, r.Object, after.version, after.uid)
	default:
		t.watcher.Expect(r.Resource, r.Object, after.version, "")
	}
	if r.byOperator() && (!routine || outcome == trace.Refused || r.Verb == "create") {
		t.watcher.Tape.Queue(trace.Event{Request: describe(r, response.StatusCode, outcome, after)})
	}
	return response, nil
}

// prepare replaces the HTTP request by the one to send, and learns the values of a Secret in it and
// whether it is a dry run.
func (t *Traffic) prepare(r *Request) error {
	// The operator may be killed while the API server goes on with its write. Waiting for the
	// answer keeps that write from landing unseen in the next scenario.
	ctx := r.Context()
	if r.byOperator() {
		ctx = context.WithoutCancel(ctx)
	}
	r.Request = r.Clone(ctx)
	r.Header.Del("Accept-Encoding")
	// A small body that is in memory goes out in one packet with its headers.
	small, secret := r.ContentLength > 0 && r.ContentLength < 4<<10, r.Body != nil && r.Object.Is("", "Secret")
	deleting := r.Body != nil && r.Method == http.MethodDelete
	r.dryRun = r.URL.Query().Has("dryRun")
	if !small && !secret && !deleting {
		return nil
	}
	body, err := reread(&r.Body)
	r.dryRun = r.dryRun || deleting && asksDryRun(body)
	if secret {
		t.watcher.Secrets.LearnSecret(body)
	}
	return err
}

// exchange returns the answer to a request together with its whole body.
func exchange(r *Request, next Handler) (*http.Response, []byte, error) {
	response, err := next(r)
	if err != nil {
		return nil, nil, err
	}
	body, err := reread(&response.Body)
	response.ContentLength = int64(len(body)) // The proxy would flush each piece of an answer of unknown length.
	return response, body, err
}

// outcome classifies a write. The API server answers a write that changes nothing with the
// resourceVersion that the object had, which either the watch or an earlier answer has shown.
func (t *Traffic) outcome(r *Request, code int, before watch.Object, after answer) trace.Outcome {
	deleting := r.Verb == "delete"
	switch {
	case deleting && code == http.StatusNotFound, after.status.Reason == metav1.StatusReasonAlreadyExists:
		return trace.NoOp
	case r.dryRun:
		return trace.DryRun
	case code >= http.StatusBadRequest:
		return trace.Refused
	case after.emptyList:
		return trace.NoOp
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if code == http.StatusCreated {
		t.created[after.uid] = true
		if t.OnCreated != nil {
			t.OnCreated(after.uid)
		}
	}
	repeated := after.version != 0 && (after.version == before.Version || after.version == t.answered[r.Object])
	t.answered[r.Object] = after.version
	if repeated && (deleting && before.Terminating || !deleting && !after.terminating) {
		return trace.NoOp
	}
	return trace.Changed
}

// describe returns a write as the trace holds it.
func describe(r *Request, code int, outcome trace.Outcome, after answer) *trace.Request {
	described := &trace.Request{
		Sequence: r.Sequence, Verb: r.verb(), Object: r.Object, Subresource: r.Subresource, Code: code, Outcome: outcome,
		Manager: r.manager(),
	}
	if outcome != trace.Refused {
		return described
	}
	described.Reason, described.Message = string(after.status.Reason), after.status.Message
	if details := after.status.Details; details != nil {
		for _, cause := range details.Causes {
			described.Causes = append(described.Causes, trace.Cause{Type: string(cause.Type), Field: trace.Path(cause.Field), Message: cause.Message})
		}
	}
	return described
}

// reread returns all of a body and leaves it readable.
func reread(body *io.ReadCloser) ([]byte, error) {
	data, err := io.ReadAll(*body)
	err = errors.Join(err, (*body).Close())
	*body = io.NopCloser(bytes.NewReader(data))
	return data, err
}
