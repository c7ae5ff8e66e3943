package operator

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/settle-harness/settle/harness/internal/logline"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

const (
	tailLines = 20
	// logsPerSecond is how many lines of each weight go into the trace. The log file has them all.
	logsPerSecond = 200
	// stackLines is how many lines after the report of a panic may hold its stack.
	stackLines = 100
)

// weight is how much a line matters to the verdict. Lines of one weight never crowd out those of another.
type weight int

const (
	chatter weight = iota
	failure
	panicked
	weights
)

// maxLogLine is how much of a line goes into the trace. A structured log has a whole stack on one line.
var maxLogLine = [weights]int{chatter: 1000, failure: 4000, panicked: 16000}

// logbook takes the output of one process of the operator, across its restarts.
type logbook struct {
	name    string
	file    io.Writer
	tape    *record.Tape
	secrets *record.Secrets

	mu     sync.Mutex
	tail   []string
	second time.Time
	taped  [weights]int
	// stackLeft counts the lines that may still belong to a panic.
	stackLeft int
	// missing holds the lines that complain of a kind that the cluster lacks.
	missing []string
}

// follow reads output until it ends.
func (l *logbook) follow(output io.Reader) {
	lines, clean := bufio.NewReader(output), record.Lines{Secrets: l.secrets}
	for {
		line, err := lines.ReadString('\n')
		if line != "" {
			l.add(clean.Scrub(strings.TrimRight(line, "\r\n")))
		}
		if err != nil {
			return
		}
	}
}

func (l *logbook) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = fmt.Fprintln(l.file, line) // A full disk is reported through the trace beside it.
	if complainsOfKind(line) {
		l.missing = append(l.missing[max(0, len(l.missing)-keptComplaints):], line)
	}
	l.tail = append(l.tail[max(0, len(l.tail)-tailLines+1):], logline.Cut(line, maxLogLine[chatter]))
	if time.Since(l.second) > time.Second {
		l.second, l.taped = time.Now(), [weights]int{}
	}
	w := l.weigh(logline.Cut(line, maxLogLine[panicked]))
	l.taped[w]++
	if l.taped[w] <= logsPerSecond {
		l.tape.Append(trace.Event{Log: &trace.Log{Source: l.name, Text: logline.Cut(line, maxLogLine[w])}})
	}
}

// weigh returns the weight of the next line.
func (l *logbook) weigh(line string) weight {
	var entry logline.Entry
	if logline.Notable(line) {
		entry = logline.Parse(line)
	}
	report := entry.Panic()
	l.stackLeft--
	switch {
	case report != nil && report.Stack == nil && !entry.Returned():
		l.stackLeft = stackLines
		return panicked
	case report != nil:
		return panicked
	case entry.IsError:
		return failure
	case l.stackLeft >= 0:
		return panicked
	}
	return chatter
}

// takeTail returns the last lines, and starts afresh.
func (l *logbook) takeTail() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	tail := slices.Clone(l.tail)
	l.tail = nil
	return tail
}
