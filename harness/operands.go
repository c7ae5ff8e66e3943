package harness

import (
	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/internal/scenario"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
)

// operandRules returns nil if the operator runs beside its real workloads, so that a failure to reach one is its own.
func operandRules(p *profile.Profile, c cluster.Capabilities) *trace.Operands {
	besideThem := c.RunsPods && p.Operator.Deploy != nil && len(p.Setup.StandInImages) == 0
	if besideThem && len(p.Operands.Absent) == 0 {
		return nil
	}
	return &trace.Operands{Absent: p.Operands.Absent}
}

// Answer is an [Edit] that has an exec answered for the rest of the scenario, before the profile's answers.
type Answer = scenario.Answer
