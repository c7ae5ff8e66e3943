package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/settle-harness/settle/cmd/settle/internal/feature"
	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/internal/lists"
)

func runCommand() *cobra.Command {
	var s subject
	var tags string
	cmd := &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Run Gherkin features",
		Long: "Run the features in the given files and folders. With no path, run the features folder beside the profile,\n" +
			"or the embedded suite for the reference operator.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			cleanup, err := s.load(cmd.Flags())
			defer cleanup()
			if err != nil {
				return err
			}
			cases, err := s.cases(paths, tags)
			if err != nil {
				return err
			}
			cases, skipped := s.applicable(cases)
			if len(cases) == 0 {
				return errors.New("every scenario asserts manifests that --manifests replaces")
			}
			inputs := slices.Clone(paths)
			for _, c := range cases {
				inputs = append(inputs, c.File)
			}
			if err := s.openOutput(cmd, lists.Unique(inputs)); err != nil {
				return err
			}
			defer s.close()

			var work []string
			var mine []explore.Case
			for i, c := range cases {
				work = append(work, c.Feature+c.Name)
				if i%s.shard.Count == s.shard.Index-1 {
					mine = append(mine, explore.Case{Scenario: c.Scenario, Lines: c.Lines})
				}
			}
			if s.seed != 0 {
				rand.New(rand.NewPCG(uint64(s.seed), 0)).Shuffle(len(mine), func(i, j int) { mine[i], mine[j] = mine[j], mine[i] })
			}
			report := s.begin(cmd, work)
			err = s.execute(cmd.Context(), report, func(o explore.Options) (explore.Reproductions, error) {
				return explore.Run(cmd.Context(), o, mine, report)
			})
			if err != nil {
				return err
			}
			report.Unchecked = append(report.Unchecked, skipped...)
			return s.finish(report)
		},
	}
	s.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&tags, "tags", "", `run the scenarios that match a tag expression, such as "@serving and not @upgrade"`)
	return cmd
}

// cases loads, selects and checks the scenarios to run.
func (s *subject) cases(paths []string, tags string) (cases []feature.Case, err error) {
	switch beside := filepath.Join(filepath.Dir(s.config), "features"); {
	case len(paths) > 0:
		cases, err = feature.Load(paths)
	case s.config == "":
		cases, err = s.embeddedCases()
	default:
		cases, err = feature.Load([]string{beside})
		if errors.Is(err, os.ErrNotExist) {
			err = fmt.Errorf("there is no folder %s: name the features to run, or use settle explore, which needs none", beside)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(cases) == 0 {
		return nil, errors.New("there is no scenario to run")
	}
	cases, err = feature.Filter(cases, tags)
	if err != nil {
		return nil, err
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("no scenario matches --tags %q", tags)
	}
	return cases, feature.Check(cases, s.profile, s.secrets)
}

func (s *subject) embeddedCases() ([]feature.Case, error) {
	suite, err := s.reference.features()
	if err != nil {
		return nil, err
	}
	return feature.LoadFS(suite)
}

// applicable leaves out, and names, the scenarios that assert a reference component's built-in
// manifests when others replace them.
func (s *subject) applicable(cases []feature.Case) (kept []feature.Case, skipped []string) {
	kept = slices.DeleteFunc(cases, func(c feature.Case) bool {
		for _, source := range s.reference.Manifests {
			if component, _, _ := strings.Cut(source, "="); slices.Contains(c.Tags, "@built-in-"+component) {
				skipped = append(skipped, fmt.Sprintf("the scenario %q: it asserts the built-in manifests of %s", c.Name, component))
				return true
			}
		}
		return false
	})
	return kept, skipped
}
