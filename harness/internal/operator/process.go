package operator

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/trace"
)

// process is one running program.
type process struct {
	pid      int
	watchdog *proc.Watchdog
	stopping atomic.Bool
	done     chan struct{}
}

// startProcess starts a command. If it ends before stop is called, crashed is told.
func startProcess(cmd *exec.Cmd, launcher proc.Launcher, watchdog *proc.Watchdog, log *logbook, crashed func(*trace.Process)) (*process, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	child, err := launcher.Launch(cmd, input)
	if err := errors.Join(err, input.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", log.name, err), output.Close())
	}
	p := &process{pid: child.Pid, watchdog: watchdog, done: make(chan struct{})}
	var reading sync.WaitGroup
	reading.Go(func() { log.follow(output) })
	go func() {
		defer close(p.done)
		exit := child.Wait()
		watchdog.Kill(p.pid) // Whatever it left running ends with it.
		_ = output.SetReadDeadline(time.Now().Add(time.Second))
		reading.Wait()
		_ = output.Close()
		if tail := log.takeTail(); !p.stopping.Load() {
			crashed(&trace.Process{Name: log.name, Exit: exit, LogTail: tail})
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
