package detect

import (
	"slices"
	"time"

	"github.com/settle-harness/settle/harness/internal/logline"
	"github.com/settle-harness/settle/harness/trace"
)

const (
	keptPanics = 100
	// stackLines is how many lines after the report of a panic are searched for its stack.
	stackLines = 100
)

// panicLog holds the different panics in the operator's log. One panic is often reported several times:
// by the handler, as a reconcile's error, and by Go as it ends the process.
type panicLog struct {
	all []*loggedPanic
	// open is the panic whose stack may be in the lines to come.
	open *loggedPanic
}

type loggedPanic struct {
	source, message string
	// controller and object are those of the reconcile, if it is known to be one's.
	controller string
	object     trace.Ref
	// webhook is set in place of source for a panic that only the API server's answer shows.
	webhook string
	at      time.Duration
	fatal   bool
	stack   []string
}

func (l *panicLog) follow(source string, entry *logline.Entry, now time.Duration) {
	report := entry.Panic()
	if report == nil {
		if p := l.open; p != nil && p.source == source && len(p.stack) < stackLines {
			p.stack = append(p.stack, entry.Text)
		}
		return
	}
	p := l.find(source, entry.Controller, report.Message)
	// Older libraries name the controller only in the error that follows.
	if p == nil && entry.Returned() {
		p = l.find(source, "", report.Message)
	}
	if p == nil && entry.Controller == "" && !entry.Webhook {
		p = l.first(func(p *loggedPanic) bool { return p.source == source && p.message == report.Message })
	}
	if p == nil && len(l.all) == keptPanics {
		return
	}
	if p == nil {
		p = &loggedPanic{source: source, message: report.Message, at: now}
		l.all = append(l.all, p)
	}
	if p.controller == "" && entry.Controller != "" {
		p.controller, p.object = entry.Controller, entry.Object
	}
	p.fatal, l.open = p.fatal || report.Fatal, nil
	if !entry.Returned() && logline.OwnFrame(p.stack) == "" {
		p.stack, l.open = report.Stack, p
	}
}

func (l *panicLog) find(source, controller, message string) *loggedPanic {
	return l.first(func(p *loggedPanic) bool {
		return p.source == source && p.controller == controller && p.message == message
	})
}

func (l *panicLog) first(match func(*loggedPanic) bool) *loggedPanic {
	i := slices.IndexFunc(l.all, match)
	if i < 0 {
		return nil
	}
	return l.all[i]
}

// crashOf returns the panic that has ended a process, or nil. Go prints a stack with each.
func (l *panicLog) crashOf(process string) *loggedPanic {
	return l.first(func(p *loggedPanic) bool { return p.fatal && p.source == process && logline.HasStack(p.stack) })
}
