package mocks

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/testenv"
)

// TestMain lets the test binary act as a mock, which counts its requests.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "mock" {
		os.Exit(m.Run())
	}
	var count atomic.Int64
	log.Fatal(http.ListenAndServe(os.Args[2], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:gosec // It is a test's.
		if r.URL.Path == "/quit" {
			os.Exit(1)
		}
		_, _ = fmt.Fprint(w, r.Host, " ", count.Add(1))
	})))
}

func TestMocks(t *testing.T) { testenv.Run(t, "mocks") }

var _ = Describe("Mocks", func() {
	var (
		m      *Mocks
		client *http.Client
	)
	open := func(ctx context.Context, command ...string) error {
		watchdog, err := proc.NewWatchdog()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(watchdog.Close)
		self, err := os.Executable()
		Expect(err).NotTo(HaveOccurred())
		m = &Mocks{}
		DeferCleanup(m.Close)
		Expect(m.Open(ctx, Options{
			Profile:  &profile.Profile{Operands: profile.Operands{Mocks: []profile.Mock{{Service: "broker", Port: 80, Command: command}}}},
			Watchdog: watchdog, Secrets: record.NewSecrets(), Settle: self, LogDir: GinkgoT().TempDir(),
			Resolve: func(_ context.Context, host string) (trace.Ref, bool) {
				name, ok := strings.CutSuffix(host, ".ns.svc")
				return trace.Ref{Kind: "Service", Namespace: "ns", Name: name}, ok
			},
		})).To(Succeed())
		client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: m.Address()})}}
		return m.Restart(ctx)
	}
	get := func(ctx context.Context, address string) (*http.Response, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		Expect(err).NotTo(HaveOccurred())
		return client.Do(request)
	}

	It("get a Service's traffic and no other, start afresh, and are missed when they end", func(ctx SpecContext) {
		Expect(open(ctx, "${SETTLE}", "mock", "127.0.0.1:${MOCK_PORT}")).To(Succeed())
		Expect(get(ctx, "http://broker.ns.svc/")).To(HaveHTTPBody("broker.ns.svc 1"))
		Expect(get(ctx, "http://broker.ns.svc:80/")).To(HaveHTTPBody("broker.ns.svc:80 2"))
		// The tunnel ends at the mock, which speaks no TLS.
		Expect(get(ctx, "https://broker.ns.svc:80/")).Error().To(MatchError(http.ErrSchemeMismatch))

		Expect(get(ctx, "http://broker.ns.svc:81/")).To(HaveField("Status", HaveSuffix("runs nothing in Service/ns/broker")))
		Expect(get(ctx, "https://other.ns.svc/")).Error().To(MatchError(HaveSuffix("runs nothing in Service/ns/other")))
		Expect(get(ctx, "http://outside.invalid/")).To(HaveField("Status", HaveSuffix("no mock for this host")))

		Expect(m.Restart(ctx)).To(Succeed())
		Expect(get(ctx, "http://broker.ns.svc/")).To(HaveHTTPBody("broker.ns.svc 1"))
		Expect(m.Err()).To(Succeed())
		Expect(get(ctx, "http://broker.ns.svc/quit")).To(HaveHTTPStatus(http.StatusBadGateway))
		Eventually(m.Err, "1m").Should(MatchError(HavePrefix("the mock of broker: it has ended")))
	})

	It("do not start if one ends at once", func(ctx SpecContext) {
		Expect(open(ctx, "false")).To(MatchError(ContainSubstring("mock-1.log")))
	})
})
