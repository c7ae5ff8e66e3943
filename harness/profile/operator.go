package profile

import (
	"cmp"
	"maps"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-harness/settle/harness/manifest/release"
)

const (
	mainProcess        = "operator"
	defaultWebhookPort = "9443"
)

var rbacKinds = []string{"ServiceAccount", "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"}

func (r resolver) operator(spec operatorSpec, setup Setup) Operator {
	const at field = "operator"
	operator := Operator{
		Process: Process{Name: mainProcess},
		Build:   texts(spec.Build),
		Copy:    r.copies(at.child("copy"), spec.Copy, spec.Pod != nil || spec.From != nil),
		RBAC:    r.rbac(at.child("rbac"), spec.RBAC),
	}
	operator.Pod = r.pod(at.child("pod"), spec.Pod, operator.RBAC)
	if spec.Deploy == nil {
		operator.Process = r.process(at, mainProcess, spec.processSpec)
	} else {
		operator.Deploy = r.deploy(at.child("deploy"), spec.Deploy)
		for _, name := range []string{"from", "command", "args", "env", "metrics", "health", "webhooks", "copy", "versions", "rbac", "pod"} {
			if r.has(at.child(name)) {
				r.failf(at.child(name), "cannot be combined with deploy, whose manifests say how the operator runs")
			}
		}
	}
	for _, name := range keysInOrder(r.source, at.child("processes"), spec.Processes) {
		at := at.child("processes").child(name)
		r.checkName(at, name, mainProcess)
		operator.Processes = append(operator.Processes, r.process(at, name, spec.Processes[name]))
	}
	if r.shipped != nil {
		r.shipped.complete(&operator, setup)
	}
	// A shipped container has a network to itself, and may listen on any port.
	operator.FixedPorts = spec.FixedPorts || r.shipped != nil || hasFixedPort(operator.Process) || slices.ContainsFunc(operator.Processes, hasFixedPort)

	current := Version{Command: operator.Command, Env: operator.Env, CRDs: setup.CRDs}
	operator.Versions = map[string]Version{Current: current}
	for _, name := range keysInOrder(r.source, at.child("versions"), spec.Versions) {
		at := at.child("versions").child(name)
		r.checkName(at, name, Current)
		operator.Versions[name] = r.version(at, spec.Versions[name], current)
	}
	for name, version := range operator.Versions {
		version.Command = slices.Concat(version.Command, withArgs(r.shipped.arguments(version.Env), texts(spec.Args)))
		operator.Versions[name] = version
	}
	operator.Command = operator.Versions[Current].Command
	return operator
}

// complete adds what the project ships to what the profile says of the operator.
func (s *shipped) complete(operator *Operator, setup Setup) {
	operator.Env = s.environment(operator.Pod, slices.Concat(s.Objects(), setup.Objects), operator.Env)
	operator.LeftOut = s.leftOut()
	if !s.ignores(IgnoreWebhooks) && s.webhooks.Port != 0 {
		operator.Webhooks = cmp.Or(operator.Webhooks, &Webhooks{Port: strconv.Itoa(s.webhooks.Port)})
		if operator.Webhooks.Configurations == nil {
			operator.Webhooks.Configurations = s.webhooks.Configurations
		}
	}
	for _, process := range append([]Process{operator.Process}, operator.Processes...) {
		if process.Webhooks == nil {
			continue
		}
		process.Webhooks.AnyCertificate = true
		for _, configuration := range process.Webhooks.Configurations {
			configuration.SetName("settle-" + configuration.GetName()) // The shipped name is that of the inert one.
		}
	}
}

func (r resolver) process(at field, name string, spec processSpec) Process {
	process := Process{
		Name:    name,
		Command: texts(spec.Command),
		Env:     r.env(at.child("env"), nil, spec.Env),
		Metrics: r.url(at.child("metrics"), spec.Metrics),
		Health:  r.url(at.child("health"), spec.Health),
	}
	if len(spec.Command) == 0 || spec.Command[0] == "" {
		r.failf(at.child("command"), "missing or empty; give the program and its arguments, such as [./bin/manager]")
	}
	if spec.Webhooks != nil {
		at := at.child("webhooks")
		process.Webhooks = &Webhooks{
			Configurations: r.objects(at.child("manifests"), spec.Webhooks.Manifests, release.MutatingKind, release.ValidatingKind),
			Port:           cmp.Or(string(spec.Webhooks.Port), defaultWebhookPort),
		}
		sample, _ := rehearse(process.Webhooks.Port)
		if port, err := strconv.ParseUint(sample, 10, 16); err != nil || port == 0 {
			r.failf(at.child("port"), "%.80q is neither a port from 1 to 65535 nor a variable such as ${WEBHOOK_PORT}", process.Webhooks.Port)
		}
	}
	return process
}

func texts(templates []template) []string {
	var all []string
	for _, text := range templates {
		all = append(all, string(text))
	}
	return all
}

// rehearse expands text as a run would, and tells whether it holds a port that settle chooses.
func rehearse(text string) (sample string, freePort bool) {
	// The first pass has checked the syntax, and no variable is unset here.
	sample, _ = Expand(text, func(name string) (string, bool) {
		if strings.HasSuffix(name, "_PORT") {
			freePort = true
			return "1", true
		}
		return "/" + name, true
	})
	return sample, freePort
}

