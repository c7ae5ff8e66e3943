package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/settle-harness/settle/harness/trace"
)

// answer is what settle needs to know of the API server's reply to a write.
type answer struct {
	name, uid   string
	version     uint64
	terminating bool
	// reason and message are set if the reply is a Status.
	reason, message string
}

func (t *transport) write(r *http.Request, c call) (*http.Response, error) {
	if !c.routine {
		defer t.begin()()
	}
	if t.operator && !c.routine {
		t.gate.RLock()
		defer t.gate.RUnlock()
	}
	// The operator may be killed while the API server goes on with its write. Waiting for the
	// answer keeps that write from landing unseen in the next scenario.
	ctx := r.Context()
	if t.operator {
		ctx = context.WithoutCancel(ctx)
	}
	r = r.Clone(ctx)
	r.Header.Del("Accept-Encoding")
	// A small body that is in memory goes out in one packet with its headers.
	if small := r.ContentLength > 0 && r.ContentLength < 4<<10; small || r.Body != nil && c.ref.Is("", "Secret") {
		body, err := reread(&r.Body)
		if err != nil {
			return nil, err
		}
		if c.ref.Is("", "Secret") {
			t.watcher.Secrets.LearnSecret(body)
		}
	}
	stream := t.watcher.stream(c.resource)
	var before answer
	if stream != nil {
		before.version, before.terminating = stream.latest(c.ref)
	}

	response, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	body, err := reread(&response.Body)
	if err != nil {
		return nil, err
	}
	response.ContentLength = int64(len(body)) // The proxy would flush each piece of an answer of unknown length.
	after := parseAnswer(body)
	if c.ref.Name == "" && c.Verb == "create" {
		c.ref.Name = after.name
	}
	outcome := t.outcome(r, c, response.StatusCode, before, after)
	switch {
	case outcome != trace.Changed || stream == nil:
	case c.Verb == "deletecollection":
		// The answer is a list, whose resourceVersion is the store's and no event's.
		if items := gjson.GetBytes(body, "items"); items.Exists() && len(items.Array()) == 0 {
			outcome = trace.NoOp
		}
	case c.Verb == "delete":
		stream.expect(c.ref, 0, after.uid)
	default:
		stream.expect(c.ref, after.version, "")
	}
	if t.operator && (!c.routine || outcome == trace.Refused || c.Verb == "create") {
		agent, _, _ := strings.Cut(r.UserAgent(), "/")
		record := &trace.Request{
			Verb: c.Verb, Object: c.ref, Subresource: c.Subresource, Code: response.StatusCode, Outcome: outcome,
			Manager: cmp.Or(r.URL.Query().Get("fieldManager"), agent),
		}
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/apply-patch") {
			record.Verb = "apply"
		}
		if outcome == trace.Refused {
			record.Message = after.message
		}
		t.watcher.tape.Queue(trace.Event{Request: record})
	}
	return response, nil
}

// outcome classifies a write. The API server answers a write that changes nothing with the
// resourceVersion that the object had, which either the watch or an earlier answer has shown.
func (t *transport) outcome(r *http.Request, c call, code int, before, after answer) trace.Outcome {
	switch {
	case c.Verb == "delete" && code == http.StatusNotFound, after.reason == string(metav1.StatusReasonAlreadyExists):
		return trace.NoOp
	case r.URL.Query().Has("dryRun"):
		return trace.DryRun
	case code >= http.StatusBadRequest:
		return trace.Refused
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if code == http.StatusCreated {
		t.created[after.uid] = true
	}
	repeated := after.version != 0 && (after.version == before.version || after.version == t.answered[c.ref])
	t.answered[c.ref] = after.version
	if c.Verb == "delete" && before.terminating && repeated || c.Verb != "delete" && repeated && !after.terminating {
		return trace.NoOp
	}
	return trace.Changed
}

// reread returns all of a body and leaves it readable.
func reread(body *io.ReadCloser) ([]byte, error) {
	data, err := io.ReadAll(*body)
	err = errors.Join(err, (*body).Close())
	*body = io.NopCloser(bytes.NewReader(data))
	return data, err
}

func parseAnswer(body []byte) answer {
	if encoded, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00")); isProtobuf {
		return parseProtobuf(encoded)
	}
	if gjson.GetBytes(body, "kind").Str == "Status" {
		status := gjson.ParseBytes(body)
		return answer{
			name: status.Get("details.name").Str, uid: status.Get("details.uid").Str,
			reason: status.Get("reason").Str, message: status.Get("message").Str,
		}
	}
	metadata := gjson.GetBytes(body, "metadata")
	return answer{
		name: strings.Clone(metadata.Get("name").Str), uid: strings.Clone(metadata.Get("uid").Str),
		version: metadata.Get("resourceVersion").Uint(), terminating: metadata.Get("deletionTimestamp").Exists(),
	}
}

// parseProtobuf relies on metadata being the first field of every object. What it cannot read
// gives an empty answer, which counts as a change.
func parseProtobuf(encoded []byte) answer {
	var envelope runtime.Unknown
	_ = envelope.Unmarshal(encoded)
	if envelope.Kind == "Status" {
		var status metav1.Status
		_ = status.Unmarshal(envelope.Raw)
		details := cmp.Or(status.Details, &metav1.StatusDetails{})
		return answer{name: details.Name, uid: string(details.UID), reason: string(status.Reason), message: status.Message}
	}
	var object metav1.PartialObjectMetadata
	_ = object.Unmarshal(envelope.Raw)
	version, _ := strconv.ParseUint(object.ResourceVersion, 10, 64)
	return answer{name: object.Name, uid: string(object.UID), version: version, terminating: object.DeletionTimestamp != nil}
}
