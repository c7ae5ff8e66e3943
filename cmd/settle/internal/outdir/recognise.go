package outdir

import (
	"errors"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/reports"
)

// This file tells settle's files by their names and content, where the ledger cannot: after a run
// that was killed, and in a folder that has no ledger.

var (
	traceName = regexp.MustCompile(`^(traces/(shard-\d+/)?(cluster-\d+|watch)\.jsonl\.gz(\.new)?|checked/\d+-[^/]+\.copy)$`)
	// logName captures the cluster and the path under its folder.
	logName = regexp.MustCompile(`^logs/((?:shard-\d+/)?cluster-\d+)/(.+)\.log(?:\.new)?$`)
	// clusterLog matches the logs that do not depend on the profile.
	clusterLog = regexp.MustCompile(`^(operator|etcd|kube-[a-z-]+|kind|[^/]+-control-plane/.+)$`)
	// openings holds how each rendering of a report starts.
	openings = map[string]*regexp.Regexp{
		reports.JUnitFile:    regexp.MustCompile(`^<\?xml .*\s<testsuites name="settle[":]`),
		reports.MarkdownFile: regexp.MustCompile(`^## settle: `),
		reports.HTMLFile:     regexp.MustCompile(`(?s)^<!doctype html>.*<title>settle: `),
		reports.CucumberFile: regexp.MustCompile(`^\[\s*(\]\s*$|\{\s*"id": "feature-1",)`),
	}
)

// recoverKilled enters the traces and logs of a recording that was never closed.
func (f *Folder) recoverKilled(processes []string) {
	for _, name := range f.recorded(f.ledger.Recording) {
		_, isLog := clusterOf(name, processes)
		if isLog || traceName.MatchString(name) && (f.isTrace(name) || f.isEmpty(name)) {
			f.own(name)
		}
	}
}

// unlistedReport returns the folder's report, if it has one that the ledger does not list. Unlisted
// means that it has no subject, and so comes from a settle that kept no ledger.
func (f *Folder) unlistedReport() (report *reports.Report, unlisted bool) {
	if !f.isPlain(reports.JSONFile) || f.owns(reports.JSONFile) {
		return nil, false
	}
	report, err := reports.Read(f.path(reports.JSONFile))
	return report, err == nil && report.Subject == ""
}

// recognise enters the files of a run that left no ledger. Report is nil if it left no report either.
func (f *Folder) recognise(report *reports.Report, processes []string) {
	for _, name := range slices.Concat(f.list("traces"), f.list("checked")) {
		if traceName.MatchString(name) && f.isTrace(name) {
			f.own(name)
		}
	}
	for _, name := range f.list("logs") {
		if cluster, ok := clusterOf(name, processes); ok && f.isTrace("traces/"+cluster+".jsonl.gz") {
			f.own(name)
		}
	}
	if report == nil {
		return
	}
	f.own(reports.JSONFile)
	for name, opening := range openings {
		if opening.Match(f.head(name)) {
			f.own(name)
		}
	}
	ended := report.Started.Add(report.Took)
	for _, finding := range report.All() {
		// A feature that changed after its run may have been edited.
		info, err := os.Stat(f.path(finding.Feature))
		if err == nil && info.ModTime().After(report.Started) && !info.ModTime().After(ended) {
			f.own(finding.Feature)
		}
	}
}

// clusterOf returns the cluster that a log belongs to, if settle gives its logs such a name.
func clusterOf(name string, processes []string) (cluster string, ok bool) {
	match := logName.FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	return match[1], clusterLog.MatchString(match[2]) || slices.Contains(processes, match[2])
}

func (f *Folder) isTrace(name string) bool {
	if !f.isPlain(name) {
		return false
	}
	for event, err := range trace.File(f.path(name)) {
		return err == nil && event.Header != nil || errors.Is(err, trace.ErrTruncated)
	}
	return false
}

func (f *Folder) isEmpty(name string) bool { return len(f.head(name)) == 0 }

// head returns the start of a plain file, or nothing.
func (f *Folder) head(name string) []byte {
	if !f.isPlain(name) {
		return nil
	}
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 1024))
	return start
}
