package watch_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/settle-harness/settle/harness/internal/fakeapi"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/record"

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
	var s *fakeapi.Server
	BeforeEach(func() { s = fakeapi.New() })

	It("delivers every change in order, and resumes where a connection ended", func(ctx SpecContext) {
		s.Items["configmaps"] = fakeapi.Object("a", 5)
		s.Watch(ctx, watch.Options{})
		s.Send("configmaps", "MODIFIED", fakeapi.Object("a", 11))
		s.Send("configmaps", "BOOKMARK", fakeapi.Object("", 12))
		s.Feeds["configmaps"] <- ""
		s.Send("configmaps", "ADDED", fakeapi.Object("b", 13))
		s.Send("configmaps", "DELETED", fakeapi.Object("a", 14))
		Eventually(s.Taped).Should(Equal([]string{"listed a", "updated a", "created b", "deleted a"}))
		s.Locked(func() { Expect(s.From).To(HaveKeyWithValue("configmaps", "12")) })
	})

	It("calls an expired watch a gap, and reports what the next list shows", func(ctx SpecContext) {
		s.Items["configmaps"] = strings.Join([]string{fakeapi.Object("same", 1), fakeapi.Object("gone", 2), fakeapi.Object("again", 3)}, ",")
		s.Watch(ctx, watch.Options{})
		s.Locked(func() {
			s.Events, s.Items["configmaps"] = nil, fakeapi.Object("same", 1)+","+strings.Replace(fakeapi.Object("again", 4), `"uid":"`, `"uid":"new-`, 1)
		})
		s.Feeds["configmaps"] <- fakeapi.Expired
		Eventually(s.Taped).Should(Equal([]string{"gap configmaps", "deleted again", "created again", "deleted gone"}))
	})

	DescribeTable("with a custom kind",
		func(ctx SpecContext, changed bool, want ...string) {
			s.Items[crds] = crdJSON("widgets", 1)
			s.Watch(ctx, watch.Options{})
			if changed {
				s.Send(crds, "MODIFIED", crdJSON("widgets", 11))
				Eventually(s.Taped).Should(ContainElement("updated widgets"))
			}
			s.Locked(func() { s.Events, s.Items["widgets"] = nil, fakeapi.Object("w", 12) })
			s.Feeds["widgets"] <- fakeapi.Expired
			Eventually(s.Taped).Should(ContainElement("created w"))
			Expect(s.Taped()).To(Equal(want))
		},
		Entry("calls an expiry no gap after the CRD changed", true, "created w"),
		Entry("calls an expiry a gap when the CRD was only listed", false, "gap widgets.example.com", "created w"),
	)

	It("follows a new CRD's objects until it is deleted", func(ctx SpecContext) {
		s.Items["gadgets"] = fakeapi.Object("g", 12)
		s.Watch(ctx, watch.Options{})
		s.Send(crds, "ADDED", crdJSON("gadgets", 11))
		Eventually(s.Taped).Should(ConsistOf("created gadgets", "created g"))
		s.Send(crds, "DELETED", crdJSON("gadgets", 13))
		Eventually(s.Taped).Should(ContainElements("deleted g", "deleted gadgets"))
	})

	It("names a forbidden kind as unchecked, and goes on", func(ctx SpecContext) {
		s.Codes["secrets"] = http.StatusForbidden
		Expect(s.Watch(ctx, watch.Options{}).Readable()).To(BeTrue())
		Expect(s.Taped()).To(ConsistOf("unchecked secrets: not allowed to list and watch"))
	})

	It("learns the Secrets that it lists", func(ctx SpecContext) {
		encoded := base64.StdEncoding.EncodeToString([]byte(fakeapi.Telltale))
		s.Items["secrets"] = `{"metadata":{"name":"a","resourceVersion":"1"},"data":{"a":"` + encoded + `"}}`
		Expect(s.Watch(ctx, watch.Options{}).Secrets.Scrub(fakeapi.Telltale)).To(HavePrefix("REDACTED"))
		s.Locked(func() { Expect(json.Marshal(s.Events)).NotTo(ContainSubstring(encoded)) })
	})

	It("refuses a kind that is not served", func(ctx SpecContext) {
		Expect(watch.Start(ctx, s.Config, record.NewTape(trace.Header{}), watch.Options{Scope: record.Scope{Kinds: []string{"Widget", "nope"}}})).
			Error().To(And(MatchError(watch.ErrUnknownKind), MatchError(HaveSuffix(": nope"))))
	})
})
