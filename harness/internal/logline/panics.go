package logline

import (
	"regexp"
	"slices"
	"strings"
)

// Panic is the record with which the report of a panic begins.
type Panic struct {
	Message string
	// Stack is empty if it follows in lines of its own.
	Stack []string
	// Fatal means that this is what Go prints as it ends a process.
	Fatal bool
}

var (
	crash     = regexp.MustCompile(`^(?:panic|fatal error): (.+?)(?: \[recovered.*\])?$`)
	observed  = regexp.MustCompile(`^(?:Observed a panic(?: in \w+)?|http2?: panic serving \S+): (.+)`)
	recovered = regexp.MustCompile(`(?s)(?:^|: )panic: ([^\n]+?)(?:\n.*)? \[recovered\]`)
	// goValue matches how apimachinery used to print a value that is no string: in Go's syntax, and then as text.
	goValue = regexp.MustCompile(`^(?:".*"|\S+\{.*\}|\(.*\)) \((.+)\)$`)
)

// Panic returns the panic that the entry reports, or nil. One that merely mentions a panic reports none.
func (e *Entry) Panic() *Panic {
	first, rest, _ := strings.Cut(e.Message, "\n")
	var p Panic
	switch fatal, seen := crash.FindStringSubmatch(e.Text), observed.FindStringSubmatch(first); {
	case fatal != nil:
		return &Panic{Message: fatal[1], Fatal: true}
	case seen != nil:
		p.Message = goValue.ReplaceAllString(seen[1], "$1")
	case first == "Observed a panic":
		p.Message, _, _ = strings.Cut(e.panicValue, "\n")
		rest = e.stack
	// An error that only quotes a panic is about somebody else's, such as a webhook's.
	case e.Returned() && strings.HasPrefix(e.Error, "panic: ") && Recovered(e.Error) != "":
		p.Message = Recovered(e.Error)
	default:
		return nil
	}
	if rest != "" {
		p.Stack = strings.Split(rest, "\n")
	}
	return &p
}

// Recovered returns the message of a panic that controller-runtime has turned into an error with this text, or "".
func Recovered(text string) string {
	match := recovered.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return match[1]
}

var (
	goroutine = regexp.MustCompile(`^goroutine \d+ .*\[.*\]:$`)
	position  = regexp.MustCompile(`^\t(.+\.go:\d+)`)
	arguments = regexp.MustCompile(`\([^()]*\)$`)
	// standard matches the functions of Go's own packages. A module's path need not hold a dot either.
	standard = regexp.MustCompile(`^(bufio|bytes|cmp|compress|container|context|crypto|database|encoding|errors|fmt|html|internal|io|iter|log|` +
		`maps|math|net|os|path|reflect|regexp|runtime|slices|sort|strconv|strings|sync|syscall|text|time|unicode)[./]`)
	dependency = regexp.MustCompile(`@v\d|/vendor/`)
	framework  = regexp.MustCompile(`^(k8s\.io/(apimachinery|client-go|klog)|sigs\.k8s\.io/controller-runtime)[/.]`)
)

type frame struct{ function, position string }

// OwnFrame returns the innermost call in the program's own code that led to a panic, as "function at file:line",
// or "". The lines are those from the report of the panic on.
func OwnFrame(lines []string) string {
	frames := panicking(lines)
	frames = slices.DeleteFunc(frames, func(f frame) bool { return standard.MatchString(f.function) || framework.MatchString(f.function) })
	if len(frames) == 0 {
		return ""
	}
	// A program that was built from the module cache looks like one of its dependencies.
	own := frames[max(0, slices.IndexFunc(frames, func(f frame) bool { return !dependency.MatchString(f.position) }))]
	return own.function + " at " + own.position
}

// HasStack reports whether lines hold the stack of a goroutine.
func HasStack(lines []string) bool { return slices.ContainsFunc(lines, goroutine.MatchString) }

// panicking returns the frames of the first goroutine, without those that handle the panic.
func panicking(lines []string) (frames []frame) {
	start := slices.IndexFunc(lines, goroutine.MatchString)
	if start < 0 {
		return nil
	}
	for i := start + 1; i < len(lines) && !goroutine.MatchString(lines[i]); i++ {
		at := position.FindStringSubmatch(lines[i])
		if at == nil {
			continue
		}
		function := arguments.ReplaceAllLiteralString(lines[i-1], "")
		switch {
		case strings.HasPrefix(function, "created by "):
			return frames
		case function == "panic":
			frames = nil
		default:
			frames = append(frames, frame{function, at[1]})
		}
	}
	return frames
}
