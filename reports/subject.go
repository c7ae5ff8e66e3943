package reports

import "strings"

// Tested says what the run tested. For a report with no Subject it tells what the other fields show.
func (r *Report) Tested() string {
	switch {
	case r.Subject != "":
		return r.Subject
	case r.Profile != "":
		return "the operator in " + r.Profile
	case r.Command == "watch":
		return "a live cluster"
	case r.Command != "run" && r.Command != "explore":
		return "not recorded"
	}
	var faults []string
	for _, flag := range r.RerunFlags {
		if fault, ok := strings.CutPrefix(flag, "--fault="); ok {
			faults = append(faults, fault)
		}
	}
	return "settle's reference operator, " + WithFaults(faults)
}

// WithFaults words the faults of a reference operator for a subject.
func WithFaults(faults []string) string {
	switch len(faults) {
	case 0:
		return "with no fault"
	case 1:
		return "with the fault " + faults[0]
	}
	return "with the faults " + strings.Join(faults, ", ")
}

func subjectLine(subject string) string { return "subject: " + pageText(subject) }
