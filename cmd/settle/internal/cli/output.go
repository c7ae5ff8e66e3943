package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

// output is the flags and the folder of a command that ends in a report.
type output struct {
	dir, baselinePath string
	cucumber          bool

	baseline *reports.Report
	terminal *reports.Terminal
	lock     *os.File
}

func (o *output) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.dir, "out", "", "folder for reports, traces and logs (default $ARTIFACTS, $ARTIFACT_DIR or settle-out)")
	flags.StringVar(&o.baselinePath, "baseline", "", "report.json of the base branch: fail only on what is new")
	flags.BoolVar(&o.cucumber, "cucumber", false, "also write cucumber.json")
}

// open reads the baseline and claims the folder. The caller must close it.
func (o *output) open(cmd *cobra.Command) (err error) {
	o.dir = cmp.Or(o.dir, os.Getenv("ARTIFACTS"), os.Getenv("ARTIFACT_DIR"), "settle-out")
	o.terminal = reports.NewTerminal(cmd.OutOrStdout())
	if o.baselinePath != "" {
		if o.baseline, err = reports.Read(o.baselinePath); err != nil {
			return fmt.Errorf("--baseline: %w", err)
		}
	}
	if err = os.MkdirAll(o.dir, 0o755); err == nil {
		o.lock, err = os.Open(o.dir)
	}
	if err != nil {
		return environment(fmt.Errorf("make the output folder: %w", err))
	}
	if errors.Is(syscall.Flock(int(o.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		o.close()
		return fmt.Errorf("another settle is writing to %s: give this one its own --out", o.dir)
	}
	return nil
}

func (o *output) close() { _ = o.lock.Close() }

// clear removes what an earlier run wrote, so that none of it is taken for this run's. It leaves the
// baseline, and the saved findings if one of them is being run.
func (o *output) clear(inputs []string) {
	stale := []string{"report.json", "junit.xml", "summary.md", "report.html", "cucumber.json"}
	if earlier, err := reports.Read(o.dir); err == nil {
		stale = append(stale, earlier.Traces...)
		rerun := slices.ContainsFunc(inputs, func(path string) bool { return within(path, o.dir) })
		for _, f := range earlier.Findings {
			if !rerun {
				stale = append(stale, f.Feature)
			}
		}
	}
	for _, name := range stale {
		if path := filepath.Join(o.dir, name); filepath.IsLocal(name) && (o.baselinePath == "" || !within(path, o.baselinePath)) {
			_ = os.Remove(path) // What cannot be removed cannot be written either, which is reported.
		}
	}
	logs, _ := filepath.Glob(filepath.Join(o.dir, "logs", "cluster-*", "*.log"))
	for _, path := range logs {
		_ = os.Remove(path)
	}
}

// within reports whether path is dir or lies in it.
func within(path, dir string) bool {
	path, _ = filepath.Abs(path)
	dir, _ = filepath.Abs(dir)
	return strings.HasPrefix(path+string(filepath.Separator), dir+string(filepath.Separator))
}

func newReport(command string) *reports.Report {
	return &reports.Report{FormatVersion: reports.FormatVersion, Version: version(), Command: command, Started: time.Now()}
}

// finish concludes the report, writes it if there is a folder, prints it, and returns its exit code
// as an error.
func (o *output) finish(report *reports.Report) error {
	if report.Conclude(o.baseline); o.dir != "" {
		err := reports.Write(o.dir, report, reports.Options{Cucumber: o.cucumber, StepSummary: os.Getenv("GITHUB_STEP_SUMMARY")})
		if err != nil && report.Error == "" {
			report.Error = "write the reports: " + err.Error()
			report.Conclude(o.baseline)
		}
	}
	o.terminal.Summary(report, o.dir)
	switch {
	case report.Status == verdict.Fail:
		return &exitError{code: exitFail}
	case report.Error != "":
		return &exitError{code: exitEnvironment}
	case report.Status != verdict.Pass:
		return &exitError{code: exitInconclusive}
	}
	return nil
}
