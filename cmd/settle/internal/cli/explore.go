package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/explore"

	"github.com/spf13/cobra"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/scenarios"
)

// defaultBudget applies where there are too many components to cover every transition.
const defaultBudget = 30 * time.Minute

func exploreCommand() *cobra.Command {
	var s subject
	var plan explore.Plan
	var printOnly, transitionsOnly bool
	var only []string
	cmd := &cobra.Command{
		Use:   "explore",
		Short: "Generate routes over the profile's components, run them, and shrink what fails",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cleanup, err := s.load(cmd.Flags())
			defer cleanup()
			if err != nil {
				return err
			}
			if len(s.profile.Components) == 0 {
				return fmt.Errorf("%s has no components to explore", s.config)
			}
			if plan.Budget < 0 {
				return errors.New("--budget must not be negative")
			}
			plan.Model, err = harness.Model(s.profile)
			if err != nil {
				return err
			}
			plan.Transitions, plan.Extras, err = plan.Model.Shard(s.shard.Index, s.shard.Count)
			if err != nil {
				return err
			}
			plan.Seed, plan.Shard = s.seed, s.shard
			if plan.Parts, err = chooseParts(only, cmd.Flags().Changed("only"), transitionsOnly); err != nil {
				return err
			}
			if transitionsOnly {
				plan.Extras = nil
			}
			if !cmd.Flags().Changed("budget") && len(s.profile.Components) > scenarios.ExhaustiveUpTo {
				plan.Budget = defaultBudget
			}
			if printOnly {
				cases, err := plan.Cases(1)
				if err == nil {
					_, err = fmt.Fprint(cmd.OutOrStdout(), explore.Render(explore.Title, "", cases...))
				}
				return err
			}

			if err := s.openOutput(cmd, nil); err != nil {
				return err
			}
			defer s.close()
			report := s.begin(cmd, []string{fmt.Sprint(plan.Model.Transitions(), transitionsOnly, plan.Parts, plan.Exhaustive)})
			err = s.execute(cmd.Context(), report, func(o explore.Options) (explore.Reproductions, error) {
				return explore.Explore(cmd.Context(), o, plan, report)
			})
			if err != nil {
				return err
			}
			return s.finish(report)
		},
	}
	s.addFlags(cmd.Flags())
	cmd.Flags().BoolVar(&printOnly, "print", false, "only write the routes, as Gherkin, to standard output")
	cmd.Flags().BoolVar(&transitionsOnly, "transitions-only", false, "explore the orders alone, without interruptions, Unmanaged, deletions and upgrades")
	cmd.Flags().StringSliceVar(&only, "only", nil, "the parts to explore, of "+partNames()+" (default all)")
	cmd.Flags().BoolVar(&plan.Exhaustive, "exhaustive", false, "run every case of the parts, not only the most valuable")
	cmd.Flags().DurationVar(&plan.Budget, "budget", 0, "begin no new step after this time (default none, or 30m above four components)")
	cmd.Flags().BoolVar(&plan.Shrink, "shrink", true, "shrink the route to each finding")
	return cmd
}

func partNames() string {
	var names []string
	for _, part := range trace.Parts() {
		names = append(names, string(part))
	}
	return scenarios.FormatList(names)
}

// chooseParts returns the parts that the flags ask for, in the order in which they are explored.
func chooseParts(only []string, given, transitionsOnly bool) ([]trace.Part, error) {
	switch {
	case given && len(only) == 0:
		return nil, errors.New("--only is empty: name some of " + partNames())
	case !given && transitionsOnly:
		return []trace.Part{trace.Orders}, nil
	case !given:
		return trace.Parts(), nil
	}
	for i, name := range only {
		if only[i] = strings.TrimSpace(name); !slices.Contains(trace.Parts(), trace.Part(only[i])) {
			return nil, fmt.Errorf("--only: there is no part %q; there are %s", name, partNames())
		}
	}
	return slices.DeleteFunc(trace.Parts(), func(part trace.Part) bool { return !slices.Contains(only, string(part)) }), nil
}
