package feature

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	gherkin "github.com/cucumber/gherkin/go/v42"

	"github.com/settle-harness/settle/steps"
)

// description is the text under a heading. Gherkin takes any line that it does not know for part
// of one, so a mistyped step or heading would be left out in silence.
type description struct {
	dialect *gherkin.Dialect
	// lines are trimmed.
	lines []string
	// beforeSteps means that steps follow, as under a scenario. Under a feature or a rule, prose is usual.
	beforeSteps bool
}

const (
	headingAdvice = `a heading is a keyword such as "Scenario", with its capital and a colon straight after, indented with plain spaces`
	stepAdvice    = `a step follows "Scenario:" and starts with Given, When, Then, And or But and one plain space; if this is prose, put # before it`
)

var (
	// labelled matches a line that starts as a heading does.
	labelled = regexp.MustCompile(`^(\pL+(?:[\pZ_-]+\pL+)?)\pZ*[:：;]`)
	// firstWord splits off a word, or a list's bullet or number, with the marks that follow it.
	firstWord = regexp.MustCompile(`^(?:(\pL+)[\s\pZ\p{Cf}:：,.]+|[^\pL]+)(\pL.*)`)
	// These match the start of an English step, even of one that the vocabulary does not have.
	likeStep   = regexp.MustCompile(`(?i)^(given|when|then|and|but)[\s:\pZ]+(I|the|no|nothing|an?|every)\b`)
	likeAction = regexp.MustCompile(`(?i)^(given|when)[\s:\pZ]+I\pZ+(install|uninstall|apply|patch|delete|upgrade|restart)\b`)
	// sentence matches the marks that prose has and a step has not, and unfinished a line that the next one continues.
	sentence   = regexp.MustCompile(`[.!?]$|\D[.;!?]\s`)
	unfinished = regexp.MustCompile(`[\pL\d,]$`)
	quotation  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// wordyList matches a list of components in which one item has several words.
	wordyList = regexp.MustCompile(`^I (?:(?:un)?install|leave) (?:.*,)?\s*[^\s,]+\s+[^\s,]`)
	listWords = strings.NewReplacer(" and ", ",", " while uninstalling ", ",", " without waiting", "", " unmanaged", "")
)

// stray returns the index of the first line that was meant as more than prose, and how to mend it.
// The advice is empty if there is none.
func (d description) stray() (index int, advice string) {
	for i, line := range d.lines {
		continues := i > 0 && unfinished.MatchString(d.lines[i-1]) && !d.couldBeHeading(d.lines[i-1])
		switch {
		case d.isHeading(line):
			return i, headingAdvice
		case !d.isStep(line, continues):
		case i > 0 && !d.beforeSteps && d.couldBeHeading(d.lines[i-1]):
			return i - 1, headingAdvice
		default:
			return i, stepAdvice
		}
	}
	return 0, ""
}

// isHeading reports whether a line starts with a heading's keyword, or one that is misspelt, and a colon.
func (d description) isHeading(line string) bool {
	label := labelled.FindStringSubmatch(line)
	if label == nil {
		return false
	}
	word := strings.ToLower(label[1])
	return slices.ContainsFunc(d.headings(), func(keyword string) bool {
		switch keyword {
		case "example", "scenarios": // With other capitals, these are words of prose.
			return false
		case "examples":
			return word == keyword
		}
		return word != keyword+"s" && resembles(word, keyword)
	})
}

// couldBeHeading is for the line above a stray step, where less is enough.
func (d description) couldBeHeading(line string) bool {
	word, _, _ := strings.Cut(strings.ToLower(line), " ")
	return labelled.MatchString(line) || slices.ContainsFunc(d.headings(), func(keyword string) bool { return resembles(word, keyword) })
}

func (d description) headings() []string {
	return keywords(d.dialect, (*gherkin.Dialect).ScenarioKeywords, (*gherkin.Dialect).ScenarioOutlineKeywords,
		(*gherkin.Dialect).BackgroundKeywords, (*gherkin.Dialect).ExamplesKeywords)
}

