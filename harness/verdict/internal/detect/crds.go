package detect

import (
	"cmp"
	"maps"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

// BrokenCRDs finds broken-crd.
type BrokenCRDs struct {
	Base

	// failures holds the error of each version's latest read since the cluster was last at rest.
	failures map[servedVersion]string
}

type servedVersion struct {
	crd  trace.Ref
	name string
}

// Observe follows the reads of served versions.
func (b *BrokenCRDs) Observe(_ *View, e *Event) Report {
	switch r := e.Read; {
	case e.Scenario != nil:
		b.failures = map[servedVersion]string{}
	case r == nil || r.Version == "":
	case r.Error == "":
		delete(b.failures, servedVersion{r.Object, r.Version})
	default:
		b.failures[servedVersion{r.Object, r.Version}] = r.Error
	}
	return Report{}
}

// Inspect returns the versions that could not be read.
func (b *BrokenCRDs) Inspect(*View, world.Snapshot) (findings []Finding) {
	byName := func(x, y servedVersion) int { return cmp.Or(x.crd.Compare(y.crd), cmp.Compare(x.name, y.name)) }
	for _, version := range slices.SortedFunc(maps.Keys(b.failures), byName) {
		f := NewFinding(trace.BrokenCRD, version.crd, "serves version %s, which cannot be read", version.name)
		f.Evidence = []string{b.failures[version]}
		findings = append(findings, f)
	}
	return findings
}

// Conclude forgets the reads that have been judged.
func (b *BrokenCRDs) Conclude(_ *View, o Outcome) Report {
	if o.Inspected {
		clear(b.failures)
	}
	return Report{}
}
