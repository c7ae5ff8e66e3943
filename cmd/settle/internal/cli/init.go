package cli

import (
	"github.com/spf13/cobra"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold"
	"github.com/settle-harness/settle/reports"
)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a profile and a first feature for a Kubebuilder or Operator SDK project",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			written, err := scaffold.Init(append(args, ".")[0])
			for _, path := range written {
				cmd.Println("wrote", reports.Text(path))
			}
			if err == nil {
				cmd.Println("Read the profile, then run settle run or settle explore beside it.")
			}
			return err
		},
	}
}
