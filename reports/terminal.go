package reports

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/settle-harness/settle/internal/lists"

	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/tty"
	"github.com/settle-harness/settle/internal/words"
	"github.com/settle-harness/settle/reports/internal/timeline"
)

// What the terminal shows of long lists. The files hold all.
const (
	terminalFindings = 10
	terminalLines    = 8
)

// Terminal shows a run's progress and result. It is safe for concurrent use.
type Terminal struct {
	mu     sync.Mutex
	out    io.Writer
	colour bool
	// size is nil unless out is a terminal that can redraw a line.
	size func() (width, height int)
	// progress means that the last line is to be overwritten.
	progress bool
	named    sync.Once
}

// NewTerminal returns a Terminal that writes to w. It shows live progress only if w is a terminal,
// and colour only if NO_COLOR is empty too.
func NewTerminal(w io.Writer) *Terminal {
	size := tty.Size(w)
	return &Terminal{out: w, size: size, colour: size != nil && os.Getenv("NO_COLOR") == ""}
}

// Subject says what is tested, unless that has been said.
func (t *Terminal) Subject(subject string) {
	t.named.Do(func() { t.write(t.paint(colours[""], subjectLine(subject))+"\n", false) })
}

// Step shows the latest step on a line that the next output replaces.
func (t *Terminal) Step(scenario string, s verdict.Step) {
	if t.size == nil {
		return
	}
	line := "...   " + timeline.StepTitle(&s.Step)
	if s.Took > 0 {
		line += " (" + words.Brief(s.Took) + ")"
	}
	width, _ := t.size()
	// Wrapping is off meanwhile, for wide characters: a line that has wrapped cannot be erased.
	t.write("\x1b[?7l"+t.paint(faint, clip(Text(line+"  "+scenario), width-1))+"\x1b[?7h", true)
}

// Scenario prints how a scenario ended.
func (t *Terminal) Scenario(s verdict.Scenario) {
	ended := Scenario{Scenario: s}
	label, message := "ok", ""
	switch s.Status {
	case verdict.Pass:
	case verdict.Fail:
		label, message = "FAIL", s.Failure
	case verdict.Inconclusive:
		label, message = "?", "inconclusive: "+ended.reason()
	}
	line := t.paint(colours[s.Status], fmt.Sprintf("%-5s", label)) + " " + Text(ended.label()) + " " + t.paint(faint, "("+words.Brief(s.Took)+")")
	classes := each(s.Findings, func(f verdict.Finding) string {
		switch {
		case f.Fails():
			return string(f.Class)
		case f.Known.Source == verdict.Repeated:
			return string(f.Class) + " again"
		case f.Warns():
			return "warning: " + string(f.Class)
		}
		return "known " + string(f.Class)
	})
	if len(classes) > 0 {
		line += "  " + strings.Join(lists.Unique(classes), ", ")
	}
	t.write(margined(append([]string{line}, textLines(message, terminalLines)...))+"\n", false)
}

// Note prints a message, which may have several lines.
func (t *Terminal) Note(text string) {
	t.write(margined(textLines(text, 200))+"\n", false)
}

// Summary prints a concluded report whose files are in outDir. The subject and the causes come
// first, and the last line starts with PASS, FAIL or INCONCLUSIVE.
func (t *Terminal) Summary(r *Report, outDir string) {
	t.Subject(r.Tested())
	var blocks []string
	findings, sections := r.diagnosed(terminalFindings)
	for _, f := range findings {
		colour := colours[verdict.Inconclusive]
		if f.Fails() {
			colour = colours[verdict.Fail]
		}
		head, rest, _ := strings.Cut(r.block(f, outDir), "\n")
		blocks = append(blocks, t.paint(colour, head)+"\n"+rest)
	}
	for _, s := range sections {
		limit := terminalLines
		if s.Status != "" {
			limit *= 5
		}
		blocks = append(blocks, margined(append([]string{t.paint(colours[s.Status], s.Title+":")}, capped(s.Lines, limit)...)))
	}
	var end []string
	if reach := r.reach(); reach != "" {
		end = append(end, reach)
	}
	if outDir != "" {
		end = append(end, "report: "+Text(filepath.Join(outDir, "report.html")))
	}
	end = append(end, t.paint(colours[r.Status], r.headline())+"  "+r.totals())
	t.write("\n"+strings.Join(append(blocks, strings.Join(end, "\n")), "\n\n")+"\n", false)
}

func (t *Terminal) write(text string, progress bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.progress {
		text = "\r\x1b[K" + text
	}
	t.progress = progress
	_, _ = io.WriteString(t.out, text) // A closed pipe must not end the run: the files still count.
}

const faint = "2"

var colours = map[verdict.Status]string{verdict.Pass: "1;32", verdict.Fail: "1;31", verdict.Inconclusive: "1;33", "": "1"}

func (t *Terminal) paint(colour, text string) string {
	if !t.colour {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}
