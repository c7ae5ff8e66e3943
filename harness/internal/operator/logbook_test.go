package operator

import (
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("The trace of a flooded log", func() {
	It("still gets an error, and a panic with its whole stack", func() {
		var taped []string
		tape := record.NewTape(trace.Header{}, func(e *trace.Event) {
			if e.Log != nil {
				taped = append(taped, e.Log.Text)
			}
		})
		book := &logbook{file: io.Discard, tape: tape, secrets: record.NewSecrets()}
		wanted := []string{
			`level=error msg="no database"`, `{"level":"error","msg":"Observed a panic","stacktrace":"` + strings.Repeat("frame ", 1000) + `"}`,
			"panic: boom", "goroutine 1 [running]:",
		}
		for range 10 * logsPerSecond {
			book.add("level=info " + strings.Repeat("x", 2000))
		}
		for _, line := range wanted {
			book.add(line)
		}
		Expect(taped).To(ContainElements(wanted))
		Expect(len(taped)).To(BeNumerically("<", 10*logsPerSecond))
		Expect(taped[0]).To(HaveSuffix(trace.Ellipsis))
	})
})
