package harness

import "github.com/settle-harness/settle/harness/internal/scenario"

// ErrInconclusive is wrapped by the error of a step whose evidence supports neither a pass nor a finding.
var ErrInconclusive = scenario.ErrInconclusive

// FindingsError is the error of a step that found something. Its field Findings holds them.
type FindingsError = scenario.FindingsError

// EnvironmentError is a failure of the cluster, the machine or the operator's start. It says nothing
// about whether the operator comes to rest.
type EnvironmentError = scenario.EnvironmentError

// InputError is a mistake in the profile or the options, such as a manifest that its CRD refuses. It
// would fail every other scenario too.
type InputError = scenario.InputError

// Broken reports whether an error is an [*EnvironmentError] or an [*InputError], after which a run
// should not go on.
func Broken(err error) bool { return scenario.Broken(err) }
