package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"text/tabwriter"

	"github.com/settle-harness/settle/harness/cluster/envtest"

	"github.com/spf13/cobra"

	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/fixtures/broker/faults"
	"github.com/settle-harness/settle/steps"
)

func stepsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "steps", Short: "List the step vocabulary", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			for _, d := range steps.Vocabulary() {
				cmd.Printf("%s\n    %s\n", d.Usage, d.Doc)
			}
		},
	}
}

func faultsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "faults", Short: "List the faults and habits of the reference operators", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			_, _ = fmt.Fprintln(table, "FAULT\tFINDING\tWHAT GOES WRONG")
			for _, f := range fixtures.Faults() {
				_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", f.Name, f.Class, f.Summary)
			}
			_, _ = fmt.Fprintln(table, "\nWITH --reference broker\tEXPECTED\tWHAT IT DOES")
			for _, f := range faults.All() {
				_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", f.Name, cmp.Or(f.Class, string(f.Outcome)), f.Summary)
			}
			return table.Flush()
		},
	}
}

// release is set by make dist.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of settle and of the Kubernetes inside it", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			cmd.Println("settle", version())
			cmd.Println("Kubernetes", envtest.Version())
		},
	}
}
