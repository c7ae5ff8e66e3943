package matchers_test

import (
	"context"
	"fmt"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/settle-harness/settle/harness/matchers"
)

// Here cfg is what envtest's Start returned. In Ginkgo, use the global Expect and DeferCleanup(recording.Stop).
func Example() {
	ctx := context.Background()
	g := gomega.NewGomega(func(message string, _ ...int) { fmt.Println(message) })

	recording, err := matchers.Record(ctx, cfg, matchers.Options{QuietFor: 200 * time.Millisecond})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer func() { g.Expect(recording.Stop()).To(gomega.Succeed()) }()

	// A manager would be built from this config. This operator makes an object in two writes.
	operator := kubernetes.NewForConfigOrDie(recording.Operator(cfg)).CoreV1().ConfigMaps("default")
	made, err := operator.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "example-"}}, metav1.CreateOptions{})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	made.Data = map[string]string{"mode": "ready"}
	g.Expect(operator.Update(ctx, made, metav1.UpdateOptions{})).Error().To(gomega.Succeed())

	fmt.Println("settles:", g.Expect(recording).To(matchers.Settle(matchers.Within(30*time.Second))))
	fmt.Println("two changes:", g.Expect(recording).To(matchers.HaveChangedAtMost(2, "ConfigMap", "default/"+made.Name)))
	fmt.Println("none rejected:", g.Expect(recording).To(matchers.HaveNoRejectedWrites()))
	// Output:
	// settles: true
	// two changes: true
	// none rejected: true
}
