package detect

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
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

// objectionIn returns what a status has come to complain of since an earlier version, if anything.
func objectionIn(before, now map[trace.Path]string) (found objection) {
	for _, path := range slices.Sorted(maps.Keys(now)) {
		segments := path.Segments()
		if !path.Under("status") || now[path] == before[path] || found.explicit {
			continue
		}
		if len(segments) != 4 || !strings.EqualFold(segments[1], "conditions") {
			if text := trace.Show(now[path]); now[path][0] == '"' && text != "" && (refusing.MatchString(text) || badNews.MatchString(segments[len(segments)-1])) {
				found = objection{text: string(path) + ": " + text, explicit: true}
			}
			continue
		}
		condition, name := trace.Path("status").Child(segments[1]).Item(segments[2]), segments[2]
		status, why := condition.Child("status"), strings.TrimSpace(unquoted(now[condition.Child("reason")])+" "+unquoted(now[condition.Child("message")]))
		explains := (segments[3] == "reason" || segments[3] == "message") && refusing.MatchString(now[path]) && !isGood(name, now[status])
		if explains || path == status && isBad(name, now[status]) {
			found = objection{
				text:     name + " is " + unquoted(now[status]) + ": " + why,
				explicit: refusing.MatchString(why) || now[status] == `"True"`, unready: serving.MatchString(name) || found.unready,
			}
		}
	}
	return found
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
