package world

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// Dialled returns the Service or the Pod that a host name or an address stands for. A name in the cluster's own
// domain is a Service's even if none exists.
func (w *World) Dialled(host string) (ref trace.Ref, ok bool) {
	if _, err := netip.ParseAddr(host); err == nil {
		return w.atAddress(host)
	}
	labels := strings.Split(strings.TrimSuffix(strings.ToLower(host), "."), ".")
	if slices.Index(labels, "pod") == 2 {
		return w.atAddress(strings.ReplaceAll(labels[0], "-", "."))
	}
	if at := slices.Index(labels, "svc"); at >= 2 {
		ref = service(labels[at-1], labels[at-2])
		return ref, w.objects[ref] != nil || at == len(labels)-1 || labels[len(labels)-1] == "local"
	}
	// What is left is a Service's name, perhaps with a Pod's before it and a namespace after it.
	last := len(labels) - 1
	if last == 1 || last == 2 {
		ref = service(labels[last], labels[last-1])
		if w.objects[ref] != nil {
			return ref, true
		}
	}
	return w.first(func(ref trace.Ref, _ *Object) bool { return last < 2 && ref == service(ref.Namespace, labels[last]) })
}

func service(namespace, name string) trace.Ref {
	return trace.Ref{Kind: "Service", Namespace: namespace, Name: name}
}

func (w *World) atAddress(address string) (trace.Ref, bool) {
	quoted := strconv.Quote(address)
	return w.first(func(ref trace.Ref, o *Object) bool {
		if ref.Is("", "Pod") {
			return o.Fields["status.podIP"] == quoted
		}
		if !ref.Is("", "Service") {
			return false
		}
		for path, value := range o.Fields {
			isAddress := strings.HasPrefix(string(path), "spec.clusterIP") || strings.HasPrefix(string(path), "status.loadBalancer")
			if isAddress && strings.Contains(value, quoted) {
				return true
			}
		}
		return false
	})
}

// first returns the least of the objects that pass a test.
func (w *World) first(test func(trace.Ref, *Object) bool) (least trace.Ref, ok bool) {
	for ref, o := range w.objects {
		if test(ref, o) && (!ok || ref.Compare(least) < 0) {
			least, ok = ref, true
		}
	}
	return least, ok
}

// Under reports whether an object is another, or is owned by it, however indirectly.
func (w *World) Under(ref, owner trace.Ref) bool {
	return w.descends(ref, w.objects[ref], func(r trace.Ref, _ *Object) bool { return r == owner })
}

// Dependents returns, in order, the objects that one owns, however indirectly.
func (w *World) Dependents(owner trace.Ref) []trace.Ref {
	return slices.DeleteFunc(SortedRefs(w.objects), func(ref trace.Ref) bool { return ref == owner || !w.Under(ref, owner) })
}
