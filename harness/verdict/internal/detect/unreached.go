package detect

import (
	"cmp"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// unreached is a Service or a Pod that the operator has tried in vain to talk to.
type unreached struct {
	trace.Ref

	// verb is "dials" or "execs into".
	verb string
}

// refusedDial is the pattern of Go's errors when nothing is there to connect to.
const refusedDial = `(?i)dial (tcp|udp)|connection refused|no such host|no route to host|i/o timeout|(network|host) is unreachable`

var (
	// dialFailure matches what Go, Python, Java, Rust and Node say when nothing is there to connect to.
	dialFailure = regexp.MustCompile(refusedDial + `|` +
		`server misbehaving|context deadline exceeded|Client\.Timeout exceeded|produced zero addresses|could not connect|failed to connect|` +
		`failed to establish a new connection|name or service not known|failure in name resolution|connect(ion)? timed out|` +
		`UnknownHostException|ConnectException|error trying to connect|dns error|ECONNREFUSED|ENOTFOUND|EHOSTUNREACH|ENETUNREACH|EAI_AGAIN|ETIMEDOUT`)
	// host matches a name or an address where one is dialled or looked up, in a URL, with a port, or in the cluster's domain.
	host = regexp.MustCompile(`(?i)(?:lookup |host=['"]?|://(?:[^/@\s]*@)?|Exception: |ENOTFOUND |EAI_AGAIN )([a-z0-9][a-z0-9.-]*)|` +
		`\b([a-z0-9][a-z0-9.-]*):\d{2,5}\b|\[([0-9a-f:]+)\]:\d+|\b([a-z0-9][a-z0-9.-]*\.svc\b[a-z0-9.-]*)`)
	// nameServer matches the part of a failed lookup that names who was asked.
	nameServer = regexp.MustCompile(` on \S+:53: (?:(?:dial|read|write) (?:udp|tcp) \S+)?`)
	// noContainer matches the proxy's refusal of an exec, and noPod the API server's.
	noContainer = regexp.MustCompile(regexp.QuoteMeta(trace.NothingRuns) + `(Pod|Service)/([a-z0-9-]+)/([a-z0-9.-]*[a-z0-9])`)
	noPod       = regexp.MustCompile(`(?:unable to upgrade connection|error upgrading connection|bad handshake)[^"]*: pods \\?"([a-z0-9.-]+)\\?" not found|` +
		`pod ([a-z0-9.-]+) does not have a host assigned`)
)

// mayBeUnreached is a quick test of a line, before [unreachedIn].
func mayBeUnreached(line string) bool {
	lower := strings.ToLower(line)
	signs := []string{"dial", "connect", "host", "lookup", "timeout", "deadline", "resol", "econn", "enotfound", trace.NothingRuns}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(lower, sign) })
}

// unreachedIn returns the operands that an error is about. It returns nil if any part of it is about
// something else. The namespace is that of the object being reconciled, if known.
func unreachedIn(v *View, text, namespace string) (all []unreached) {
	for _, part := range partsOf(text) {
		u, ok := parseUnreached(v, part, namespace)
		if !ok {
			return nil
		}
		all = append(all, u)
	}
	return all
}

// partsOf splits errors that were joined by line, or into Kubernetes' [a, b].
func partsOf(text string) (parts []string) {
	text = strings.TrimSpace(text)
	open := strings.Index(": "+text, ": [")
	if open >= 0 && strings.HasSuffix(text, "]") && strings.Contains(text[open:], ", ") {
		text = strings.ReplaceAll(text[open+1:len(text)-1], ", ", "\n")
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasSuffix(line, ":") {
			parts = append(parts, line)
		}
	}
	return parts
}

func parseUnreached(v *View, text, namespace string) (unreached, bool) {
	const dials, execs = "dials", "execs into"
	if m := noContainer.FindStringSubmatch(text); m != nil {
		u := unreached{Ref: trace.Ref{Kind: m[1], Namespace: m[2], Name: m[3]}, verb: dials}
		if strings.Contains(text, trace.NoExec) {
			u.verb = execs
		}
		return u, true
	}
	if m := noPod.FindStringSubmatch(text); m != nil {
		return unreached{Ref: trace.Ref{Kind: "Pod", Namespace: cmp.Or(namespace, "*"), Name: m[1] + m[2]}, verb: execs}, true
	}
	if !dialFailure.MatchString(text) {
		return unreached{}, false
	}
	for _, m := range host.FindAllStringSubmatch(nameServer.ReplaceAllString(text, ": "), -1) {
		name := strings.Join(m[1:], "")
		if name == "localhost" || net.ParseIP(name).IsLoopback() {
			continue
		}
		ref, ok := v.World.Dialled(name)
		if ok && ref != apiServer {
			return unreached{Ref: ref, verb: dials}, true
		}
	}
	return unreached{}, false
}

var (
	apiServer = trace.Ref{Kind: "Service", Namespace: "default", Name: "kubernetes"}
	// podSuffix matches an ordinal, or what a ReplicaSet, a DaemonSet or a Job adds to a name.
	podSuffix = regexp.MustCompile(`(-[bcdfghjklmnpqrstvwxz24-9]{6,10})?-[bcdfghjklmnpqrstvwxz24-9]{5}$|-\d+$`)
)

// pattern returns the entry of absentOperands that declares it, and the Pods that it has for siblings.
func (u unreached) pattern() string {
	if u.Kind == "Pod" {
		return podSuffix.ReplaceAllString(u.String(), "-*")
	}
	return u.String()
}
