package operator

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/settle-harness/settle/harness/internal/metrics"
	"github.com/settle-harness/settle/harness/internal/pki"
	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// LocalOptions is what a [Local] operator needs. All fields but the last are required.
type LocalOptions struct {
	Profile  *profile.Profile
	Watchdog *proc.Watchdog
	Tape     *record.Tape
	Secrets  *record.Secrets
	// Certificate is served by the proxy and by the operator's webhooks.
	Certificate pki.Pair
	// Server is the URL of the proxy. Token identifies the operator to it, and MetricsToken
	// settle to the operator.
	Server, Token, MetricsToken string
	// Settle is the value of ${SETTLE}, and BuildDir that of ${BUILD_DIR}.
	Settle, BuildDir string
	LogDir           string
	// WebhookHost is the address at which the API server reaches this machine.
	WebhookHost string
	// Mocks is the address of the HTTP proxy that leads to the profile's mocks, or empty if it has none.
	Mocks string
	// Volumes defaults to ones that see no cluster.
	Volumes *Volumes
}

// Local is an operator made of processes on this machine.
type Local struct {
	LocalOptions

	sandbox *sandbox
	members []*member
	client  pages
	crash   atomic.Pointer[trace.Process]
}

// member is one of the operator's processes, with its variables resolved.
type member struct {
	profile.Process

	log     *logbook
	logFile *record.Log
	// webhookAddress is where it serves webhooks, and webhookURL where the API server sends them.
	webhookAddress, webhookURL string
	running                    *process
	up                         bool
}

// NewLocal prepares the operator's folders, ports and kubeconfig. It waits while another settle
// holds one of its fixed ports.
func NewLocal(ctx context.Context, o LocalOptions) (_ *Local, err error) {
	o.Volumes = cmp.Or(o.Volumes, NewVolumes(o.Profile.Operator.Pod))
	l := &Local{LocalOptions: o}
	l.sandbox, err = newSandbox(ctx, o)
	if err != nil {
		return nil, err
	}
	l.client = newPages(l.sandbox.network.dialer(), o.MetricsToken)
	for _, p := range append([]profile.Process{o.Profile.Operator.Process}, o.Profile.Operator.Processes...) {
		m := &member{Process: p}
		l.members = append(l.members, m)
		if err := l.prepare(ctx, m); err != nil {
			l.Close()
			return nil, fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	return l, nil
}

func (l *Local) prepare(ctx context.Context, m *member) (err error) {
	path := filepath.Join(l.LogDir, filepath.Base(m.Name)+".log")
	m.logFile, err = record.OpenLog(path, l.Secrets)
	if err != nil {
		return err
	}
	m.log = &logbook{name: m.Name, file: m.logFile, tape: l.Tape, secrets: l.Secrets}
	for _, address := range []*string{&m.Metrics, &m.Health} {
		if *address, err = profile.Expand(*address, l.sandbox.lookup(ctx)); err != nil {
			return err
		}
		l.Secrets.LearnVariable("", *address)
		parsed, parseErr := url.Parse(*address)
		if parseErr == nil && parsed.Port() != "" {
			if err := l.sandbox.claim(ctx, parsed.Port()); err != nil {
				return err
			}
		}
	}
	if m.Webhooks == nil {
		return nil
	}
	port, err := profile.Expand(m.Webhooks.Port, l.sandbox.lookup(ctx))
	if err != nil {
		return err
	}
	if err := l.sandbox.claim(ctx, port); err != nil {
		return err
	}
	m.webhookAddress = net.JoinHostPort("127.0.0.1", port)
	var front *tls.Config
	if m.Webhooks.AnyCertificate {
		pair, err := tls.X509KeyPair(l.Certificate.Cert, l.Certificate.Key)
		if err != nil {
			return err
		}
		front = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	reachable, err := l.sandbox.network.expose(ctx, l.WebhookHost, m.webhookAddress, front)
	m.webhookURL = "https://" + reachable
	return err
}

// Start implements [Operator].
func (l *Local) Start(ctx context.Context, version string) error {
	l.crash.Store(nil)
	for i, m := range l.members {
		command, env := m.Command, m.Env
		if i == 0 {
			v := l.Profile.Operator.Versions[version]
			command, env = v.Command, v.Env
		}
		argv, err := expandAll(command, l.sandbox.lookup(ctx))
		if err != nil {
			return fmt.Errorf("the command of %s: %w", m.Name, err)
		}
		for i := 1; i < len(argv); i++ {
			argv[i] = l.sandbox.redirect(argv[i])
		}
		cmd := exec.Command(argv[0], argv[1:]...) //nolint:noctx // It runs until Stop.
		cmd.Dir = l.Profile.Dir
		if cmd.Env, err = l.sandbox.environment(ctx, env); err != nil {
			return fmt.Errorf("the environment of %s: %w", m.Name, err)
		}
		l.Secrets.LearnCommand(argv)
		l.Secrets.LearnEnvironment(cmd.Env)
		m.up = false
		m.running, err = startProcess(cmd, l.sandbox.launcher, l.Watchdog, m.log, func(p *trace.Process) {
			l.Tape.Append(trace.Event{Process: p})
			l.crash.CompareAndSwap(nil, p)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Stop implements [Operator].
func (l *Local) Stop(context.Context) error {
	for _, m := range l.members {
		if m.running != nil {
			m.running.kill()
		}
	}
	for _, m := range l.members {
		if m.running != nil {
			<-m.running.done
			m.running = nil
		}
	}
	l.sandbox.network.cut()
	l.client.CloseIdleConnections()
	return nil
}

// Reset puts the operator's scratch folder and volumes back as they were at first. The operator must be stopped.
func (l *Local) Reset() error { return l.sandbox.fill() }

// Close stops the operator and gives up its ports.
func (l *Local) Close() {
	_ = l.Stop(context.Background())
	for _, m := range l.members {
		if m.logFile != nil {
			_ = m.logFile.Close()
		}
	}
	l.sandbox.close()
}

// Crash implements [Operator].
func (l *Local) Crash() *trace.Process { return l.crash.Load() }

// Starting implements [Operator].
func (l *Local) Starting(ctx context.Context) string {
	for _, m := range l.members {
		if m.up {
			continue
		}
		if m.webhookAddress != "" {
			bounded, cancel := context.WithTimeout(ctx, l.client.Timeout)
			connection, err := l.sandbox.network.trustingDialer().DialContext(bounded, "tcp", m.webhookAddress)
			cancel()
			if err != nil {
				return m.Name + " does not serve its webhooks yet"
			}
			_ = connection.Close()
		}
		if m.Health != "" {
			if _, err := l.client.get(ctx, m.Health); err != nil {
				return m.Name + " is not healthy yet: " + err.Error()
			}
		}
		m.up = true
	}
	return ""
}

// Scrape implements [Operator].
func (l *Local) Scrape(ctx context.Context) (all []trace.Controller, metered bool, err error) {
	metered = true
	for i, m := range l.members {
		if m.Metrics == "" {
			metered = false
			continue
		}
		page, err := l.client.get(ctx, m.Metrics)
		if err != nil {
			return nil, false, fmt.Errorf("the metrics of %s do not answer: %w", m.Name, err)
		}
		prefix := m.Name + ":"
		if i == 0 {
			prefix = ""
		}
		controllers, err := metrics.Parse(page, prefix)
		if err != nil {
			return nil, false, err
		}
		all, metered = append(all, controllers...), metered && len(controllers) > 0
	}
	return all, metered, nil
}
