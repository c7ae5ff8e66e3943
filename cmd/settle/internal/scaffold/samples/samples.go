// Package samples finds a project's example resources, checks them against their CRDs, and ranks them.
package samples

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
	"github.com/settle-harness/settle/harness/manifest/release"
)

// Sample is one custom resource, with the built-in objects that go with it.
type Sample struct {
	Kind   *Kind
	Object release.Object
	// Origin says where it was found, and what was changed.
	Origin string
	// Files are the project's own that hold its objects. Unfiled are those that need a file.
	Files   []string
	Unfiled []release.Object
	// Shipped means that installing the operator creates it.
	Shipped bool
	// Accompanied means that it has other objects with it.
	Accompanied bool

	references []reference
	rank       int
}

// Given is what the operator's manifests have to say of samples.
type Given struct {
	CRDs []release.Object
	// Shipped are all the objects that install the operator, and Suggested a bundle's examples.
	Shipped, Suggested []release.Object
}

// Find returns the kinds that have a sample, valid or not. Each comes after those that it refers to.
func Find(p *survey.Project, given Given) ([]*Kind, error) {
	f := finder{reader: reader{Project: p, read: map[string][]release.Object{}}}
	var names []string
	for _, crd := range given.CRDs {
		kind, err := newKind(crd)
		if err != nil {
			return nil, err
		}
		f.kinds, names = append(f.kinds, kind), append(names, kind.Kind)
	}
	all := slices.Concat(f.files(names), f.kustomizations(names), []document{{origin: "the bundle's alm-examples", objects: given.Suggested, rank: rankSuggested}})
	f.add(document{origin: "the operator's manifests", objects: given.Shipped, rank: rankShipped})
	f.addAll(slices.DeleteFunc(slices.Clone(all), func(d document) bool { return d.rank < rankLastResort }))
	// A kind without a sample among kinds that have one is often the operator's own business.
	if !f.any() {
		f.addAll(slices.Concat(f.manuals(), all))
	}
	if !f.any() {
		for _, kind := range f.kinds {
			if bare := kind.bare(); bare != nil {
				f.add(document{origin: "the schema of the CRD", objects: []release.Object{bare}, rank: rankSchema})
			}
		}
	}
	return order(slices.DeleteFunc(f.kinds, func(k *Kind) bool { return len(k.Samples) == 0 && k.Refusal == "" })), nil
}

type finder struct {
	reader

	kinds []*Kind
}

func (f finder) any() bool {
	return slices.ContainsFunc(f.kinds, func(k *Kind) bool { return slices.ContainsFunc(k.Samples, func(s *Sample) bool { return !s.Shipped }) })
}

func (f finder) addAll(documents []document) {
	for _, d := range documents {
		f.add(d)
	}
}

func (f finder) add(d document) {
	for _, object := range d.objects {
		i := slices.IndexFunc(f.kinds, func(k *Kind) bool { return k.GroupKind == object.GroupVersionKind().GroupKind() })
		if i < 0 || object.GetName() == "" {
			continue
		}
		kind := f.kinds[i]
		sample, err := f.sample(kind, object, d)
		if err != nil {
			kind.Refusal = cmp.Or(kind.Refusal, fmt.Sprintf("%s: %v", d.origin, err))
			continue
		}
		kind.Samples = append(kind.Samples, sample)
	}
}

// unfinished matches what a reader is meant to replace, and addresses that are out of reach.
var unfinished = regexp.MustCompile(`(?i)\\u003c[\w -]+\\u003e|change-?me|replace[-_]?me|"your[-_]|"(https?|s3|gs)://`)

func (f finder) sample(kind *Kind, object release.Object, d document) (*Sample, error) {
	s := &Sample{Kind: kind, Object: object.DeepCopy(), Origin: d.origin, Shipped: d.rank == rankShipped}
	repairs, err := kind.repair(s.Object)
	if err != nil {
		return nil, err
	}
	if len(repairs) > 0 {
		s.Origin += ", " + strings.Join(repairs, " and ")
	}
	s.references = referencesOf(s.Object)
	brought := slices.DeleteFunc(slices.Clone(d.objects), func(o release.Object) bool { return !isBuiltIn(o) })
	if d.usable && len(repairs) == 0 && len(brought)+1 == len(d.objects) {
		s.Files = []string{d.origin}
	} else {
		brought = slices.DeleteFunc(brought, func(o release.Object) bool { return !s.refersTo(o) })
		s.Unfiled = append(slices.Clone(brought), s.Object)
		s.rank -= 3
	}
	if d.usable && f.Has(d.origin) {
		brought = s.bring(brought, f.companions(func(m survey.Manifest) bool { return path.Dir(m.Path) == path.Dir(d.origin) }))
	}
	if s.unmet(brought) > 0 {
		brought = s.bring(brought, f.companions(func(m survey.Manifest) bool {
			return rankOf(m.Path) >= rankExamples && !m.Holds("Deployment", kind.Kind) && slices.ContainsFunc(m.Names, s.names)
		}))
	}
	s.Accompanied = len(brought) > 0
	spec, _ := json.Marshal(s.Object.Object["spec"]) //nolint:errchkjson // It was read from JSON.
	s.rank += d.rank + simplicity(d.origin) - 25*len(repairs) - 18*s.unmet(brought) - 10*min(2, len(unfinished.FindAll(spec, -1))) - min(len(spec)/200, 10)
	s.rank -= 3 * min(topics(d.origin, object), 4)
	if version := kind.version(object.GroupVersionKind().Version); version.Deprecated || !version.Storage {
		s.rank -= 12
	}
	if len(spec) <= len("null") {
		s.rank -= 20
	}
	return s, nil
}