// isStep reports whether a line is a step with a wrong, misspelt or missing keyword. Continues means
// that the line may be the rest of the sentence above it.
func (d description) isStep(line string, continues bool) bool {
	if sentence.MatchString(quotation.ReplaceAllString(line, `""`)) {
		return d.beforeSteps && !continues && d.hasKeyword(line) && inVocabulary(afterFirstWord(strings.TrimRight(line, ".")))
	}
	for _, text := range d.readings(line) {
		if !inVocabulary(text) {
			continue
		}
		// "Checks nothing has leaked" and "So the cluster settles" are English. An action, or a name in quotes, is not.
		specific := strings.HasPrefix(text, "I ") || strings.Contains(text, `"`)
		lead := strings.TrimSuffix(line, text)
		bare := !strings.ContainsFunc(lead, unicode.IsLetter)
		first, _ := utf8.DecodeRuneInString(line)
		switch {
		case d.hasKeyword(line) && (specific || !continues || unicode.IsUpper(first)):
			return true
		case d.beforeSteps && (specific || bare && !continues):
			return true
		case lead == "" && specific && !continues:
			return true
		}
	}
	if d.beforeSteps {
		return !continues && likeStep.MatchString(line)
	}
	return !continues && likeAction.MatchString(line) && !strings.Contains(line, ",")
}

// readings returns what the step would be if the line's keyword were missing, wrong, or not followed by a space.
func (d description) readings(line string) []string {
	texts := []string{line, afterFirstWord(line)}
	for _, keyword := range d.stepKeywords() {
		if len(line) > len(keyword) && strings.EqualFold(line[:len(keyword)], keyword) {
			texts = append(texts, strings.TrimSpace(line[len(keyword):]))
		}
	}
	return texts
}

func afterFirstWord(line string) string {
	if match := firstWord.FindStringSubmatch(line); match != nil {
		return match[2]
	}
	return ""
}

// hasKeyword reports whether a line starts with something like a step's keyword.
func (d description) hasKeyword(line string) bool {
	match := firstWord.FindStringSubmatch(strings.ToLower(line))
	return match != nil && match[1] != "the" && slices.ContainsFunc(d.stepKeywords(), func(keyword string) bool {
		return resembles(match[1], keyword) || match[1] == keyword+"i" || match[1] == keyword+"the"
	})
}

func (d description) stepKeywords() []string {
	return keywords(d.dialect, (*gherkin.Dialect).StepKeywords)
}

// keywords returns some of a dialect's keywords, and the English ones, in lower case.
func keywords(dialect *gherkin.Dialect, kinds ...func(*gherkin.Dialect) []string) (all []string) {
	english := gherkin.DialectsBuiltin().GetDialect(gherkin.DefaultDialect)
	for _, kind := range kinds {
		for _, keyword := range slices.Concat(kind(dialect), kind(english)) {
			if keyword != "* " {
				all = append(all, strings.ToLower(strings.TrimSpace(keyword)))
			}
		}
	}
	return all
}

// resembles allows one slip in a short word and two in a long one, or letters in the wrong order.
func resembles(word, keyword string) bool {
	const long = 8
	slips := 1
	if utf8.RuneCountInString(keyword) >= long {
		slips = 2
	}
	sorted := func(s string) []rune { return slices.Sorted(slices.Values([]rune(s))) }
	return levenshtein.ComputeDistance(word, keyword) <= slips || slices.Equal(sorted(word), sorted(keyword))
}

// inVocabulary reports whether text is a step, whatever is wrong with its arguments.
func inVocabulary(text string) bool {
	text = strings.Join(strings.Fields(text), " ")
	if text == "" || wordyList.MatchString(listWords.Replace(placeholder.ReplaceAllString(text, "X"))) {
		return false
	}
	// An outline's placeholder stands for a number or for a name.
	return slices.ContainsFunc([]string{"1", "X"}, func(value string) bool {
		return steps.Defined(placeholder.ReplaceAllString(quotation.ReplaceAllString(text, `"-"`), value))
	})
}
