// Package logline reads an operator's log. It knows the JSON, console and key=value forms of zap, klog, logr,
// slog, logrus and go-kit, and what Go and Kubernetes' libraries print for a panic. A line may have been cut.
package logline

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

// Entry is one record of a log.
type Entry struct {
	Text string
	// IsError means that it was logged at the level of errors, or above.
	IsError        bool
	Message, Error string
	// Controller and Object are those of the reconcile that logged it, as far as it tells. The object may lack its kind.
	Controller string
	Object     trace.Ref
	// Webhook means that it was logged on behalf of a webhook, or by the server of one.
	Webhook bool

	panicValue, stack string
}

// Cause returns the error's text, or else the message.
func (e *Entry) Cause() string { return cmp.Or(e.Error, e.Message) }

// Returned reports whether it is controller-runtime's record of an error that a reconcile returned.
func (e *Entry) Returned() bool { return e.Message == "Reconciler error" }

// Terminal reports whether a reconcile returned an error that is not retried.
func (e *Entry) Terminal() bool { return e.Returned() && strings.Contains(e.Error, "terminal error: ") }

var (
	colour     = regexp.MustCompile("\x1b\\[[0-9;]*m")
	klogHeader = regexp.MustCompile(`^([IWEF])\d{4} [\d:.]+ +\d+ [^\]]*\] `)
	pair       = regexp.MustCompile(`(?:^|\s)"?([\w./-]+)"?=("(?:[^"\\]|\\.)*"?|\S*)`)
	// header matches a time and a level at the start of plain text.
	header     = regexp.MustCompile(`^(?:\[?\d[\d/:.,TZe+-]{5,}\]?\s+)*(?:\[?(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL)\]?[:\s]\s*)?`)
	levelWord  = regexp.MustCompile(`\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL)\b`)
	zapLevel   = regexp.MustCompile(`(?i)^(debug|info|warn|error|dpanic|panic|fatal|level\(-?\d+\))$`)
	errorLevel = regexp.MustCompile(`(?i)^(e|f|err|error|severe|crit|critical|dpanic|panic|fatal)(\+\d+)?$`)
)

// Notable reports whether a line may be an error or the start of a panic. It is much quicker than [Parse].
func Notable(line string) bool {
	if strings.HasPrefix(line, "E") || strings.HasPrefix(line, "F") {
		return true
	}
	lower := strings.ToLower(line)
	for _, sign := range [...]string{"err", "panic", "fatal", "crit", "severe"} {
		if strings.Contains(lower, sign) {
			return true
		}
	}
	return false
}

// Parse reads one line. What has no known form is taken for a message.
func Parse(line string) Entry {
	text, f := colour.ReplaceAllLiteralString(line, ""), fields{}
	columns := strings.Split(text, "\t")
	switch klog := klogHeader.FindStringSubmatch(text); {
	case strings.HasPrefix(text, "{"):
		f.readJSON(text)
	case klog != nil:
		f.set("level", klog[1])
		f.readText(text[len(klog[0]):])
	case len(columns) > 2 && zapLevel.MatchString(columns[1]):
		f.readConsole(columns[1:])
	default:
		start := header.FindStringSubmatch(text)
		f.set("level", start[1])
		f.readText(text[len(start[0]):])
		beforePairs, _, _ := strings.Cut(text, "=")
		f.set("level", levelWord.FindString(beforePairs))
	}
	return f.entry(line)
}

// fields holds the first value of each key of a line.
type fields map[string]string

func (f fields) set(key, value string) {
	if f[key] == "" {
		f[key] = value
	}
}

func (f fields) readJSON(text string) {
	if strings.HasSuffix(text, trace.Ellipsis) {
		text += `"}` // It was most likely cut within a string.
	}
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		f.set(key.Str, value.String())
		return true
	})
}

// readConsole reads zap's columns: the level, perhaps a logger and a caller, the message, and perhaps JSON.
func (f fields) readConsole(columns []string) {
	f.set("level", columns[0])
	last, context := len(columns)-1, ""
	if last > 1 && strings.HasPrefix(columns[last], "{") {
		last, context = last-1, columns[last]
	}
	f.set("msg", columns[last])
	if last > 1 {
		f.set("logger", columns[1])
	}
	f.readJSON(context)
}

// readText reads a message, quoted or not, and the key=value pairs that follow it. Either may be absent.
func (f fields) readText(text string) {
	message, err := strconv.QuotedPrefix(text)
	if err == nil && !strings.HasPrefix(text[len(message):], "=") {
		f.set("msg", unquote(message))
		text = text[len(message):]
	}
	pairs := pair.FindAllStringSubmatchIndex(text, -1)
	for _, at := range pairs {
		f.set(text[at[2]:at[3]], unquote(text[at[4]:at[5]]))
	}
	// Free text may hold an equals sign too.
	structured := f["err"] != "" || f["error"] != "" || f["controller"] != ""
	if structured && len(pairs) > 0 {
		text = text[:pairs[0][0]]
	}
	f.set("msg", cmp.Or(f["message"], strings.TrimSpace(text)))
}

func unquote(value string) string {
	for _, whole := range [...]string{value, value + `"`} {
		text, err := strconv.Unquote(whole)
		if err == nil && whole[0] == '"' {
			return text
		}
	}
	return value
}

func (f fields) entry(line string) Entry {
	e := Entry{
		Text: line, Message: cmp.Or(f["msg"], f["message"]), Error: cmp.Or(f["error"], f["err"]), Controller: f["controller"],
		Object:     trace.Ref{Group: f["controllerGroup"], Kind: f["controllerKind"], Namespace: f["namespace"], Name: f["name"]},
		panicValue: f["panic"], stack: f["stacktrace"],
	}
	servesWebhooks := f["webhookKind"] != "" || webhookLogger.MatchString(f["logger"]) || httpServer.MatchString(e.Message)
	if e.Error == "null" || e.Error == "<nil>" {
		e.Error = ""
	}
	level := cmp.Or(f["level"], f["severity"], f["lvl"], f["log.level"], f["levelname"])
	// logr's own formats give a level or a verbosity only to what is not an error.
	_, hasError := f["error"]
	unlevelled := level == "" && f["v"] == "" && f["msg"] != "" && (hasError || e.Error != "")
	e.IsError = errorLevel.MatchString(level) || unlevelled
	// Before controller-runtime 0.12, only the logger's name told the controller.
	if name := controllerLogger.FindStringSubmatch(f["logger"]); name != nil {
		e.Controller = cmp.Or(e.Controller, name[1])
	}
	e.Webhook = servesWebhooks && e.Controller == ""
	return e
}

var (
	controllerLogger = regexp.MustCompile(`^(?:controller-runtime\.manager\.)?controller\.([\w-]+)$`)
	// Kubebuilder names a webhook's logger after the kind, with "-resource".
	webhookLogger = regexp.MustCompile(`^admission|webhook|-resource$`)
	httpServer    = regexp.MustCompile(`^http2?: `)
)

// Cut returns a line as valid text of about a length at most.
func Cut(line string, length int) string {
	if len(line) > length+len(trace.Ellipsis) {
		line = line[:length] + trace.Ellipsis // It lets a credential be recognised by its start.
	}
	return strings.ToValidUTF8(line, "")
}
