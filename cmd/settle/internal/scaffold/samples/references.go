package samples

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/settle-harness/settle/harness/manifest/release"
)

// reference is a field of a spec that may name or select another object.
type reference struct {
	// field is the last two keys of its path and any kind beside it, in lower case.
	field    string
	name     string
	selector labels.Set
}

var (
	selectorKey     = regexp.MustCompile(`(?i)selector$`)
	builtInSelector = regexp.MustCompile(`(?i)^(node|namespace|pod|label)?selector$|namespaceselector$`)
	// builtInField matches the fields that name a Secret, a ConfigMap or an account.
	builtInField = regexp.MustCompile(`(secret|configmap|serviceaccount|claim)(key)?(ref|selector)?[ .]?(name)?$`)
	// fieldsOf matches the fields that name a built-in kind, where its own name will not do.
	fieldsOf     = map[string]*regexp.Regexp{"Service": regexp.MustCompile(`(host|service(ref)?\.?(name)?)$`), "PersistentVolumeClaim": regexp.MustCompile(`claim`)}
	pointerField = regexp.MustCompile(`(refs?|reference|instance|target|owner|parent)[ .]?(name)?$`)
	lastWord     = regexp.MustCompile(`[A-Z]+[a-z0-9]*$`)
)

func referencesOf(object release.Object) (all []reference) {
	var visit func(parent, key string, value any)
	visit = func(parent, key string, value any) {
		switch value := value.(type) {
		case string:
			all = append(all, reference{field: strings.ToLower(parent + "." + key), name: value})
		case []any:
			for _, item := range value {
				visit(parent, key, item)
			}
		case map[string]any:
			if selected, _, _ := unstructured.NestedStringMap(value, "matchLabels"); len(selected) > 0 && selectorKey.MatchString(key) && !builtInSelector.MatchString(key) {
				all = append(all, reference{selector: selected})
				return
			}
			if kind, ok := value["kind"].(string); ok {
				key += " " + kind
			}
			for _, name := range slices.Sorted(maps.Keys(value)) {
				visit(key, name, value[name])
			}
		}
	}
	visit("", "spec", object.Object["spec"])
	return all
}

// leadsTo reports whether the reference is to an object.
func (r reference) leadsTo(object release.Object) bool {
	if r.selector != nil {
		return labels.SelectorFromSet(r.selector).Matches(labels.Set(object.GetLabels()))
	}
	kind := object.GetKind()
	if r.name != object.GetName() {
		return false
	}
	if isBuiltIn(object) {
		return cmp.Or(fieldsOf[kind], regexp.MustCompile("(?i)"+kind)).MatchString(r.field)
	}
	return !builtInField.MatchString(r.field) && (pointerField.MatchString(r.field) || strings.Contains(r.field, strings.ToLower(lastWord.FindString(kind))))
}

func (s *Sample) refersTo(object release.Object) bool {
	return slices.ContainsFunc(s.references, func(r reference) bool { return r.leadsTo(object) })
}

// names reports whether the sample needs a Secret, a ConfigMap or an account of that name.
func (s *Sample) names(name string) bool {
	return slices.ContainsFunc(s.references, func(r reference) bool { return r.name == name && builtInField.MatchString(r.field) })
}

// Requires reports whether the sample names or selects another.
func (s *Sample) Requires(other *Sample) bool {
	return s.Kind != other.Kind && s.refersTo(other.Object)
}

// unmet counts the Secrets, ConfigMaps and accounts that the sample names and does not bring.
func (s *Sample) unmet(brought []release.Object) (count int) {
	for _, r := range s.references {
		if builtInField.MatchString(r.field) && r.name != "default" && !slices.ContainsFunc(brought, r.leadsTo) {
			count++
		}
	}
	return count
}
