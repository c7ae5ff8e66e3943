package record

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

func crdJSON(plural string, version int) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"uid":%[1]q,"resourceVersion":"%d"},
		"spec":{"group":"example.com","names":{"plural":%[1]q,"kind":"Widget"},"versions":[{"name":"v1","served":true}]},
		"status":{"conditions":[{"type":"Established","status":"True"}]}}`, plural, version)
}

var _ = Describe("Watcher", func() {
	const crds = "customresourcedefinitions"
	var s *server
	BeforeEach(func() { s = newServer() })

	It("delivers every change in order, and resumes where a connection ended", func(ctx SpecContext) {
		s.items["configmaps"] = objectJSON("a", 5)
		s.watch(ctx)
		s.send("configmaps", "MODIFIED", objectJSON("a", 11))
		s.send("configmaps", "BOOKMARK", objectJSON("", 12))
		s.feeds["configmaps"] <- ""
		s.send("configmaps", "ADDED", objectJSON("b", 13))
		s.send("configmaps", "DELETED", objectJSON("a", 14))
		Eventually(s.taped).Should(Equal([]string{"listed a", "updated a", "created b", "deleted a"}))
		s.locked(func() { Expect(s.from).To(HaveKeyWithValue("configmaps", "12")) })
	})

	It("calls an expired watch a gap, and reports what the next list shows", func(ctx SpecContext) {
		s.items["configmaps"] = strings.Join([]string{objectJSON("same", 1), objectJSON("gone", 2), objectJSON("again", 3)}, ",")
		s.watch(ctx)
		s.locked(func() {
			s.events, s.items["configmaps"] = nil, objectJSON("same", 1)+","+strings.Replace(objectJSON("again", 4), `"uid":"`, `"uid":"new-`, 1)
		})
		s.feeds["configmaps"] <- expired
		Eventually(s.taped).Should(Equal([]string{"gap configmaps", "deleted again", "created again", "deleted gone"}))
	})

	DescribeTable("with a custom kind",
		func(ctx SpecContext, changed bool, want ...string) {
			s.items[crds] = crdJSON("widgets", 1)
			s.watch(ctx)
			if changed {
				s.send(crds, "MODIFIED", crdJSON("widgets", 11))
				Eventually(s.taped).Should(ContainElement("updated widgets"))
			}
			s.locked(func() { s.events, s.items["widgets"] = nil, objectJSON("w", 12) })
			s.feeds["widgets"] <- expired
			Eventually(s.taped).Should(ContainElement("created w"))
			Expect(s.taped()).To(Equal(want))
		},
		Entry("calls an expiry no gap after the CRD changed", true, "created w"),
		Entry("calls an expiry a gap when the CRD was only listed", false, "gap widgets.example.com", "created w"),
	)

	It("follows a new CRD's objects until it is deleted", func(ctx SpecContext) {
		s.items["gadgets"] = objectJSON("g", 12)
		s.watch(ctx)
		s.send(crds, "ADDED", crdJSON("gadgets", 11))
		Eventually(s.taped).Should(ConsistOf("created gadgets", "created g"))
		s.send(crds, "DELETED", crdJSON("gadgets", 13))
		Eventually(s.taped).Should(ContainElements("deleted g", "deleted gadgets"))
	})

	It("names a forbidden kind as unchecked, and goes on", func(ctx SpecContext) {
		s.codes["secrets"] = http.StatusForbidden
		Expect(s.watch(ctx).Readable()).To(BeTrue())
		Expect(s.taped()).To(ConsistOf("unchecked secrets: not allowed to list and watch"))
	})

	It("learns the Secrets that it lists", func(ctx SpecContext) {
		s.items["secrets"] = `{"metadata":{"name":"a","resourceVersion":"1"},"data":{"a":"` + base64Of(telltale) + `"}}`
		Expect(s.watch(ctx).Secrets.Scrub(telltale)).To(HavePrefix("REDACTED"))
		s.locked(func() { Expect(asJSON(s.events)).NotTo(ContainSubstring(base64Of(telltale))) })
	})

	It("refuses a kind that is not served", func(ctx SpecContext) {
		Expect(Watch(ctx, s.config, NewTape(trace.Header{}), WatchOptions{Scope: Scope{Kinds: []string{"Widget", "nope"}}})).
			Error().To(And(MatchError(ErrUnknownKind), MatchError(HaveSuffix(": nope"))))
	})
})
