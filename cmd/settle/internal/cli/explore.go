package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/settle-harness/settle/harness/explore"

	"github.com/spf13/cobra"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/scenarios"
)

// defaultBudget applies where there are too many components to cover every transition.
const defaultBudget = 30 * time.Minute

func exploreCommand() *cobra.Command {
	var s subject
	var plan explore.Plan
	var printOnly, transitionsOnly bool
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
			plan.Seed = s.seed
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
			report := s.begin(cmd, []string{fmt.Sprint(plan.Model.Transitions(), transitionsOnly)})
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
	cmd.Flags().BoolVar(&transitionsOnly, "transitions-only", false, "leave out interruptions, Unmanaged, deleting the top-level resource and upgrades")
	cmd.Flags().DurationVar(&plan.Budget, "budget", 0, "begin no new step after this time (default none, or 30m above four components)")
	cmd.Flags().BoolVar(&plan.Shrink, "shrink", true, "shrink the route to each finding")
	return cmd
}
