package reports_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/reports"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestReports(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "reports")
}

func expectGolden(name, got string) {
	GinkgoHelper()
	path := filepath.Join("testdata", "golden", name)
	if *update {
		writeFile(path, got)
	}
	Expect(got).To(Equal(readFile(path)), "if the change is intended: go test ./reports -update")
}

func readFile(path ...string) string {
	GinkgoHelper()
	data, err := os.ReadFile(filepath.Join(path...))
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func writeFile(path, content string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(path), 0o777)).To(Succeed())
	Expect(os.WriteFile(path, []byte(content), 0o666)).To(Succeed())
}

// render writes every output of a report into a new folder, with events as its only trace.
func render(r *reports.Report, events *recording) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	if events != nil {
		events.save(filepath.Join(dir, TraceName))
	}
	save(dir, reports.Files(dir, r, reports.Options{Cucumber: true}))
	return dir
}

func save(dir string, files []reports.File) {
	GinkgoHelper()
	for _, file := range files {
		var content strings.Builder
		Expect(file.Render(&content)).To(Succeed())
		writeFile(filepath.Join(dir, file.Name), content.String())
	}
}

// onTerminal returns all that a run prints.
func onTerminal(r *reports.Report) string {
	var out bytes.Buffer
	terminal := reports.NewTerminal(&out)
	terminal.Subject(r.Tested())
	for _, s := range r.Scenarios {
		for _, step := range s.Steps {
			terminal.Step(s.Name, step)
		}
		terminal.Scenario(s.Scenario)
	}
	terminal.Summary(r, "settle-out")
	return out.String()
}
