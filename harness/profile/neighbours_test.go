package profile

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("setup.neighbours", func() {
	hasStatus := WithTransform(func(crd Object) ([]byte, error) { return crd.MarshalJSON() }, ContainSubstring(`"subresources":{"status":{}}`))

	It("brings those of cert-manager's kinds that are missing, all with a status", func() {
		setup := mustLoad(minimal+"setup: {neighbours: cert-manager, stubCRDs: [{group: cert-manager.io, version: v1, kind: Issuer}]}", nil).Setup
		Expect(names(setup.CRDs)).To(ConsistOf(
			"issuers.cert-manager.io", "clusterissuers.cert-manager.io", "certificates.cert-manager.io", "certificaterequests.cert-manager.io"))
		Expect(setup.CRDs).To(HaveEach(hasStatus))
	})

	It("gives another stub a status only if it asks", func() {
		setup := mustLoad(minimal+"setup: {stubCRDs: [{group: a.b, version: v1, kind: C, status: true}, {group: a.b, version: v1, kind: D}]}", nil).Setup
		Expect(setup.CRDs).To(HaveExactElements(hasStatus, Not(hasStatus)))
	})

	It("names one that it does not know", func() {
		Expect(loadText(minimal+"setup: {neighbours: [certmanager]}", nil)).Error().
			To(MatchError(HaveSuffix(`p.yaml:5: setup.neighbours[0]: unknown neighbour "certmanager"; did you mean "cert-manager"?`)))
	})
})
