// Package live shows what keeps changing in a cluster while it is watched: as a table that is
// redrawn on a terminal, and as plain lines anywhere else.
package live

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/observe"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/tty"
	"github.com/settle-harness/settle/reports"
)

// View shows the states of one watch. It is not safe for concurrent use.
type View struct {
	out io.Writer
	// size is nil unless out is a terminal; drawn is the height of the table on it.
	size  func() (width, height int)
	drawn int

	// What has been told already: counts of the lists that only grow, and each object's last change.
	unchecked, gaps, findings int
	changed                   map[trace.Ref]time.Duration
	disconnected              bool
}

// New returns a view that writes to w.
func New(w io.Writer) *View { return &View{out: w, size: tty.Size(w)} }

// Show brings the view up to date. Behind is why the watch is not delivering, or is empty.
func (v *View) Show(state observe.State, behind string) {
	var lines []string
	if v.size == nil {
		lines = v.changes(state)
	}
	var text strings.Builder
	for _, line := range append(lines, v.news(state, behind)...) {
		text.WriteString(time.Now().Format(time.TimeOnly) + " " + reports.Text(line) + "\n")
	}
	if v.size == nil {
		v.write(text.String())
		return
	}
	width, height := v.size()
	rows := table(state, width, height-2)
	// Wrapping is off meanwhile, for wide characters: a line that has wrapped would not be erased.
	v.write(v.erase() + text.String() + "\x1b[?7l" + strings.Join(rows, "\n") + "\x1b[?7h\n")
	v.drawn = len(rows)
}

func (v *View) erase() string {
	if v.drawn == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", v.drawn)
}

func (v *View) write(text string) {
	if text != "" {
		_, _ = io.WriteString(v.out, text) // The verdict and the files count even if nobody reads along.
	}
}

// changes returns a line for each object that has changed since the last call.
func (v *View) changes(state observe.State) (lines []string) {
	before := v.changed
	v.changed = make(map[trace.Ref]time.Duration, len(state.Activity))
	for _, a := range state.Activity {
		if v.changed[a.Object] = state.At - a.Ago; v.changed[a.Object] == before[a.Object] {
			continue
		}
		line := fmt.Sprintf("changed %s changes=%d", a.Object, a.Changes)
		if len(a.Writers) > 0 {
			line += " managers=" + strings.Join(a.Writers, ",")
		}
		if len(a.Paths) > 0 {
			line += " fields=" + some(a.Paths, ",")
		}
		lines = append(lines, line)
	}
	return lines
}

// news returns the lines that stay on the screen.
func (v *View) news(state observe.State, behind string) (lines []string) {
	for _, what := range state.Unchecked[v.unchecked:] {
		lines = append(lines, "unread "+what)
	}
	for _, gap := range state.Gaps[v.gaps:] {
		lines = append(lines, "gap "+gap.Resource+": "+gap.Reason)
	}
	for _, f := range state.Findings[v.findings:] {
		label := string(f.Class)
		switch {
		case f.Warns():
			label = "warning: " + label
		case !f.Fails():
			label = "known " + label
		}
		lines = append(lines, fmt.Sprintf("%s %s %s", label, f.Object, f.Summary))
	}
	switch {
	case behind != "" && !v.disconnected:
		lines = append(lines, "reconnecting: "+behind)
	case behind == "" && v.disconnected:
		lines = append(lines, "reconnected")
	}
	v.unchecked, v.gaps, v.findings, v.disconnected = len(state.Unchecked), len(state.Gaps), len(state.Findings), behind != ""
	return lines
}

// some joins the first items and counts the rest.
func some[T ~string](items []T, separator string) string {
	const most = 3
	var shown []string
	for _, item := range items[:min(len(items), most)] {
		shown = append(shown, string(item))
	}
	if len(items) > most {
		shown = append(shown, fmt.Sprintf("+%d more", len(items)-most))
	}
	return strings.Join(shown, separator)
}
