package record

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"hash/maphash"
	"regexp"
	"sync"

	"github.com/settle-harness/settle/harness/record/internal/search"
)

// MinSecret is the length below which a value is not searched for in other text, where it would
// match by accident. In a Secret, and under a credential's name, it is masked all the same.
const MinSecret = search.MinLength

const (
	maskPrefix  = "REDACTED"
	digestBytes = 6
	maskLength  = len(maskPrefix) + 2*digestBytes
)

var anyMask = regexp.MustCompile(maskPrefix + `[0-9a-f]{12}`)

// Secrets keeps credentials out of text. It knows some by their shape, and learns others from
// Secrets, fields and variables. A credential is replaced by a keyed digest, so that a change still
// shows and the value cannot be guessed. It is safe for concurrent use.
//
// Once a method that learns has returned, no open [File] or [Log] holds what it learned.
type Secrets struct {
	key  []byte
	seed maphash.Seed
	// hidden maps each mask that [Secrets.Scrub] has made to the text that it stands for.
	hidden sync.Map

	// learning is held until the journals have been revised. It guards them.
	learning sync.Mutex
	journals map[*journal]bool

	mu     sync.RWMutex
	forms  search.Index[form]
	public map[string]publicity
	// studied holds a hash of each input that has been learned from.
	studied map[uint64]bool
}

// NewSecrets returns a set that knows no value yet.
func NewSecrets() *Secrets {
	s := &Secrets{
		key: []byte(rand.Text()), seed: maphash.MakeSeed(),
		journals: map[*journal]bool{}, public: map[string]publicity{}, studied: map[uint64]bool{},
	}
	s.Publish("password", "secret", "token", "default", "settle", "operator")
	return s
}

// Digest returns a digest of a value that is equal within this set, and from which the value cannot be guessed.
func (s *Secrets) Digest(value string) string {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:digestBytes])
}

// Mask returns what stands for a secret value. It is valid base64, so a manifest stays valid with it.
func (s *Secrets) Mask(value string) string { return maskPrefix + s.Digest(value) }

// HasMask reports whether a text holds a mask.
func HasMask(text string) bool { return anyMask.MatchString(text) }

// seal returns a mask that no later scrub looks behind.
func (s *Secrets) seal(value string) string { return s.Mask("\x00" + value) }
