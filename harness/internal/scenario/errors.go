package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/session"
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

// EnvironmentError is a failure of the cluster, the machine or the operator's start.
type EnvironmentError struct {
	Err error
}

// Error returns the cause's text.
func (e *EnvironmentError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *EnvironmentError) Unwrap() error { return e.Err }

// InputError is a mistake in the profile or the options.
type InputError struct {
	Err error
}

// Error returns the cause's text.
func (e *InputError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *InputError) Unwrap() error { return e.Err }

// Broken reports whether an error is an [*EnvironmentError] or an [*InputError].
func Broken(err error) bool {
	_, environment := errors.AsType[*EnvironmentError](err)
	_, input := errors.AsType[*InputError](err)
	return environment || input
}

// environment blames the environment for an error, unless that is nil or has its blame.
func environment(err error) error {
	if err == nil || Broken(err) {
		return err
	}
	return &EnvironmentError{err}
}

// exitPatience is how long after a broken connection a server may turn out to have ended. A dying process
// closes its sockets before it is seen to be gone.
const exitPatience = 5 * time.Second

// guarded runs work with a context that ends if the cluster or the trace fails, and blames the
// environment for what goes wrong then.
func guarded(ctx context.Context, s *session.Session, work func(context.Context) error) error {
	ctx, cancel := s.Bound(ctx)
	defer cancel()
	err := work(ctx)
	_, unreachable := errors.AsType[*url.Error](err)
	unreachable = unreachable || errors.Is(err, io.ErrUnexpectedEOF)
	if unreachable && s.Cluster.Own {
		_ = poll.Sleep(ctx, exitPatience) // It ends early once the session has failed.
	}
	switch {
	case err == nil:
		return nil
	case s.Err() != nil:
		return &EnvironmentError{s.Err()}
	case ctx.Err() != nil:
		return &EnvironmentError{context.Cause(ctx)}
	case unreachable:
		return environment(err)
	}
	return err
}
