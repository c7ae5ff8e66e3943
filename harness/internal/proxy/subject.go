package proxy

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// verb is like Verb, and is "apply" for a server-side apply.
func (r *Request) verb() string {
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/apply-patch") {
		return "apply"
	}
	return r.Verb
}

// Operation returns what the request does.
func (r *Request) Operation() trace.Operation { return trace.OperationOf(r.verb(), r.Subresource) }

// Subject returns the object of a request that has yet to be sent, and whether it is a dry run. For a create or
// a delete it reads the body. An object whose name is to be generated has the prefix for a name.
func (r *Request) Subject() (object trace.Ref, dryRun bool, err error) {
	object, dryRun = r.Object, r.URL.Query().Has("dryRun")
	unnamed := r.Verb == "create" && object.Name == ""
	if r.Body == nil || !unnamed && r.Method != http.MethodDelete {
		return object, dryRun, nil
	}
	r.Request = r.Clone(r.Context())
	body, err := reread(&r.Body)
	if !unnamed {
		return object, dryRun || asksDryRun(body), err
	}
	sent := parseAnswer(body)
	object.Name = cmp.Or(sent.name, sent.generateName)
	return object, dryRun, err
}
