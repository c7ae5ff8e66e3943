package harness

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/settle-harness/settle/harness/verdict"
)

// ErrInconclusive is wrapped by the error of a step whose evidence supports neither a pass nor a finding.
var ErrInconclusive = errors.New("inconclusive")

// FindingsError is the error of a step that found something.
type FindingsError struct {
	Findings []verdict.Finding
}

// Error names each finding on a line.
func (e *FindingsError) Error() string {
	lines := make([]string, len(e.Findings))
	for i, f := range e.Findings {
		lines[i] = fmt.Sprintf("%s: %s %s", f.Class, f.Object, f.Summary)
	}
	return strings.Join(lines, "\n")
}

// EnvironmentError is a failure of the cluster, the machine or the operator's start. It says
// nothing about whether the operator comes to rest.
type EnvironmentError struct {
	Err error
}

// Error returns the cause's text.
func (e *EnvironmentError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *EnvironmentError) Unwrap() error { return e.Err }

// Broken reports whether an error is an [*EnvironmentError].
func Broken(err error) bool {
	_, broken := errors.AsType[*EnvironmentError](err)
	return broken
}

// guarded runs work with a context that ends if the cluster or the trace fails, and blames the
// environment for what goes wrong then.
func (h *Harness) guarded(ctx context.Context, work func(context.Context) error) error {
	s := h.session
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.alive, func() { cancel(context.Cause(s.alive)) })()
	err := work(ctx)
	_, unreachable := errors.AsType[*url.Error](err)
	switch {
	case err == nil:
		return nil
	case h.session.failure(h) != nil:
		return &EnvironmentError{h.session.failure(h)}
	case ctx.Err() != nil:
		return &EnvironmentError{context.Cause(ctx)}
	case unreachable && !Broken(err):
		return &EnvironmentError{err}
	}
	return err
}
