package world

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// This file holds all that is guessed about generated names. Fingerprints depend on Stable and on
// Stem, so neither may give another answer for a name than it does now.

const (
	// Wildcard stands for the generated part of a name.
	Wildcard   = "*"
	separators = "-."
)

var (
	// generated matches a part of a name that is generated for certain: Kubernetes' own suffixes, which
	// have no vowels, and UUIDs, hashes and counters of seconds.
	generated = regexp.MustCompile(`-(` + uuid + `|[0-9a-f]{8,}|[bcdfghjklmnpqrstvwxz2456789]{5,10})\b`)
	// numberStart matches the leading digits of a decimal or hexadecimal number at the end of a prefix.
	numberStart = regexp.MustCompile(`[0-9][0-9a-f]*$`)
)

// Stable replaces the parts of a name that are generated for certain with [Wildcard].
func Stable(ref trace.Ref) trace.Ref {
	if strings.Contains(ref.Name, "-") && !ref.IsCRD() {
		ref.Name = generated.ReplaceAllLiteralString(ref.Name, "-"+Wildcard)
	}
	return ref
}

// generateName returns the prefix from which the API server made the object's name, or "".
func (o *Object) generateName() string {
	if prefix := o.Fields["metadata.generateName"]; prefix != "" {
		return trace.Show(prefix)
	}
	return ""
}

// alias returns the name under which an object is compared between runs.
func alias(ref trace.Ref, o *Object) trace.Ref {
	if prefix := o.generateName(); prefix != "" {
		ref.Name = prefix + Wildcard
		return ref
	}
	return Stable(ref)
}

// Stem returns an object's name without the ending that may be generated or numbered. One name does
// not show where a random part with no separator begins; [GroupStems] finds that from many.
func Stem(ref trace.Ref, o *Object) trace.Ref {
	certain, _, _ := strings.Cut(Stable(ref).Name, Wildcard)
	separated := throughLastSeparator(ref.Name)
	switch prefix := o.generateName(); {
	case prefix != "":
		ref.Name = prefix
	case separated != "" && !ref.IsCRD():
		ref.Name = certain[:min(len(certain), len(separated))]
	default:
		ref.Name = strings.TrimRight(ref.Name, "0123456789")
	}
	return ref
}

func throughLastSeparator(name string) string {
	return name[:strings.LastIndexAny(name, separators)+1]
}

// fixedPart cuts a prefix that several generated names share back to what any run would share.
// Random parts may begin alike by chance, and counters and times always do.
func fixedPart(shared string) string {
	return cmp.Or(throughLastSeparator(shared), numberStart.ReplaceAllLiteralString(shared, ""))
}

func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// pairedStems returns a stem for each of some sorted names that no two runs share. It is the fixed
// part that the name has in common with its nearest neighbour, or else the whole name.
func pairedStems(sorted []trace.Ref) (stems []trace.Ref) {
	for i, ref := range sorted {
		prefix := ""
		for _, other := range sorted[max(0, i-1):min(i+2, len(sorted))] {
			shared := commonPrefix(ref.Name, other.Name)
			if other != ref && KindOf(other) == KindOf(ref) && len(shared) > len(prefix) {
				prefix = shared
			}
		}
		ref.Name = cmp.Or(fixedPart(prefix), prefix, ref.Name)
		stems = append(stems, ref)
	}
	return stems
}

// hasStem reports whether ref is of the stem's kind and namespace, and its name begins with the stem.
func hasStem(ref, stem trace.Ref) bool {
	return KindOf(ref) == KindOf(stem) && strings.HasPrefix(ref.Name, stem.Name)
}
