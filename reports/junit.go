package reports

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/internal/lists"

	"github.com/jstemmer/go-junit-report/v2/junit"

	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/words"
)

// writeJUnit writes a suite for each feature, and one for what belongs to the run as a whole. It
// holds a failure or an error unless the run passed.
func (r *Report) writeJUnit(w io.Writer, dir string) error {
	var features []string
	scenarios := map[string][]Scenario{}
	for _, s := range r.Scenarios {
		feature := s.suite()
		features = append(features, feature)
		scenarios[feature] = append(scenarios[feature], s)
	}
	all := junit.Testsuites{Name: "settle: " + pageText(r.Tested()), Time: seconds(r.Took)}
	add := func(name string, took time.Duration, cases []junit.Testcase) {
		suite := junit.Testsuite{Name: name, ID: len(all.Suites), Time: seconds(took)}
		suite.AddProperty("subject", pageText(r.Tested()))
		suite.SetTimestamp(r.Started.UTC())
		// Viewers fold cases of one name into one, and take a pass beside a failure for a flake.
		seen := map[string]int{}
		for _, c := range cases {
			seen[c.Name]++
			if seen[c.Name] > 1 {
				c.Name += fmt.Sprintf(" #%d", seen[c.Name])
			}
			c.Classname = name
			suite.AddTestcase(c)
		}
		all.AddSuite(suite)
	}
	for _, feature := range lists.Unique(features) {
		var took time.Duration
		var cases []junit.Testcase
		for _, s := range scenarios[feature] {
			took += s.Took
			cases = append(cases, r.scenarioCase(s, dir))
		}
		add(feature, took, cases)
	}
	if cases := r.runCases(dir); len(cases) > 0 {
		add("settle", 0, cases)
	}
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	return all.WriteXML(w)
}

func (s *Scenario) suite() string { return Text(cmp.Or(s.Feature, s.File, "scenarios")) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }

// failures returns the findings that fail a scenario, each with the feature that the report has for it.
func (r *Report) failures(s Scenario) []Finding {
	var failures []Finding
	all := r.All()
	for _, f := range verdict.Group(s.Failing()) {
		failure := Finding{Finding: f}
		i := slices.IndexFunc(all, func(kept Finding) bool { return kept.Covers(f) })
		if i >= 0 {
			failure.Feature, failure.Interrupted = all[i].Feature, all[i].Interrupted
		}
		failures = append(failures, failure)
	}
	return failures
}

func (r *Report) scenarioCase(s Scenario, dir string) junit.Testcase {
	c := junit.Testcase{Name: Text(s.label()), Time: seconds(s.Took)}
	failures := r.failures(s)
	var blocks []string
	for _, f := range failures {
		blocks = append(blocks, r.block(f, dir))
	}
	if s.Failure != "" {
		blocks = append(blocks, strings.Join(textLines(s.Failure, 200), "\n"))
	}
	switch {
	case len(failures) > 0:
		c.Failure = findingResult(failures[0].Finding, strings.Join(blocks, "\n\n"))
	case s.Failure != "" || s.Status == verdict.Fail:
		c.Failure = messageResult("failed-step", cmp.Or(s.Failure, "the scenario failed"))
	case s.Status != verdict.Pass && s.Status != verdict.Fail:
		c.Error = messageResult("inconclusive", s.reason())
	}
	if log := s.log(); log != "" {
		c.SystemOut = &junit.Output{Data: log}
	}
	return c
}

func findingResult(f verdict.Finding, details string) *junit.Result {
	return &junit.Result{Type: Text(string(f.Class)), Message: title(f) + ": " + story(f), Data: details}
}

func messageResult(kind, message string) *junit.Result {
	return &junit.Result{Type: kind, Message: clip(Text(oneLine(message)), maxLine), Data: strings.Join(textLines(message, 200), "\n")}
}

// log lists the scenario's steps and its known findings.
func (s *Scenario) log() string {
	var lines []string
	for _, line := range s.Lines {
		end := words.Brief(line.Took)
		if line.Error != "" {
			end = "failed"
		} else if !line.Ran {
			end = "not run"
		}
		lines = append(lines, Text(fmt.Sprintf("%s %s (%s)", line.Keyword, line.Text, end)))
	}
	for _, f := range verdict.Group(s.Findings) {
		if !f.Fails() {
			lines = append(lines, "", FormatFinding(f))
		}
	}
	return strings.Join(lines, "\n")
}

// runCases returns a case for each warning, each finding that no scenario holds, and each other
// reason why the run did not pass.
func (r *Report) runCases(dir string) []junit.Testcase {
	held := map[string][]verdict.Finding{}
	var scenarioReasons []string
	for _, s := range r.Scenarios {
		scenarioReasons = append(scenarioReasons, s.WhyInconclusive())
		for _, f := range s.Findings {
			held[f.Fingerprint] = append(held[f.Fingerprint], f)
		}
	}
	var cases []junit.Testcase
	add := func(c junit.Testcase) {
		c.Time = seconds(0)
		cases = append(cases, c)
	}
	for _, f := range r.All() {
		name := oneLine(title(f.Finding))
		same := func(other verdict.Finding) bool { return other.SameCause(f.Finding) && other.Fails() == f.Fails() }
		switch {
		case f.Warns() && !f.Fails():
			add(junit.Testcase{Name: "warning: " + name, SystemOut: &junit.Output{Data: r.block(f, dir)}})
		case slices.ContainsFunc(held[f.Fingerprint], same):
		case f.Fails():
			add(junit.Testcase{Name: name, Failure: findingResult(f.Finding, r.block(f, dir))})
		default:
			add(junit.Testcase{Name: name, Skipped: &junit.Result{Message: excuse(f.Known), Data: r.block(f, dir)}})
		}
	}
	if r.Gate != nil {
		c := junit.Testcase{Name: "changes stay near the baseline's"}
		if len(r.Gate.Rises) > 0 {
			c.Failure = messageResult("rise", strings.Join(each(r.Gate.Rises, Rise.String), "\n"))
		}
		add(c)
	}
	if len(r.Flaky) > 0 {
		add(junit.Testcase{Name: "repeated scenarios end alike", Error: messageResult("flaky", strings.Join(each(r.Flaky, Flaky.line), "\n"))})
	}
	if r.Error != "" {
		add(junit.Testcase{Name: "the environment works", Error: messageResult("environment", r.Error)})
	}
	if reasons := lists.Without(r.Doubts, scenarioReasons); len(reasons) > 0 {
		add(junit.Testcase{Name: "the run reaches a verdict", Error: messageResult("inconclusive", strings.Join(reasons, "\n"))})
	}
	return cases
}
