// Package endstate compares what two clusters hold at the end of each step of one run. Unlike the verdict, it
// looks at what Kubernetes itself makes too, since that is what the simulated cluster stands in for.
package endstate

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// Exists is the pseudo-field that each object has once.
const Exists trace.Path = "(object)"

// Field is a path in the objects of one normalised name.
type Field struct {
	Object trace.Ref
	Path   trace.Path
}

// State holds the sorted values that each field has in what the scenario has made.
type State map[Field][]string

// Read returns the state after each step that came to rest, by the scenario's name and the step's number and text.
func Read(events iter.Seq2[*trace.Event, error]) (map[string]State, error) {
	states, objects := map[string]State{}, map[trace.Ref]map[trace.Path]string{}
	var scenario *trace.Scenario
	var step *trace.Step
	steps := 0
	for e, err := range events {
		switch {
		case err != nil:
			return nil, err
		case e.Scenario != nil:
			scenario, step, steps = e.Scenario, nil, 0
		case e.Step != nil:
			step = e.Step
		case e.Change != nil:
			apply(objects, e.Change, scenario != nil)
		case e.End != nil && e.End.Settled && step.Kind != trace.Probe && scenario.Purpose == trace.Test:
			steps++
			states[fmt.Sprintf("%s, %d: %s", scenario.Name, steps, step.Text)] = stateOf(objects)
		}
	}
	return states, nil
}

func apply(objects map[trace.Ref]map[trace.Path]string, c *trace.Change, begun bool) {
	switch {
	case c.Op == trace.Deleted:
		delete(objects, c.Object)
	case c.Op == trace.Created && begun && !c.Object.Routine() && !clustersOwn.MatchString(c.Object.Namespace):
		objects[c.Object] = map[trace.Path]string{Exists: "true"}
	}
	fields := objects[c.Object]
	for _, f := range c.Fields {
		if f.To == "" {
			delete(fields, f.Path)
		} else if fields != nil {
			fields[f.Path] = f.To
		}
	}
}

func stateOf(objects map[trace.Ref]map[trace.Path]string) State {
	state := State{}
	for ref, fields := range objects {
		ref.Name = normalise(ref.Name)
		for path, value := range fields {
			field := Field{Object: ref, Path: trace.Path(normalise(string(path)))}
			switch {
			case path.IsOrder():
				continue // It is a digest with a key of the run's own.
			case allocated.MatchString(string(path)):
				value = "*"
			}
			state[field] = append(state[field], normalise(value))
		}
	}
	for _, values := range state {
		slices.Sort(values)
	}
	return state
}

var (
	clustersOwn = regexp.MustCompile(`^(kube-|settle-|local-path-storage$)`)
	// allocated matches the fields whose whole value differs between any two runs.
	allocated = regexp.MustCompile(`(?i)(resourceVersion|generation|nodePort|containerID|imageID|caBundle|clientConfig\.url|ca\.crt\])$`)
	// incidental matches the parts of a name or a value that do: times, UIDs, addresses, masks, the node,
	// hashes and generated suffixes.
	incidental = regexp.MustCompile(strings.Join([]string{
		`\d{4}-\d\d-\d\dT[\d:.]+Z`, `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, `\d+(\.\d+){3}`, `REDACTED[\w:-]*`, `\b[0-9a-f]{12,}\b`,
		`settle-(node|\w+-control-plane)`, `\b[bcdfghjklmnpqrstvwxz24-9]{5,10}\b`, `\b[a-z2-7]{26}\b`, `\b[0-9a-f]{6}\b`,
		`"hostname":"[^"]*"`, // Endpoints are in the order of their addresses.
	}, "|"))
)

// comparedOfCut is how much is compared of a value that the trace has cut short, at a place that depends on incidental parts.
const comparedOfCut = 48

func normalise(text string) string {
	text = incidental.ReplaceAllString(text, "*")
	if strings.Contains(text, trace.Ellipsis) {
		return text[:min(len(text), comparedOfCut)]
	}
	return text
}

// Difference is a field that has other values in two states.
type Difference struct {
	Field

	A, B []string
}

// Differences returns how two states differ. Of objects that only one has, it names no other field than [Exists].
func Differences(a, b State) (all []Difference) {
	fields := maps.Clone(a)
	maps.Copy(fields, b)
	for field := range fields {
		exists := Field{Object: field.Object, Path: Exists}
		if !slices.Equal(a[field], b[field]) && (field == exists || len(a[exists]) == len(b[exists])) {
			all = append(all, Difference{Field: field, A: a[field], B: b[field]})
		}
	}
	slices.SortFunc(all, func(x, y Difference) int { return cmp.Or(x.Object.Compare(y.Object), cmp.Compare(x.Path, y.Path)) })
	return all
}
