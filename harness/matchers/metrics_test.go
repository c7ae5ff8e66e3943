package matchers_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	. "github.com/settle-harness/settle/harness/matchers"
	"github.com/settle-harness/settle/harness/record"
)

// suite is what a user's suite has: a namespace, a recording of it, and a manager in this process
// that answers each ConfigMap by copying its question.
type suite struct {
	Gomega

	client    kubernetes.Interface
	namespace string
	recording *Recording
}

func newSuite(g Gomega, cleanup func(func()), options Options) *suite {
	ctrl.SetLogger(logr.Discard())
	ctx, cancel := context.WithCancel(context.Background())
	s := &suite{Gomega: g, client: kubernetes.NewForConfigOrDie(AsTest(cfg)), namespace: "suite-" + rand.String(8)}
	g.Expect(s.client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, create)).NotTo(BeNil())
	options.Scope = record.Scope{Namespaces: []string{s.namespace}}
	var err error
	s.recording, err = Record(ctx, cfg, options)
	g.Expect(err).NotTo(HaveOccurred())

	manager, err := ctrl.NewManager(s.recording.Operator(cfg), ctrl.Options{
		Metrics: server.Options{BindAddress: "0"}, Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{s.namespace: {}}},
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(ctrl.NewControllerManagedBy(manager).Named(s.namespace).For(&corev1.ConfigMap{}).
		Complete(reconcile.AsReconciler(manager.GetClient(), reconcile.ObjectReconciler[*corev1.ConfigMap](answerer{manager.GetClient()})))).To(Succeed())
	var running sync.WaitGroup
	running.Go(func() { _ = manager.Start(ctx) })
	cleanup(func() {
		cancel()
		running.Wait()
		g.Expect(s.recording.Stop()).To(Succeed())
	})
	return s
}

type answerer struct{ client.Client }

func (a answerer) Reconcile(ctx context.Context, c *corev1.ConfigMap) (ctrl.Result, error) {
	switch c.Data["question"] {
	case c.Data["answer"]:
		return ctrl.Result{}, nil
	case "impossible":
		return ctrl.Result{}, errors.New("no answer")
	case "later":
		if wait := time.Until(c.CreationTimestamp.Add(2 * time.Second)); wait > 0 {
			return ctrl.Result{RequeueAfter: wait}, nil
		}
	case "never":
		return ctrl.Result{RequeueAfter: time.Hour}, nil
	case "hard":
		time.Sleep(time.Second) // A reconcile that thinks, with no request to show for it.
	}
	c.Data["answer"] = c.Data["question"]
	return ctrl.Result{}, a.Update(ctx, c)
}

func (s *suite) ask(name, question string) error {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"question": question}}
	_, err := s.client.CoreV1().ConfigMaps(s.namespace).Create(context.Background(), object, create)
	return err
}

func (s *suite) answer(name string) string {
	object, err := s.client.CoreV1().ConfigMaps(s.namespace).Get(context.Background(), name, metav1.GetOptions{})
	s.Expect(err).NotTo(HaveOccurred())
	return object.Data["answer"]
}

var _ = Describe("with the manager's metrics, Settle", func() {
	var s *suite
	BeforeEach(func() {
		// No spec could wait for this window.
		s = newSuite(Default, func(f func()) { DeferCleanup(f) }, Options{Metrics: metrics.Registry, QuietFor: 24 * time.Hour})
	})

	It("needs no quiet window, and waits for a slow reconcile", func() {
		for _, question := range []string{"easy", "hard"} {
			Expect(s.ask(question, question)).To(Succeed())
			Expect(s.recording).To(Settle())
			Expect(s.answer(question)).To(Equal(question))
		}
	})

	It("names a controller that only looks idle, and forgets it once it recovers", func(ctx SpecContext) {
		Expect(s.ask("a", "impossible")).To(Succeed())
		Expect(failure(s.recording, Settle(Within(time.Second)))).To(ContainSubstring("FAIL  not-ready  Controller/" + s.namespace))

		Expect(s.client.CoreV1().ConfigMaps(s.namespace).Delete(ctx, "a", metav1.DeleteOptions{})).To(Succeed())
		s.recording.Reset()
		Expect(s.ask("b", "easy")).To(Succeed())
		Expect(s.recording).To(Settle())
	})
})

var _ = Describe("with the manager's metrics and a timer, Settle", func() {
	var s *suite
	BeforeEach(func() {
		s = newSuite(Default, func(f func()) { DeferCleanup(f) }, Options{Metrics: metrics.Registry, QuietFor: 3 * time.Second})
	})

	It("waits for work that is put off, each time", func() {
		for _, name := range []string{"a", "b"} {
			Expect(s.ask(name, "later")).To(Succeed())
			Expect(s.recording).To(Settle())
			Expect(s.answer(name)).To(Equal("later"))
		}
	})

	It("does not wait for a timer that is longer than the window", func() {
		Expect(s.ask("a", "never")).To(Succeed())
		Expect(s.recording).To(Settle())
		Expect(s.answer("a")).To(BeEmpty())
	})
})

// BenchmarkMatchers times a spec that creates objects and then uses all three matchers, from its last
// write on.
func BenchmarkMatchers(b *testing.B) {
	for _, objects := range []int{1, 5000} {
		for _, mode := range []struct {
			name    string
			options Options
		}{{"window", Options{}}, {"metrics", Options{Metrics: metrics.Registry}}} {
			b.Run(fmt.Sprint(mode.name, "-", objects), func(b *testing.B) {
				s := newSuite(NewWithT(b), b.Cleanup, mode.options)
				s.Expect(s.ask("first", "easy")).To(Succeed())
				s.Eventually(s.answer, time.Minute).WithArguments("first").Should(Equal("easy"))
				var asking errgroup.Group
				asking.SetLimit(8)
				for i := range objects {
					asking.Go(func() error { return s.ask(fmt.Sprint("object-", i), "easy") })
				}
				s.Expect(asking.Wait()).To(Succeed())
				timed := func(unit string, matcher OmegaMatcher) {
					began := time.Now()
					s.Expect(s.recording).To(matcher)
					b.ReportMetric(time.Since(began).Seconds(), unit)
				}
				timed("s-Settle", Settle())
				timed("s-HaveChangedAtMost", HaveChangedAtMost(1, "ConfigMap", s.namespace+"/object-0"))
				timed("s-HaveNoRejectedWrites", HaveNoRejectedWrites())
			})
		}
	}
}
