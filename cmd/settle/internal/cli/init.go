package cli

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/spf13/cobra"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold"
	"github.com/settle-harness/settle/reports"
)

func initCommand() *cobra.Command {
	var o scaffold.Options
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a profile for an operator's project, and prove it with a short trial",
		Long: "Write a profile and a first feature from what the project ships: its manifests, its build and its samples.\n" +
			"The trial builds the operator and runs it against a throwaway cluster.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Dir, o.Say = append(args, ".")[0], func(line string) { cmd.Println(reports.Text(line)) }
			defer muteLibraries()()
			result, err := scaffold.Init(cmd.Context(), o)
			if cmd.Context().Err() != nil {
				return &exitError{code: exitInconclusive, cause: errors.New("interrupted")}
			}
			printInit(cmd, result)
			switch {
			case err != nil:
				return err
			case result.Failure != nil:
				return environment(fmt.Errorf("the profile is written, but the operator did not get through the trial: %w", result.Failure))
			case result.Tried:
				cmd.Println("Next, run settle explore beside the profile.")
			default:
				cmd.Println("Nothing was tried. Read the profile, then run settle explore beside it.")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.From, "from", nil, "what installs the operator: a kustomization, manifests, a Helm chart or an OLM bundle (default: the project's own)")
	flags.StringArrayVar(&o.Values, "values", nil, "a file of values for the Helm chart")
	flags.StringVar(&o.Binary, "binary", "", "the operator's program, in place of building it from source")
	flags.BoolVar(&o.WriteOnly, "write-only", false, "leave out the trial, and run none of the project's code")
	return cmd
}

// muteLibraries drops the warnings that kustomize and Helm print for each of the many manifests that are
// looked at. The command's own streams are not affected.
func muteLibraries() (restore func()) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return func() {}
	}
	stderr, logged := os.Stderr, log.Writer()
	os.Stderr = null
	log.SetOutput(null)
	return func() {
		os.Stderr = stderr
		log.SetOutput(logged)
		_ = null.Close()
	}
}

func printInit(cmd *cobra.Command, result scaffold.Result) {
	if result.Tried {
		cmd.Println()
	}
	for _, decision := range result.Decisions {
		cmd.Printf("%-12s%s\n", decision.Topic, reports.Text(decision.Text))
	}
	if len(result.Needs) > 0 {
		cmd.Println("\nOnly you can supply:")
	}
	for _, need := range result.Needs {
		cmd.Println("  -", reports.Text(need))
	}
	for i, path := range result.Written {
		if i == 0 {
			cmd.Println()
		}
		cmd.Println("wrote", reports.Text(path))
	}
}
