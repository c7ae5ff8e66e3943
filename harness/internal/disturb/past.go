package disturb

import (
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/trace"
)

// past holds resourceVersions of the open scenario, by kind. The API server itself serves the list at one,
// and every event since, so a stale list is always a state that existed.
type past struct {
	latest, beforeStep, terminating map[trace.Ref]string
	// doomed holds the UIDs of the objects that are terminating.
	doomed map[string]bool
}

func kindOf(ref trace.Ref) trace.Ref { return trace.Ref{Group: ref.Group, Kind: ref.Kind} }

// Observe takes each version of an object that the watcher sees.
func (in *Injector) Observe(resource catalog.Resource, object string, deleted bool) {
	metadata, kind := gjson.Get(object, "metadata"), resource.Ref("", "")
	version := strings.Clone(metadata.Get("resourceVersion").Str)
	if version == "" || kind.Routine() {
		return
	}
	terminating := !deleted && metadata.Get("deletionTimestamp").Exists()
	in.mu.Lock()
	defer in.mu.Unlock()
	p := &in.past
	if p.latest == nil {
		p.latest, p.terminating, p.doomed = map[trace.Ref]string{}, map[trace.Ref]string{}, map[string]bool{}
	}
	p.latest[kind] = version
	if uid := metadata.Get("uid").Str; terminating && !p.doomed[uid] {
		p.terminating[kind], p.doomed[strings.Clone(uid)] = version, true
	}
}

// NextStep notes that the user is about to ask for something new.
func (in *Injector) NextStep() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.past.beforeStep = maps.Clone(in.past.latest)
}

func (p *past) versions(kind trace.DisturbanceKind) map[trace.Ref]string {
	if kind == trace.StaleTerminating {
		return maps.Clone(p.terminating)
	}
	return p.beforeStep
}

// backdated returns a list that accepts any resourceVersion as one for the version that a rule has chosen.
func (in *Injector) backdated(request *proxy.Request) *proxy.Request {
	in.relisted(request.Object)
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		version := r.hold.version[kindOf(request.Object)]
		if version == "" || !r.hold.releasedAt.IsZero() || !namesKind(r.Object.Kind, request.Object) {
			continue
		}
		if !r.fired {
			in.announce(r, trace.Held, request.Object)
		}
		query := request.URL.Query()
		query.Set("resourceVersion", version)
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
		request.Request = request.Clone(request.Context())
		request.URL.RawQuery = query.Encode()
		break
	}
	return request
}
