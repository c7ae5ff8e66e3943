package steps

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"time"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// The parts of patterns.
const (
	quoted = `"((?:[^"\\]|\\.)*)"`
	object = `the ([A-Z][\w.-]*) ` + quoted
	field  = `the field ` + quoted + ` of ` + object
)

var settlesWithin = pattern(`the cluster settles within (\d+(?:\.\d+)?) (millisecond|second|minute)s?`)

func pattern(text string) *regexp.Regexp { return regexp.MustCompile("^" + text + "$") }

func define(usage, doc, text string, arg argument, prepare func(call) (action, error)) Definition {
	return Definition{Usage: usage, Doc: doc, pattern: pattern(text), argument: arg, prepare: prepare}
}

// plain defines a step with no input.
func plain(usage, doc string, do func(*harness.Harness, context.Context) error) Definition {
	return define(usage, doc, regexp.QuoteMeta(usage), none, func(call) (action, error) {
		return func(ctx context.Context, b *binding) error { return do(b.harness, ctx) }, nil
	})
}

// absent defines a step that states outright that there is no finding of some classes.
func absent(usage, doc string, classes ...trace.Class) Definition {
	return plain(usage, doc, func(h *harness.Harness, ctx context.Context) error { return h.ExpectNone(ctx, classes...) })
}

var vocabulary = []Definition{
	define("I install COMPONENTS", `Installs "a", "a and b" or "a, b and c" together. May end in "while uninstalling COMPONENTS" and in "without waiting".`,
		`I install .+`, none, routeStep),
	define("I uninstall COMPONENTS", `Uninstalls components together. May end in "without waiting".`, `I uninstall .+`, none, routeStep),
	define("I leave COMPONENT unmanaged", "Applies the component's unmanaged patch. Whatever is deleted then is data-loss.",
		`I leave .+ unmanaged`, none, routeStep),
	define("I delete the top-level resource in the background", `Deletes the components' target; also "in the foreground". The next install creates it again.`,
		`I delete the top-level resource in the (?:back|fore)ground`, none, routeStep),
	define(`the operator starts at version "VERSION"`, "Starts from a version in the profile. It must be the first step.",
		`the operator starts at version `+quoted, none, routeStep),
	define("I upgrade the operator", `Swaps in the current version over the cluster as it is. May end in 'to version "VERSION"'.`,
		`I upgrade the operator(?: to version `+quoted+`)?`, none, upgrade),
	plain("I restart the operator", "Kills the operator and starts it again.", (*harness.Harness).Restart),
	define("I apply:", "Applies the manifests in the doc string.", `I apply:`, docString, applyText),
	define(`I apply "FILE"`, "Applies a file, folder or kustomization, relative to the feature. ${NAME} is taken from the environment.",
		`I apply `+quoted, none, applyFile),
	define(`I patch the KIND "NAME" with:`, "Applies the doc string as a merge patch.", `I patch `+object+` with:`, docString, patch),
	define(`I delete the KIND "NAME"`, "Deletes an object.", `I delete `+object, none, func(c call) (action, error) {
		return func(ctx context.Context, b *binding) error { return b.harness.Delete(ctx, c.args[0], c.args[1]) }, nil
	}),
	define("an object may change N times in a step", "Replaces bounds.maxChanges for the rest of the scenario.",
		`an object may change ([1-9]\d{0,8}) times? in a step`, none, func(c call) (action, error) {
			n, err := strconv.Atoi(c.args[0])
			return func(_ context.Context, b *binding) error { b.maxChanges = n; return nil }, err
		}),

	plain("the cluster settles", "Waits for rest, which every action does too: no fight, churn, recreate-loop, unbounded-growth or not-ready.",
		(*harness.Harness).Settle),
	{
		Usage: "the cluster settles within N seconds", Doc: "The last action came to rest in that time, or it is over-budget. Also milliseconds and minutes.",
		pattern: settlesWithin, argument: none, prepare: func(c call) (action, error) {
			limit, err := duration(c.args[0], c.args[1])
			return func(ctx context.Context, b *binding) error { return b.harness.ExpectSettledWithin(ctx, limit) }, err
		},
	},
	define(`the KIND "NAME" changed at most N times`, "The operator created or changed it at most so often in this scenario, or it is over-budget.",
		object+` changed at most (\d{1,9}) times?`, none, func(c call) (action, error) {
			most, err := strconv.Atoi(c.args[2])
			return expect(c.args[0], c.args[1], trace.Expectation{Class: trace.OverBudget, MaxChanges: &most}), err
		}),
	absent("no write was rejected", "No rejected-write.", trace.RejectedWrite),
	absent("nothing has leaked", "No leak.", trace.Leak),
	absent("nothing is stuck terminating", "No stuck-deletion.", trace.StuckDeletion),
	absent("every CRD version can be read", "No broken-crd.", trace.BrokenCRD),
	absent("every component is ready", "No not-ready.", trace.NotReady),
	plain("the users' objects are intact", "No data-loss. It fails if no installed component has userObjects.", (*harness.Harness).ExpectPlanted),
	plain("a forced reconcile changes nothing", "Probes now: after a second of stillness, with no write-storm, a restart finds nothing not-idempotent.",
		(*harness.Harness).Probe),
	plain("the end state is the same on every route", "Has this state compared with a fresh install when the run ends: no order-dependence.",
		(*harness.Harness).ExpectSameEndState),

	define(`the KIND "NAME" exists`, `Also "does not exist".`, object+` (exists|does not exist)`, none, existence),
	define(`the field "PATH" of the KIND "NAME" is "VALUE"`, `Also 'contains "TEXT"'.`, field+` (is|contains) `+quoted, none, fieldValue),
	define(`the field "PATH" of the KIND "NAME" is absent`, `Also "is present".`, field+` is (absent|present)`, none, fieldValue),
	define(`the KIND "NAME" leaves these fields to their defaults:`, "Each path in the table is absent, or it is a stale-default.",
		object+` leaves these fields to their defaults:`, table, leftToDefaults),
	define(`the field "PATH" of the KIND "NAME" has the current default "VALUE"`, "Any other value is a stale-default.",
		field+` has the current default `+quoted, none, currentDefault),
	define(`the KIND "NAME" keeps these values of the user:`, "Each path in the table has the value beside it, or it is user-value-lost.",
		object+` keeps these values of the user:`, table, keptValues),
}

func duration(amount, unit string) (time.Duration, error) {
	return time.ParseDuration(amount + map[string]string{"millisecond": "ms", "second": "s", "minute": "m"}[unit])
}

func routeStep(c call) (action, error) {
	step, err := scenarios.ParseStep(c.Text)
	if err == nil {
		err = harness.CheckStep(c.profile, step)
	}
	return func(ctx context.Context, b *binding) error { return b.harness.Do(ctx, step) }, err
}

func upgrade(c call) (action, error) {
	version := c.args[0]
	return func(ctx context.Context, b *binding) error { return b.harness.Upgrade(ctx, version) }, c.profile.CheckVersion(cmp.Or(version, profile.Current))
}
