package verdict

import (
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// Status is how a step, a scenario or a run ended.
type Status string

// The ways to end.
const (
	Pass Status = "pass"
	Fail Status = "fail"
	// Inconclusive means that the evidence supports neither a pass nor a finding.
	Inconclusive Status = "inconclusive"
)

// Scenario is the verdict on one scenario.
type Scenario struct {
	trace.Scenario
	trace.Result

	Status Status `json:"status"`
	// Doubt says why a scenario is inconclusive.
	Doubt string `json:"doubt,omitzero"`
	// At is the start in the trace.
	At           time.Duration `json:"at"`
	Took         time.Duration `json:"took"`
	Steps        []Step        `json:"steps,omitempty"`
	Findings     []Finding     `json:"findings,omitempty"`
	CRDs         []CRD         `json:"crds,omitempty"`
	Disturbances []Disturbance `json:"disturbances,omitempty"`
	// Learned holds the footprint of each action that came to rest, if the scenario asks for Footprints.
	Learned []trace.Footprint `json:"-"`
}

// Step is the verdict on one step.
type Step struct {
	trace.Step

	Status Status `json:"status"`
	// Transition is "a+b>b+c" if the step went from one settled state to another and was judged.
	Transition string `json:"transition,omitzero"`
	// Unchecked says which checks a known finding kept from being made. The step then counts as tried,
	// and not as checked.
	Unchecked string        `json:"unchecked,omitzero"`
	At        time.Duration `json:"at"`
	// Took is the time to come to rest, without any waiting to be sure of it; Bound is its limit.
	Took  time.Duration `json:"took"`
	Bound time.Duration `json:"bound"`
	// Starved is the part of Took in which some process of the machine waited for a CPU.
	Starved time.Duration `json:"starved,omitzero"`
	// Changes counts the content changes charged to the operator, CRDChanges those of CRDs among them.
	Changes    int      `json:"changes,omitzero"`
	CRDChanges int      `json:"crdChanges,omitzero"`
	Requests   Requests `json:"requests,omitzero"`
	// Reply is how the operator took the step's edit.
	Reply Reply `json:"reply,omitzero"`
}

// Requests counts the operator's writes by outcome.
type Requests struct {
	Changed int `json:"changed,omitzero"`
	NoOp    int `json:"noOp,omitzero"`
	DryRun  int `json:"dryRun,omitzero"`
	Refused int `json:"refused,omitzero"`
}

func (r *Requests) add(outcome trace.Outcome) {
	switch outcome {
	case trace.Changed:
		r.Changed++
	case trace.NoOp:
		r.NoOp++
	case trace.DryRun:
		r.DryRun++
	case trace.Refused:
		r.Refused++
	}
}

// CRD is what happened to one CustomResourceDefinition in a scenario, probes apart.
type CRD struct {
	Name    string `json:"name"`
	Changes int    `json:"changes"`
	// Versions are the distinct definitions seen, and Paths the fields that differed between updates.
	Versions []CRDVersion `json:"versions"`
	Paths    []trace.Path `json:"paths,omitempty"`
}

// CRDVersion identifies one definition of a CRD.
type CRDVersion struct {
	ControllerGen string `json:"controllerGen,omitzero"`
	// Served is a comma-separated list of API versions.
	Served     string `json:"served"`
	Storage    string `json:"storage"`
	SchemaHash string `json:"schemaHash"`
}

// Failing returns the findings that fail the scenario.
func (s *Scenario) Failing() []Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f Finding) bool { return !f.Fails() })
}
