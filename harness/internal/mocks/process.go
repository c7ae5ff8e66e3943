// Package mocks runs the processes that stand in for Services, and the HTTP proxy that leads the operator to them.
package mocks

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
)

// process is one mock, across its restarts.
type process struct {
	profile.Mock

	port *proc.Port
	log  *record.Log
	// pid and ended are those of the latest start. Ended is nil while it is stopped.
	pid   int
	ended chan struct{}
}

// start returns once the mock listens.
func (p *process) start(ctx context.Context, o *Options) error {
	port := strconv.Itoa(p.port.Number)
	variables := map[string]string{profile.MockPort: port, "BUILD_DIR": o.BuildDir, "SETTLE": o.Settle}
	argv := make([]string, len(p.Command))
	for i, argument := range p.Command {
		expanded, err := profile.Expand(argument, func(name string) (string, bool) { return variables[name], variables[name] != "" })
		if err != nil {
			return err
		}
		argv[i] = expanded
	}
	o.Secrets.LearnCommand(argv)
	cmd := exec.Command(argv[0], argv[1:]...) //nolint:noctx // It runs until stop.
	cmd.Dir, cmd.Env = o.Profile.Dir, append(os.Environ(), profile.MockPort+"="+port)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p.log, p.log, time.Second
	if err := o.Watchdog.Start(cmd); err != nil {
		return err
	}
	ended := make(chan struct{})
	p.pid, p.ended = cmd.Process.Pid, ended
	go func() {
		defer close(ended)
		_ = cmd.Wait()
	}()
	err := poll.Patiently(ctx, func() string {
		connection, err := p.dial(ctx)
		if err == nil {
			_ = connection.Close()
		}
		if err == nil || p.err() != nil {
			return ""
		}
		return "it does not listen on 127.0.0.1:${" + profile.MockPort + "}"
	})
	return cmp.Or(err, p.err())
}

func (p *process) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", p.port.Address())
}

// err returns an error if the mock has ended unasked.
func (p *process) err() error {
	select {
	case <-p.ended:
		return fmt.Errorf("it has ended; see %s", p.log.Name())
	default:
		return nil
	}
}

func (p *process) stop(watchdog *proc.Watchdog) {
	if p.ended != nil {
		watchdog.Kill(p.pid)
		<-p.ended
		p.ended = nil
	}
}
