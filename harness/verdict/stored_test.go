package verdict_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/testenv"
	"github.com/settle-harness/settle/reports"
)

// storedDir holds traces of format 1. A trace named after a fault is a run of that fault's feature in
// fixtures/routes, and one named known-* goes past a fault that is in its baseline. NAME.verdict.json
// is what the release that recorded the trace made of it, and must not be changed to suit the code.
const storedDir = "testdata/v1"

// outcome is the verdict on a trace.
type outcome struct {
	Scenarios []verdict.Scenario
	// Findings are distinct, and include the differences between end states.
	Findings []verdict.Finding
}

func judgeStored(name string, adjust func(*trace.Header)) (o outcome) {
	GinkgoHelper()
	var states verdict.EndStates
	recording, err := verdict.Check(trace.File(filepath.Join(storedDir, name+".jsonl.gz")), &states, adjust)
	Expect(err).NotTo(HaveOccurred())
	Expect(recording.Truncated).To(BeFalse())
	Expect(states.Unexplained(false)).To(BeEmpty())
	for _, s := range recording.Scenarios {
		if s.Purpose == trace.Test {
			o.Scenarios, o.Findings = append(o.Scenarios, s), append(o.Findings, s.Findings...)
		}
	}
	for _, d := range states.Differences() {
		o.Findings = append(o.Findings, d.Finding)
	}
	o.Findings = verdict.Distinct(o.Findings)
	return o
}

// text returns the outcome as JSON, without advice, what only repeats the trace, and what format 1 did not tell.
func (o outcome) text() string {
	GinkgoHelper()
	plain := func(findings []verdict.Finding) (all []verdict.Finding) {
		for _, f := range findings {
			f.Fix, f.NameLength, f.Traits, f.Cause, f.Interrupted, f.Fields = "", 0, nil, "", false, slices.Clone(f.Fields)
			if f.Routes != nil {
				f.At = 0
			}
			for i := range f.Fields {
				f.Fields[i].Incidental = false
			}
			all = append(all, f)
		}
		return all
	}
	o.Findings, o.Scenarios = plain(o.Findings), slices.Clone(o.Scenarios)
	slices.SortFunc(o.Findings, func(a, b verdict.Finding) int { return strings.Compare(a.Fingerprint, b.Fingerprint) })
	for i := range o.Scenarios {
		s := &o.Scenarios[i]
		s.Findings, s.Lines, s.Steps = plain(s.Findings), nil, slices.Clone(s.Steps)
		for j, step := range s.Steps {
			s.Steps[j].Intent, s.Steps[j].Unchecked = step.Components(), ""
		}
	}
	text, err := json.Marshal(o)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

var _ = Describe("A stored trace", func() {
	verdicts, err := filepath.Glob(filepath.Join(storedDir, "*.verdict.json"))
	It("has a stored verdict", func() {
		Expect(err).NotTo(HaveOccurred())
		Expect(verdicts).To(HaveLen(29))
	})

	for _, path := range verdicts {
		name := strings.TrimSuffix(filepath.Base(path), ".verdict.json")
		It("of "+name+" gets the verdict that it got when it was recorded", func() {
			text, err := os.ReadFile(path)
			Expect(err).NotTo(HaveOccurred())
			var want outcome
			Expect(json.Unmarshal(text, &want)).To(Succeed())
			Expect(judgeStored(name, nil).text()).To(MatchJSON(want.text()))
		})
	}

	for _, fault := range fixtures.Faults() {
		It("shows "+fault.Name+" as "+fault.Class+" alone, by a route that is kept", func() {
			Expect(judgeStored(fault.Name, nil).Findings).To(HaveEach(And(HaveField("Class", trace.Class(fault.Class)), HaveField("Fails()", true))))
			Expect(testenv.Source("fixtures/routes/" + fault.Name + ".feature")).To(BeARegularFile())
		})
	}

	DescribeTable("of the correct operator passes",
		func(name string) {
			Expect(judgeStored(name, nil)).To(And(HaveField("Findings", BeEmpty()), HaveField("Scenarios", HaveEach(end(verdict.Pass)))))
		},
		Entry(nil, "correct-lifecycle"), Entry(nil, "correct-upgrade"),
	)

	DescribeTable("under a stored baseline",
		func(name string, source verdict.Source) {
			baseline, err := reports.Read(filepath.Join(storedDir, "report.json"))
			Expect(err).NotTo(HaveOccurred())
			findings := judgeStored(name, func(h *trace.Header) { h.Baseline = baseline.Fingerprints() }).Findings
			Expect(findings).To(HaveEach(HaveField("Known.Source", source)))
		},
		EntryDescription("of %s has findings known from %q"),
		Entry(nil, "shared-crd-loop", verdict.InBaseline), Entry(nil, "status-timestamp", verdict.InBaseline),
		Entry(nil, "password-per-pass", verdict.InBaseline), Entry(nil, "child-per-pass", verdict.InBaseline),
		Entry(nil, "missing-dependency", verdict.InBaseline), Entry(nil, "stale-defaults", verdict.InBaseline),
		Entry(nil, "orphaned-finalizer", verdict.InBaseline), Entry(nil, "ownerless-webhook", verdict.InBaseline),
		Entry(nil, "immutable-selector", verdict.InBaseline), Entry(nil, "last-writer-wins", verdict.InBaseline),
		Entry(nil, "timer-fight", verdict.Source("")), Entry(nil, "discovers-once", verdict.Source("")),
	)
})
