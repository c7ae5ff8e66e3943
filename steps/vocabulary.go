package steps

import (
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// Definition is one step of the vocabulary.
type Definition struct {
	// Usage shows the step with placeholders in capitals, and Doc says what it does.
	Usage, Doc string

	pattern  *regexp.Regexp
	argument argument
	// bind returns the function that godog calls with the pattern's groups, and then with the argument.
	bind func(*binding) any
}

// argument is what must follow a step.
type argument string

const (
	none      argument = "nothing"
	docString argument = "a doc string"
	table     argument = "a table"
)

// Vocabulary returns every step.
func Vocabulary() []Definition { return slices.Clone(vocabulary) }

// The parts of patterns.
const (
	quoted  = `"((?:[^"\\]|\\.)*)"`
	object  = `the ([A-Z][\w.-]*) ` + quoted
	field   = `the field ` + quoted + ` of ` + object
	hurried = `(\s+without\s+waiting)?`
)

// unquote returns the text that a quoted group stands for.
var unquote = strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace

var settlesWithin = pattern(`the cluster settles within (\d+(?:\.\d+)?) (millisecond|second|minute)s?`)

func pattern(text string) *regexp.Regexp { return regexp.MustCompile("^" + text + "$") }

func define(usage, doc, text string, arg argument, bind func(*binding) any) Definition {
	return Definition{Usage: usage, Doc: doc, pattern: pattern(text), argument: arg, bind: bind}
}

// plain defines a step with no input.
func plain(usage, doc string, bind func(*binding) any) Definition {
	return define(usage, doc, regexp.QuoteMeta(usage), none, bind)
}

// noFinding defines the step that says that there is no finding of a class.
func noFinding(usage string, class trace.Class) Definition {
	return plain(usage, "No "+string(class)+".", func(b *binding) any { return b.noFinding(class) })
}

var vocabulary = slices.Concat(actions, edits, disturbances, assertions)

var actions = []Definition{
	define("I install COMPONENTS", `Installs "a", "a and b" or "a, b and c" together. May end in "while uninstalling COMPONENTS" and in "without waiting".`,
		`I install (.+?)(?:\s+while\s+uninstalling\s+(.+?))?`+hurried, none, func(b *binding) any { return b.install }),
	define("I uninstall COMPONENTS", `Uninstalls components together. May end in "in the foreground", for components with a manifest, and in "without waiting".`,
		`I uninstall (.+?)(\s+in\s+the\s+foreground)?`+hurried, none, func(b *binding) any { return b.uninstall }),
	define("I leave COMPONENT unmanaged", "Applies the component's unmanaged patch. Whatever is deleted then is data-loss.",
		`I leave (.+) unmanaged`, none, func(b *binding) any { return b.unmanage }),
	define("I delete the top-level resource in the background", `Deletes the components' target; also "in the foreground". The next install creates it again.`,
		`I delete the top-level resource in the (background|foreground)`, none, func(b *binding) any { return b.deleteTopLevel }),
	define(`the operator starts at version "VERSION"`, "Starts from a version in the profile. It must be the first step.",
		`the operator starts at version `+quoted, none, func(b *binding) any { return b.startAt }),
	define("I upgrade the operator", `Swaps in the current version over the cluster as it is. May end in 'to version "VERSION"'.`,
		`I upgrade the operator(?: to version `+quoted+`)?`, none, func(b *binding) any { return b.upgrade }),
	plain("I restart the operator", "Kills the operator and starts it again.", func(b *binding) any { return b.restart }),
	define("I apply:", "Applies the manifests in the doc string.", `I apply:`, docString, func(b *binding) any { return b.applyText }),
	define(`I apply "FILE"`, "Applies a file, folder or kustomization, relative to the feature. ${NAME} is taken from the environment.",
		`I apply `+quoted, none, func(b *binding) any { return b.applyFile }),
	define(`I patch the KIND "NAME" with:`, "Applies the doc string as a merge patch.",
		`I patch `+object+` with:`, docString, func(b *binding) any { return b.patch }),
	define(`I delete the KIND "NAME"`, "Deletes an object.", `I delete `+object, none, func(b *binding) any { return b.delete }),
	define(`I delete a Pod with the label "SELECTOR"`, "Deletes the first such Pod by namespace and name.",
		`I delete a Pod with the label `+quoted, none, func(b *binding) any { return b.deletePod }),
	define(`Pods with the image "IMAGE" become unready`, `Also 'the label "SELECTOR"', and "failing", "succeeded" or "ready". It holds for later Pods too. Only on envtest.`,
		`Pods with the (image|label) `+quoted+` become (ready|unready|failing|succeeded)`, none, func(b *binding) any { return b.keepPods }),
	{
		Usage:   `I take step N of the scenario at "FILE:LINE"`,
		Doc:     "Does what that step does. A saved feature has it in place of a step that holds a credential. The file is relative to the feature.",
		pattern: takesStep, argument: none, bind: func(b *binding) any { return b.takeStep },
	},
	execPrints, execExits,
	define("an object may change N times in a step", "Replaces bounds.maxChanges for the rest of the scenario.",
		`an object may change ([1-9]\d{0,8}) times? in a step`, none, func(b *binding) any { return b.mayChange }),
}

var assertions = []Definition{
	plain("the cluster settles", "Waits for rest, which every action does too: no fight, churn, recreate-loop, unbounded-growth or not-ready.",
		func(b *binding) any { return b.settles }),
	{
		Usage: "the cluster settles within N seconds", Doc: "The last action came to rest in that time, or it is over-budget. Also milliseconds and minutes.",
		pattern: settlesWithin, argument: none, bind: func(b *binding) any { return b.settlesWithin },
	},
	define(`the KIND "NAME" changed at most N times`, "The operator created or changed it at most so often in this scenario, or it is over-budget.",
		object+` changed at most (\d{1,9}) times?`, none, func(b *binding) any { return b.changedAtMost }),
	noFinding(trace.RejectedWrite.Info().Assertion, trace.RejectedWrite),
	noFinding(trace.Leak.Info().Assertion, trace.Leak),
	noFinding(trace.StuckDeletion.Info().Assertion, trace.StuckDeletion),
	noFinding(trace.BrokenCRD.Info().Assertion, trace.BrokenCRD),
	noFinding("every component is ready", trace.NotReady),
	plain("the users' objects are intact", "No data-loss. It fails if no installed component has userObjects.",
		func(b *binding) any { return b.usersObjectsIntact }),
	plain(trace.ProbeAssertion, "Probes now: after a second of stillness, with no write-storm, a restart finds nothing not-idempotent.",
		func(b *binding) any { return b.probe }),
	plain("the end state is the same on every route", "Has this state compared with a fresh install when the run ends: no order-dependence.",
		func(b *binding) any { return b.sameEndState }),
	define(`the KIND "NAME" exists`, `Also "does not exist".`, object+` (exists|does not exist)`, none, func(b *binding) any { return b.exists }),
	define(`the field "PATH" of the KIND "NAME" is "VALUE"`, `Also 'contains "TEXT"'.`,
		field+` (is|contains) `+quoted, none, func(b *binding) any { return b.fieldValue }),
	define(`the field "PATH" of the KIND "NAME" is absent`, `Also "is present".`,
		field+` is (absent|present)`, none, func(b *binding) any { return b.fieldPresence }),
	define(`the KIND "NAME" leaves these fields to their defaults:`, "Each path in the table is absent, or it is a stale-default.",
		object+` leaves these fields to their defaults:`, table, func(b *binding) any { return b.leftToDefaults }),
	define(`the field "PATH" of the KIND "NAME" has the current default "VALUE"`, "Any other value is a stale-default.",
		field+` has the current default `+quoted, none, func(b *binding) any { return b.currentDefault }),
	define(`the KIND "NAME" keeps these values of the user:`, "Each path in the table has the value beside it, or it is user-value-lost.",
		object+` keeps these values of the user:`, table, func(b *binding) any { return b.keptValues }),
}
