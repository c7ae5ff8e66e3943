package edits

import (
	"regexp/syntax"
	"strings"
	"unicode"
)

// matching returns a few short strings that are likely to match a pattern.
func matching(pattern string) (all []string) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	for variant := range 3 {
		if text := example(tree, variant); text != "" {
			all = append(all, text)
		}
	}
	return all
}

// example takes another choice, and more repeats, for each variant.
func example(re *syntax.Regexp, variant int) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		return string(inClass(re.Rune, variant))
	case syntax.OpAlternate:
		return example(re.Sub[variant%len(re.Sub)], variant)
	case syntax.OpStar, syntax.OpPlus:
		return repeat(example(re.Sub[0], variant), 1+variant)
	case syntax.OpRepeat:
		return strings.Repeat(example(re.Sub[0], variant), max(re.Min, min(re.Max, 1)))
	default:
		var text strings.Builder
		for _, sub := range re.Sub {
			text.WriteString(example(sub, variant))
		}
		return text.String()
	}
}

// repeat leaves a long text as it is, since repeats inside repeats would multiply.
func repeat(text string, count int) string {
	const long = 64
	if len(text) > long {
		return text
	}
	return strings.Repeat(text, count)
}

// inClass returns a letter or a digit from pairs of bounds, or else any printable character among them.
func inClass(bounds []rune, variant int) rune {
	var plain, printable []rune
	for i := 0; i+1 < len(bounds); i += 2 {
		for r := max(bounds[i], '!'); r <= min(bounds[i+1], '~'); r++ {
			printable = append(printable, r)
			if unicode.IsLetter(r) || unicode.IsDigit(r) && r != '0' {
				plain = append(plain, r)
			}
		}
	}
	for _, runes := range [][]rune{plain, printable, bounds} {
		if len(runes) > 0 {
			return runes[variant%len(runes)]
		}
	}
	return 'a'
}
