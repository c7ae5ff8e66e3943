package detect

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/settle-harness/settle/harness/internal/logline"
	"github.com/settle-harness/settle/harness/trace"
)

const (
	// keptErrors is how many different errors are remembered.
	keptErrors = 1000
	// shownLine is how much of a line is quoted as evidence.
	shownLine = 1000
)

// Logs is what the operator has logged since it was last started.
type Logs struct {
	joiners map[string]*logline.Joiner
	errors  map[errorKey]*loggedError
	latest  *loggedError
	lines   int
	panics  panicLog
}

// errorKey tells errors apart by who logged them and about what. Message is set if that is all there is to go by.
type errorKey struct {
	source, controller, message string
	object                      trace.Ref
	returned                    bool
}

// loggedError is the latest error of a run with one key.
type loggedError struct {
	logline.Entry

	source      string
	count, line int
	first, last time.Duration
}

func (l *Logs) follow(log *trace.Log, now time.Duration) {
	if log.Object.Kind != "" {
		return // It is an Event.
	}
	if l.joiners == nil {
		l.joiners, l.errors = map[string]*logline.Joiner{}, map[errorKey]*loggedError{}
	}
	if l.joiners[log.Source] == nil {
		l.joiners[log.Source] = &logline.Joiner{}
	}
	text := l.joiners[log.Source].Add(log.Text)
	entry := logline.Entry{Text: text}
	if logline.Notable(text) {
		entry = logline.Parse(text)
	}
	l.lines++
	l.panics.follow(log.Source, &entry, now)
	if entry.IsError {
		l.addError(log.Source, &entry, now)
	}
}

func (l *Logs) addError(source string, entry *logline.Entry, now time.Duration) {
	key := errorKey{source: source, controller: entry.Controller, object: entry.Object, returned: entry.Returned()}
	if entry.Object.Name == "" {
		key.message = entry.Message
	}
	e := l.errors[key]
	// An error of another sort starts a new run, so that conflicts do not lengthen a backoff that follows.
	if e == nil || e.lostRace() != lostRace.MatchString(entry.Cause()) {
		e = &loggedError{source: source, first: now}
		l.errors[key] = e
	}
	e.Entry, e.count, e.line, e.last = *entry, e.count+1, l.lines, now
	l.latest = e
	if len(l.errors) > keptErrors {
		middle := l.matching(func(*loggedError) bool { return true })[keptErrors/2].line
		maps.DeleteFunc(l.errors, func(_ errorKey, e *loggedError) bool { return e.line < middle })
	}
}

// erredSince reports whether an error has been logged since a time.
func (l *Logs) erredSince(at time.Duration) bool { return l.latest != nil && l.latest.last >= at }

// matching returns some of the errors, the latest first.
func (l *Logs) matching(keep func(*loggedError) bool) (errors []*loggedError) {
	for _, e := range l.errors {
		if keep(e) {
			errors = append(errors, e)
		}
	}
	slices.SortFunc(errors, func(a, b *loggedError) int { return cmp.Compare(b.line, a.line) })
	return errors
}

// best returns the latest error that passes the first test that any passes, or nil.
func (l *Logs) best(tests ...func(*loggedError) bool) *loggedError {
	for _, test := range tests {
		if errors := l.matching(test); len(errors) > 0 {
			return errors[0]
		}
	}
	return nil
}

// evidence returns the line. There is none for a nil error.
func (e *loggedError) evidence() []string {
	if e == nil {
		return nil
	}
	return []string{logline.Cut(e.Text, shownLine)}
}

// cause returns the error's text, or "" for a nil error.
func (e *loggedError) cause() string {
	if e == nil {
		return ""
	}
	return e.Cause()
}

// by reports whether it was logged by the controller that has this name in the metrics.
func (e *loggedError) by(controller string) bool {
	return e.Controller != "" && (controller == e.Controller || controller == e.source+":"+e.Controller)
}

// anonymous reports whether it names neither a controller nor a webhook.
func (e *loggedError) anonymous() bool { return e.Controller == "" && !e.Webhook }

// about reports whether it was logged while an object was being reconciled.
func (e *loggedError) about(ref trace.Ref) bool {
	o := e.Object
	sameKind := o.Kind == "" || ref.Is(o.Group, o.Kind)
	return !e.Webhook && sameKind && o.Name != "" && o.Name == ref.Name && o.Namespace == ref.Namespace
}

// mentions reports whether its message or its error holds a name as a whole word.
func (e *loggedError) mentions(name string) bool {
	outsideName := func(r rune) bool { return strings.ContainsRune(" \t\n\"'`/:,;=()[]{}", r) }
	return slices.Contains(strings.FieldsFunc(e.Message+" "+e.Error, outsideName), name)
}

var (
	// lostRace matches the API server's answers to a write from a cache that is behind.
	lostRace = regexp.MustCompile(`the object has been modified; please apply|" already exists|StorageError: invalid object`)
	// absentOperand matches the errors of talking to a workload, of which none runs under settle.
	absentOperand = regexp.MustCompile(refusedDial + `|no endpoints available|no-container-runs|unable to upgrade connection|does not have a host assigned|\bpods? "[^"]*" not found|\bno (\w+ )?pods?\b`)
)

func (e *loggedError) lostRace() bool { return lostRace.MatchString(e.Cause()) }

// controllerOf returns the name that the metrics give to the controller of a log entry.
func (v *View) controllerOf(source, name string) string {
	if v.Operator.controllers[source+":"+name] != nil {
		return source + ":" + name
	}
	return name
}

func controllerRef(name string) trace.Ref { return trace.Ref{Kind: "Controller", Name: name} }

func processRef(name string) trace.Ref { return trace.Ref{Kind: "Process", Name: name} }
