package detect

import (
	"maps"
	"regexp"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
)

// boots tells what an operator makes anew each time that it starts from what it makes in each reconcile.
type boots struct {
	// written holds the fields that the operator has set since it started. Restless holds those that it set
	// twice in one life, anywhere in the scenario, which therefore are not made at boot.
	written, restless map[objectField]bool
}

var (
	certificateKey = regexp.MustCompile(`(?i)(crt|cert|certificate|pem|bundle)$`)
	privateKey     = regexp.MustCompile(`(?i)key$`)
	startKey       = regexp.MustCompile(`(^|[^a-z])(start|boot)|Start|Boot`)
)

func (b *boots) observe(e *Event) {
	switch {
	case e.Scenario != nil:
		*b = boots{written: map[objectField]bool{}, restless: map[objectField]bool{}}
	case e.Process != nil:
		clear(b.written)
	case e.Role == Charged && e.Change.Op != trace.Deleted:
		b.wrote(e.Change)
	}
}

func (b *boots) wrote(c *trace.Change) {
	for _, f := range c.Fields {
		if c.Object.IsCRD() && c.Op == trace.Created || !mayBeMadeAtBoot(f.Path) {
			continue
		}
		field := objectField{c.Object, f.Path}
		b.restless[field] = b.restless[field] || b.written[field] && f.From != ""
		b.written[field] = true
	}
}

func mayBeMadeAtBoot(path trace.Path) bool {
	if path.Under("spec.template") {
		return false
	}
	key := lastKey(path)
	return certificateKey.MatchString(key) || privateKey.MatchString(key) || startKey.MatchString(key)
}

// harmless reports whether all that changed is times of last sight, and a certificate or a start time that
// is made at each boot.
func (b *boots) harmless(v *View, ref trace.Ref, h *history) bool {
	o := v.World.Object(ref)
	if !v.Thresholds.KnowsHabits() || o == nil || h.creations != h.deletions || h.creations > 1 {
		return false
	}
	paths := slices.Collect(maps.Keys(h.paths))
	if h.creations > 0 {
		paths = slices.DeleteFunc(slices.Collect(maps.Keys(o.Fields)), func(path trace.Path) bool { return !path.Under("data") })
	}
	paths = slices.DeleteFunc(paths, func(path trace.Path) bool { return path == generation || h.paths[path].onlyLooked() })
	hasCertificate := slices.ContainsFunc(paths, func(path trace.Path) bool { return certificateKey.MatchString(lastKey(path)) })
	madeAtBoot := func(path trace.Path) bool {
		key := lastKey(path)
		isKeyPair := certificateKey.MatchString(key) || hasCertificate && privateKey.MatchString(key)
		isStartTime := startKey.MatchString(key) && v.isTime(o.Fields[path])
		return mayBeMadeAtBoot(path) && (isKeyPair || isStartTime) && o.Fields[path] != "" && !b.restless[objectField{ref, path}]
	}
	return (len(paths) > 0 || h.creations == 0) && !slices.ContainsFunc(paths, func(path trace.Path) bool { return !madeAtBoot(path) })
}
