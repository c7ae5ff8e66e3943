package steps

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var (
	// token matches quoted text, a number or a word.
	token       = regexp.MustCompile(quoted + `|\d[\d.]*|\pL[\pL\d'-]*`)
	placeholder = regexp.MustCompile(`^[A-Z]{2,}$`)
)

// variants turn a usage into the other forms that its step has.
var variants = [][2]string{
	{" exists", " does not exist"}, {` is "VALUE"`, ` contains "TEXT"`}, {" is absent", " is present"},
	{" background", " foreground"}, {" seconds", " minutes"},
	{"I upgrade the operator", `I upgrade the operator to version "VERSION"`},
	{"install COMPONENTS", "install COMPONENTS without waiting"},
	{"I install COMPONENTS", "I install COMPONENTS while uninstalling COMPONENTS"},
}

// synonyms gives the vocabulary's word for some that people use in its place.
var synonyms = map[string]string{
	"deploy": "install", "enable": "install", "add": "install", "remove": "uninstall", "disable": "uninstall",
	"create": "apply", "edit": "patch", "update": "patch", "kill": "restart", "all": "every", "were": "was",
	"equal": "is", "be": "is", "gone": "exist", "doesn't": "not", "stable": "settles", "refused": "rejected",
}

// nearest returns the form of a step that has the most in common with a text. Rare words count most,
// a slip of the pen is forgiven, and words that no step has are taken for names.
func nearest(vocabulary []Definition, text string) string {
	const longest = 400 // Edit distance is quadratic.
	forms, uses := formsOf(vocabulary), map[string]int{}
	for _, d := range vocabulary {
		seen := map[string]bool{}
		for _, form := range formsOf([]Definition{d}) {
			for _, word := range wordsOf(form, true) {
				seen[word] = true
			}
		}
		for word := range seen {
			uses[word]++
		}
	}
	var said []string
	known := slices.Sorted(maps.Keys(uses))
	for _, word := range wordsOf(text[:min(len(text), longest)], false) {
		said = append(said, meant(word, known))
	}
	weight := func(words ...string) (sum float64) {
		for _, word := range words {
			if uses[word] > 0 {
				sum += math.Log(1 + float64(len(vocabulary))/float64(uses[word]))
			}
		}
		return sum
	}
	likeness := func(form string) (shared float64) {
		words, left := wordsOf(form, true), slices.Clone(said)
		for _, word := range words {
			if i := slices.Index(left, word); i >= 0 {
				shared, left = shared+weight(word), slices.Delete(left, i, i+1)
			}
		}
		return shared / (weight(words...) + weight(said...))
	}
	return slices.MaxFunc(forms, func(a, b string) int { return cmp.Compare(likeness(a), likeness(b)) })
}

func formsOf(vocabulary []Definition) (forms []string) {
	for _, d := range vocabulary {
		forms = append(forms, d.Usage)
		for _, variant := range variants {
			if head, found := strings.CutSuffix(d.Usage, variant[0]); found {
				forms = append(forms, head+variant[1])
			}
		}
	}
	return forms
}

// wordsOf returns the words of a text in lower case. All quoted text is one word, and so are all numbers.
// A usage's placeholders are left out.
func wordsOf(text string, isUsage bool) (words []string) {
	for _, word := range token.FindAllString(text, -1) {
		switch {
		case word[0] == '"':
			words = append(words, `""`)
		case word[0] <= '9' || isUsage && word == "N":
			words = append(words, "0")
		case !isUsage || !placeholder.MatchString(word):
			words = append(words, singular(strings.ToLower(word)))
		}
	}
	return words
}

// singular drops the ending that tells "exists" from "exist".
func singular(word string) string {
	const shortest = 4
	if len(word) <= shortest {
		return word
	}
	return strings.TrimSuffix(word, "s")
}

// meant returns the known word that a word stands for, or "".
func meant(word string, known []string) string {
	if synonym, found := synonyms[word]; found {
		return singular(synonym)
	}
	if slices.Contains(known, word) {
		return word
	}
	distance := func(other string) int { return levenshtein.ComputeDistance(word, other) }
	closest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if 3*distance(closest) > max(len(word), len(closest)) {
		return ""
	}
	return closest
}
