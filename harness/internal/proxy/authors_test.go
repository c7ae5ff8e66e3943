package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/internal/fakeapi"
	"github.com/settle-harness/settle/harness/internal/pki"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("The record of an operator's clients", func() {
	const kubernetes = "kube-controller-manager"
	var (
		s       *fakeapi.Server
		traffic *Traffic
		shared  bool
		send    func(ctx context.Context, method, path, body string, header http.Header) *http.Response
	)
	// annotated returns an object whose annotations one manager owns. Its entry's time never moves.
	annotated := func(version int, manager string, keys ...string) string {
		var values, owned []string
		for _, key := range keys {
			values, owned = append(values, fmt.Sprintf(`%q:"1"`, key)), append(owned, fmt.Sprintf(`"f:%s":{}`, key))
		}
		return fmt.Sprintf(`{"metadata":{"name":"a","namespace":"ns","uid":"a","resourceVersion":"%d","annotations":{%s},
			"managedFields":[{"manager":%q,"time":"2030-01-01T00:00:00Z","fieldsV1":{"f:metadata":{"f:annotations":{%s}}}}]}}`,
			version, strings.Join(values, ","), manager, strings.Join(owned, ","))
	}
	changes := func() (all []string) {
		s.Taped()
		s.Locked(func() {
			for _, e := range s.Events {
				if e.Change != nil {
					all = append(all, strings.TrimSpace(string(e.Change.Actor)+" "+e.Change.Writer))
				}
			}
		})
		return all
	}
	BeforeEach(func() { shared = false })
	JustBeforeEach(func(ctx SpecContext) {
		s = fakeapi.New()
		s.Items["configmaps"] = annotated(5, kubernetes, "other", "revision")
		traffic = NewTraffic(s.Watch(ctx, watch.Options{Shared: shared}))
		s.Locked(func() { s.Events = nil })
		pair, err := pki.New()
		Expect(err).NotTo(HaveOccurred())
		proxy, err := Serve(ctx, ServerOptions{Config: s.Config, Traffic: traffic, Certificate: pair})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(proxy.Close)
		client, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: pair.Cert}})
		Expect(err).NotTo(HaveOccurred())
		send = func(ctx context.Context, method, path, body string, header http.Header) *http.Response {
			request, err := http.NewRequestWithContext(ctx, method, proxy.URL+"/api/v1/namespaces/ns/"+path, strings.NewReader(body))
			Expect(err).NotTo(HaveOccurred())
			maps.Copy(request.Header, header)
			response, err := client.Do(request)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(response.Body.Close)
			return response
		}
	})
	// stores has the watch deliver an object before the write that stored it is answered.
	stores := func(object string) {
		s.Named = func(w http.ResponseWriter, _ *http.Request) {
			s.Send("configmaps", "MODIFIED", object)
			_, _ = io.WriteString(w, object)
		}
	}

	It("puts a removed field down to the operator, and its return to Kubernetes", func(ctx SpecContext) {
		stores(annotated(11, kubernetes, "other"))
		Expect(send(ctx, "PUT", "configmaps/a?fieldManager=mine", "", nil)).To(HaveHTTPStatus(200))
		s.Send("configmaps", "MODIFIED", annotated(12, kubernetes, "other", "revision"))
		Eventually(changes).Should(Equal([]string{"operator mine", "control-plane " + kubernetes}))
	})

	It("puts a removal that was none of the operator's requests down to a peer", func() {
		s.Send("configmaps", "MODIFIED", annotated(11, kubernetes, "other"))
		Eventually(changes).Should(Equal([]string{string(trace.Peer)}))
	})

	It("tells the operator's field managers from those of add-ons and distributions", func(ctx SpecContext) {
		stores(annotated(11, "mine", "a"))
		Expect(send(ctx, "PUT", "configmaps/a", "", http.Header{"User-Agent": {"mine/v1"}})).To(HaveHTTPStatus(200))
		s.Send("configmaps", "MODIFIED", annotated(12, "add-on", "b"))
		s.Send("configmaps", "MODIFIED", annotated(13, "k3s", "c"))
		Eventually(changes).Should(Equal([]string{"operator mine", "peer add-on", "control-plane k3s"}))
	})

	Context("on a cluster that others use", func() {
		BeforeEach(func() { shared = true })

		It("tells the operator from another with the same field manager", func(ctx SpecContext) {
			stores(annotated(11, "manager", "a"))
			Expect(send(ctx, "PUT", "configmaps/a?fieldManager=manager", "", nil)).To(HaveHTTPStatus(200))
			s.Send("configmaps", "MODIFIED", annotated(12, "manager", "a", "b"))
			Eventually(changes).Should(Equal([]string{"operator manager", "peer manager"}))
		})
	})

	for _, mediaType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		encode := func(object runtime.Object) string {
			info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
			return runtime.EncodeOrDie(scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion), object)
		}
		DescribeTable("has, for a delete in "+mediaType,
			func(ctx SpecContext, path string, dryRun []string, answer runtime.Object, want string) {
				s.Named = func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, encode(answer)) }
				Expect(send(ctx, "DELETE", path, encode(&metav1.DeleteOptions{DryRun: dryRun}), nil)).To(HaveHTTPStatus(200))
				Expect(s.Taped()).To(ConsistOf(want))
			},
			Entry("a dry run in the body", "configmaps/a", []string{metav1.DryRunAll}, &metav1.Status{}, "delete dry-run"),
			Entry("a real one", "configmaps/a", nil, &metav1.Status{}, "delete changed"),
			Entry("an empty collection", "configmaps", nil, &corev1.ConfigMapList{}, "deletecollection no-op"),
			Entry("a collection", "configmaps", nil, &corev1.ConfigMapList{Items: []corev1.ConfigMap{{Data: map[string]string{"a": "b"}}}}, "deletecollection changed"),
		)
	}

	It("has a watch over a WebSocket, which passes both ways and is no request in flight", func(ctx SpecContext) {
		s.Named = func(w http.ResponseWriter, _ *http.Request) {
			connection, stream, err := http.NewResponseController(w).Hijack()
			if err == nil {
				_, _ = io.WriteString(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
				_, _ = io.Copy(connection, stream)
				_ = connection.Close()
			}
		}
		response := send(ctx, "GET", "configmaps?watch=true", "", http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}})
		Expect(response.StatusCode).To(Equal(http.StatusSwitchingProtocols))
		Expect(traffic.Draining()).To(BeEmpty())
		_, watched := traffic.Reads(schema.GroupResource{Resource: "configmaps"})
		Expect(watched).To(BeTrue())
		Expect(io.WriteString(response.Body.(io.Writer), "ping\n")).Error().NotTo(HaveOccurred())
		Expect(bufio.NewReader(response.Body).ReadString('\n')).To(Equal("ping\n"))
	})
})
