package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/reports"
)

func checkCommand() *cobra.Command {
	var out output
	var bounds boundFlags
	var config string
	cmd := &cobra.Command{
		Use:   "check TRACE...",
		Short: "Judge a recording again, offline",
		Long:  "Judge traces, or all those of an output folder, by the rules they were recorded with or by others.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, err := traceFiles(args)
			if err == nil {
				err = bounds.validate(cmd.Flags())
			}
			var rules *profile.Profile
			if err == nil && config != "" {
				rules, err = profile.Load(config, nil)
			}
			if err == nil {
				err = out.open(cmd)
			}
			if err != nil {
				return err
			}
			defer out.close()

			report := newReport(cmd.Name())
			report.Subject = recordedSubject(paths)
			names, copies := out.adopt(paths)
			if err := out.checkCopies(copies); err != nil {
				return err
			}
			var states verdict.EndStates
			for i, path := range paths {
				recording, err := verdict.Check(trace.File(path), &states, func(header *trace.Header) {
					if rules != nil {
						header.Bounds, header.Accept = rules.Bounds, rules.Accept
					}
					header.Bounds = bounds.over(header.Bounds)
					if cmd.Flags().Changed("strict") {
						header.Strict = out.strict
					}
					if out.baseline != nil {
						header.Baseline = out.baseline.Fingerprints()
					}
				})
				if err != nil {
					return err
				}
				addRecording(report, recording, names[i])
			}
			if err := out.folder.Write(copies...); err != nil {
				return folderError(err)
			}
			addDifferences(report, &states)
			report.Took = time.Since(report.Started)
			return out.finish(report)
		},
	}
	out.addFlags(cmd.Flags())
	bounds.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&config, "config", "", "a profile whose bounds and accept entries replace the trace's")
	return cmd
}

// traceFiles replaces each output folder by its traces.
func traceFiles(args []string) (paths []string, err error) {
	for _, arg := range args {
		info, err := os.Stat(arg)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			paths = append(paths, arg)
			continue
		}
		before := len(paths)
		err = filepath.WalkDir(arg, func(path string, _ os.DirEntry, err error) error {
			if strings.HasSuffix(path, ".jsonl.gz") {
				paths = append(paths, path)
			}
			return err
		})
		if err == nil && len(paths) == before {
			err = fmt.Errorf("%s holds no trace", arg)
		}
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// adopt returns each trace's name within the output folder, and the copies to make of those that
// lie elsewhere.
func (o *output) adopt(paths []string) (names []string, copies []reports.File) {
	for i, path := range paths {
		name, inside := relativeTo(o.dir, path)
		if !inside {
			name = fmt.Sprintf("checked/%d-%s.copy", i+1, filepath.Base(path))
			copies = append(copies, reports.File{Name: name, Render: func(w io.Writer) error {
				source, err := os.Open(path)
				if err != nil {
					return err
				}
				_, err = io.Copy(w, source)
				return errors.Join(err, source.Close())
			}})
		}
		names = append(names, name)
	}
	return names, copies
}

// recordedSubject says what the traces are of. A trace does not tell, but the report of its output
// folder does.
func recordedSubject(paths []string) string {
	read := map[string]*reports.Report{}
	subjectOf := func(path string) string {
		dir := filepath.Dir(path)
		for range 2 { // A trace is in traces/, or in traces/shard-N/.
			dir = filepath.Join(dir, "..")
			if _, tried := read[dir]; !tried {
				read[dir], _ = reports.Read(dir)
			}
			if name, _ := relativeTo(dir, path); read[dir] != nil && slices.Contains(read[dir].Traces, name) {
				return read[dir].Tested()
			}
		}
		return "what " + path + " recorded"
	}
	var subjects []string
	for _, path := range paths {
		subjects = append(subjects, subjectOf(path))
	}
	return strings.Join(lists.Unique(subjects), "; ")
}

// addRecording adds the verdicts on a trace to a report.
func addRecording(report *reports.Report, recording verdict.Recording, name string) {
	report.Backend, report.Bounds, report.Accept = recording.Header.Backend, recording.Header.Bounds, recording.Header.Accept
	report.Strict, report.Traces = report.Strict || recording.Header.Strict, append(report.Traces, name)
	for _, what := range recording.Unchecked {
		if !slices.Contains(report.Unchecked, what) {
			report.Unchecked = append(report.Unchecked, what)
		}
	}
	if recording.Truncated {
		report.Doubts = append(report.Doubts, name+" ends early: it was read up to its last whole record")
	}
	for _, s := range recording.Scenarios {
		if s.Purpose != trace.Test {
			continue
		}
		report.Scenarios = append(report.Scenarios, reports.Scenario{Scenario: s, Trace: name})
		for _, f := range s.Findings {
			report.Findings = append(report.Findings, reports.Finding{Finding: f, Scenario: s.Name, Trace: name})
		}
	}
}

// addDifferences adds what comparing end states shows. With no cluster to replay on, a difference
// that the traces do not explain makes the run inconclusive.
func addDifferences(report *reports.Report, states *verdict.EndStates) {
	for _, d := range states.Differences() {
		report.Findings = append(report.Findings, reports.Finding{Finding: d.Finding, Scenario: d.Scenario})
	}
	for _, set := range states.Unexplained(false) {
		reason := fmt.Sprintf("the routes to %v end differently, and no replay tells whether by chance", set)
		if !slices.Contains(report.Doubts, reason) {
			report.Doubts = append(report.Doubts, reason)
		}
	}
}
