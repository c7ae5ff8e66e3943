package steps

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// The parts of the disturbances' patterns.
const (
	kinds   = `([A-Z][\w.-]*)`
	its     = `(?:its|the operator's) `
	nth     = `(next|[1-9]\d{0,3}(?:st|nd|rd|th))`
	writing = `(write|create|update|apply|status update|delete) (?:to|of) ` + object
)

var disturbances = []Definition{
	define(`someone deletes the KIND "NAME"`, "Drift. The operator must make it again, or it is not-repaired. In all these steps the name may hold *.",
		`someone deletes `+object, none, func(b *binding) any { return b.deleteChild }),
	define(`someone sets "PATH" of the KIND "NAME" to "VALUE"`, "Drift. The operator must put its own value back.",
		`someone sets `+quoted+` of `+object+` to `+quoted, none, func(b *binding) any { return b.changeChild }),
	define(`someone removes "PATH" of the KIND "NAME"`, "Likewise.",
		`someone removes `+quoted+` of `+object, none, func(b *binding) any { return b.removeField }),
	plain(scenarios.RepairedAssertion, "No not-repaired.", func(b *binding) any { return b.repaired }),
	define(`a peer sets "PATH" of the KIND "NAME" to "VALUE"`, `To remove a field that it added is user-value-lost. May end in "and insists": to keep setting it back is a fight.`,
		`a peer sets `+quoted+` of `+object+` to `+quoted+`( and insists)?`, none, func(b *binding) any { return b.peerSets }),
	define(`the operator will be killed after it creates the KIND "NAME"`,
		`In the next step. Also "before"; "updates", "applies", "updates the status of", "deletes" and "writes"; and "for the 2nd time".`,
		`the operator will be killed (before|after) it (writes|creates|updates|applies|updates the status of|deletes) `+object+`(?: for the `+nth+` time)?`,
		none, func(b *binding) any { return b.kill }),
	define(`its next write to the KIND "NAME" will fail with 500`,
		`In the next step. Also "2nd"; "create of", "update of", "apply of", "status update of" and "delete of"; and 429, 503 and 504.`,
		its+nth+` `+writing+` will fail with (\d{3})`, none, func(b *binding) any { return b.failWrite }),
	define(`its next write to the KIND "NAME" will meet a conflict`, `The object is really written just before. Also "will commit and lose its answer".`,
		its+nth+` `+writing+` will (meet a conflict|commit and lose its answer)`, none, func(b *binding) any { return b.spoilWrite }),
	define(`its next read of the KIND "NAME" will fail with 500`, `Also "list of KINDS". A read from its cache never reaches settle.`,
		its+nth+` (?:read of `+object+`|list of `+kinds+`) will fail with (\d{3})`, none, func(b *binding) any { return b.failRead }),
	define("its watch on KINDS will lag", `Its events wait until the operator is idle. With "will miss states" they are lost, and it lists again.`,
		its+`watch on `+kinds+` will (lag|miss states)`, none, func(b *binding) any { return b.lag }),
	define("the operator restarts with a list of KINDS from before the last step",
		`Also "from when one was terminating". It fires only for a client whose first list accepts any resourceVersion.`,
		`the operator restarts with a list of `+kinds+` from (before the last step|when one was terminating)`, none, func(b *binding) any { return b.staleList }),
	define("I wait N seconds", "Watches the cluster for that long, and then waits for rest. Also milliseconds and minutes.",
		`I wait (\d{1,6}(?:\.\d+)?) (millisecond|second|minute)s?`, none, func(b *binding) any { return b.wait }),
}

// disturb makes a disturbance of the object with that kind and name, which is still quoted.
func (b *binding) disturb(ctx context.Context, kind, name string, d trace.Disturbance, err error) error {
	d.Object = trace.Ref{Kind: kind, Name: unquote(name)}
	return b.route(ctx, scenarios.Step{Action: scenarios.Disturb, Disturbance: d}, err)
}

