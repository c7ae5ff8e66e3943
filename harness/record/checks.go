package record

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

// LearnCheck adds the credentials in what a check wants of a field, and reports whether there are any.
func (s *Secrets) LearnCheck(object trace.Ref, check trace.FieldCheck) bool {
	want := gjson.ParseBytes(gjson.AppendJSONString(nil, check.Want))
	return check.Want != "" && s.MaskField(object, check.Path, want) != want.Raw
}

// Conceal returns a check with its values masked if the field holds a credential. The comparison comes out as it did.
func (s *Secrets) Conceal(object trace.Ref, check trace.FieldCheck) trace.FieldCheck {
	isWantSecret := s.LearnCheck(object, check)
	isGotSecret := s.MaskField(object, check.Path, gjson.Parse(check.Got)) != check.Got
	if isWantSecret || isGotSecret {
		return s.sealCheck(check)
	}
	return check
}

// check scrubs the values of a check. It masks them whole where the comparison would otherwise change.
func (c scrubber) check(check trace.FieldCheck) trace.FieldCheck {
	clean := check
	clean.Want, clean.Got = c.scrub(check.Want), c.json(check.Got)
	if relate(clean) != relate(check) {
		return c.sealCheck(check)
	}
	return clean
}

// relation is all that a comparison can tell about a field and what is wanted of it.
type relation struct{ equal, contains bool }

func relate(check trace.FieldCheck) relation {
	got := trace.Show(check.Got)
	return relation{equal: got == check.Want || check.Got == check.Want, contains: strings.Contains(got, check.Want)}
}

func (s *Secrets) sealCheck(check trace.FieldCheck) trace.FieldCheck {
	mask := func(text string) string {
		if text == "" {
			return ""
		}
		return s.seal(text)
	}
	if check.Got != "" && check.Got != `""` {
		got := trace.Show(check.Got)
		before, after, found := strings.Cut(got, check.Want)
		switch {
		case check.Got == check.Want:
			got = mask(check.Want)
		case found:
			got = mask(before) + mask(check.Want) + mask(after)
		default:
			got = mask(got)
		}
		check.Got = `"` + got + `"`
	}
	check.Want = mask(check.Want)
	return check
}
