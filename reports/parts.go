package reports

import (
	"fmt"
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
)

// PartCoverage counts the cases of one part of an exploration. One scenario may run several cases.
type PartCoverage struct {
	Part trace.Part `json:"part"`
	Run  int        `json:"run"`
	// Left counts the cases that were planned or pruned, and not run.
	Left int `json:"left,omitzero"`
	// NeverFired counts the disturbances whose request or event never came.
	NeverFired int `json:"neverFired,omitzero"`
	// Refused counts the edits among those run that were refused. Fields counts those of the specs, and FieldsCovered
	// those with an edit that was taken and judged.
	Refused       int           `json:"refused,omitzero"`
	Fields        int           `json:"fields,omitzero"`
	FieldsCovered int           `json:"fieldsCovered,omitzero"`
	Took          time.Duration `json:"took"`
}

// Add counts more cases of a part.
func (c *Coverage) Add(more PartCoverage) {
	i := slices.IndexFunc(c.Parts, func(p PartCoverage) bool { return p.Part == more.Part })
	if i < 0 {
		c.Parts = append(c.Parts, more)
		return
	}
	sum := &c.Parts[i]
	sum.Run, sum.Left, sum.NeverFired, sum.Took = sum.Run+more.Run, sum.Left+more.Left, sum.NeverFired+more.NeverFired, sum.Took+more.Took
	sum.Refused, sum.Fields, sum.FieldsCovered = sum.Refused+more.Refused, sum.Fields+more.Fields, sum.FieldsCovered+more.FieldsCovered
}

// Explored reports whether the run set out to cover a part. One that counts no parts covered only the orders,
// and written scenarios belong to no part.
func (c *Coverage) Explored(part trace.Part) bool {
	if part == "" || len(c.Parts) == 0 {
		return part == "" || part == trace.Orders
	}
	return slices.ContainsFunc(c.Parts, func(p PartCoverage) bool { return p.Part == part })
}

// partLines has a line for each part, unless the orders are the only one: their transitions are counted anyway.
func (c *Coverage) partLines() []string {
	if len(c.Parts) == 1 && c.Parts[0].Part == trace.Orders {
		return nil
	}
	return each(c.Parts, func(p PartCoverage) string {
		line := fmt.Sprintf("%-9s  %s in %s", p.Part, words.Count(p.Run, "case"), words.Brief(p.Took))
		if p.Left > 0 {
			line += fmt.Sprintf(", %d left", p.Left)
		}
		if p.NeverFired > 0 {
			line += fmt.Sprintf(", %d never fired", p.NeverFired)
		}
		if p.Refused > 0 {
			line += fmt.Sprintf(", %d refused", p.Refused)
		}
		if p.Fields > 0 {
			line += fmt.Sprintf("; %d of %s covered (%d%%)", p.FieldsCovered, words.Count(p.Fields, "field"), 100*p.FieldsCovered/p.Fields)
		}
		return line
	})
}
