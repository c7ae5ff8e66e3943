package kind

import (
	"fmt"
	"io"
	"strings"
	"sync"

	kindlog "sigs.k8s.io/kind/pkg/log"
)

// logger writes kind's messages, less its debugging ones, as lines with credentials masked.
type logger struct {
	mu  sync.Mutex
	out io.Writer
}

func newLogger(out io.Writer) *logger {
	if out == nil {
		out = io.Discard
	}
	return &logger{out: out}
}

// Info writes one message.
func (l *logger) Info(message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = fmt.Fprintln(l.out, redact(strings.TrimRight(message, "\n")))
}

// Infof formats and writes one message.
func (l *logger) Infof(format string, args ...any) { l.Info(fmt.Sprintf(format, args...)) }

// Warn is Info.
func (l *logger) Warn(message string) { l.Info(message) }

// Warnf is Infof.
func (l *logger) Warnf(format string, args ...any) { l.Infof(format, args...) }

// Error is Info.
func (l *logger) Error(message string) { l.Info(message) }

// Errorf is Infof.
func (l *logger) Errorf(format string, args ...any) { l.Infof(format, args...) }

// Enabled is always true.
func (l *logger) Enabled() bool { return true }

// V discards every level but the first.
func (l *logger) V(level kindlog.Level) kindlog.InfoLogger {
	if level > 0 {
		return kindlog.NoopInfoLogger{}
	}
	return l
}
