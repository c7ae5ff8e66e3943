package main

import (
	"context"
	"crypto/rand"
	"log"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/settle-harness/settle/harness/trace"
)

const growerCommand = "test-grower"

var _ = testOperator(growerCommand, grow)

// grow is an operator with no metrics. While the ConfigMap "job" exists, it adds ten ConfigMaps a
// second, with random names and no owner.
func grow([]string) {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	configMaps, ctx := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default"), context.Background()
	for range time.Tick(100 * time.Millisecond) {
		if _, err := configMaps.Get(ctx, "job", metav1.GetOptions{}); err != nil {
			continue
		}
		request := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "request-" + strings.ToLower(rand.Text()[:5])}}
		if _, err := configMaps.Create(ctx, request, metav1.CreateOptions{}); err != nil {
			log.Println(err)
		}
	}
}

var _ = It("exploring an operator that keeps adding randomly named objects ends with one finding", Label("long"), func() {
	w := newWorkspace()
	w.write("job.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: job}}")
	w.write("settle.yaml", `apiVersion: settle/v1
kind: Profile
bounds: {quietFor: 500ms}
components:
  job: {manifest: job.yaml}
operator:
  command: ["${SETTLE}", `+growerCommand+`]
`)
	Eventually(w.start("explore", "--only", "orders", "--settle-within", "5s"), 3*time.Minute).Should(gexec.Exit(1))
	report := w.report("settle-out")
	Expect(report.Findings).To(ConsistOf(And(HaveField("Class", trace.UnboundedGrowth), HaveField("Object.Name", "request-*"))))
	Expect(report.Coverage.Transitions).To(Equal(2))
})
