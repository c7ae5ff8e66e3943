package proxy

import (
	"bufio"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/settle-harness/settle/harness/internal/fakeapi"
	"github.com/settle-harness/settle/harness/internal/watch"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/internal/pki"
)

var _ = Describe("Proxy", func() {
	var (
		s       *fakeapi.Server
		traffic *Traffic
		send    func(ctx context.Context, method, path, body string) *http.Response
	)
	BeforeEach(func(ctx SpecContext) {
		s = fakeapi.New()
		s.Items["configmaps"] = fakeapi.Object("a", 5)
		traffic = NewTraffic(s.Watch(ctx, watch.Options{}))
		s.Locked(func() { s.Events = nil })
		pair, err := pki.New()
		Expect(err).NotTo(HaveOccurred())
		proxy, err := Serve(ctx, ServerOptions{Config: s.Config, Traffic: traffic, Certificate: pair})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(proxy.Close)
		client, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: pair.Cert}})
		Expect(err).NotTo(HaveOccurred())
		send = func(ctx context.Context, method, path, body string) *http.Response {
			request, err := http.NewRequestWithContext(ctx, method, proxy.URL+"/api/v1/namespaces/ns/"+path, strings.NewReader(body))
			Expect(err).NotTo(HaveOccurred())
			response, err := client.Do(request)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(response.Body.Close)
			return response
		}
	})
	answer := func(code int, body string) {
		s.Named = func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(code)
			_, _ = io.WriteString(w, body)
		}
	}
	at := func(version string) runtime.Object {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "a", ResourceVersion: version}}
	}

	for _, mediaType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		DescribeTable("records, from an answer in "+mediaType,
			func(ctx SpecContext, method, path string, code int, object runtime.Object, want string) {
				info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
				body := runtime.EncodeOrDie(scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion), object)
				answer(code, body)
				Expect(send(ctx, method, path, "")).To(And(HaveHTTPStatus(code), HaveHTTPBody(body)))
				Expect(s.Taped()).To(ConsistOf(want))
			},
			Entry("a change", "PUT", "configmaps/a", 200, at("11"), "update changed"),
			Entry("a no-op", "PATCH", "configmaps/a", 200, at("5"), "patch no-op"),
			Entry("a dry run", "PUT", "configmaps/a?dryRun=All", 200, at("5"), "update dry-run"),
			Entry("a refusal", "PUT", "configmaps/a", 422, &metav1.Status{Message: "invalid"}, "update refused invalid"),
			Entry("a delete of nothing", "DELETE", "configmaps/b", 404, &metav1.Status{}, "delete no-op"),
			Entry("a create of what exists", "POST", "configmaps", 409, &metav1.Status{Reason: metav1.StatusReasonAlreadyExists}, "create no-op"),
			Entry("a forbidden read", "GET", "secrets", 403, &metav1.Status{}, "list refused the operator may not list secrets"),
		)
	}

	It("is not drained until the watch has shown a write, whose repetition is a no-op even so", func(ctx SpecContext) {
		answer(200, fakeapi.Object("a", 11))
		for range 2 {
			Expect(send(ctx, "PUT", "configmaps/a", "")).To(HaveHTTPStatus(200))
		}
		Expect(s.Taped()).To(Equal([]string{"update changed", "update no-op"}))
		Expect(traffic.Draining()).To(ContainSubstring("configmaps lags"))
		s.Send("configmaps", "MODIFIED", fakeapi.Object("a", 11))
		Eventually(traffic.Draining).Should(BeEmpty())
	})

	It("does not wait for the version of a deleted collection", func(ctx SpecContext) {
		answer(200, `{"kind":"ConfigMapList","metadata":{"resourceVersion":"99"},"items":[]}`)
		Expect(send(ctx, "DELETE", "configmaps", "")).To(HaveHTTPStatus(200))
		Expect(traffic.Draining()).To(BeEmpty())
		Expect(s.Taped()).To(ConsistOf("deletecollection no-op"))
	})

	It("learns a Secret that is refused, and passes its body on", func(ctx SpecContext) {
		const body = `{"stringData":{"a":"` + fakeapi.Telltale + `"}}`
		s.Named = func(w http.ResponseWriter, r *http.Request) {
			got, _ := io.ReadAll(r.Body)
			http.Error(w, string(got), http.StatusUnprocessableEntity)
		}
		Expect(send(ctx, "POST", "secrets", body)).To(HaveHTTPBody(body + "\n"))
		Expect(traffic.watcher.Secrets.Scrub(fakeapi.Telltale)).To(HavePrefix("REDACTED"))
	})

	It("shares HTTP/2 among watches, leaves gzip to the client, and adds no credential", func(ctx SpecContext) {
		s.Named = func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zip := gzip.NewWriter(w)
			_, _ = io.WriteString(zip, r.Proto+" "+r.Header.Get("Accept-Encoding")+r.Header.Get("Authorization"))
			_ = zip.Close()
		}
		Expect(send(ctx, "GET", "configmaps", "")).To(And(HaveField("Uncompressed", true), HaveHTTPBody("HTTP/1.1 gzip")))
		Expect(send(ctx, "GET", "configmaps?watch=true", "")).To(HaveHTTPBody("HTTP/2.0 gzip"))
	})

	It("streams a watch, which is not a request in flight", func(ctx SpecContext) {
		lines := make(chan string, 1)
		s.Named = func(w http.ResponseWriter, r *http.Request) { fakeapi.Feed(w, r, lines) }
		body := bufio.NewReader(send(ctx, "GET", "configmaps?watch=true", "").Body)
		Expect(traffic.Draining()).To(BeEmpty())
		count := traffic.Count()
		lines <- "one\n"
		Expect(body.ReadString('\n')).To(Equal("one\n"))
		Expect(traffic.Count()).To(BeNumerically(">", count))
	})
})