// bring adds from other files what the sample names and lacks. It comes first, since it must exist first.
func (s *Sample) bring(brought []release.Object, others []document) []release.Object {
	for _, other := range others {
		for _, object := range other.objects {
			same := func(o release.Object) bool { return o.GetKind() == object.GetKind() && o.GetName() == object.GetName() }
			if !isBuiltIn(object) || !s.refersTo(object) || slices.ContainsFunc(brought, same) {
				continue
			}
			if slices.ContainsFunc(other.objects, func(o release.Object) bool { return !isBuiltIn(o) }) {
				brought, s.Unfiled = append(brought, object), slices.Insert(s.Unfiled, 0, object)
			} else {
				brought, s.Files = append(brought, other.objects...), slices.Insert(s.Files, 0, other.origin)
			}
		}
	}
	return brought
}

// order puts each kind after those that it refers to, and its samples so that they fit the best of those.
func order(kinds []*Kind) (ordered []*Kind) {
	const considered = 5
	for _, kind := range kinds {
		kind.sort()
	}
	refers := func(from *Kind, to *Sample) bool {
		return slices.ContainsFunc(from.Samples[:min(considered, len(from.Samples))], func(s *Sample) bool { return s.Requires(to) })
	}
	weight := map[*Kind]int{}
	for _, kind := range kinds {
		for _, sample := range kind.Samples {
			users := len(slices.DeleteFunc(slices.Clone(kinds), func(from *Kind) bool { return !refers(from, sample) }))
			sample.rank += 4 * min(users, considered)
		}
		if weight[kind] = len(kind.Samples); kind.HasStatus() {
			weight[kind] += mostRead
		}
	}
	slices.SortStableFunc(kinds, func(a, b *Kind) int { return weight[b] - weight[a] })
	visited := map[*Kind]bool{}
	var visit func(kind *Kind)
	visit = func(kind *Kind) {
		if visited[kind] {
			return
		}
		visited[kind] = true
		for _, other := range kinds {
			if slices.ContainsFunc(other.Samples, func(s *Sample) bool { return refers(kind, s) }) {
				visit(other)
			}
		}
		for _, sample := range kind.Samples {
			if sample.Dangles(ordered) {
				sample.rank -= 30
			}
		}
		kind.sort()
		kind.Samples = distinct(kind.Samples)
		ordered = append(ordered, kind)
	}
	for _, kind := range kinds {
		visit(kind)
	}
	return ordered
}

func (k *Kind) sort() {
	slices.SortStableFunc(k.Samples, func(a, b *Sample) int { return b.rank - a.rank })
}

// Dangles reports whether the sample refers to a sample of one of the kinds, but not to its best.
func (s *Sample) Dangles(kinds []*Kind) bool {
	return slices.ContainsFunc(kinds, func(k *Kind) bool { return slices.IndexFunc(k.Samples, s.Requires) > 0 })
}

func distinct(all []*Sample) (kept []*Sample) {
	for _, sample := range all {
		same := func(s *Sample) bool {
			return s.Object.GetName() == sample.Object.GetName() && reflect.DeepEqual(s.Object.Object["spec"], sample.Object.Object["spec"]) &&
				maps.Equal(s.Object.GetLabels(), sample.Object.GetLabels())
		}
		if !slices.ContainsFunc(kept, same) {
			kept = append(kept, sample)
		}
	}
	return kept
}

// Namespace returns the namespace to move the sample to, or "" if it can stay where it is. Watched is the
// one that the operator is confined to, if any. Otherwise samples meet in default, unless one names its own.
func (s *Sample) Namespace(watched string) string {
	own := cmp.Or(s.Object.GetNamespace(), "default")
	namesOwn := slices.ContainsFunc(s.references, func(r reference) bool { return r.name == own || strings.Contains(r.name, "."+own) })
	if wanted := cmp.Or(watched, "default"); s.Kind.namespaced() && own != wanted && (watched != "" || !namesOwn) {
		return wanted
	}
	return ""
}

// Name turns text into a name that suits a component and a file, with room for a suffix.
func Name(text string) string {
	return strings.TrimRight(fmt.Sprintf("%.50s", strings.Join(survey.Words(text), "-")), "-")
}
