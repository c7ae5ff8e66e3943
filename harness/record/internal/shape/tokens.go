package shape

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
)

// minToken is the length of the shortest token of any provider.
const minToken = 16

// keyword is what a word must hold, in any case, for a rule to be tried on it.
type keyword struct {
	text    string
	pattern func() *regexp.Regexp
}

// keywords returns gitleaks' rules for JWTs and providers' tokens, by the first two bytes of their keywords.
//
// gitleaks' own detector compiles every rule at the start and runs each on a whole text. Here a rule
// is compiled when first needed, and runs on one word.
var keywords = sync.OnceValue(func() map[string][]keyword {
	var set struct {
		Rules []struct {
			Regex, Path string
			Keywords    []string
		}
	}
	err := toml.Unmarshal([]byte(config.DefaultConfig), &set)
	if err != nil {
		panic(err) // The rules are part of the binary.
	}
	byStart := map[string][]keyword{}
	for _, rule := range set.Rules {
		// The rules for files, and for any value near a telling word, say nothing about one word.
		if rule.Path != "" || strings.Contains(rule.Regex, `[\w.-]{0,50}?`) {
			continue
		}
		pattern := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(rule.Regex) })
		for _, text := range rule.Keywords {
			byStart[text[:2]] = append(byStart[text[:2]], keyword{text: text, pattern: pattern})
		}
	}
	return byStart
})

// findTokens finds the words that have the form of a JWT or of some provider's token.
func findTokens(text string, found func(start, end int)) {
	for i := 0; i < len(text); i++ {
		start := i
		i = runEnd(text, start, alphanumeric|joiner|padding)
		if i-start < minToken || !hasLongRun(text[start:i]) {
			continue
		}
		word := strings.TrimRight(text[start:i], ".:")
		for _, pattern := range rulesFor(strings.ToLower(word)) {
			for _, match := range pattern.FindAllStringIndex(word, -1) {
				found(start+match[0], start+match[1])
			}
		}
	}
}

// hasLongRun reports whether a word has a part that could be random: a long one, not all in lower case.
func hasLongRun(word string) bool {
	const long = 10
	for i := 0; i < len(word); i++ {
		start := i
		i = runEnd(word, start, alphanumeric)
		if i-start >= long && (i-start >= 2*long || !only(word[start:i], lower)) {
			return true
		}
	}
	return false
}

func rulesFor(word string) (patterns []*regexp.Regexp) {
	byStart := keywords()
	for i := range len(word) - 1 {
		for _, k := range byStart[word[i:i+2]] {
			if strings.HasPrefix(word[i:], k.text) && !slices.Contains(patterns, k.pattern()) {
				patterns = append(patterns, k.pattern())
			}
		}
	}
	return patterns
}
