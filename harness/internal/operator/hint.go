package operator

import (
	"regexp"
	"slices"
	"strings"
)

// keptComplaints is how many of the latest lines about missing kinds are kept.
const keptComplaints = 200

var missingKind = regexp.MustCompile(
	`no matches for kind \\?"(\w+)\\?" in version \\?"([\w.-]+)/(\w+)|failed to get API group resources: unable to retrieve the complete list of server APIs: ([\w.-]+)/(\w+)`)

// stubHint returns advice for each kind that the log says the cluster lacks.
func stubHint(log []string) string {
	var stubs []string
	for _, match := range missingKind.FindAllStringSubmatch(strings.Join(log, "\n"), -1) {
		stub := "    - {group: " + match[2] + ", version: " + match[3] + ", kind: " + match[1] + ", scope: Namespaced}"
		if match[1] == "" {
			stub = "    - {group: " + match[4] + ", version: " + match[5] + ", kind: THE_KIND_IT_USES, scope: Namespaced}"
		}
		if !slices.Contains(stubs, stub) {
			stubs = append(stubs, stub)
		}
	}
	if len(stubs) == 0 {
		return ""
	}
	return "The operator needs a kind that the cluster lacks. Add it to the profile, with scope: Cluster if it has no namespace:\n" +
		"setup:\n  stubCRDs:\n" + strings.Join(stubs, "\n")
}

func (l *logbook) complaints() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.missing)
}

// Hint implements [Operator].
func (l *Local) Hint() string {
	var log []string
	for _, m := range l.members {
		log = append(log, m.log.complaints()...)
	}
	return stubHint(log)
}

// Hint implements [Operator].
func (d *Deployed) Hint() string { return stubHint(d.log.complaints()) }
