package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/settle-harness/settle/harness/trace"
)

// boundFlags replace the bounds of a profile or a trace.
type boundFlags struct{ trace.Bounds }

func (b *boundFlags) addFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&b.SettleWithin, "settle-within", 0, "replace bounds.settleWithin, the deadline of a step")
	flags.IntVar(&b.MaxChanges, "max-changes", 0, "replace bounds.maxChanges, the changes allowed to one object in one step")
	flags.DurationVar(&b.QuietFor, "quiet-for", 0, "replace bounds.quietFor, the quiet window where there are no metrics")
}

func (b *boundFlags) validate(flags *pflag.FlagSet) error {
	for name, value := range map[string]int64{"settle-within": int64(b.SettleWithin), "max-changes": int64(b.MaxChanges), "quiet-for": int64(b.QuietFor)} {
		if flags.Changed(name) && value <= 0 {
			return fmt.Errorf("--%s must be above zero", name)
		}
	}
	return nil
}

func (b *boundFlags) over(bounds trace.Bounds) trace.Bounds {
	bounds.SettleWithin = cmp.Or(b.SettleWithin, bounds.SettleWithin)
	bounds.MaxChanges = cmp.Or(b.MaxChanges, bounds.MaxChanges)
	bounds.QuietFor = cmp.Or(b.QuietFor, bounds.QuietFor)
	return bounds
}
