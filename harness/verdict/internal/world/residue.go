package world

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/settle-harness/settle/harness/trace"
)

var (
	// digestKey matches the keys under which operators note what they last applied, or when.
	digestKey   = regexp.MustCompile(`(?i)hash|checksum|digest|last-?applied|original|restart|rollout|updated-?at|timestamp`)
	digestValue = regexp.MustCompile(`^"([0-9a-f]{16,}|\d{9,})"$`)
)

func isMetadata(path trace.Path) bool {
	return strings.Contains(string(path), "metadata.annotations") || strings.Contains(string(path), "metadata.labels")
}

func isDigest(f trace.Field) bool {
	segments := f.Path.Segments()
	return isMetadata(f.Path) && (digestKey.MatchString(segments[len(segments)-1]) || digestValue.MatchString(f.From) || digestValue.MatchString(f.To))
}

// IsBookkeeping reports whether a change to a field only records that, or when, the operator looked at an object.
func IsBookkeeping(f trace.Field) bool {
	return sameAcrossRuns(f.Path, f.From, f.To) || IsHistory(f) || f.Path.Under("metadata") && isDigest(f)
}

// IsResidue reports whether a field may differ between a fresh install, in From, and a state that has changed since,
// in To, although the change was applied.
func IsResidue(ref trace.Ref, f trace.Field) bool {
	isEmpty := func(value string) bool { return slices.Contains([]string{"", `""`, "{}", "[]"}, value) }
	oneSided := f.From == "" || f.To == ""
	switch {
	case IsBookkeeping(f), isEmpty(f.From) && isEmpty(f.To):
		return true
	case isDigest(f):
		return f.From == "" // It was put into a template to restart the Pods.
	case f.Path.Under("status.conditions"):
		return oneSided || !strings.HasSuffix(string(f.Path), "].status")
	case f.Path.Under("status"):
		return oneSided && (f.To == "0" || f.To == "false" || f.From == "0" || f.From == "false")
	case ref.Is("", "PersistentVolumeClaim") && f.Path == "spec.resources.requests.storage":
		fresh, errFresh := resource.ParseQuantity(trace.Show(f.From))
		kept, errKept := resource.ParseQuantity(trace.Show(f.To))
		return errFresh == nil && errKept == nil && kept.Cmp(fresh) > 0
	}
	return false
}

// HasUnreadyPod reports whether some Pod runs, or should, and is not ready.
func (w *World) HasUnreadyPod() bool {
	_, found := w.first(func(ref trace.Ref, o *Object) bool {
		return ref.Is("", "Pod") && len(o.owners) > 0 && o.Fields["status.conditions[Ready].status"] == `"False"` && o.Fields["status.phase"] != `"Succeeded"`
	})
	return found
}
