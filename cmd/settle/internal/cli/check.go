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
			var states verdict.EndStates
			for _, path := range paths {
				recording, err := verdict.Check(trace.File(path), &states, func(header *trace.Header) {
					if rules != nil {
						header.Bounds, header.Accept = rules.Bounds, rules.Accept
					}
					if header.Bounds = bounds.over(header.Bounds); out.baseline != nil {
						header.Baseline = out.baseline.Fingerprints()
					}
				})
				if err != nil {
					return err
				}
				name, err := out.adopt(path, report.Traces)
				if err != nil {
					return environment(err)
				}
				addRecording(report, recording, name)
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

// adopt returns a trace's path within the output folder, and copies it there if it lies elsewhere.
func (o *output) adopt(path string, taken []string) (name string, err error) {
	if within(path, o.dir) {
		absolute, _ := filepath.Abs(path)
		dir, _ := filepath.Abs(o.dir)
		return filepath.Rel(dir, absolute)
	}
	name = fmt.Sprintf("checked/%d-%s.copy", len(taken)+1, filepath.Base(path))
	source, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = source.Close() }()
	if err := os.MkdirAll(filepath.Join(o.dir, "checked"), 0o755); err != nil {
		return "", err
	}
	target, err := os.Create(filepath.Join(o.dir, name))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(target, source)
	return name, errors.Join(err, target.Close())
}

// addRecording adds the verdicts on a trace to a report.
func addRecording(report *reports.Report, recording verdict.Recording, name string) {
	report.Backend, report.Bounds, report.Accept = recording.Header.Backend, recording.Header.Bounds, recording.Header.Accept
	report.Traces = append(report.Traces, name)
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
// that the traces do not explain is a doubt.
func addDifferences(report *reports.Report, states *verdict.EndStates) {
	for _, d := range states.Differences() {
		report.Findings = append(report.Findings, reports.Finding{Finding: d.Finding, Scenario: d.Scenario})
	}
	for _, set := range states.Unexplained(false) {
		doubt := fmt.Sprintf("the routes to %v end differently, and no replay tells whether by chance", set)
		if !slices.Contains(report.Doubts, doubt) {
			report.Doubts = append(report.Doubts, doubt)
		}
	}
}
