package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/record/internal/search"
	"github.com/settle-harness/settle/harness/record/internal/shape"
)

// Scrub replaces every credential in the text: those that it knows, in any encoding, and those that
// have a credential's shape.
//
// Different texts stay different. Scrubbing a text again after more was learned gives the same as
// scrubbing the original then.
func (s *Secrets) Scrub(text string) string { return scrubber{Secrets: s}.scrub(text) }

// scrubber is one way to scrub.
type scrubber struct {
	*Secrets

	// summary, if set, takes in every text that is scrubbed.
	summary *search.Summary
	// byUser means that the user wrote the text, so a word that may be no credential stays.
	byUser bool
	// vocabulary is the length of the start of the text in which every word stays.
	vocabulary int
}

type span struct{ start, end int }

func (c scrubber) scrub(text string) string {
	if len(text) < MinSecret {
		return text
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	text, spans := c.reveal(text)
	search.Readings(text, func(r *search.Reading) {
		found := func(start, end int) { spans = append(spans, span{r.Origin(start), r.Origin(end)}) }
		if c.summary != nil {
			c.summary.Add(r.Text)
		}
		shape.Find(r.Text, found)
		// widened holds where the last encoded run ends, so that none is measured twice.
		widened := map[search.Alphabet]int{}
		c.forms.Find(r.Text, func(start, end int, f form) bool {
			switch {
			case f.alphabet == "":
				if !c.isCredential(f, r, span{start, end}) {
					return false
				}
			case end <= widened[f.alphabet]:
				return true
			default:
				start, end = f.alphabet.Widen(r.Text, start, end)
				widened[f.alphabet] = end
			}
			found(start, end)
			return true
		})
	})
	return c.hide(text, spans)
}

// isCredential reports whether a known value is meant where a text holds it.
func (c scrubber) isCredential(f form, r *search.Reading, at span) bool {
	switch {
	case c.isPublic(f):
		return false
	case shape.IsWord(f.value):
		isUsersOwn := c.byUser && !f.certain || r.Origin(at.end) <= c.vocabulary
		return !isUsersOwn && standsAlone(r.Text, at) && (f.certain || !isJoined(r.Text, at))
	case shape.IsNumber(f.value) && len(f.value) < 8:
		return standsAlone(r.Text, at) && !isJoined(r.Text, at)
	}
	return len(f.value) >= 6 || standsAlone(r.Text, at)
}

func isAlphanumericAt(text string, i int) bool {
	return i >= 0 && i < len(text) && shape.IsAlphanumeric(text[i])
}

func standsAlone(text string, at span) bool {
	return !isAlphanumericAt(text, at.start-1) && !isAlphanumericAt(text, at.end)
}

// isJoined reports whether a span is part of a longer name, path, date or number.
func isJoined(text string, at span) bool {
	const joiners = "-_./"
	return isAlphanumericAt(text, at.start-2) && strings.ContainsRune(joiners, rune(text[at.start-1])) ||
		isAlphanumericAt(text, at.end+1) && strings.ContainsRune(joiners, rune(text[at.end]))
}

// reveal undoes an earlier scrub, so that a value is found even if a part of it has been masked.
// It returns the spans to mask again: all, except what has turned out to be a name.
func (s *Secrets) reveal(text string) (string, []span) {
	if !strings.Contains(text, maskPrefix) {
		return text, nil
	}
	var original strings.Builder
	var spans []span
	for {
		at := strings.Index(text, maskPrefix)
		if at < 0 || at+maskLength > len(text) {
			return original.String() + text, spans
		}
		stored, _ := s.hidden.Load(text[at : at+maskLength])
		value, isOurs := stored.(string)
		if !isOurs {
			original.WriteString(text[:at+len(maskPrefix)])
			text = text[at+len(maskPrefix):]
			continue
		}
		original.WriteString(text[:at])
		f, known := s.forms.Get(value)
		if !known || !s.isPublic(f) {
			spans = append(spans, span{original.Len(), original.Len() + len(value)})
		}
		original.WriteString(value)
		text = text[at+maskLength:]
	}
}

// hide masks the spans. Those that overlap get one mask.
func (s *Secrets) hide(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var clean strings.Builder
	copied := 0
	for len(spans) > 0 {
		whole := spans[0]
		for spans = spans[1:]; len(spans) > 0 && spans[0].start < whole.end; spans = spans[1:] {
			whole.end = max(whole.end, spans[0].end)
		}
		value := text[whole.start:whole.end]
		mask := s.Mask(value)
		s.hidden.LoadOrStore(mask, strings.Clone(value))
		clean.WriteString(text[copied:whole.start])
		clean.WriteString(mask)
		copied = whole.end
	}
	return clean.String() + text[copied:]
}
