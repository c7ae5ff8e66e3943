package profile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type apiServerSpec struct {
	Flags        map[string]template `json:"flags" doc:"Flags of kube-apiserver, by name. A list is added to settle's own, and any other value replaces it."`
	FeatureGates map[string]bool     `json:"featureGates" doc:"Feature gates to switch on or off."`
}

var (
	flagName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	gateName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	// ownFlags decide where the API server listens, what it stores in, and how settle signs in.
	ownFlags = []string{"bind-address", "secure-port", "cert-dir", "tls-cert-file", "tls-private-key-file", "client-ca-file", "etcd-servers"}
)

func (r resolver) apiServerFlags(spec apiServerSpec) (flags []string) {
	const flagsAt, gatesAt field = "apiServer.flags", "apiServer.featureGates"
	for _, key := range keysInOrder(r.source, flagsAt, spec.Flags) {
		name := strings.TrimPrefix(key, "--")
		value, err := Expand(string(spec.Flags[key]), func(string) (string, bool) { return "", false })
		switch at := flagsAt.child(key); {
		case !flagName.MatchString(name):
			r.failf(at, "expected a flag's name and its value, such as runtime-config: api/beta=true")
		case slices.Contains(ownFlags, name):
			r.failf(at, "cannot be set, because settle decides where its API server listens and stores")
		case err != nil:
			r.failf(at, "runtime variables do not work here")
		case value == "":
			r.failf(at, "the value is missing; write true to switch a flag on")
		}
		flags = append(flags, name+"="+value)
	}
	for _, name := range keysInOrder(r.source, gatesAt, spec.FeatureGates) {
		if !gateName.MatchString(name) {
			r.failf(gatesAt.child(name), "expected a gate's name, such as ImageVolume")
		}
		flags = append(flags, "feature-gates="+name+"="+strconv.FormatBool(spec.FeatureGates[name]))
	}
	return flags
}
