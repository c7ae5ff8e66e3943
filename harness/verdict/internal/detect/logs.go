package detect

import (
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/trace"
)

// Logs is what the operator has logged since it was last started.
type Logs struct {
	lastErrorLine string
	// lastErrorAt is when it logged that line.
	lastErrorAt time.Duration
}

func (l *Logs) follow(log *trace.Log, now time.Duration) {
	isError := strings.Contains(log.Text, "ERROR") || strings.Contains(log.Text, `"error"`)
	if log.Object.Kind == "" && isError {
		l.lastErrorLine, l.lastErrorAt = log.Text, now
	}
}

// erredSince reports whether an error has been logged since a time.
func (l *Logs) erredSince(at time.Duration) bool { return l.lastErrorLine != "" && l.lastErrorAt >= at }

// lastError returns the latest error, if any, as evidence.
func (l *Logs) lastError() []string {
	if l.lastErrorLine == "" {
		return nil
	}
	return []string{l.lastErrorLine}
}
