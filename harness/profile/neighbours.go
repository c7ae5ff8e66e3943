package profile

import "slices"

// Neighbour names an add-on of the cluster that settle stands in for.
type Neighbour string

// The neighbours.
const (
	// CertManager issues Certificates and injects their CAs.
	CertManager Neighbour = "cert-manager"
	// ServiceCA makes OpenShift's serving certificates, and injects their CA.
	ServiceCA Neighbour = "openshift-service-ca"
	// OwnerReferenceAdmission checks, as OpenShift does, that whoever sets an owner reference may do so.
	OwnerReferenceAdmission Neighbour = "openshift-owner-references"
)

// Has reports whether the profile asks for a neighbour.
func (s Setup) Has(neighbour Neighbour) bool { return slices.Contains(s.Neighbours, neighbour) }

func (r resolver) neighbours(at field, names list) (neighbours []Neighbour) {
	known := []string{string(CertManager), string(ServiceCA), string(OwnerReferenceAdmission)}
	for i, name := range names {
		if !slices.Contains(known, name) {
			r.failf(at.item(i), "unknown neighbour %.80q; %s", name, suggest(name, known))
		}
		neighbours = append(neighbours, Neighbour(name))
	}
	return neighbours
}

// withCertManager adds stubs for those of cert-manager's kinds that the profile does not define. Its
// own stubs of them get the status subresource, which cert-manager writes to.
func withCertManager(stubs []stubSpec, crds []Object) []stubSpec {
	const group = "cert-manager.io"
	stubs = slices.Clone(stubs)
	stubbed := map[string]bool{}
	for i, stub := range stubs {
		if stub.Group == group {
			stubs[i].Status, stubbed[stub.Kind] = true, true
		}
	}
	for _, stub := range []stubSpec{{Kind: "Certificate"}, {Kind: "CertificateRequest"}, {Kind: "Issuer"}, {Kind: "ClusterIssuer", Scope: "Cluster"}} {
		stub.Group, stub.Version, stub.Status = group, "v1", true
		if !stubbed[stub.Kind] && indexOfName(crds, plural(stub.Kind)+"."+group) < 0 {
			stubs = append(stubs, stub)
		}
	}
	return stubs
}
