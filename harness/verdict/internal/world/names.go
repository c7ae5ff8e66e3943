package world

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// This file holds what is guessed about a generated name from that name alone.
// Fingerprints depend on Stable and on
// Stem, so neither may give another answer for a name than it does now.

const (
	// Wildcard stands for the generated part of a name.
	Wildcard   = "*"
	separators = "-."
	// minLongHash is the length from which a word of any alphabet is taken for a hash on its own.
	minLongHash = 16
)

var (
	// generated matches a part of a name that is generated for certain: Kubernetes' own suffixes, which
	// have no vowels, and UUIDs, hashes and counters of seconds.
	generated = regexp.MustCompile(`-(` + trace.UUID + `|[0-9a-f]{8,}|[bcdfghjklmnpqrstvwxz2456789]{5,10})\b`)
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

// Display is like [Stable], and spares what may be a word, as in db-pgsql.
func Display(ref trace.Ref) trace.Ref {
	if !slices.ContainsFunc(generated.FindAllString(ref.Name, -1), hasDigit) {
		return ref
	}
	return Stable(ref)
}

// Hashless is like [Stable], and also replaces short hexadecimal numbers and long words with digits in them.
func Hashless(ref trace.Ref) trace.Ref {
	if ref.IsCRD() {
		return ref
	}
	ref.Name = wordOrSeparator.ReplaceAllStringFunc(Stable(ref).Name, func(word string) string {
		if hexadecimal.MatchString(word) || len(word) >= minLongHash && hasDigit(word) && !versioned.MatchString(word) {
			return Wildcard
		}
		return word
	})
	return ref
}

// Alias returns the name under which a snapshot holds an object.
func Alias(ref trace.Ref, o *Object) trace.Ref {
	if prefix := o.generateName(); prefix != "" {
		ref.Name = prefix + Wildcard
	}
	return ref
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

// hasStem reports whether ref is of the stem's kind and namespace, and its name begins with the stem.
func hasStem(ref, stem trace.Ref) bool {
	return KindOf(ref) == KindOf(stem) && strings.HasPrefix(ref.Name, stem.Name)
}

// Succeeds reports whether a new object takes the place of one that is gone: it has its name, or one generated alike.
func Succeeds(ref trace.Ref, o *Object, gone trace.Ref, was *Object) bool {
	return Alias(ref, o) == Alias(gone, was) || lookGenerated(ref, gone)
}
