package edits

import (
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
)

// shape is one of Kubernetes' own types, known by some of its members. Operators copy these through, so each gets one
// edit. In its values, @ stands for the marker.
type shape struct {
	members string
	// value is empty for a type that cannot be valid by itself.
	value, next string
	risk        Risk
	// need is the kind of the object that the marker names.
	need string
}

const (
	preferredNodes = `{"preferredDuringSchedulingIgnoredDuringExecution":[{"weight":1,"preference":{"matchExpressions":[{"key":"@","operator":"Exists"}]}}]}`
	preferredPods  = `{"preferredDuringSchedulingIgnoredDuringExecution":[{"weight":1,"podAffinityTerm":{"topologyKey":"@","labelSelector":{}}}]}`
)

// shapes are tried in order.
var shapes = []shape{
	{members: "containers volumes restartPolicy dnsPolicy", value: `{"containers":[{"name":"@","image":"registry.example/@:1.0.0"}]}`, risk: Guess},
	{members: "name image command volumeMounts terminationMessagePath", value: `{"name":"@","image":"registry.example/@:1.0.0"}`, next: `{"name":"@","image":"registry.example/@:1.0.1"}`},
	{members: "clusterIP ports selector sessionAffinity", value: `{"sessionAffinity":"ClientIP"}`},
	{members: "nodeAffinity podAffinity podAntiAffinity", value: `{"nodeAffinity":` + preferredNodes + `}`},
	{members: "preferredDuringSchedulingIgnoredDuringExecution requiredDuringSchedulingIgnoredDuringExecution", value: preferredPods},
	{members: "key operator effect tolerationSeconds", value: `{"key":"@","operator":"Exists","effect":"NoSchedule"}`},
	{members: "maxSkew topologyKey whenUnsatisfiable", value: `{"maxSkew":1,"topologyKey":"@","whenUnsatisfiable":"ScheduleAnyway"}`},
	{members: "exec httpGet tcpSocket periodSeconds", value: `{"exec":{"command":["@"]},"httpGet":null,"tcpSocket":null,"grpc":null}`},
	{members: "postStart preStop", value: `{"preStop":{"exec":{"command":["@"]},"httpGet":null}}`},
	{members: "name value valueFrom", value: `{"name":"SETTLE_EDIT","value":"@"}`},
	{members: "configMapRef secretRef prefix", value: `{"configMapRef":{"name":"@"}}`, need: "ConfigMap"},
	{members: "name emptyDir configMap secret", value: `{"name":"@","emptyDir":{}}`},
	{members: "name mountPath mountPropagation"},
	{members: "runAsUser fsGroup", value: `{"fsGroup":4711}`, next: `{"fsGroup":4712}`},
	{members: "runAsUser capabilities", value: `{"runAsUser":4711}`, next: `{"runAsUser":4712}`},
	{members: "name containerPort hostPort", value: `{"name":"settle-edit","containerPort":24711}`, next: `{"name":"settle-edit","containerPort":24712}`, risk: Guess},
	{members: "name port targetPort nodePort", value: `{"name":"settle-edit","port":24711}`, next: `{"name":"settle-edit","port":24712}`, risk: Guess},
	{members: "ip hostnames", value: `{"ip":"192.0.2.1","hostnames":["@.example"]}`},
	{members: "nameservers searches options", value: `{"searches":["@.example"]}`},
	{members: "medium sizeLimit", value: `{"sizeLimit":"2Gi"}`, risk: Alone},
	{members: "matchLabels matchExpressions", value: `{"matchLabels":{"@":"@"}}`, risk: Guess},
	{members: "name key optional", value: `{"name":"@","key":"password"}`, need: "Secret", risk: Guess},
	{members: "apiVersion kind name"},
	{members: "apiGroup kind name"},
	{members: "type rollingUpdate"},
	{members: "limits requests", value: `{"requests":{"cpu":"11m"},"limits":{"cpu":"3"}}`, next: `{"requests":{"cpu":"12m"},"limits":{"cpu":"4"}}`},
}

// proposeShape returns the value for a field of one of Kubernetes' own types, and whether it has one.
func (f field) proposeShape() (p proposal, known bool) {
	if f.Type != "object" || len(f.Properties) == 0 {
		return p, false
	}
	i := slices.IndexFunc(shapes, func(s shape) bool { return f.has(strings.Fields(s.members)...) })
	if i < 0 {
		return p, false
	}
	s := f.refine(shapes[i])
	if s.value == "" {
		return p, true
	}
	marker := f.marker()
	p = proposal{values: []string{f.merged(strings.ReplaceAll(s.value, "@", marker))}, risk: s.risk, invented: f.has("matchLabels")}
	switch {
	case s.need != "":
		p.needs = []Need{{s.need, marker}}
	case s.next != "":
		p.next = f.merged(strings.ReplaceAll(s.next, "@", marker))
	case strings.Contains(s.value, "@"):
		p.next = f.merged(strings.ReplaceAll(s.value, "@", marker+"-b"))
	}
	return p, true
}

// refine tells apart the types that have the same members.
func (f field) refine(s shape) shape {
	switch {
	case s.value == preferredPods && f.mentions("node"):
		s.value = preferredNodes
	case f.has("matchLabels") && slices.Equal(f.name, []string{"selector"}):
		s.risk = Alone // It is likely to be that of a workload.
	case s.need == "Secret" && f.mentions("config map, configmap"):
		s.need = "ConfigMap"
	case f.has("containers") && f.value.Get("containers.0").Exists():
		s.value, s.next = `{"terminationGracePeriodSeconds":47}`, ""
	case f.has("image", "command") && f.value.Exists():
		s.value = `{"workingDir":"/@"}`
		s.next = ""
	case f.has("type", "rollingUpdate") && f.member("rollingUpdate").has("maxSurge") && !f.under("daemon"):
		s.value, s.risk = `{"type":"RollingUpdate","rollingUpdate":{"maxSurge":2}}`, Guess
	case f.has("type", "rollingUpdate"):
		s.value, s.risk = `{"type":"OnDelete","rollingUpdate":null}`, Alone
	}
	return s
}

// merged returns the field's value with a merge patch applied.
func (f field) merged(patch string) string {
	base := "{}"
	if f.value.IsObject() {
		base = f.value.Raw
	}
	merged, _ := jsonpatch.MergePatch([]byte(base), []byte(patch))       // Both are objects.
	return gjson.GetBytes(merged, `@pretty:{"sortKeys":true}|@ugly`).Raw // The merge leaves the keys in a random order.
}

// isClaim reports whether the field is the spec of a PersistentVolumeClaim.
func (f field) isClaim() bool { return f.has("accessModes", "resources", "storageClassName") }
