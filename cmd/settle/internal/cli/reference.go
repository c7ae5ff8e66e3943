package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/pflag"

	"github.com/settle-harness/settle/features"
	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/fixtures/broker"
	"github.com/settle-harness/settle/internal/lists"
	"github.com/settle-harness/settle/reports"
)

// The names of the reference operators.
const (
	platformReference = "platform"
	brokerReference   = "broker"
)

// referenceFlags choose a reference operator, and how it behaves.
type referenceFlags struct {
	fixtures.Options

	// name is empty without --reference.
	name string
}

func (r *referenceFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&r.name, "reference", "", "test the reference operator of that name, platform or broker, whatever the folder holds")
	flags.StringSliceVar(&r.Faults, "fault", nil, "switch on a fault of the reference operator; see settle faults")
	flags.StringArrayVar(&r.Manifests, "manifests", nil,
		"replace the manifests of a reference component, as COMPONENT=URI[,contextDir=DIR][,sourcePath=PATH]")
	flags.BoolVar(&r.Unmerged, "unmerged", false, "have each reference component apply its own definition of a shared CRD")
}

func (r *referenceFlags) validate() error {
	forPlatform := len(r.Manifests) > 0 || r.Unmerged
	switch {
	case r.name != platformReference && r.name != brokerReference:
		return fmt.Errorf("--reference: there is no reference operator %q; choose from %s and %s", r.name, platformReference, brokerReference)
	case r.name == brokerReference && forPlatform:
		return errors.New("--manifests and --unmerged are for --reference platform")
	}
	return nil
}

// variables returns the values that the operator's profile needs.
func (r *referenceFlags) variables() (map[string]string, error) {
	if r.name == brokerReference {
		return broker.Variables(r.Faults)
	}
	_, notPlatforms := fixtures.Variables(fixtures.Options{Faults: r.Faults})
	_, notBrokers := broker.Variables(r.Faults)
	if notPlatforms != nil && notBrokers == nil {
		return nil, fmt.Errorf("%w\nfor the broker operator's faults, add --reference broker", notPlatforms)
	}
	return fixtures.Variables(r.Options)
}

// extract writes the operator's profile under dir, and returns its path.
func (r *referenceFlags) extract(dir string) (profilePath string, err error) {
	if r.name == brokerReference {
		return broker.Extract(dir)
	}
	return fixtures.Extract(dir)
}

// features returns the operator's own suite.
func (r *referenceFlags) features() (fs.FS, error) {
	if r.name == brokerReference {
		return broker.Features()
	}
	return features.FS, nil
}

// altered reports whether a flag is set that only a reference operator has.
func (r *referenceFlags) altered() bool {
	return len(r.Faults) > 0 || len(r.Manifests) > 0 || r.Unmerged
}

// describe names the operator and what was done to it. It leaves out URIs, which may hold credentials.
func (r *referenceFlags) describe() string {
	parts := []string{"settle's reference operator " + cmp.Or(r.name, platformReference), reports.WithFaults(r.Faults)}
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
