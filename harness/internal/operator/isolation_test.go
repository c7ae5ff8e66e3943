package operator

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/pki"
	"github.com/settle-harness/settle/harness/internal/proc"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

const (
	asTenant    = "as-tenant"
	accountPath = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// The test binary acts as an operator that works only in a Pod. It serves on fixed ports, with the
// certificate from the usual path, what the API server told it.
var _ = func() bool {
	if len(os.Args) < 2 || os.Args[1] != asTenant {
		return false
	}
	panic(tenant())
}()

func tenant() error {
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	answer, err := fetch(context.Background(), client, config.Host)
	if err != nil {
		return err
	}
	page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "controller_runtime_reconcile_total{controller=%q,result=\"success\"} 1\n", answer)
	})
	go func() { panic(http.ListenAndServe("127.0.0.1:8080", page)) }() //nolint:gosec // It serves one test.
	const certs = "/tmp/k8s-webhook-server/serving-certs/"
	return http.ListenAndServeTLS("127.0.0.1:9443", certs+"tls.crt", certs+"tls.key", page) //nolint:gosec // It serves one test.
}

func fetch(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

var _ = Describe("An operator with a Pod", func() {
	var (
		o   LocalOptions
		p   *profile.Operator
		api *httptest.Server
	)
	BeforeEach(func() {
		watchdog, err := proc.NewWatchdog()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(watchdog.Close)
		certificate, err := pki.New()
		Expect(err).NotTo(HaveOccurred())
		pair, err := tls.X509KeyPair(certificate.Cert, certificate.Key)
		Expect(err).NotTo(HaveOccurred())
		api = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) //nolint:gosec // No browser reads it.
		}))
		api.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
		api.StartTLS()
		DeferCleanup(api.Close)
		dir := GinkgoT().TempDir()
		o = LocalOptions{
			Profile: &profile.Profile{Dir: dir}, Watchdog: watchdog, Tape: record.NewTape(trace.Header{}), Secrets: record.NewSecrets(),
			Certificate: certificate, Server: api.URL, Token: "first", LogDir: dir, WebhookHost: "127.0.0.1",
		}
		p = &o.Profile.Operator
		p.Name, p.Pod = "operator", &profile.Pod{Name: "shop-0", Namespace: "shops", Isolation: profile.IsolationPreferred}
	})
	start := func(ctx context.Context, command ...string) *Local {
		GinkgoHelper()
		p.Versions = map[string]profile.Version{profile.Current: {Command: command}}
		l, err := NewLocal(ctx, o)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(l.Close)
		Expect(l.Start(ctx, profile.Current)).To(Succeed())
		return l
	}
	output := func(ctx context.Context, script string) []string {
		GinkgoHelper()
		l := start(ctx, "/bin/sh", "-c", script+"; exit 7")
		Eventually(l.Crash).ShouldNot(BeNil())
		Expect(l.Crash().Exit).To(Equal("exit status 7"))
		return l.Crash().LogTail
	}

	It("keeps the host's network without isolation, and is not told that it is in a cluster", func(ctx SpecContext) {
		p.Pod.Isolation = profile.IsolationNone
		Expect(Missing(*p)).To(Succeed())
		ours, _ := os.Readlink("/proc/self/ns/net")
		Expect(output(ctx, `echo "$POD_NAMESPACE/$POD_NAME,$KUBERNETES_SERVICE_HOST,$(readlink /proc/self/ns/net)"`)).To(ConsistOf("shops/shop-0,," + ours))
	})

	DescribeTable("sees its volumes and its image's files, as the cluster has them", func(ctx SpecContext, isolation profile.Isolation, prefix string) {
		if err := IsolationRefused(); err != nil && isolation != profile.IsolationNone {
			Skip(err.Error())
		}
		named := corev1.LocalObjectReference{Name: "settings"}
		settings := []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: named}}}
		p.Pod.Isolation, p.Pod.Volumes = isolation, []profile.Volume{
			{Path: "/settle-test.yaml", SubPath: "size", Sources: settings}, {Path: "/etc/settle-test/all", Sources: settings},
			{Path: "/settle-test-certs", Sources: []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{LocalObjectReference: named}}}},
		}
		Expect(os.WriteFile(filepath.Join(o.Profile.Dir, "asset"), []byte("copied"), 0o600)).To(Succeed())
		p.Copy, o.Volumes = map[string]string{"/opt/settle-test/asset": filepath.Join(o.Profile.Dir, "asset")}, NewVolumes(p.Pod)
		observe := func(namespace, size string) {
			o.Volumes.Observe(catalog.Resource{Kind: "ConfigMap"}, `{"metadata":{"namespace":"`+namespace+`","name":"settings"},"data":{"size":"`+size+`"}}`, false)
		}
		observe("shops", "1")
		const script = `until [ "$(cat "$2/size")" = 2 ]; do sleep 0.02; done; echo "$1"; cat "$1" "$4"; echo; head -1 "$3/tls.crt"`
		l := start(ctx, "/bin/sh", "-c", script, "sh", "/settle-test.yaml", "/etc/settle-test/all", "/settle-test-certs", "/opt/settle-test/asset")
		observe("elsewhere", "3")
		observe("shops", "2")
		Eventually(l.Crash, time.Minute).ShouldNot(BeNil())
		Expect(l.Crash().LogTail).To(HaveExactElements(MatchRegexp("^"+prefix+"/settle-test.yaml$"), "2copied", "-----BEGIN CERTIFICATE-----"))
		Expect("/settle-test.yaml").NotTo(BeAnExistingFile())
	}, Entry("mounted", profile.IsolationPreferred, ""), Entry("or else under other names", profile.IsolationNone, ".+"))

	Context("in namespaces", func() {
		BeforeEach(func() {
			if err := IsolationRefused(); err != nil {
				Skip(err.Error())
			}
		})

		It("runs twice on the same fixed ports, and is reached for health, metrics and webhooks", func(ctx SpecContext) {
			self, err := os.Executable()
			Expect(err).NotTo(HaveOccurred())
			p.Metrics, p.Health, p.Webhooks = "http://localhost:8080/metrics", "http://127.0.0.1:8080/healthz", &profile.Webhooks{Port: "9443"}
			instances := map[string]*Local{}
			for _, token := range []string{"first", "second"} {
				o.Token = token
				instances[token] = start(ctx, self, asTenant)
			}
			apiServer, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: o.Certificate.CA}})
			Expect(err).NotTo(HaveOccurred())
			for token, l := range instances {
				Eventually(l.Starting).WithContext(ctx).Should(BeEmpty(), func() string { return fmt.Sprint(l.Crash()) })
				Expect(l.FindMetrics(ctx)).To(Equal("http://127.0.0.1:8080/metrics"))
				controllers, _, err := l.Scrape(ctx)
				Expect(err).NotTo(HaveOccurred())
				Expect(controllers).To(ConsistOf(HaveField("Name", token)))
				Expect(fetch(ctx, apiServer, l.members[0].webhookURL)).To(ContainSubstring(token))
			}
		})

		It("has only loopback, on which nothing of the host's listens", func(ctx SpecContext) {
			Expect(output(ctx, `tail -n +3 /proc/net/dev | cut -d: -f1 | tr -d ' '`)).To(And(ContainElement("lo"), Not(ContainElement(HavePrefix("e")))))
			dialer := start(ctx, "sleep", "600").sandbox.network.dialer()
			Expect(dialer.DialContext(ctx, "tcp", api.Listener.Addr().String())).Error().To(MatchError(syscall.ECONNREFUSED))
			direct, err := new(net.Dialer).DialContext(ctx, "tcp", api.Listener.Addr().String())
			Expect(err).NotTo(HaveOccurred())
			Expect(direct.Close()).To(Succeed())
		})

		It("sees its name, its namespace and the user's files, and leaves the host as it was", func(ctx SpecContext) {
			host := func() []string {
				name, _ := os.Hostname()
				hosts, _ := os.ReadFile("/etc/hosts")
				_, secrets := os.Stat("/var/run/secrets")
				_, certs := os.Stat("/tmp/k8s-webhook-server")
				return []string{name, string(hosts), fmt.Sprint(secrets, certs)}
			}
			before := host()
			Expect(output(ctx, `uname -n; cat `+accountPath+`/namespace; echo; grep -c shop-0 /etc/hosts; id -u; grep CapAmb /proc/self/status; echo hello >note`)).
				To(HaveExactElements("shop-0", "shops", "1", strconv.Itoa(os.Geteuid()), HaveSuffix("0000000000000000")))
			Expect(os.ReadFile(filepath.Join(o.Profile.Dir, "note"))).To(BeEquivalentTo("hello\n"))
			Expect(host()).To(Equal(before))
		})

		It("names a command that is not there", func(ctx SpecContext) {
			p.Versions = map[string]profile.Version{profile.Current: {Command: []string{"./absent"}}}
			l, err := NewLocal(ctx, o)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(l.Close)
			Expect(l.Start(ctx, profile.Current)).To(MatchError(MatchRegexp(`^start operator: .*absent`)))
		})

		DescribeTable("leaves no child behind",
			func(ctx SpecContext, end func(*Local)) {
				path := filepath.Join(o.Profile.Dir, "pipe")
				Expect(syscall.Mkfifo(path, 0o600)).To(Succeed())
				l := start(ctx, "/bin/sh", "-c", "exec 3>pipe; sleep 600 & echo >&3; wait")
				pipe, err := os.Open(path)
				Expect(err).NotTo(HaveOccurred())
				DeferCleanup(pipe.Close)
				Expect(pipe.Read(make([]byte, 1))).To(Equal(1))
				end(l)
				ended := make(chan struct{})
				go func() { _, _ = io.ReadAll(pipe); close(ended) }()
				Eventually(ended).Should(BeClosed())
			},
			Entry("when stopped", func(l *Local) { Expect(l.Stop(context.Background())).To(Succeed()) }),
			Entry("when only the watchdog is left", func(l *Local) { l.Watchdog.Close() }),
			Entry("when the namespaces' holder ends", func(l *Local) { l.sandbox.network.pod.Close() }),
		)
	})
})
