package matchers_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apitypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	. "github.com/settle-harness/settle/harness/matchers"
	"github.com/settle-harness/settle/harness/observe"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const quiet = 200 * time.Millisecond

var create = metav1.CreateOptions{}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// answering returns a config whose requests get the status code that answer gives, unless that is 0.
func answering(answer func(*http.Request) int) *rest.Config {
	config := rest.CopyConfig(cfg)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if code := answer(r); code != 0 {
				return &http.Response{StatusCode: code, Body: io.NopCloser(strings.NewReader(`{"kind":"Status","message":"injected"}`))}, nil
			}
			return next.RoundTrip(r)
		})
	})
	return config
}

// failure returns the text with which the matcher fails under To.
func failure(recording *Recording, matcher types.GomegaMatcher) string {
	GinkgoHelper()
	Expect(matcher.Match(recording)).To(BeFalse())
	return matcher.FailureMessage(recording)
}

var _ = Describe("the matchers", func() {
	var (
		ctx       context.Context
		client    *kubernetes.Clientset
		namespace string
	)
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name, Namespace: namespace} }
	startWith := func(config *rest.Config, options Options) *Recording {
		GinkgoHelper()
		options.QuietFor = quiet
		recording, err := Record(ctx, config, options)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(recording.Stop)
		return recording
	}
	start := func(options Options) *Recording { return startWith(cfg, options) }
	set := func(ctx context.Context, client *kubernetes.Clientset, value string) error {
		patch := fmt.Appendf(nil, `{"data":{"mode":%q}}`, value)
		_, err := client.CoreV1().ConfigMaps(namespace).Patch(ctx, "settings", apitypes.MergePatchType, patch, metav1.PatchOptions{})
		return err
	}
	fight := func(values ...string) {
		keep(func(ctx context.Context, turn int) error {
			time.Sleep(10 * time.Millisecond) // The pace of the loop.
			return set(ctx, client, values[turn%len(values)])
		})
	}
	deployment := func() *appsv1.Deployment {
		labels := map[string]string{"app": "web"}
		return &appsv1.Deployment{ObjectMeta: named("web"), Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "example.com/web"}}},
			},
		}}
	}

	BeforeEach(func() {
		ctx, client = context.Background(), kubernetes.NewForConfigOrDie(cfg)
		made, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "spec-"}}, create)
		Expect(err).NotTo(HaveOccurred())
		namespace = made.Name
		settings := &corev1.ConfigMap{ObjectMeta: named("settings"), Data: map[string]string{"size": "small"}}
		Expect(client.CoreV1().ConfigMaps(namespace).Create(ctx, settings, create)).Error().To(Succeed())
	})

	It("name a fight, keep a Secret's value out of it, and agree with the trace", func() {
		secret := &corev1.Secret{ObjectMeta: named("key"), StringData: map[string]string{"key": "planted-value"}}
		Expect(client.CoreV1().Secrets(namespace).Create(ctx, secret, create)).Error().To(Succeed())
		path := filepath.Join(GinkgoT().TempDir(), "trace.jsonl.gz")
		recording := start(Options{Trace: path})
		fight("blue", "planted-value")

		Expect(failure(recording, Settle())).To(And(
			ContainSubstring("FAIL  fight  ConfigMap/"+namespace+"/settings"), ContainSubstring("data.mode"),
			ContainSubstring("blue"), ContainSubstring("REDACTED"), Not(ContainSubstring("planted")),
		))
		Expect(HaveChangedAtMost(10000, "ConfigMap", namespace+"/settings").Match(recording)).Error().To(MatchError(ErrInconclusive))

		Expect(recording.Stop()).To(Succeed())
		stored, err := verdict.Check(trace.File(path), new(verdict.EndStates), nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(stored.Scenarios).To(ConsistOf(HaveField("Findings", ConsistOf(HaveField("Class", trace.Fight)))))
		Expect(Settle().Match(recording)).Error().To(MatchError(ContainSubstring("stopped")))
	})

	It("let an accepted loop pass", func() {
		recording := start(Options{Accept: []trace.Accept{{Class: trace.Fight, Object: "ConfigMap/*/settings", Reason: "known"}}})
		fight("a", "b")
		Expect(recording).To(Settle())
	})

	It("do not take the test's own writes for a loop, and count them unless they are marked", func() {
		recording := start(Options{})
		marked := kubernetes.NewForConfigOrDie(AsTest(cfg))
		for turn := range 20 {
			Expect(set(ctx, client, fmt.Sprint(turn%2))).To(Succeed())
		}
		Expect(set(ctx, marked, "last")).To(Succeed())
		Expect(recording).To(Settle())
		Expect(recording).To(HaveChangedAtMost(20, "ConfigMap", namespace+"/settings"))
		Expect(set(ctx, client, "one more")).To(Succeed())
		Expect(failure(recording, HaveChangedAtMost(20, "ConfigMap", namespace+"/settings"))).
			To(And(ContainSubstring("FAIL  over-budget"), ContainSubstring("changed 21 times; the test allows 20")))

		recording.Reset()
		Expect(recording).To(HaveChangedAtMost(0, "ConfigMap", namespace+"/settings"))
		Expect(HaveChangedAtMost(1, "ConfigMap", namespace+"/typo").Match(recording)).Error().To(MatchError(ContainSubstring("not in the recording")))
		Expect(HaveChangedAtMost(1, "ConfigMap", "settings").Match(recording)).Error().To(MatchError(ContainSubstring("has a namespace")))
	})

	It("do not wait for controllers that a plain envtest lacks, unless told that they run", func() {
		bare, full := start(Options{}), start(Options{FullCluster: true})
		Expect(bare).To(Settle())
		Expect(client.AppsV1().Deployments(namespace).Create(ctx, deployment(), create)).Error().To(Succeed())
		Expect(failure(full, Settle(Within(300*time.Millisecond)))).To(ContainSubstring("has not rolled out"))

		orphan := &corev1.ConfigMap{ObjectMeta: named("orphan")}
		orphan.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: "gone"}}
		Expect(client.CoreV1().ConfigMaps(namespace).Create(ctx, orphan, create)).Error().To(Succeed())
		foreground := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}
		Expect(client.CoreV1().ConfigMaps(namespace).Delete(ctx, "settings", foreground)).To(Succeed())
		Expect(client.CoreV1().Namespaces().Delete(ctx, namespace, metav1.DeleteOptions{})).To(Succeed())
		Expect(bare).To(Settle(Within(2 * time.Second)))
	})

	It("name a finalizer that the operator never removes, until they are reset", func() {
		recording := start(Options{})
		held := &corev1.ConfigMap{ObjectMeta: named("held")}
		held.Finalizers = []string{"example.com/cleanup"}
		Expect(client.CoreV1().ConfigMaps(namespace).Create(ctx, held, create)).Error().To(Succeed())
		Expect(client.CoreV1().ConfigMaps(namespace).Delete(ctx, "held", metav1.DeleteOptions{})).To(Succeed())
		DeferCleanup(func() error {
			release := []byte(`{"metadata":{"finalizers":null}}`)
			_, err := client.CoreV1().ConfigMaps(namespace).Patch(ctx, "held", apitypes.MergePatchType, release, metav1.PatchOptions{})
			return err
		})
		Expect(failure(recording, Settle(Within(300*time.Millisecond)))).
			To(And(ContainSubstring("stuck-deletion"), ContainSubstring("example.com/cleanup")))
		recording.Reset()
		Expect(recording).To(Settle())
	})

	It("tell a rejected write from a conflict", func() {
		recording := start(Options{})
		Expect(HaveNoRejectedWrites().Match(recording)).Error().To(MatchError(ContainSubstring("recording.Operator")))
		operator := kubernetes.NewForConfigOrDie(recording.Operator(cfg))
		stale := &corev1.ConfigMap{ObjectMeta: named("settings")}
		stale.ResourceVersion = "1"
		_, err := operator.CoreV1().ConfigMaps(namespace).Update(ctx, stale, metav1.UpdateOptions{})
		Expect(err).To(MatchError(ContainSubstring("has been modified")))
		Expect(set(ctx, operator, "retried")).To(Succeed())
		Expect(recording).To(HaveNoRejectedWrites())

		invalid := deployment()
		invalid.Spec.Template.Labels = nil
		_, err = operator.AppsV1().Deployments(namespace).Create(ctx, invalid, create)
		Expect(err).To(MatchError(ContainSubstring("is invalid")))
		Expect(failure(recording, HaveNoRejectedWrites())).
			To(And(ContainSubstring("FAIL  rejected-write  Deployment/"+namespace+"/web"), ContainSubstring("422")))
	})

	It("name a write that keeps meeting server errors", func() {
		recording := start(Options{SettleWithin: 100 * time.Millisecond})
		down := recording.Operator(answering(func(*http.Request) int { return http.StatusInternalServerError }))
		for range 3 {
			Expect(set(ctx, kubernetes.NewForConfigOrDie(down), "a")).NotTo(Succeed())
		}
		Expect(failure(recording, HaveNoRejectedWrites())).To(ContainSubstring("500 injected"))
	})

	It("give no verdict while a request of the operator hangs", func() {
		recording := start(Options{SettleWithin: 100 * time.Millisecond})
		arrived, release := make(chan struct{}), make(chan struct{})
		defer close(release)
		slow := kubernetes.NewForConfigOrDie(recording.Operator(answering(func(*http.Request) int {
			close(arrived)
			<-release
			return http.StatusConflict
		})))
		go func() { _ = set(ctx, slow, "a") }()
		<-arrived
		Expect(Settle().Match(recording)).Error().To(And(MatchError(ErrInconclusive), MatchError(ContainSubstring("in flight"))))
	})

	// interrupted starts a recording, cuts its connections, and from then on has answer decide.
	interrupted := func(answer func(*http.Request) int) *Recording {
		var cut atomic.Bool
		config := answering(func(r *http.Request) int {
			if !cut.Load() {
				return 0
			}
			return answer(r)
		})
		dialer := connrotation.NewDialer(new(net.Dialer).DialContext)
		config.Dial = dialer.DialContext
		recording := startWith(config, Options{Scope: record.Scope{Kinds: []string{"configmaps"}}})
		cut.Store(true)
		dialer.CloseAll()
		return recording
	}

	It("fail under To and NotTo after a gap, until they are reset", func() {
		var expired atomic.Bool
		recording := interrupted(func(r *http.Request) int {
			if r.URL.Query().Has("watch") && !expired.Swap(true) {
				return http.StatusGone
			}
			return 0
		})
		Expect(Settle().Match(recording)).Error().To(MatchError(ErrInconclusive))
		for _, matcher := range []types.GomegaMatcher{Settle(), HaveChangedAtMost(9, "ConfigMap", namespace+"/settings"), HaveNoRejectedWrites()} {
			Expect(InterceptGomegaFailure(func() { Expect(recording).To(matcher) })).To(MatchError(ContainSubstring("may have been missed")))
			Expect(InterceptGomegaFailure(func() { Expect(recording).NotTo(matcher) })).To(MatchError(ContainSubstring("may have been missed")))
		}
		recording.Reset()
		Expect(recording).To(Settle())
	})

	It("keep a gap through a reset for as long as the kind cannot be read", func() {
		recording := interrupted(func(*http.Request) int { return http.StatusInternalServerError })
		Expect(Settle().Match(recording)).Error().To(MatchError(ErrInconclusive))
		recording.Reset()
		Expect(Settle().Match(recording)).Error().To(MatchError(ContainSubstring("may have been missed: 500 injected")))
	})

	It("refuse what they cannot judge", func() {
		stranger := rest.CopyConfig(cfg)
		stranger.Impersonate.UserName = "stranger"
		Expect(Record(ctx, stranger, Options{Scope: record.Scope{Kinds: []string{"secrets"}}})).Error().To(MatchError(ContainSubstring("secrets: not allowed")))
		Expect(Record(ctx, cfg, Options{Scope: record.Scope{Kinds: []string{"nonsense"}}})).Error().To(MatchError(observe.ErrUnknownKind))
		Expect(Record(ctx, cfg, Options{QuietFor: -1})).Error().To(MatchError(ContainSubstring("negative")))
		Expect(Settle().Match(cfg)).Error().To(MatchError(ContainSubstring("got *rest.Config")))
		Expect(Settle(Within(0), WithMaxChanges(0)).Match(nil)).Error().To(MatchError(MatchRegexp("(?s)Within.*WithMaxChanges")))
	})
})
