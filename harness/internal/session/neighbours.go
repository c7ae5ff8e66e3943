package session

import (
	"fmt"

	"github.com/settle-harness/settle/harness/internal/neighbours"
	"github.com/settle-harness/settle/harness/profile"
)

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
	all := []neighbours.Neighbour{neighbours.WebhookCA(ca)}
	if setup.Has(profile.ServiceCA) {
		all[0] = neighbours.ServiceCA(ca)
	}
	if setup.Has(profile.CertManager) {
		all = append(all, neighbours.CertManager(ca))
	}
	return neighbours.NewRunner(kinds, all...)
}
