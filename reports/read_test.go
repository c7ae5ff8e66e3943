package reports_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

var _ = Describe("Read", func() {
	read := func(content string) (*reports.Report, error) {
		path := filepath.Join(GinkgoT().TempDir(), "base.json")
		writeFile(path, content)
		return reports.Read(path)
	}

	It("returns what was written, given the folder", func() {
		r := Eventful()
		Expect(reports.Read(render(r, nil))).To(WithTransform(AsJSON, MatchJSON(AsJSON(r))))
	})

	It("allows a byte order mark and fields that it does not know", func() {
		Expect(read("\ufeff" + `{"formatVersion": 1, "status": "pass", "added": 1}`)).To(HaveField("Status", verdict.Pass))
	})

	It("refuses a file past the limit", func() {
		path := filepath.Join(GinkgoT().TempDir(), "base.json")
		writeFile(path, "{")
		Expect(os.Truncate(path, 513<<20)).To(Succeed())
		Expect(reports.Read(path)).Error().To(MatchError(HaveSuffix("base.json: larger than the limit of 512 MiB")))
	})

	DescribeTable("names the file, the place and the cause",
		func(content, want string) {
			Expect(read(content)).Error().To(MatchError(ContainSubstring("base.json" + want)))
		},
		Entry("empty", "", ":1:1: not valid JSON"),
		Entry("cut short", "{\n  \"formatVersion\": 1,\n  \"sta", ":3:6: not valid JSON: unexpected end"),
		Entry("Cucumber's", "[]", ": not a settle report"),
		Entry("another tool's", `{"findings": []}`, ": not a settle report"),
		Entry("newer", `{"formatVersion": 2, "findings": {}}`, ": format version 2 is newer than version 1"),
		Entry("a wrong type", "{\"formatVersion\": 1,\n\"findings\": 3}", ":2:13: findings cannot be a JSON number"),
		Entry("no status", `{"formatVersion": 1}`, ": status:"),
		Entry("no such shard", `{"formatVersion": 1, "status": "pass", "shard": {"index": 3, "count": 2}}`, ": shard: there is no shard 3 of 2"),
		Entry("no fingerprint", `{"formatVersion": 1, "status": "fail", "findings": [{}]}`, ": findings[0]:"),
		Entry("a path that leaves the folder", `{"formatVersion": 1, "status": "pass", "traces": ["../x"]}`, ": traces[0]:"),
	)
})
