package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
	"github.com/settle-harness/settle/internal/lists"
)

// A finding's fingerprints are its Fingerprint, which stands for the class and the object, and that
// followed by each of its Traits. Baselines store them, so none of these digests may change.
const (
	traitSeparator = "/"
	fieldTrait     = "field-"
	causeTrait     = "cause-"
	// warningPrefix keeps a warning in a baseline from masking a finding of its class.
	warningPrefix = "warning-"
)

func fingerprint(class trace.Class, object trace.Ref) string {
	return strictFingerprint(class, stableName(object))
}

// strictFingerprint leaves out only what is generated for certain. Baselines without traits hold these.
func strictFingerprint(class trace.Class, object trace.Ref) string {
	object = world.Stable(object)
	return string(class) + "-" + digest(object.Group+"/"+object.String())
}

func digest(text string) string { return fmt.Sprintf("%012x", xxhash.Sum64String(text)>>16) }

func traitsOf(fields []FieldValues, cause string) (traits []string) {
	for _, field := range fields {
		traits = append(traits, traitOf(field))
	}
	if cause != "" {
		traits = append(traits, causeTrait+digest(stableText(cause)))
	}
	return lists.SortedSet(traits)
}

func traitOf(field FieldValues) string { return fieldTrait + digest(stablePath(field.Path)) }

// Fingerprints returns all that a baseline must hold to mask the finding and its Others.
func (f Finding) Fingerprints() []string {
	all := []string{f.Fingerprint}
	for _, trait := range f.Traits {
		all = append(all, f.Fingerprint+traitSeparator+trait)
	}
	for _, other := range f.Others {
		all = append(all, other.Fingerprints()...)
	}
	return all
}

// Key tells a finding from the others of a run, which may have its class and its object.
func (f Finding) Key() string {
	return strings.Join(append([]string{f.Fingerprint}, f.Traits...), traitSeparator)
}

// traits are the fields and the causes that fingerprints give for one class and object. Where there
// are none, nothing is known of them, and any fit.
type traits struct{ fields, causes []string }

func (t *traits) add(trait string) {
	if strings.HasPrefix(trait, causeTrait) {
		t.causes = append(t.causes, trait)
	} else {
		t.fields = append(t.fields, trait)
	}
}

// traitsIn returns those that a list holds for a fingerprint, and whether it holds the fingerprint.
func traitsIn(fingerprints []string, fingerprint string) (t traits, found bool) {
	for _, entry := range fingerprints {
		head, trait, hasTrait := strings.Cut(entry, traitSeparator)
		found = found || head == fingerprint
		if head == fingerprint && hasTrait {
			t.add(trait)
		}
	}
	return t, found
}

// essence returns the finding's cause and the fields that it is about.
func (f Finding) essence() (t traits) {
	var incidental []string
	for _, field := range f.Fields {
		if field.Incidental {
			incidental = append(incidental, traitOf(field))
		}
	}
	for _, trait := range lists.Without(f.Traits, incidental) {
		t.add(trait)
	}
	return t
}

func (t traits) overlaps(other traits) bool {
	return meet(t.causes, other.causes) && meet(t.fields, other.fields)
}

func (t traits) includes(other traits) bool {
	return meet(t.causes, other.causes) && (len(t.fields) == 0 || len(lists.Without(other.fields, t.fields)) == 0)
}

func meet(a, b []string) bool {
	return len(a) == 0 || len(b) == 0 || slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}

// explainers returns the fingerprints of the other findings that can account for f.
func (f Finding) explainers() (fingerprints []string) {
	for _, class := range f.Class.Info().ExplainedBy {
		fingerprints = append(fingerprints, fingerprint(class, f.Object))
	}
	if f.Class == trace.Leak && world.Hashless(f.Object) != world.Stable(f.Object) {
		fingerprints = append(fingerprints, fingerprint(f.Class, f.Object)) // A baseline may name it with its hash.
	}
	if finding, isWarning := strings.CutPrefix(f.Fingerprint, warningPrefix); isWarning {
		fingerprints = append(fingerprints, finding)
	}
	return fingerprints
}

