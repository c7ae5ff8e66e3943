package detect

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict/internal/world"
)

var (
	// refusing matches the words in which a status says that something is wrong.
	refusing = regexp.MustCompile(`(?i)error|fail|invalid|unsupported|not ?(supported|allowed|permitted|found|valid|possible)|` +
		`can ?not|can't|unable|immutable|refus|reject|denied|forbid|ignor|missing|conflict|duplicate|already`)
	// badNews matches the types of conditions that are False when all is well.
	badNews = regexp.MustCompile(`(?i)degraded|error|fail|invalid|stalled|blocked|refused|rejected|unsupported|warning|conflict`)
	// goodNews matches those that are True when all is well, and serving those among them that follow the Pods.
	goodNews = regexp.MustCompile(`^No[A-Z]|(?i)ready|available|healthy|succe|reconciled|valid|accepted|applied|synced|synchroni[sz]ed|uptodate|programmed`)
	serving  = regexp.MustCompile(`(?i)ready|available|healthy`)
)

// objection is something in a status which says that not all is well.
type objection struct {
	text string
	// explicit means that it speaks of an error, and unready that it says that the resource does not serve.
	explicit, unready bool
}

// and returns both objections as one.
func (o objection) and(other objection) objection {
	if !strings.Contains(o.text, other.text) {
		o.text = strings.TrimPrefix(o.text+"; "+other.text, "; ")
	}
	return objection{text: o.text, explicit: o.explicit || other.explicit, unready: o.unready || other.unready}
}

// objectionIn returns what a status has come to object to since an earlier version, if anything.
func objectionIn(before, now map[trace.Path]string) (found objection) {
	for _, path := range slices.Sorted(maps.Keys(now)) {
		if !path.Under("status") || now[path] == before[path] || now[path][0] != '"' || path.IsOrder() {
			continue
		}
		segments, text := path.Segments(), unquoted(now[path])
		if len(segments) == 4 && strings.EqualFold(segments[1], "conditions") {
			found = found.and(objectionOf(now, trace.Path("status").Child(segments[1]), segments[2], segments[3]))
		} else if text != "" && !world.IsTime(now[path]) && (refusing.MatchString(text) || badNews.MatchString(segments[len(segments)-1])) {
			found = found.and(objection{text: string(path) + ": " + text, explicit: true})
		}
	}
	return found
}

// objectionOf returns what a condition objects to, of which a member has changed.
func objectionOf(fields map[trace.Path]string, list trace.Path, name, changed string) objection {
	member := func(key string) string { return fields[list.Item(name).Child(key)] }
	status, why := member("status"), strings.TrimSpace(unquoted(member("reason"))+" "+unquoted(member("message")))
	explains := (changed == "reason" || changed == "message") && refusing.MatchString(member(changed)) && !isGood(name, status)
	if !explains && (changed != "status" || !isBad(name, status)) {
		return objection{}
	}
	return objection{
		text:     name + " is " + unquoted(status) + ": " + why,
		explicit: refusing.MatchString(why) || status == `"True"`, unready: serving.MatchString(name),
	}
}

func unquoted(value string) string {
	if value == "" {
		return ""
	}
	return trace.Show(value)
}

func meansTrouble(condition string) bool {
	return badNews.MatchString(condition) && !strings.HasPrefix(condition, "No")
}

func isBad(condition, status string) bool {
	if meansTrouble(condition) {
		return status == `"True"`
	}
	return goodNews.MatchString(condition) && status != `"True"` && status != ""
}

func isGood(condition, status string) bool {
	return status == `"False"` && meansTrouble(condition) || status == `"True"` && !meansTrouble(condition) && goodNews.MatchString(condition)
}
