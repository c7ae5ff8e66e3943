package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/observe"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/reports"
)

// recent is how long an object is listed before those that have come to rest, however busy they were.
const recent = time.Minute

// table returns at most height lines that fit the width. Each object has a row, and below it a line
// each for its managers and its fields, which are too long for columns.
func table(state observe.State, width, height int) []string {
	classes := map[trace.Ref]trace.Class{}
	for _, f := range state.Findings {
		classes[f.Object] = f.Class
	}
	rank := func(a verdict.Activity) int {
		switch {
		case a.Ago >= recent:
			return 2
		case classes[a.Object] == "":
			return 1
		}
		return 0
	}
	activity := slices.Clone(state.Activity)
	slices.SortStableFunc(activity, func(a, b verdict.Activity) int { return rank(a) - rank(b) })

	const row = "%7s  %6s  %-13s  %s"
	lines := []string{fmt.Sprintf(row, "CHANGES", "LAST", "VERDICT", "OBJECT")}
	shown := 0
	for _, a := range activity {
		block := []string{fmt.Sprintf(row, fmt.Sprint(a.Changes), a.Ago.Truncate(time.Second), cmp.Or(classes[a.Object], "-"), a.Object)}
		if len(a.Writers) > 0 {
			block = append(block, "         managers: "+some(a.Writers, ", "))
		}
		if len(a.Paths) > 0 {
			block = append(block, "         fields:   "+strings.ReplaceAll(some(a.Paths, ", "), "metadata.", ""))
		}
		if len(lines)+len(block) >= height {
			break
		}
		lines, shown = append(lines, block...), shown+1
	}

	status := "nothing has changed"
	if len(activity) > 0 {
		status = fmt.Sprintf("changed objects shown: %d of %d", shown, len(activity))
	}
	lines = append(lines, fmt.Sprintf("%s; %s so far; Ctrl-C ends", status, state.At.Truncate(time.Second)))
	for i, line := range lines {
		lines[i] = fit(reports.Text(line), width)
	}
	return lines
}

func fit(line string, width int) string {
	if runes := []rune(line); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return line
}