func hasFixedPort(process Process) bool {
	addresses := []string{process.Metrics, process.Health}
	if process.Webhooks != nil {
		addresses = append(addresses, process.Webhooks.Port)
	}
	return slices.ContainsFunc(addresses, func(address string) bool {
		_, free := rehearse(address)
		return address != "" && !free
	})
}

func (r resolver) url(at field, text template) string {
	if text == "" {
		return ""
	}
	sample, _ := rehearse(string(text))
	if parsed, err := url.Parse(sample); err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		r.failf(at, "expected an http or https URL, such as http://127.0.0.1:${METRICS_PORT}/metrics")
	}
	return string(text)
}

// env returns base with the variables of spec set over it.
func (r resolver) env(at field, base map[string]string, spec map[string]template) map[string]string {
	env := make(map[string]string, len(base)+len(spec))
	maps.Copy(env, base)
	for _, name := range keysInOrder(r.source, at, spec) {
		switch {
		case leadsToCluster(name):
			r.failf(at.child(name), "cannot be set, because settle points the process at the test cluster")
		case name == "" || strings.ContainsAny(name, "= \x00"):
			r.failf(at, "a variable's name is empty or holds = or a space; write NAME: value")
		}
		env[name] = string(spec[name])
	}
	return env
}

func leadsToCluster(variable string) bool {
	return variable == "KUBECONFIG" || strings.HasPrefix(variable, "KUBERNETES_SERVICE_")
}

func (r resolver) version(at field, spec versionSpec, current Version) Version {
	version := Version{Command: current.Command, Env: r.env(at.child("env"), current.Env, spec.Env), CRDs: slices.Clone(current.CRDs)}
	if len(spec.Command) > 0 {
		version.Command = texts(spec.Command)
	}
	for _, crd := range r.crds(at.child("crds"), spec.CRDs) {
		if i := indexOfName(version.CRDs, crd.GetName()); i >= 0 {
			version.CRDs[i] = crd
		} else {
			version.CRDs = append(version.CRDs, crd)
		}
	}
	return version
}

func (r resolver) copies(at field, spec map[string]string, hasPod bool) map[string]string {
	copies := make(map[string]string, len(spec))
	for _, key := range keysInOrder(r.source, at, spec) {
		destination := filepath.Clean(strings.TrimPrefix(key, "${SCRATCH}/"))
		inPod := hasPod && filepath.IsAbs(destination) && destination != "/" && destination != "/tmp"
		if !inPod && !filepath.IsLocal(destination) || destination == "." || strings.Contains(destination, "${") {
			r.failf(at.child(key), "the key must be a relative path, without variables, that stays inside the scratch folder; with pod or from, it may be an absolute one")
		}
		if _, repeated := copies[destination]; repeated {
			r.failf(at.child(key), "another key names the same path")
		}
		copies[destination], _ = r.locate(at.child(key), spec[key])
	}
	return copies
}

func (r resolver) rbac(at field, spec *rbacSpec) *RBAC {
	if spec == nil {
		return r.shipped.rbac()
	}
	objects := r.objects(at.child("manifests"), spec.Manifests, rbacKinds...)
	rbac := &RBAC{Objects: objects, ServiceAccount: spec.ServiceAccount}
	// Bindings may name an account that the manifests leave out.
	namespace, name, _ := strings.Cut(spec.ServiceAccount, "/")
	if namespace == "" || name == "" || len(ofKind(objects, "ServiceAccount")) > 0 {
		rbac.ServiceAccount = r.choose(at.child("serviceAccount"), spec.ServiceAccount, objects, "ServiceAccount")
	}
	return rbac
}

func (r resolver) deploy(at field, spec *deploySpec) *Deploy {
	if spec.MetricsPort < 0 || spec.MetricsPort > math.MaxUint16 {
		r.failf(at.child("metricsPort"), "%d is not a port from 1 to 65535", spec.MetricsPort)
	}
	objects := r.objects(at.child("manifests"), spec.Manifests)
	return &Deploy{
		Images:        spec.Images,
		Objects:       objects,
		Deployment:    r.choose(at.child("deployment"), spec.Deployment, objects, "Deployment"),
		MetricsPort:   spec.MetricsPort,
		MetricsScheme: cmp.Or(spec.MetricsScheme, "http"),
		Direct:        spec.Direct,
	}
}

// choose returns the namespace/name of the given object of a kind, or else of the only one.
func (r resolver) choose(at field, given string, objects []Object, kind string) string {
	var names []string
	for _, object := range ofKind(objects, kind) {
		names = append(names, namespaceOf(object)+"/"+object.GetName())
	}
	switch {
	case len(objects) == 0: // Reported while loading them.
	case len(names) == 0:
		r.failf(at, "the manifests hold no %s", kind)
	case given == "" && len(names) == 1:
		return names[0]
	case given == "":
		r.failf(at, "missing; choose from %s", strings.Join(names, ", "))
	case !slices.Contains(names, given):
		r.failf(at, "the manifests hold no %s %.80q; %s", kind, given, suggest(given, names))
	}
	return given
}

func namespaceOf(object Object) string { return cmp.Or(object.GetNamespace(), "default") }
