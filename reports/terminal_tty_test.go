package reports

import (
	"bytes"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

var _ = ginkgo.It("a terminal gets progress that fits one line, erased before the next output", func() {
	var out bytes.Buffer
	terminal := &Terminal{out: &out, colour: true, size: func() (int, int) { return 21, 24 }}
	terminal.Step("a long scenario", verdict.Step{Step: trace.Step{Text: "I\x1binstall"}})
	terminal.Note("one")
	terminal.Note("two")
	gomega.Expect(out.String()).To(gomega.Equal("\x1b[?7l\x1b[2m" + `...   I\x1binstal...` + "\x1b[0m\x1b[?7h\r\x1b[Kone\ntwo\n"))
})
