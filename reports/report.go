// Package reports holds the result of a run and renders it for people and for CI.
//
// Fill in a [Report], or [Merge] the shards of a run, then have package gate conclude it. [Files]
// and [Terminal] render the concluded report and decide nothing themselves.
//
// Names, values and messages come from a cluster and are not trusted: every output keeps them as
// text. Secrets must have been removed before they reach a report or a trace.
package reports

import (
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/internal/lists"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// FormatVersion is the version of report.json that this release writes.
const FormatVersion = 1

// Report is the result of one run, or of one shard of it.
type Report struct {
	// Subject says what was tested, in one line.
	Subject       string         `json:"subject,omitzero"`
	FormatVersion int            `json:"formatVersion"`
	Status        verdict.Status `json:"status"`
	// Version is settle's own.
	Version string `json:"version,omitzero"`
	// Command is run, explore, watch or check.
	Command string         `json:"command,omitzero"`
	Backend string         `json:"backend,omitzero"`
	Profile string         `json:"profile,omitzero"`
	Started time.Time      `json:"started"`
	Took    time.Duration  `json:"took"`
	Seed    int64          `json:"seed,omitzero"`
	Shard   Shard          `json:"shard,omitzero"`
	Bounds  trace.Bounds   `json:"bounds"`
	Accept  []trace.Accept `json:"accept,omitempty"`
	// Strict means that warnings fail the run too.
	Strict bool `json:"strict,omitzero"`
	// RerunFlags are the arguments, unquoted, that a finding's feature needs to run as it did here.
	RerunFlags []string `json:"rerunFlags,omitempty"`

	// Error says how the environment failed.
	Error string `json:"error,omitzero"`
	// Doubts say why the run is inconclusive. DerivedDoubts are those among them that the gate
	// added, and that it replaces when it concludes the report again.
	Doubts        []string `json:"doubts,omitempty"`
	DerivedDoubts []string `json:"derivedDoubts,omitempty"`
	// Unchecked names the checks that could not be made.
	Unchecked []string `json:"unchecked,omitempty"`

	// Findings may hold duplicates and warnings until the report is concluded; then those that fail come first.
	Findings []Finding `json:"findings"`
	// Warnings holds those that nothing has silenced. A silenced one is a known finding.
	Warnings []Finding `json:"warnings,omitempty"`
	Coverage Coverage  `json:"coverage"`
	// Gate is the comparison with a baseline, if there was one.
	Gate  *Gate   `json:"gate,omitzero"`
	Flaky []Flaky `json:"flaky,omitempty"`
	// StaleAccept holds the accept entries that matched nothing; ExpiredAccept those past their day.
	StaleAccept   []trace.Accept `json:"staleAccept,omitempty"`
	ExpiredAccept []trace.Accept `json:"expiredAccept,omitempty"`

	Scenarios []Scenario `json:"scenarios"`
	// Traces are relative to the output folder, like every path in a report.
	Traces []string `json:"traces,omitempty"`
}

// Shard says which part of a run a report covers. With a Count below 2 it covers all.
type Shard struct {
	// Index counts from 1.
	Index int `json:"index,omitzero"`
	Count int `json:"count,omitzero"`
	// Plan is a digest of the whole work, equal across the shards of one run.
	Plan string `json:"plan,omitzero"`
}

// Partial reports whether the shard is one of several.
func (s Shard) Partial() bool { return s.Count > 1 }

// Finding is a finding and where to look for it.
type Finding struct {
	verdict.Finding

	// Scenario is the name of the scenario that showed it, and Trace the recording of that.
	Scenario string `json:"scenario,omitzero"`
	Trace    string `json:"trace,omitzero"`
	// Feature is a Gherkin file that shows it again, if there is one.
	Feature string `json:"feature,omitzero"`
}

// Members returns the finding on each of its objects.
func (f Finding) Members() (members []Finding) {
	for _, member := range verdict.Ungroup([]verdict.Finding{f.Finding}) {
		f.Finding = member
		members = append(members, f)
	}
	return members
}

// Covers reports whether the finding, on any of its objects, has the cause of another or accounts for it.
func (f Finding) Covers(other verdict.Finding) bool {
	return f.Explains(other) || slices.ContainsFunc(f.Others, func(member verdict.Finding) bool { return member.Explains(other) })
}

// Coverage says which transitions, written as in "a+b>b+c", were judged.
type Coverage struct {
	// Transitions is the length of Checked.
	Transitions int `json:"transitions"`
	// Planned is an input: what exploration set out to check. Unchecked is what it did not reach, and
	// what was tried only behind a known finding.
	Planned   []string `json:"planned,omitempty"`
	Checked   []string `json:"checked,omitempty"`
	Unchecked []string `json:"unchecked,omitempty"`
	// Probes counts the forced reconciles that were judged.
	Probes int `json:"probes"`
	// Parts is an input: the cases of each part of an exploration.
	Parts []PartCoverage `json:"parts,omitempty"`
}

// Gate is the comparison of a run with its baseline. A shard is compared on its own scenarios.
type Gate struct {
	// Fixed holds the baseline's findings that this run looked for and did not meet.
	Fixed []Finding `json:"fixed,omitempty"`
	// Rises fail the run. Compared counts the steps whose changes could be compared.
	Rises    []Rise `json:"rises,omitempty"`
	Compared int    `json:"compared"`
	// Lost holds the transitions that only the baseline checked. LessCoverage means that new ones
	// do not make up for them, which leaves the run inconclusive.
	Lost         []string `json:"lost,omitempty"`
	LessCoverage bool     `json:"lessCoverage,omitzero"`
}

// Rise is a count that is clearly above the baseline's.
type Rise struct {
	// What is "content changes" or "CRD changes".
	What string `json:"what"`
	// Scenario and Step are empty where only the sum over all compared steps rose clearly.
	Scenario string `json:"scenario,omitzero"`
	Step     string `json:"step,omitzero"`
	Before   int    `json:"before"`
	After    int    `json:"after"`
}

// String describes the rise in one line.
func (r Rise) String() string {
	where := "over all compared steps"
	if r.Step != "" {
		where = fmt.Sprintf(`at "%s" in "%s"`, r.Step, r.Scenario)
	}
	return fmt.Sprintf("%s rose from %d to %d %s", r.What, r.Before, r.After, where)
}

// Flaky is a scenario whose attempts did not all end alike.
type Flaky struct {
	Name string `json:"name"`
	File string `json:"file,omitzero"`
	Line int    `json:"line,omitzero"`
	// Attempts holds how each attempt ended, in order.
	Attempts []verdict.Status `json:"attempts"`
}

// All returns the findings, and then the warnings.
func (r *Report) All() []Finding { return slices.Concat(r.Findings, r.Warnings) }

// Fingerprints returns the sorted fingerprints of all findings and warnings, known ones included. It
// returns none for a nil report.
func (r *Report) Fingerprints() []string {
	if r == nil {
		return nil
	}
	var fingerprints []string
	for _, f := range r.All() {
		fingerprints = append(fingerprints, f.Fingerprints()...)
	}
	return lists.SortedSet(fingerprints)
}

// Failing returns the findings and warnings that fail the run.
func (r *Report) Failing() []Finding {
	return slices.DeleteFunc(r.All(), func(f Finding) bool { return !f.Fails() })
}

// mentioned returns the warnings that do not fail the run.
func (r *Report) mentioned() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Warnings), func(f Finding) bool { return f.Fails() })
}