func (b *binding) deleteChild(ctx context.Context, kind, name string) error {
	return b.disturb(ctx, kind, name, trace.Disturbance{Kind: trace.DeleteChild}, nil)
}

func (b *binding) changeChild(ctx context.Context, path, kind, name, value string) error {
	return b.writeField(ctx, path, kind, name, trace.Disturbance{Kind: trace.ChangeChild, Value: unquote(value)})
}

func (b *binding) removeField(ctx context.Context, path, kind, name string) error {
	return b.writeField(ctx, path, kind, name, trace.Disturbance{Kind: trace.ChangeChild, Removes: true})
}

func (b *binding) peerSets(ctx context.Context, path, kind, name, value, insists string) error {
	return b.writeField(ctx, path, kind, name, trace.Disturbance{Kind: trace.PeerWrite, Value: unquote(value), Insists: insists != ""})
}

func (b *binding) writeField(ctx context.Context, path, kind, name string, d trace.Disturbance) (err error) {
	d.Path = trace.Path(unquote(path))
	if d.Path == "" {
		err = errors.New("the path is empty")
	}
	b.secrets.LearnCheck(trace.Ref{Kind: kind}, trace.FieldCheck{Path: d.Path, Comparison: trace.Is, Want: d.Value})
	return b.disturb(ctx, kind, name, d, err)
}

func (b *binding) repaired(ctx context.Context) error {
	return b.do(nil, func(h *harness.Harness) error { return h.ExpectRepaired(ctx) })
}

// occurrence reads "next", "2nd" and the like, or nothing.
func occurrence(which string) int {
	n, _ := strconv.Atoi(strings.TrimRight(which, "stndrh")) // What has no number is the first.
	return max(n, 1)
}

func (b *binding) kill(ctx context.Context, when, verb, kind, name, which string) error {
	d := trace.Disturbance{Kind: trace.DisturbanceKind("kill-" + when), Occurrence: occurrence(which)}
	for operation, words := range trace.KillVerbs() {
		if words == verb {
			d.Operation = operation
		}
	}
	return b.disturb(ctx, kind, name, d, nil)
}

func (b *binding) failWrite(ctx context.Context, which, operation, kind, name string, code int) (err error) {
	if !slices.Contains([]int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, code) {
		err = fmt.Errorf("%d would say something untrue about the object: choose 429, 500, 503 or 504", code)
	}
	d := trace.Disturbance{Kind: trace.FailRequest, Operation: trace.Operation(operation), Occurrence: occurrence(which), Code: code}
	return b.disturb(ctx, kind, name, d, err)
}

func (b *binding) failRead(ctx context.Context, which, kind, name, listed string, code int) error {
	if listed != "" {
		return b.failWrite(ctx, which, string(trace.ListObjects), listed, "", code)
	}
	return b.failWrite(ctx, which, string(trace.ReadObject), kind, name, code)
}

func (b *binding) spoilWrite(ctx context.Context, which, operation, kind, name, how string) error {
	d := trace.Disturbance{Kind: trace.LoseAnswer, Operation: trace.Operation(operation), Occurrence: occurrence(which)}
	if how == "meet a conflict" {
		d.Kind = trace.Conflict
	}
	return b.disturb(ctx, kind, name, d, nil)
}

func (b *binding) lag(ctx context.Context, kind, how string) error {
	d := trace.Disturbance{Kind: trace.HoldWatch}
	if how != "lag" {
		d.Kind = trace.MissStates
	}
	return b.disturb(ctx, kind, "", d, nil)
}

func (b *binding) staleList(ctx context.Context, kind, when string) error {
	d := trace.Disturbance{Kind: trace.StaleTerminating}
	if when == "before the last step" {
		d.Kind = trace.StaleList
	}
	return b.disturb(ctx, kind, "", d, nil)
}

func (b *binding) wait(ctx context.Context, amount, unit string) error {
	length, err := duration(amount, unit)
	return b.do(err, func(h *harness.Harness) error { return h.Wait(ctx, length) })
}
