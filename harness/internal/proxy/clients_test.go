package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"strings"

	"github.com/gorilla/websocket"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/cert"

	"github.com/settle-harness/settle/harness/internal/fakeapi"
	"github.com/settle-harness/settle/harness/internal/pki"
	"github.com/settle-harness/settle/harness/internal/watch"
)

// strictly adds to Go's checks those of rustls and of OpenSSL's strict mode.
func strictly(state tls.ConnectionState) error {
	switch chain := state.VerifiedChains[0]; {
	case chain[0].IsCA:
		return errors.New("an authority is used as the server's own certificate")
	case len(chain) < 2 || chain[1].KeyUsage&x509.KeyUsageCertSign == 0:
		return errors.New("no authority has signed the certificate")
	case len(chain[0].AuthorityKeyId) == 0:
		return errors.New("the certificate does not identify its authority's key")
	}
	return nil
}

func next(connection *websocket.Conn) (string, error) {
	_, message, err := connection.ReadMessage()
	return string(message), err
}

var _ = Describe("A client in another language", func() {
	var (
		s       *fakeapi.Server
		traffic *Traffic
		proxy   *Server
		trust   *tls.Config
	)
	BeforeEach(func(ctx SpecContext) {
		s = fakeapi.New()
		traffic = NewTraffic(s.Watch(ctx, watch.Options{}))
		pair, err := pki.New()
		Expect(err).NotTo(HaveOccurred())
		proxy, err = Serve(ctx, ServerOptions{Config: s.Config, Traffic: traffic, Certificate: pair})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(proxy.Close)
		roots, err := cert.NewPoolFromBytes(pair.CA)
		Expect(err).NotTo(HaveOccurred())
		trust = &tls.Config{RootCAs: roots, VerifyConnection: strictly, MinVersion: tls.VersionTLS12}
	})

	It("verifies the certificate strictly, which one that is its own authority fails", func(ctx SpecContext) {
		connection, err := (&tls.Dialer{Config: trust}).DialContext(ctx, "tcp", strings.TrimPrefix(proxy.URL, "https://"))
		Expect(err).NotTo(HaveOccurred())
		defer func() { _ = connection.Close() }()
		authority := connection.(*tls.Conn).ConnectionState().VerifiedChains[0][1:]
		Expect(strictly(tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{authority}})).To(MatchError(ContainSubstring("server's own")))
	})

	Describe("that watches over a WebSocket", func() {
		var client, server *websocket.Conn
		BeforeEach(func(ctx SpecContext) {
			accepted := make(chan *websocket.Conn, 1)
			s.Named = func(w http.ResponseWriter, r *http.Request) {
				connection, _ := new(websocket.Upgrader).Upgrade(w, r, nil)
				accepted <- connection
			}
			address := "wss" + strings.TrimPrefix(proxy.URL, "https") + "/api/v1/namespaces/ns/configmaps?watch=true"
			connection, response, err := (&websocket.Dialer{TLSClientConfig: trust}).DialContext(ctx, address, nil)
			Expect(err).NotTo(HaveOccurred())
			Expect(response.Body.Close()).To(Succeed())
			client, server = connection, <-accepted
			DeferCleanup(func() { _, _ = client.Close(), server.Close() })
		})

		It("is known to watch, has no request in flight, and has its deliveries counted", func() {
			_, watched := traffic.Reads(schema.GroupResource{Resource: "configmaps"})
			Expect(watched).To(BeTrue())
			Eventually(traffic.Busy).Should(BeEmpty())
			count := traffic.Count()
			Expect(server.WriteMessage(websocket.TextMessage, []byte("one"))).To(Succeed())
			Expect(next(client)).To(Equal("one"))
			Expect(traffic.Count()).To(BeNumerically(">", count))
		})

		It("is waited for when the API server ends the watch", func() {
			Expect(server.Close()).To(Succeed())
			Expect(next(client)).Error().To(HaveOccurred())
			Expect(client.Close()).To(Succeed())
			Eventually(traffic.Busy).Should(ContainSubstring("watch on configmaps is reconnecting"))
		})

		It("loses the watch when the proxy closes", func() {
			proxy.Close()
			Expect(next(client)).Error().To(HaveOccurred())
			Expect(next(server)).Error().To(HaveOccurred())
		})
	})
})
