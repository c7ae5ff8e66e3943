package reports_test

import (
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

// stored writes a run's folder, in which every file names its shard.
func stored(r, baseline *reports.Report) string {
	GinkgoHelper()
	r.Traces = []string{TraceName}
	dir := render(Concluded(r, baseline), nil)
	mark := fmt.Sprint("of shard ", r.Shard.Index)
	writeFile(filepath.Join(dir, TraceName), mark)
	writeFile(filepath.Join(dir, "logs/cluster-1/operator.log"), mark)
	for _, f := range r.Findings {
		writeFile(filepath.Join(dir, f.Feature), mark)
	}
	return dir
}

var _ = Describe("Merge", func() {
	var out string
	BeforeEach(func() { out = filepath.Join(GinkgoT().TempDir(), "merged") })
	shard := func(index, count int, scenarios ...reports.Scenario) string {
		return stored(AsShard(index, count, Run(scenarios...)), nil)
	}
	merged := func(dirs ...string) *reports.Report {
		GinkgoHelper()
		r, copies, err := reports.Merge(dirs, out)
		Expect(err).NotTo(HaveOccurred())
		save(out, copies)
		return Concluded(r, nil)
	}

	It("gives the findings and coverage of one run, and keeps every shard's files", func() {
		other := Judged(trace.Fight, ConfigMap("b"))
		all := []reports.Scenario{Via("a b", Fight()), Via("b a", Fight()), Via("c", other)}
		whole := Concluded(Run(all...), nil)
		r := merged(shard(3, 4, all[2]), shard(1, 4, all[0]), shard(4, 4), shard(2, 4, all[1]))

		Expect(r.Status).To(Equal(verdict.Fail))
		Expect(r.Fingerprints()).To(Equal(whole.Fingerprints()))
		Expect(r.Coverage).To(Equal(whole.Coverage))
		Expect(r.Shard.Count).To(BeZero())
		Expect(r.Traces).To(HaveLen(4))
		Expect(readFile(out, r.Scenarios[1].Trace)).To(Equal("of shard 2"))
		Expect(readFile(out, r.Findings[1].Trace)).To(Equal("of shard 3"))
		Expect(readFile(out, "logs/shard-4/cluster-1/operator.log")).To(Equal("of shard 4"))
		Expect(readFile(out, r.Findings[0].Feature)).To(Equal("of shard 1"))
		Expect(readFile(out, r.Findings[1].Feature)).To(Equal("of shard 3"))
		Expect(os.ReadDir(filepath.Join(out, "findings"))).To(HaveLen(2))
	})

	It("passes shards that passed, unless all are empty", func() {
		Expect(merged(shard(1, 2, Via("a")), shard(2, 2)).Status).To(Equal(verdict.Pass))
		Expect(merged(shard(1, 2), shard(2, 2)).Status).To(Equal(verdict.Inconclusive))
	})

	It("keeps a shard's error, reason for no verdict and rise", func() {
		broken := AsShard(2, 2, Run(Counting(900, 2, Via("b"))))
		broken.Error, broken.Doubts = "etcd died", []string{"interrupted"}
		r := merged(shard(1, 2, Via("a")), stored(broken, Concluded(Run(Via("b")), nil)))
		Expect(r.Error).To(Equal("shard 2: etcd died"))
		Expect(r.Doubts).To(Equal([]string{"interrupted"}))
		Expect(r.Status).To(Equal(verdict.Fail))
	})

	It("renders a whole run again in place", func() {
		out = stored(Run(Via("a b", Fight())), nil)
		before := readFile(out, "report.json")
		save(out, reports.Files(out, merged(out+"/."), reports.Options{}))
		Expect(readFile(out, "report.json")).To(Equal(before))
		Expect(readFile(out, TraceName)).To(Equal("of shard 0"))
	})

	It("refuses what is not one whole run, and writes nothing", func() {
		first, second := shard(1, 3), shard(2, 3)
		replanned, newer := AsShard(3, 3, Run()), AsShard(3, 3, Run())
		replanned.Shard.Plan, newer.Version = "other", "v2"
		for cause, dirs := range map[string][]string{
			"no output folder":             nil,
			"shard 3 of 3 is missing":      {first, second},
			"shards 1, 3 of 3 are missing": {second},
			"both hold shard 2 of 3":       {first, second, second},
			"the number of shards":         {first, shard(2, 2)},
			"the work planned":             {first, second, stored(replanned, nil)},
			"settle's version":             {first, second, stored(newer, nil)},
			"a whole run, not a shard":     {first, stored(Run(), nil)},
			"report.json: no such file":    {first, GinkgoT().TempDir()},
		} {
			Expect(reports.Merge(dirs, out)).Error().To(MatchError(ContainSubstring(cause)))
		}
		Expect(out).NotTo(BeAnExistingFile())
		Expect(reports.Merge([]string{first, second, shard(3, 3)}, second)).Error().To(MatchError(ContainSubstring("would overwrite")))
	})

	It("refuses a trace that is missing, or is a link out of its folder", func() {
		dir := shard(1, 2)
		dirs := []string{dir, shard(2, 2)}
		Expect(os.Remove(filepath.Join(dir, TraceName))).To(Succeed())
		Expect(reports.Merge(dirs, out)).Error().To(MatchError(ContainSubstring(TraceName)))
		Expect(os.Symlink(filepath.Join(dirs[1], TraceName), filepath.Join(dir, TraceName))).To(Succeed())
		Expect(reports.Merge(dirs, out)).Error().To(MatchError(ContainSubstring("escapes")))
	})
})
