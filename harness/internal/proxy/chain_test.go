package proxy

import (
	"context"
	"fmt"
	"io"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/internal/fakeapi"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("A chain", func() {
	var (
		s       *fakeapi.Server
		traffic *Traffic
		forward http.RoundTripper
	)
	start := func(ctx context.Context, options watch.Options) {
		s = fakeapi.New()
		s.Items["configmaps"] = fakeapi.Object("theirs", 5)
		s.Named = func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, fakeapi.Object("a", 11)) }
		traffic = NewTraffic(s.Watch(ctx, options))
		var err error
		forward, err = transportFor(s.Config, nil)
		Expect(err).NotTo(HaveOccurred())
	}
	// send returns the body of the answer.
	send := func(ctx context.Context, through http.RoundTripper, method, path string, header ...string) string {
		GinkgoHelper()
		request, err := http.NewRequestWithContext(ctx, method, s.Config.Host+"/api/v1/namespaces/ns/"+path, http.NoBody)
		Expect(err).NotTo(HaveOccurred())
		for i := 0; i < len(header); i += 2 {
			request.Header.Set(header[i], header[i+1])
		}
		response, err := through.RoundTrip(request)
		Expect(err).NotTo(HaveOccurred())
		body, err := reread(&response.Body)
		Expect(err).NotTo(HaveOccurred())
		Expect(response.Body.Close()).To(Succeed())
		return string(body)
	}
	events := func() (events []trace.Event) {
		s.Taped()
		s.Locked(func() { events = append(events, s.Events...) })
		return events
	}

	Describe("on a cluster of settle's own", func() {
		BeforeEach(func(ctx SpecContext) { start(ctx, watch.Options{}) })

		It("passes its links in order, before the record", func(ctx SpecContext) {
			var passed []string
			link := func(name string) Link {
				return func(next Handler) Handler {
					return func(r *Request) (*http.Response, error) {
						passed = append(passed, fmt.Sprint(name, " ", r.Sequence, " ", r.Verb, " ", r.Object, " ", traffic.Count()))
						return next(r)
					}
				}
			}
			send(ctx, traffic.Operator(link("first"), link("second"))(forward), "PUT", "configmaps/a")
			Expect(passed).To(Equal([]string{"first 1 update ConfigMap/ns/a 0", "second 1 update ConfigMap/ns/a 0"}))
		})

		It("numbers the operator's requests and records a refusal's reason and causes", func(ctx SpecContext) {
			operator := traffic.Operator()(forward)
			send(ctx, operator, "GET", "configmaps/a")
			send(ctx, traffic.Own(forward), "PUT", "configmaps/a")
			s.Named = func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusUnprocessableEntity)
				_, _ = io.WriteString(w, `{"kind":"Status","reason":"Invalid","details":{"causes":[{"reason":"FieldValueForbidden","field":"data","message":"immutable"}]}}`)
			}
			send(ctx, operator, "PUT", "configmaps/a")
			Expect(events()).To(ContainElement(HaveField("Request", HaveValue(SatisfyAll(
				HaveField("Sequence", BeEquivalentTo(2)), HaveField("Reason", "Invalid"),
				HaveField("Causes", []trace.Cause{{Type: "FieldValueForbidden", Field: "data", Message: "immutable"}}),
			)))))
		})

		It("holds writes at a closed gate, and lets reads pass", func(ctx SpecContext) {
			var gate Gate
			operator, open := traffic.Operator(gate.Link)(forward), gate.Close()
			written := make(chan string, 1)
			go func() {
				defer GinkgoRecover()
				written <- send(ctx, operator, "PUT", "configmaps/a")
			}()
			Expect(send(ctx, operator, "GET", "configmaps/a")).NotTo(BeEmpty())
			Consistently(written, "50ms").ShouldNot(Receive())
			open()
			Eventually(written).Should(Receive())
		})

		DescribeTable("lends settle's credentials to one token alone",
			func(ctx SpecContext, as, want string, header ...string) {
				s.Named = func(w http.ResponseWriter, r *http.Request) {
					_, _ = io.WriteString(w, r.Header.Get("Authorization")+" "+r.Header.Get("Impersonate-User"))
				}
				lender, err := transportFor(s.Config, &Loan{Token: "powerless", As: as})
				Expect(err).NotTo(HaveOccurred())
				Expect(send(ctx, lender, "GET", "configmaps", header...)).To(Equal(want))
			},
			Entry("whole", "", "Bearer admin ", "Authorization", "Bearer powerless"),
			Entry("as an account", "account", "Bearer admin account", "Authorization", "Bearer powerless"),
			Entry("not to another token", "", "Bearer other ", "Authorization", "Bearer other"),
			Entry("not to no token", "", " "),
			Entry("not to get past the account", "account", "Bearer powerless root", "Authorization", "Bearer powerless", "Impersonate-User", "root"),
		)
	})

	It("on a shared cluster has the content recorded of what the run wrote to, and of nothing else", func(ctx SpecContext) {
		start(ctx, watch.Options{Shared: true})
		// The watch delivers the new object before the answer tells its name.
		s.Named = func(w http.ResponseWriter, _ *http.Request) {
			s.Send("configmaps", "ADDED", fakeapi.Object("ours", 11))
			Eventually(s.Feeds["configmaps"]).Should(BeEmpty())
			w.WriteHeader(http.StatusCreated)
			_, _ = io.WriteString(w, fakeapi.Object("ours", 11))
		}
		send(ctx, traffic.Operator()(forward), "POST", "configmaps")
		s.Send("configmaps", "MODIFIED", fakeapi.Object("theirs", 12))
		s.Send("configmaps", "ADDED", `{"metadata":{"name":"child","namespace":"ns","resourceVersion":"13",
			"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"ours"}]}}`)
		Eventually(s.Taped).Should(ContainElement("created child"))
		withContent := map[string]bool{}
		for _, e := range events() {
			if e.Change != nil {
				withContent[fmt.Sprint(e.Change.Op, " ", e.Change.Object.Name)] = len(e.Change.Fields) > 0
			}
		}
		Expect(withContent).To(Equal(map[string]bool{"listed theirs": false, "created ours": true, "created child": true}))
	})
})
