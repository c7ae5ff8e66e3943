package mocks

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// Options is what [Mocks] need. All fields are required.
type Options struct {
	Profile  *profile.Profile
	Watchdog *proc.Watchdog
	Secrets  *record.Secrets
	// Settle is the value of ${SETTLE}, and BuildDir that of ${BUILD_DIR}.
	Settle, BuildDir string
	LogDir           string
	// Resolve returns the Service or the Pod that a host stands for.
	Resolve func(ctx context.Context, host string) (trace.Ref, bool)
}

// Mocks are those of one cluster. The zero value has none.
type Mocks struct {
	options   Options
	processes []*process
	address   string
	server    *http.Server
	// running guards the starts and stops of the processes.
	running sync.Mutex
}

// Open starts the proxy, if the profile has any mock. [Mocks.Restart] starts the mocks.
func (m *Mocks) Open(ctx context.Context, o Options) error {
	m.options = o
	for i, mock := range o.Profile.Operands.Mocks {
		port, err := proc.FreePort(ctx)
		if err != nil {
			return err
		}
		output, err := record.OpenLog(filepath.Join(o.LogDir, fmt.Sprintf("mock-%d.log", i+1)), o.Secrets)
		if err != nil {
			port.Release()
			return err
		}
		m.processes = append(m.processes, &process{Mock: mock, port: port, log: output})
	}
	if len(m.processes) == 0 {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	m.address = listener.Addr().String()
	m.server = &http.Server{Handler: http.HandlerFunc(m.route), ErrorLog: silent, ReadHeaderTimeout: time.Minute}
	go func() { _ = m.server.Serve(listener) }()
	return nil
}

// silent takes the errors of connections, since a client that is killed mid-request is routine here.
var silent = log.New(io.Discard, "", 0)

// Address returns where the proxy listens, or "" if there is no mock.
func (m *Mocks) Address() string { return m.address }

// Restart starts every mock afresh, so that none remembers an earlier scenario.
func (m *Mocks) Restart(ctx context.Context) error {
	m.running.Lock()
	defer m.running.Unlock()
	for _, p := range m.processes {
		p.stop(m.options.Watchdog)
		if err := p.start(ctx, &m.options); err != nil {
			return fmt.Errorf("the mock of %s: %w", p.Service, err)
		}
	}
	return nil
}

// Err returns an error once a mock has ended unasked.
func (m *Mocks) Err() error {
	m.running.Lock()
	defer m.running.Unlock()
	for _, p := range m.processes {
		if err := p.err(); err != nil {
			return fmt.Errorf("the mock of %s: %w", p.Service, err)
		}
	}
	return nil
}

// Close stops the mocks and the proxy.
func (m *Mocks) Close() {
	m.running.Lock()
	defer m.running.Unlock()
	if m.server != nil {
		_ = m.server.Close()
	}
	for _, p := range m.processes {
		p.stop(m.options.Watchdog)
		p.port.Release()
		_ = p.log.Close()
	}
}
