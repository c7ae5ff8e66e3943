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

// Digest returns a digest of a value that is equal within this set, and from which the value cannot be guessed.
func (s *Secrets) Digest(value string) string {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:6])
}

// Mask returns what stands for a secret value. It is valid base64, so a manifest stays valid with it.
func (s *Secrets) Mask(value string) string { return "REDACTED" + s.Digest(value) }

// Learn adds a value, in the forms in which it may turn up: plain, base64, quoted, and escaped for JSON or a URL.
func (s *Secrets) Learn(value string) { s.learn(value, 1) }

// LearnNew is like [Secrets.Learn] for a value that has just been made, and so is in no earlier text.
func (s *Secrets) LearnNew(value string) { s.learn(value, 0) }

func (s *Secrets) learn(value string, weight int) {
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
			s.count += weight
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

// Known returns a number that rises with each value that earlier text may hold.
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
			if kept, _, cut := strings.Cut(text[i:min(len(text), i+trace.MaxValue)], trace.Ellipsis); cut && strings.HasPrefix(value, kept) {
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
