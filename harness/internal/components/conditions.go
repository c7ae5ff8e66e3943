package components

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

// notMeantToRun matches the reasons with which a resource is rightly neither Ready nor Available.
var notMeantToRun = regexp.MustCompile(`(?i)paused|suspended|disabled|stopped|hibernat|unmanaged|removed|scaled(down|tozero)|completed|succeeded`)

// readiness reads the conditions that kstatus reads, and Available. Unlike kstatus, it tells a resource
// that says nothing from one that is ready, and a condition that is Unknown from one that is False.
func readiness(object string) (state trace.Readiness, why string) {
	status := gjson.Get(object, "status")
	condition := func(name string) gjson.Result { return status.Get(`conditions.#(type=="` + name + `")`) }
	is := func(c gjson.Result, value string) bool { return strings.EqualFold(c.Get("status").String(), value) }
	ready, reconciling, stalled := condition("Ready"), condition("Reconciling"), condition("Stalled")
	if !ready.Exists() {
		ready = condition("Available")
	}
	generation, observed := gjson.Get(object, "metadata.generation").Int(), status.Get("observedGeneration")
	switchedOff := is(ready, "False") && notMeantToRun.MatchString(ready.Get("reason").Str)
	switch {
	case switchedOff || paused(object):
		return trace.Unstated, ""
	case is(stalled, "True"):
		return trace.Stalled, describe(stalled)
	case is(ready, "False"):
		return trace.InProgress, describe(ready)
	case is(reconciling, "True") && !is(ready, "True"):
		return trace.InProgress, describe(reconciling)
	// Zero is what a Go struct holds if the operator never sets the field.
	case observed.Type == gjson.Number && observed.Int() != 0 && observed.Int() < generation:
		return trace.InProgress, fmt.Sprintf("is not ready (generation %d has not been observed)", generation)
	case is(reconciling, "True"):
		return trace.Undetermined, describe(reconciling)
	case is(ready, "True"):
		return trace.Current, ""
	case ready.Exists():
		return trace.Undetermined, describe(ready)
	}
	return trace.Unstated, ""
}

func paused(object string) bool {
	spec := gjson.Get(object, "spec")
	return spec.Get("paused").Type == gjson.True || spec.Get("suspend").Type == gjson.True
}

func describe(condition gjson.Result) string {
	parts := []string{
		condition.Get("type").Str + " is " + condition.Get("status").String(), condition.Get("reason").Str, condition.Get("message").Str,
	}
	return "is not ready (" + strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ") + ")"
}

// hasStatus reports whether a CRD gives its objects a status. A kind without one is there to be read.
func hasStatus(crd string) bool {
	for _, version := range gjson.Get(crd, "spec.versions").Array() {
		status := version.Get("schema.openAPIV3Schema.properties.status")
		holdsFields := status.Get("properties").Exists() || status.Get("x-kubernetes-preserve-unknown-fields").Bool()
		if holdsFields || !status.Exists() && version.Get("subresources.status").Exists() {
			return true
		}
	}
	return false
}
