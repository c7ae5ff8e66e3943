package operator

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

const (
	tailLines = 20
	// maxLogLine is how much of a line goes into the trace, and logsPerSecond how many lines. The
	// log file has them all.
	maxLogLine    = 1000
	logsPerSecond = 200
)

// logbook takes the output of one process of the operator, across its restarts.
type logbook struct {
	name    string
	file    io.Writer
	tape    *record.Tape
	secrets *record.Secrets

	mu     sync.Mutex
	tail   []string
	second time.Time
	taped  int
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
	if strings.Contains(line, "no matches for kind") || strings.Contains(line, "unable to retrieve the complete list") {
		l.missing = append(l.missing[max(0, len(l.missing)-logsPerSecond):], line)
	}
	if len(line) > maxLogLine {
		line = line[:maxLogLine] + trace.Ellipsis // It lets a credential be recognised by its start.
	}
	line = strings.ToValidUTF8(line, "")
	l.tail = append(l.tail[max(0, len(l.tail)-tailLines+1):], line)
	if time.Since(l.second) > time.Second {
		l.second, l.taped = time.Now(), 0
	}
	l.taped++
	if l.taped <= logsPerSecond {
		l.tape.Append(trace.Event{Log: &trace.Log{Source: l.name, Text: line}})
	}
}

// takeTail returns the last lines, and starts afresh.
func (l *logbook) takeTail() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	tail := slices.Clone(l.tail)
	l.tail = nil
	return tail
}

// process is one running program.
type process struct {
	pid      int
	watchdog *proc.Watchdog
	stopping atomic.Bool
	done     chan struct{}
}

// startProcess starts a command. If it ends before stop is called, crashed is told.
func startProcess(cmd *exec.Cmd, watchdog *proc.Watchdog, log *logbook, crashed func(*trace.Process)) (*process, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = input, input
	if err := errors.Join(watchdog.Start(cmd), input.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", log.name, err), output.Close())
	}
	p := &process{pid: cmd.Process.Pid, watchdog: watchdog, done: make(chan struct{})}
	var reading sync.WaitGroup
	reading.Go(func() { log.follow(output) })
	go func() {
		defer close(p.done)
		_ = cmd.Wait()
		watchdog.Kill(p.pid) // Whatever it left running ends with it.
		_ = output.SetReadDeadline(time.Now().Add(time.Second))
		reading.Wait()
		_ = output.Close()
		if tail := log.takeTail(); !p.stopping.Load() {
			crashed(&trace.Process{Name: log.name, Exit: cmd.ProcessState.String(), LogTail: tail})
		}
	}()
	return p, nil
}

// kill ends the process without a goodbye: an operator must survive that anyway, and it is quick.
func (p *process) kill() {
	p.stopping.Store(true)
	select {
	case <-p.done:
	default:
		p.watchdog.Kill(p.pid)
	}
}
