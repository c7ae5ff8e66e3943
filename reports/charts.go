package reports

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/internal/lists"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// maxStates is the side of the largest matrix that is drawn: all states of six components.
const maxStates = 64

// matrix has a row for each state left and a column for each state reached.
type matrix struct {
	States int
	// Rows is empty if there are too many states.
	Rows []matrixRow
}

type matrixRow struct {
	Number     int
	Components []string
	Cells      []matrixCell
}

type matrixCell struct {
	// Status is the worst of the steps that made the transition. It is empty if none did.
	Status   verdict.Status
	Known    bool
	Planned  bool
	Title    string
	Took     time.Duration
	Timeline string
}

func (r *Report) matrix(t *timelines) matrix {
	cells := map[string]matrixCell{}
	for _, transition := range r.Coverage.Planned {
		cells[transition] = matrixCell{Planned: true}
	}
	for i, s := range r.Scenarios {
		for j, step := range s.Steps {
			if step.Transition == "" {
				continue
			}
			if step.Unchecked != "" {
				cells[step.Transition] = cmp.Or(cells[step.Transition], matrixCell{Planned: true})
				continue
			}
			status, known := s.stepOutcome(j)
			cell := cells[step.Transition]
			if Worse(cell.Status, status) != cell.Status || known && !cell.Known && cell.Status == verdict.Pass {
				cell.Status, cell.Known, cell.Timeline = status, known, t.ofScenario[i]
			}
			cell.Took = max(cell.Took, step.Took)
			cells[step.Transition] = cell
		}
	}
	var states []string
	for transition := range cells {
		from, to, _ := strings.Cut(transition, ">")
		states = append(states, from, to)
	}
	states = lists.SortedSet(states)
	slices.SortStableFunc(states, func(a, b string) int { return strings.Count(a, "+") - strings.Count(b, "+") })
	m := matrix{States: len(states)}
	if len(states) > maxStates {
		return m
	}
	for i, from := range states {
		row := matrixRow{Number: i + 1, Components: strings.Split(Text(stateName(from)), "+")}
		for _, to := range states {
			cell := cells[from+">"+to]
			cell.Title = Text(arrow(from + ">" + to))
			row.Cells = append(row.Cells, cell)
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}

// stepOutcome says how step i ended. A repeated finding counts as the failure that it is. Masked
// means that the step had a known finding, or that a masked loop may have gone on during it.
func (s *Scenario) stepOutcome(i int) (status verdict.Status, masked bool) {
	step := s.Steps[i]
	switch {
	case slices.ContainsFunc(s.Findings, func(f verdict.Finding) bool {
		return s.aroseIn(f, step) && (f.Fails() || f.Known.Source == verdict.Repeated)
	}):
		return verdict.Fail, false
	case step.Status != verdict.Inconclusive && s.Disturbed(i):
		return verdict.Pass, true
	}
	return step.Status, false
}

// What the chart of settle times shows.
const (
	maxTimeRows = 20
	axisStart   = 10 * time.Millisecond
)

// timeChart plots settle times on a logarithmic axis, where milliseconds and a bound of a minute
// both show. Positions are percentages.
type timeChart struct {
	Rows  []*timeRow
	More  int
	Ticks []timeTick
}

type timeTick struct {
	At   float64
	Text string
}

type timeRow struct {
	Text           string
	Slowest, Bound time.Duration
	BoundAt        float64
	Dots           []timeDot
	Timeline       string
}

type timeDot struct {
	At     float64
	Status verdict.Status
	Known  bool
}

func (r *Report) timeChart(t *timelines) timeChart {
	timed := func(step verdict.Step) bool {
		return (step.Kind == trace.Action || step.Kind == trace.Start) && step.Bound > 0
	}
	end := time.Second
	for _, s := range r.Scenarios {
		for _, step := range s.Steps {
			if timed(step) {
				end = max(end, step.Bound, step.Took)
			}
		}
	}
	place := func(d time.Duration) float64 {
		share := math.Log(float64(max(d, axisStart))/float64(axisStart)) / math.Log(float64(end)/float64(axisStart))
		return 2 + math.Round(share*192)/2
	}
	rows := map[string]*timeRow{}
	for i, s := range r.Scenarios {
		for j, step := range s.Steps {
			if !timed(step) {
				continue
			}
			key := step.Text + "\n" + step.Bound.String()
			if rows[key] == nil {
				rows[key] = &timeRow{Text: pageText(step.Text), Bound: step.Bound, BoundAt: place(step.Bound)}
			}
			row := rows[key]
			if step.Took >= row.Slowest {
				row.Slowest, row.Timeline = step.Took, t.ofScenario[i]
			}
			status, masked := s.stepOutcome(j)
			if dot := (timeDot{place(step.Took), status, masked}); !slices.Contains(row.Dots, dot) {
				row.Dots = append(row.Dots, dot)
			}
		}
	}
	used := func(row *timeRow) float64 { return float64(row.Slowest) / float64(row.Bound) }
	sorted := slices.SortedFunc(maps.Values(rows), func(a, b *timeRow) int {
		return cmp.Or(cmp.Compare(used(b), used(a)), cmp.Compare(a.Text, b.Text), cmp.Compare(a.Bound, b.Bound))
	})
	chart := timeChart{Rows: sorted[:min(len(sorted), maxTimeRows)], More: max(len(sorted)-maxTimeRows, 0)}
	for _, tick := range []time.Duration{100 * time.Millisecond, time.Second, 10 * time.Second, 10 * time.Minute} {
		if tick < end {
			chart.Ticks = append(chart.Ticks, timeTick{place(tick), tick.String()})
		}
	}
	return chart
}
