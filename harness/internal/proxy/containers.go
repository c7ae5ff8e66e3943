package proxy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/wildcard"
)

// Containers stands in for what runs in Pods. It answers the execs that it has an answer to.
type Containers struct {
	// Real means that the cluster runs containers, which get all other requests. Otherwise those are refused.
	Real bool

	mu      sync.Mutex
	answers []profile.Exec
}

// Reset replaces all answers. The first that matches applies.
func (c *Containers) Reset(answers []profile.Exec) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers = answers
}

// Prefer puts an answer before the others.
func (c *Containers) Prefer(answer profile.Exec) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers = append([]profile.Exec{answer}, c.answers...)
}

func (c *Containers) answerTo(r *http.Request, info *request.RequestInfo) (answer profile.Exec, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	command := strings.Join(r.URL.Query()["command"], " ")
	i := slices.IndexFunc(c.answers, func(a profile.Exec) bool {
		return wildcard.MatchName(a.Pod, info.Namespace, info.Name) && wildcard.Match("*"+a.Command+"*", command)
	})
	if i < 0 || info.Subresource != "exec" {
		return answer, false
	}
	return c.answers[i], true
}

// containerHandler takes the requests that [Containers] deals with, and passes on the rest.
type containerHandler struct {
	*Containers

	traffic *Traffic
	// api reaches the API server, with the credentials of the request that it is given.
	api  http.RoundTripper
	next http.Handler
}

var kindsWithContainers = map[string]string{"pods": "Pod", "services": "Service"}

func (h containerHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Most requests are told apart without being parsed.
	if !strings.HasPrefix(r.URL.Path, "/api/v1/namespaces/") || strings.Count(r.URL.Path, "/") < 7 {
		h.next.ServeHTTP(w, r)
		return
	}
	info, err := requestInfo.NewRequestInfo(r)
	if err != nil || !streaming.Has(info.Subresource) {
		h.next.ServeHTTP(w, r)
		return
	}
	_, name, _, _ := utilnet.SplitSchemeNamePort(info.Name)
	object := trace.Ref{Kind: kindsWithContainers[info.Resource], Namespace: info.Namespace, Name: name}
	answer, answered := h.answerTo(r, info)
	// The API server itself refuses a request for what does not exist, or is not allowed.
	if h.Real && !answered || !h.exists(r, info.Resource, object) || !h.allowed(r, info) {
		h.next.ServeHTTP(w, r)
		return
	}
	defer h.traffic.begin()()
	switch {
	case answered:
		serveExec(w, r, answer)
	case info.Subresource == "exec":
		Refuse(w, trace.NothingRuns+object.String()+trace.NoExec)
	default:
		Refuse(w, trace.NothingRuns+object.String())
	}
}

func (h containerHandler) exists(r *http.Request, resource string, object trace.Ref) (found bool) {
	watcher := h.traffic.watcher
	_ = poll.Patiently(r.Context(), func() string { // If the watcher never catches up, the step says so.
		behind := watcher.Behind()
		latest, _ := watcher.Latest(schema.GroupResource{Resource: resource}, object)
		found = latest.UID != ""
		if found {
			return ""
		}
		return behind
	})
	return found
}

// allowed asks the API server whether the sender of a request may make it.
func (h containerHandler) allowed(r *http.Request, info *request.RequestInfo) bool {
	verbs := []string{info.Verb}
	// A WebSocket is opened with GET, and needs the right to create as well.
	if info.Subresource == "exec" && info.Verb != "create" {
		verbs = append(verbs, "create")
	}
	return !slices.ContainsFunc(verbs, func(verb string) bool {
		return !h.may(r, &authorizationv1.ResourceAttributes{
			Verb: verb, Resource: info.Resource, Subresource: info.Subresource, Namespace: info.Namespace, Name: info.Name,
		})
	})
}

func (h containerHandler) may(r *http.Request, attributes *authorizationv1.ResourceAttributes) bool {
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: attributes}}
	body, err := json.Marshal(&review)
	if err != nil {
		return false
	}
	address := h.traffic.watcher.Server.JoinPath("apis/authorization.k8s.io/v1/selfsubjectaccessreviews")
	question, err := http.NewRequestWithContext(r.Context(), http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return false
	}
	for name, values := range r.Header {
		if name == "Authorization" || strings.HasPrefix(name, "Impersonate-") {
			question.Header[name] = values
		}
	}
	question.Header.Set("Content-Type", "application/json")
	response, err := h.api.RoundTrip(question)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode == http.StatusCreated && json.NewDecoder(response.Body).Decode(&review) == nil && review.Status.Allowed
}

// Refuse answers with a Status. The reason is in the status line too, which is all that many clients
// report of a refused upgrade or CONNECT.
func Refuse(w http.ResponseWriter, reason string) {
	status := apierrors.NewServiceUnavailable(reason).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	body, _ := json.Marshal(&status) //nolint:errchkjson // A Status always has a JSON form.
	connection, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = connection.Close() }()
	_, _ = fmt.Fprintf(connection, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		status.Code, reason, len(body), body)
}
