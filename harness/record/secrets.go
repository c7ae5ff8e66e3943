package record

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/settle-harness/settle/harness/trace"
)

// MinSecret is the length below which a Secret's value is not searched for in other text, where
// it would match by accident. In the Secret itself every value is masked.
const MinSecret = 6

// Secrets learns the values of Secrets, and takes them out of text. A value is replaced by a keyed
// digest, so that a change still shows and the value cannot be guessed. It is safe for concurrent use.
type Secrets struct {
	key []byte

	mu sync.RWMutex
	// values is indexed by the first bytes of a value, and holds the longest first.
	values map[string][]string
	count  int
}

// NewSecrets returns a set that knows no value yet.
func NewSecrets() *Secrets {
	return &Secrets{key: []byte(rand.Text()), values: map[string][]string{}}
}

func (s *Secrets) digest(value string) string {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:6])
}

// Mask returns what stands for a secret value. It is valid base64, so a manifest stays valid with it.
func (s *Secrets) Mask(value string) string { return "REDACTED" + s.digest(value) }

// Learn adds a value, in the forms in which it may turn up: plain, base64, quoted, and escaped for JSON or a URL.
func (s *Secrets) Learn(value string) {
	forms := []string{base64.StdEncoding.EncodeToString([]byte(value))}
	plain := strings.TrimSpace(value)
	escaped, _ := json.Marshal(plain) //nolint:errchkjson // A string always marshals.
	quoted := strconv.Quote(plain)
	forms = append(forms, plain, string(escaped[1:len(escaped)-1]), quoted[1:len(quoted)-1], url.QueryEscape(plain))
	if strings.Contains(plain, "\n") {
		// Logs are scrubbed line by line. Short lines of a file are structure, not secrets.
		forms = append(forms, slices.DeleteFunc(strings.Split(plain, "\n"), func(line string) bool { return len(line) < 3*MinSecret })...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, form := range slices.DeleteFunc(forms, func(form string) bool { return len(form) < MinSecret }) {
		known := s.values[form[:MinSecret]]
		if at, found := slices.BinarySearchFunc(known, form, func(a, b string) int { return strings.Compare(b, a) }); !found {
			s.values[form[:MinSecret]] = slices.Insert(known, at, form)
			s.count++
		}
	}
}

// LearnSecret adds the values of a Secret, or of a patch to one, in JSON, YAML or protobuf.
func (s *Secrets) LearnSecret(body []byte) {
	var secret corev1.Secret
	kind := corev1.SchemeGroupVersion.WithKind("Secret")
	_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(body, &kind, &secret) // What cannot be read holds no value to learn.
	for _, value := range secret.Data {
		s.Learn(string(value))
	}
	for _, value := range secret.StringData {
		s.Learn(value)
	}
}

// Known returns a number that rises with each new value.
func (s *Secrets) Known() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.count
}

// Scrub replaces every known value in the text.
func (s *Secrets) Scrub(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var clean strings.Builder
	copied := 0
	for i := 0; i+MinSecret <= len(text); i++ {
		for _, value := range s.values[text[i:i+MinSecret]] {
			if kept, _, cut := strings.Cut(text[i:min(len(text), i+maxValue)], ellipsis); cut && strings.HasPrefix(value, kept) {
				value = kept // It was shortened before it was known to be secret.
			}
			if len(value) >= MinSecret && strings.HasPrefix(text[i:], value) {
				clean.WriteString(text[copied:i] + s.Mask(value))
				copied = i + len(value)
				i = copied - 1
				break
			}
		}
	}
	if copied == 0 {
		return text
	}
	return clean.String() + text[copied:]
}

// ScrubEvent returns a copy of the event with every known value replaced in its free text. Names
// and paths stay as they are.
func (s *Secrets) ScrubEvent(e *trace.Event) *trace.Event {
	clean := *e
	switch {
	case e.Change != nil:
		clean.Change = copyWith(e.Change, func(c *trace.Change) { c.Fields = s.scrubFields(c.Fields) })
	case e.Request != nil:
		clean.Request = copyWith(e.Request, func(r *trace.Request) { r.Message = s.Scrub(r.Message) })
	case e.Log != nil:
		clean.Log = copyWith(e.Log, func(l *trace.Log) { l.Text = s.Scrub(l.Text) })
	case e.Read != nil:
		clean.Read = copyWith(e.Read, func(r *trace.Read) { r.Fields, r.Error = s.scrubFields(r.Fields), s.Scrub(r.Error) })
	case e.Step != nil:
		clean.Step = copyWith(e.Step, func(step *trace.Step) { step.Text = s.ScrubStep(step.Text) })
	case e.Process != nil:
		clean.Process = copyWith(e.Process, func(p *trace.Process) { p.LogTail = s.ScrubAll(p.LogTail) })
	case e.Expectation != nil:
		clean.Expectation = copyWith(e.Expectation, func(x *trace.Expectation) {
			x.Text, x.Breaches = s.Scrub(x.Text), s.scrubFields(x.Breaches)
		})
	case e.Sample != nil:
		clean.Sample = copyWith(e.Sample, func(sample *trace.Sample) {
			sample.Busy, sample.Waiting = s.Scrub(sample.Busy), slices.Clone(sample.Waiting)
			for i, waiting := range sample.Waiting {
				sample.Waiting[i].Why = s.Scrub(waiting.Why)
			}
		})
	case e.Gap != nil:
		clean.Gap = &trace.Gap{Resource: e.Gap.Resource, Reason: s.Scrub(e.Gap.Reason)}
	case e.Unchecked != nil:
		clean.Unchecked = &trace.Unchecked{What: s.Scrub(e.Unchecked.What)}
	case e.Scenario != nil:
		clean.Scenario = copyWith(e.Scenario, func(scenario *trace.Scenario) { scenario.Name = s.Scrub(scenario.Name) })
	case e.Result != nil:
		clean.Result = copyWith(e.Result, s.ScrubResult)
	}
	return &clean
}

// ScrubResult replaces every known value in a result, without touching what it shares with copies.
func (s *Secrets) ScrubResult(r *trace.Result) {
	r.Failure, r.Aborted, r.Lines = s.Scrub(r.Failure), s.Scrub(r.Aborted), slices.Clone(r.Lines)
	for i := range r.Lines {
		line := &r.Lines[i]
		line.Text, line.DocString, line.Error = s.ScrubStep(line.Text), s.Scrub(line.DocString), s.Scrub(line.Error)
		line.Table = slices.Clone(line.Table)
		for row := range line.Table {
			line.Table[row] = s.ScrubAll(line.Table[row])
		}
	}
}

// ScrubStep is like Scrub for the text of a step. Only quoted text can hold a value; the rest is
// vocabulary and component names, which must stay as they are for the step to run again.
func (s *Secrets) ScrubStep(text string) string {
	head, quoted, found := strings.Cut(text, `"`)
	if !found {
		return text
	}
	return head + `"` + s.Scrub(quoted)
}

// ScrubAll returns the texts with every known value replaced.
func (s *Secrets) ScrubAll(texts []string) []string {
	clean := slices.Clone(texts)
	for i, text := range texts {
		clean[i] = s.Scrub(text)
	}
	return clean
}

func (s *Secrets) scrubFields(fields []trace.Field) []trace.Field {
	clean := slices.Clone(fields)
	for i, f := range fields {
		clean[i].From, clean[i].To, clean[i].Inside = s.Scrub(f.From), s.Scrub(f.To), s.scrubFields(f.Inside)
	}
	return clean
}

func copyWith[T any](original *T, change func(*T)) *T {
	clone := *original
	change(&clone)
	return &clone
}
