package session

import (
	"fmt"

	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/internal/neighbours"
	"github.com/settle-harness/settle/harness/profile"
)

// apiServerFlags returns the profile's own, and those of the neighbours that are part of the API server.
func apiServerFlags(p *profile.Profile) []string {
	if !p.Setup.Has(profile.OwnerReferenceAdmission) {
		return p.APIServerFlags
	}
	return append([]string{"enable-admission-plugins=OwnerReferencesPermissionEnforcement"}, p.APIServerFlags...)
}

// newNeighbours returns the neighbours that the profile asks for. On somebody else's cluster none runs,
// because it would write to objects that are not the run's.
func (s *Session) newNeighbours() *neighbours.Runner {
	setup, kinds, ca := s.Profile.Setup, s.Conversions.Kinds, s.certificate.CA
	if !s.Cluster.Own {
		for _, neighbour := range setup.Neighbours {
			s.Recording.Unchecked(fmt.Sprintf("the neighbour %s: settle runs none on a cluster that it did not make, so the cluster must have its own", neighbour))
		}
		return neighbours.NewRunner(kinds)
	}
	if setup.Has(profile.OwnerReferenceAdmission) && s.Choice.Backend == cluster.Kind {
		s.Recording.Unchecked("the rights to set owner references: that admission plugin is turned on only on envtest")
	}
	all := []neighbours.Neighbour{neighbours.WebhookCA(ca)}
	if setup.Has(profile.ServiceCA) {
		all[0] = neighbours.ServiceCA(ca)
	}
	if setup.Has(profile.CertManager) {
		all = append(all, neighbours.CertManager(ca))
	}
	return neighbours.NewRunner(kinds, all...)
}
