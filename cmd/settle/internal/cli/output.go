package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/settle-harness/settle/cmd/settle/internal/outdir"
	"github.com/settle-harness/settle/harness/gate"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

// recordings says what each command records, besides writing a report.
var recordings = map[string]outdir.Recording{"run": outdir.Clusters, "explore": outdir.Clusters, "watch": outdir.Watch}

// output is the flags and the folder of a command that ends in a report.
type output struct {
	dir, baselinePath string
	cucumber, strict  bool

	baseline *reports.Report
	terminal *reports.Terminal
	// folder is nil until it is opened.
	folder    *outdir.Folder
	recording outdir.Recording
}

func (o *output) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.dir, "out", "", "folder for reports, traces and logs (default $ARTIFACTS/settle, $ARTIFACT_DIR/settle or settle-out)")
	flags.StringVar(&o.baselinePath, "baseline", "", "report.json of the base branch: fail only on what is new")
	flags.BoolVar(&o.strict, "strict", false, "fail on warnings too")
	flags.BoolVar(&o.cucumber, "cucumber", false, "also write cucumber.json")
}

func defaultOutDir() string {
	if shared := cmp.Or(os.Getenv("ARTIFACTS"), os.Getenv("ARTIFACT_DIR")); shared != "" {
		return filepath.Join(shared, "settle")
	}
	return "settle-out"
}

// open reads the baseline, and takes the folder if nobody else's file is in the way. It changes
// nothing there. Processes names those of the operator. The caller must close the folder.
func (o *output) open(cmd *cobra.Command, processes ...string) (err error) {
	// Every name in the folder is joined to this path, which drops any "..".
	o.dir, o.recording = filepath.Clean(cmp.Or(o.dir, defaultOutDir())), recordings[cmd.Name()]
	o.terminal = reports.NewTerminal(cmd.OutOrStdout())
	if err := o.readBaseline(); err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	o.folder, err = outdir.Open(o.dir, processes...)
	if err != nil {
		return folderError(err)
	}
	var names []string
	for _, file := range o.files(new(reports.Report)) {
		names = append(names, file.Name)
	}
	if err := cmp.Or(o.folder.Check(names...), o.folder.CheckRecording(o.recording)); err != nil {
		o.close()
		return err
	}
	return nil
}

// folderError tells a folder that was badly chosen from one that the machine cannot write.
func folderError(err error) error {
	if _, collides := errors.AsType[*outdir.CollisionError](err); err == nil || collides || errors.Is(err, outdir.ErrBusy) {
		return err
	}
	return environment(fmt.Errorf("use the output folder: %w", err))
}

func (o *output) readBaseline() (err error) {
	if o.baselinePath == "" {
		return nil
	}
	o.baseline, err = reports.Read(o.baselinePath)
	if err != nil {
		return err
	}
	for _, path := range []string{o.baselinePath, filepath.Join(o.baselinePath, reports.JSONFile)} {
		if name, inside := relativeTo(o.dir, path); inside && name == reports.JSONFile {
			return fmt.Errorf("this run's report would replace %s: copy the baseline elsewhere, or choose another --out", path)
		}
	}
	return nil
}

// close releases the folder. If the ledger cannot be completed now, the next run does that.
func (o *output) close() { _ = o.folder.Close() }

// clear removes what an earlier run wrote, and begins this one's recording. It leaves the saved
// findings if any of the inputs is among them or holds them.
func (o *output) clear(inputs []string) error {
	findings := filepath.Join(o.dir, outdir.Findings)
	rerun := slices.ContainsFunc(inputs, func(path string) bool {
		_, among := relativeTo(findings, path)
		_, holds := relativeTo(path, findings)
		return among || holds
	})
	if err := o.folder.Clear(func(name string) bool { return rerun && strings.HasPrefix(name, outdir.Findings+"/") }); err != nil {
		return folderError(err)
	}
	return folderError(o.folder.Record(o.recording))
}

// relativeTo returns the name within dir of what path leads to, if it exists there. It follows links.
func relativeTo(dir, path string) (name string, inside bool) {
	resolve := func(path string) (string, error) {
		if filepath.IsAbs(path) {
			return filepath.EvalSymlinks(path)
		}
		// Joining would drop a ".." before the link that precedes it is followed.
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(here + string(filepath.Separator) + path)
	}
	dir, dirErr := resolve(dir)
	path, pathErr := resolve(path)
	name, err := filepath.Rel(dir, path)
	return filepath.ToSlash(name), cmp.Or(dirErr, pathErr, err) == nil && filepath.IsLocal(name)
}

func newReport(command string) *reports.Report {
	return &reports.Report{FormatVersion: reports.FormatVersion, Version: version(), Command: command, Started: time.Now()}
}

func (o *output) files(report *reports.Report) []reports.File {
	return reports.Files(o.dir, report, reports.Options{Cucumber: o.cucumber})
}

// finish concludes the report, writes it if there is a folder, prints it, and returns its exit code
// as an error.
func (o *output) finish(report *reports.Report) error {
	report.Strict = report.Strict || o.strict
	gate.Conclude(report, o.baseline)
	if err := o.write(report); err != nil && report.Error == "" {
		report.Error = "write the reports: " + err.Error()
		gate.Conclude(report, o.baseline)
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

func (o *output) write(report *reports.Report) error {
	if o.folder == nil {
		return nil
	}
	for _, f := range report.All() {
		o.folder.Saved(f.Feature)
	}
	err := o.folder.Write(o.files(report)...)
	if summary := os.Getenv("GITHUB_STEP_SUMMARY"); summary != "" {
		err = errors.Join(err, reports.AppendStepSummary(summary, o.dir, report))
	}
	return err
}

// checkCopies returns an error if somebody else's file is in the way of one of the copies.
func (o *output) checkCopies(copies []reports.File) error {
	for _, file := range copies {
		if err := o.folder.Check(file.Name); err != nil {
			return err
		}
	}
	return nil
}