// Among reports whether the fingerprints hold the finding's class, object, cause and every field that
// it is about, or a finding that accounts for it.
func (f Finding) Among(fingerprints []string) bool {
	if len(fingerprints) == 0 {
		return false
	}
	essence := f.essence()
	own, found := traitsIn(fingerprints, f.Fingerprint)
	if found && own.includes(essence) {
		return true
	}
	isHashed := stableName(f.Object) != world.Stable(f.Object)
	heldWithHash := func(class trace.Class) bool { return slices.Contains(fingerprints, strictFingerprint(class, f.Object)) }
	if isHashed && (heldWithHash(f.Class) || slices.ContainsFunc(f.Class.Info().ExplainedBy, heldWithHash)) {
		return true
	}
	return slices.ContainsFunc(f.explainers(), func(fingerprint string) bool {
		theirs, found := traitsIn(fingerprints, fingerprint)
		return found && theirs.overlaps(essence)
	})
}

// SameCause reports whether two findings are sightings of one thing. Each may have seen only some of
// its fields.
func (f Finding) SameCause(other Finding) bool {
	return f.Fingerprint == other.Fingerprint && f.essence().overlaps(other.essence())
}

// Explains reports whether f has the same cause as other, or accounts for it.
func (f Finding) Explains(other Finding) bool {
	related := f.Fingerprint == other.Fingerprint || slices.Contains(other.explainers(), f.Fingerprint)
	return related && f.essence().overlaps(other.essence())
}

var (
	// changing matches UUIDs, the names in dates, and numbers in several parts, such as times and addresses.
	changing = regexp.MustCompile(`(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})|\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b|` +
		`\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b|\b\d[\dT-]*([.:][\dhm]+)+\pL*|:\d+\b|-[0-9a-f]{6,}\b`)
	wordWithDigit = regexp.MustCompile(`[\pL\d]*\d[\pL\d]*`)
	// meaningful matches such words as 403, v1beta1 and x509.
	meaningful = regexp.MustCompile(`^([45]\d\d|v\d+((alpha|beta)\d+)?|\pL[\pL\d]{1,3})$`)
	wildcards  = regexp.MustCompile(`\*([-:.,+/_= ]*\*)+`)
	// hash matches a word with a digit that is likely to be generated.
	hash = regexp.MustCompile(`^([0-9a-f]{6,}|[\pL\d]{16,})$`)
)

// stableText replaces what may differ between two runs in an error's text with wildcards: generated
// names, times, addresses and counts.
func stableText(text string) string {
	text = changing.ReplaceAllStringFunc(strings.TrimSpace(text), func(part string) string {
		if part[0] == '-' || part[0] == ':' {
			return part[:1] + world.Wildcard
		}
		return world.Wildcard
	})
	text = wordWithDigit.ReplaceAllStringFunc(withoutGenerated(text), func(word string) string {
		if meaningful.MatchString(word) {
			return word
		}
		return world.Wildcard
	})
	return wildcards.ReplaceAllLiteralString(text, world.Wildcard)
}

// stablePath replaces the generated keys and names in a path with wildcards.
func stablePath(path trace.Path) string { return withoutHashes(withoutGenerated(string(path))) }

// stableName replaces the generated parts of an object's name with wildcards.
func stableName(object trace.Ref) trace.Ref {
	object = world.Stable(object)
	if !object.IsCRD() {
		object.Name = withoutHashes(object.Name)
	}
	return object
}

func withoutHashes(text string) string {
	if !strings.ContainsAny(text, "0123456789") {
		return text
	}
	return wordWithDigit.ReplaceAllStringFunc(text, func(word string) string {
		if hash.MatchString(word) {
			return world.Wildcard
		}
		return word
	})
}

func withoutGenerated(text string) string { return world.Stable(trace.Ref{Name: text}).Name }
