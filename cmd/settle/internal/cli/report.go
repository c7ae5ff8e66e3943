package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

func reportCommand() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Merge the output folders of shards, compare their end states, and render the result",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if err := out.open(cmd); err != nil {
				return err
			}
			defer out.close()
			report, copies, err := reports.Merge(dirs, out.dir)
			if err != nil {
				return err
			}
			if err := out.replaceWith(copies); err != nil {
				return err
			}
			if len(dirs) > 1 {
				var states verdict.EndStates
				for _, name := range report.Traces {
					if _, err := verdict.Check(trace.File(filepath.Join(out.dir, name)), &states, nil); err != nil {
						return err
					}
				}
				addDifferences(report, &states)
			}
			return out.finish(report)
		},
	}
	out.addFlags(cmd.Flags())
	return cmd
}

// replaceWith puts the copies of another run's files in place of the folder's own. A run that is
// rendered again in its own folder has no copies.
func (o *output) replaceWith(copies []reports.File) error {
	if len(copies) == 0 {
		return nil
	}
	if err := o.checkCopies(copies); err != nil {
		return err
	}
	if err := o.clear(nil); err != nil {
		return err
	}
	return folderError(o.folder.Write(copies...))
}
