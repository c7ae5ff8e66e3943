package explore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios/generate/edits"
)

// Admission makes a dry run of a merge patch, and returns why it is refused or "".
type Admission func(mergePatch []byte) (refusal string, err error)

// Screener is an [Executor] that can ask admission. With any other, edits are tried as they come.
type Screener interface {
	// Screen takes the route of a case, and then lets ask try patches of a component's resource. It does not if the
	// route fails. An error means that the run cannot go on.
	Screen(ctx context.Context, c Case, component string, ask func(Admission) error) error
}

// mostEditsOfOne is how many edits of one resource are tried by default.
const mostEditsOfOne = 300

// editPlan is this shard's work on one subject.
type editPlan struct {
	*subject

	fields []trace.Path
	// chosen holds the edits to try, and all counts them with those left out.
	chosen []edits.Edit
	all    int
	// next holds the edits that follow on those that have passed.
	next []edits.Edit
}

// editPlans generates the edits. One that an earlier resource of the same kind has had is not repeated.
func (p Plan) editPlans() (plans []*editPlan, err error) {
	type ofKind struct {
		kind  string
		field trace.Path
		value string
	}
	earlier, shards := map[ofKind]bool{}, map[ofKind]int{}
	for _, s := range p.subjects() {
		generated, err := edits.Generate(s.Resource)
		if err != nil {
			return nil, err
		}
		plan, kind := &editPlan{subject: s}, s.Ref.Kind+"."+s.Ref.Group
		mine := func(field trace.Path) (takes, isNew bool) {
			n, known := shards[ofKind{kind: kind, field: field}]
			if !known {
				n = len(shards)
				shards[ofKind{kind: kind, field: field}] = n
			}
			return p.takes(n), !known
		}
		for _, field := range generated.Fields {
			if takes, isNew := mine(field); takes && isNew {
				plan.fields = append(plan.fields, field)
			}
		}
		for _, e := range generated.Edits {
			key := ofKind{kind, e.Path, fmt.Sprint(e.Value, e.Failing)}
			if gjson.Parse(e.Value).Type == gjson.Number && !p.Exhaustive && e.Risk == edits.Guess && len(e.Fallbacks) > 0 {
				key.value = "a number" // Which one depends only on the sample.
			}
			if takes, _ := mine(e.Field); takes && !earlier[key] {
				plan.chosen, earlier[key] = append(plan.chosen, e), true
			}
		}
		if plan.all = len(plan.chosen); !p.Exhaustive {
			plan.chosen = plan.chosen[:min(plan.all, mostEditsOfOne)]
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// screen returns the batches of the edits that admission takes, and the edits that it refuses whatever the value.
func (p *editPlan) screen(ctx context.Context, r *runner, e Executor) (batches []edits.Batch, refused []edits.Edit) {
	batches = edits.Pack(p.chosen)
	screener, ok := e.(Screener)
	if !ok {
		return batches, nil
	}
	c := generated(trace.Edits, trace.Trial, "Dry runs for "+p.component, nil)
	c.Route, c.Masked = p.install, r.known()
	err := screener.Screen(ctx, c, p.component, func(admission Admission) (err error) {
		ask := func(b ...edits.Edit) (refusal string) {
			if err == nil {
				refusal, err = admission(mergePatch(p.Sample, edits.Batch(b).After(p.Sample)))
			}
			return refusal
		}
		var admitted []edits.Edit
		for _, edit := range p.chosen {
			edit, refusal := firstAdmitted(edit, ask)
			switch {
			case refusal == "":
				admitted = append(admitted, edit)
			case strings.Contains(refusal, "panic") || strings.Contains(refusal, "failed calling webhook"):
				edit.Risk = edits.Alone // That is no answer, and a scenario will say what it is.
				admitted = append(admitted, edit)
			default:
				refused = append(refused, edit)
			}
		}
		batches = nil
		for queue := edits.Pack(admitted); len(queue) > 0; queue = queue[1:] {
			b := queue[0]
			if len(b) > 1 && ask(b...) != "" {
				queue = append(queue, b[:len(b)/2], b[len(b)/2:])
			} else {
				batches = append(batches, b)
			}
		}
		return err
	})
	if err != nil {
		r.pool.stop(ctx, err)
	}
	return batches, refused
}

// firstAdmitted returns the edit with the first of its values that admission takes, or else as it is with the refusal.
func firstAdmitted(edit edits.Edit, ask func(...edits.Edit) string) (_ edits.Edit, refusal string) {
	if refusal = ask(edit); refusal == "" {
		return edit, ""
	}
	i := slices.IndexFunc(edit.Fallbacks, func(value string) bool {
		other := edit
		other.Value = value
		return ask(other) == ""
	})
	if i < 0 {
		return edit, refusal
	}
	edit.Value, edit.Next = edit.Fallbacks[i], nil
	return edit, ""
}
