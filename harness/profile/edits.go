package profile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

type editSpec struct {
	Path      string `json:"path" jsonschema:"required" doc:"A field below spec, as steps write it. With skip, * matches any text."`
	Component string `json:"component" doc:"Default: every component whose resource has the field."`
	Values    list   `json:"values" doc:"What to set it to, instead of generated values: each a string, or JSON in quotes."`
	Skip      bool   `json:"skip" doc:"Leaves the field and all below it alone."`
}

// EditRule steers the edits that an exploration generates for one field.
type EditRule struct {
	// Origin is where the rule was written.
	Origin string
	Path   trace.Path
	// Component is empty for a rule on all of them.
	Component string
	// Values are as a step writes them. Without any, the field is left alone.
	Values []string
}

func (r resolver) editRules(specs []editSpec, components []Component) (rules []EditRule) {
	var names []string
	for _, c := range components {
		names = append(names, c.Name)
	}
	for i, spec := range specs {
		at, path := field("edits").item(i), trace.Path(spec.Path)
		switch {
		case !path.Under("spec"):
			r.failf(at.child("path"), "%.80q is not a field such as spec.replicas", spec.Path)
		case spec.Skip == (len(spec.Values) > 0):
			r.failf(at, "needs either values, or skip: true")
		case !spec.Skip && strings.Contains(spec.Path, "*"):
			r.failf(at.child("path"), "must name one field to give it values; * is for skip")
		case spec.Component != "" && !slices.Contains(names, spec.Component):
			r.failf(at.child("component"), "unknown component %.80q; the profile has %s", spec.Component, cmp.Or(strings.Join(names, ", "), "none"))
		}
		rules = append(rules, EditRule{Origin: r.origin(at), Path: path, Component: spec.Component, Values: spec.Values})
	}
	return rules
}
