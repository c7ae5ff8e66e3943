package proxy

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/trace"
)

func (t *Traffic) read(r *Request, next Handler) (*http.Response, error) {
	end := t.begin()
	response, err := next(r)
	if err != nil {
		end()
		return nil, err
	}
	body := &followedBody{ReadCloser: response.Body, onRead: func() {}, onClose: func(bool) { end() }}
	if r.byOperator() && r.Object.Kind != "" {
		t.noteRead(response, r, body)
	}
	if r.Verb == "watch" && streams(response) {
		// A streaming list is in flight until its first bytes arrive; any other watch is not.
		if r.URL.Query().Get("sendInitialEvents") != "true" {
			end()
		}
		body.onRead = func() {
			end()
			if !r.Object.Routine() {
				t.count.Add(1)
			}
		}
	}
	connection, upgraded := response.Body.(io.Writer)
	response.Body = body
	if upgraded {
		response.Body = upgradedBody{followedBody: body, Writer: connection}
	}
	return response, nil
}

// streams reports whether a watch was accepted, over HTTP or as a WebSocket.
func streams(response *http.Response) bool {
	return response.StatusCode == http.StatusOK || response.StatusCode == http.StatusSwitchingProtocols
}

// upgradedBody is a WebSocket, which the client writes to as well.
type upgradedBody struct {
	*followedBody
	io.Writer
}

// noteRead remembers what the operator reads, and records a read that it is not allowed.
func (t *Traffic) noteRead(response *http.Response, r *Request, body *followedBody) {
	ok := streams(response) || response.StatusCode == http.StatusNotFound
	record := &trace.Request{Sequence: r.Sequence, Verb: r.Verb, Object: r.Object, Code: response.StatusCode, Outcome: trace.NoOp}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case response.StatusCode == http.StatusForbidden:
		t.forbidden[r.Object] = true
		record.Reason = string(metav1.StatusReasonForbidden)
		record.Outcome, record.Message = trace.Refused, "the operator may not "+r.Verb+" "+r.Resource.String()
		t.watcher.Tape.Append(trace.Event{Request: record})
	case ok && t.forbidden[r.Object] && r.Verb != "list":
		delete(t.forbidden, r.Object)
		t.watcher.Tape.Append(trace.Event{Request: record})
	}
	if !ok {
		return
	}
	seen := t.reads[r.Resource]
	if seen == nil {
		seen = &reads{}
		t.reads[r.Resource] = seen
	}
	if r.Verb != "watch" || !streams(response) {
		return
	}
	seen.watched, seen.open, t.lastWatch = true, seen.open+1, time.Now()
	end := body.onClose
	body.onClose = func(byServer bool) {
		end(byServer)
		t.mu.Lock()
		defer t.mu.Unlock()
		if seen.open--; byServer {
			seen.cut = time.Now()
		}
	}
}

// followedBody reports the reading and closing of a response.
type followedBody struct {
	io.ReadCloser

	onRead      func()
	onClose     func(byServer bool)
	eof, closed atomic.Bool
}

func (b *followedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.onRead()
	}
	if errors.Is(err, io.EOF) {
		b.eof.Store(true)
	}
	return n, err
}

func (b *followedBody) Close() error {
	if !b.closed.Swap(true) {
		b.onClose(b.eof.Load())
	}
	return b.ReadCloser.Close()
}
