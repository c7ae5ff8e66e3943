package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/reports"
)

const defaultReference = "platform"

// referenceFlags choose a reference operator, and how it behaves.
type referenceFlags struct {
	fixtures.Options

	// name is empty without --reference.
	name string
}

func (r *referenceFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&r.name, "reference", "", "test one of settle's reference operators, whatever the folder holds")
	flags.Lookup("reference").NoOptDefVal = defaultReference
	flags.StringSliceVar(&r.Faults, "fault", nil, "switch on a fault of the reference operator; see settle faults")
	flags.StringArrayVar(&r.Manifests, "manifests", nil,
		"replace the manifests of a reference component, as COMPONENT=URI[,contextDir=DIR][,sourcePath=PATH]")
	flags.BoolVar(&r.Unmerged, "unmerged", false, "have each reference component apply its own definition of a shared CRD")
}

func (r *referenceFlags) validate() error {
	if r.name != defaultReference {
		return fmt.Errorf("--reference: there is no reference operator %q; choose from %s", r.name, defaultReference)
	}
	return nil
}

// altered reports whether a flag is set that only a reference operator has.
func (r *referenceFlags) altered() bool {
	return len(r.Faults) > 0 || len(r.Manifests) > 0 || r.Unmerged
}

// describe names the operator and what was done to it. It leaves out URIs, which may hold credentials.
func (r *referenceFlags) describe() string {
	parts := []string{"settle's reference operator " + cmp.Or(r.name, defaultReference), reports.WithFaults(r.Faults)}
	var replaced []string
	for _, source := range r.Manifests {
		component, _, _ := strings.Cut(source, "=")
		replaced = append(replaced, component)
	}
	if len(replaced) > 0 {
		parts = append(parts, "with other manifests for "+strings.Join(lists.Unique(replaced), " and "))
	}
	if r.Unmerged {
		parts = append(parts, "with shared CRDs unmerged")
	}
	return strings.Join(parts, ", ")
}
