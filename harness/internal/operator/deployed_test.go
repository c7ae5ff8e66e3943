package operator

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

var _ = Describe("Deployed", func() {
	var (
		client *fake.Clientset
		d      *Deployed
	)
	labels := map[string]string{"app": "operator", appsv1.DefaultDeploymentUniqueLabelKey: "abc"}
	BeforeEach(func() {
		client = fake.NewSimpleClientset(&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "operator"},
			Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}},
		}, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a-stranger", Labels: labels}})
		d = NewDeployed(DeployedOptions{
			Profile: &profile.Profile{Operator: profile.Operator{Deploy: &profile.Deploy{Deployment: "ns/operator"}}},
			Writer:  client, Reader: client, Tape: record.NewTape(trace.Header{}), Secrets: record.NewSecrets(), Log: io.Discard,
		})
		d.selector = "app=operator"
		DeferCleanup(d.Close)
	})
	addPod := func(containers ...corev1.ContainerStatus) {
		Expect(client.Tracker().Add(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "operator-1", Labels: labels, OwnerReferences: []metav1.OwnerReference{
				{Name: "operator-abc", Controller: new(true)},
			}},
			Spec:   corev1.PodSpec{Containers: make([]corev1.Container, max(1, len(containers)))},
			Status: corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: containers},
		})).To(Succeed())
	}
	replicas := func(ctx context.Context) int32 {
		deployment, err := client.AppsV1().Deployments("ns").Get(ctx, "operator", metav1.GetOptions{})
		Expect(err).NotTo(HaveOccurred())
		return *deployment.Spec.Replicas
	}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 2}}

	It("starts and stops by scaling, and releases no lease but its pod's", func(ctx SpecContext) {
		for name, holder := range map[string]string{"mine": "operator-1_7f", "theirs": "a-stranger_7f"} {
			Expect(client.Tracker().Add(&coordinationv1.Lease{
				ObjectMeta: metav1.ObjectMeta{Namespace: "elsewhere", Name: name}, Spec: coordinationv1.LeaseSpec{HolderIdentity: &holder},
			})).To(Succeed())
		}
		addPod(corev1.ContainerStatus{State: running})
		Expect(d.Start(ctx, "")).To(Succeed())
		Expect(replicas(ctx)).To(BeEquivalentTo(1))
		Expect(client.CoreV1().Pods("ns").Delete(ctx, "operator-1", metav1.DeleteOptions{})).To(Succeed())
		Expect(d.Starting(ctx)).To(ContainSubstring("no pod yet"))
		Expect(d.Stop(ctx)).To(Succeed())
		Expect(replicas(ctx)).To(BeZero())
		Expect(client.CoordinationV1().Leases("").List(ctx, metav1.ListOptions{})).To(HaveField("Items", ConsistOf(HaveField("Name", "theirs"))))
	})

	It("does not wait for an image that cannot be pulled", func(ctx SpecContext) {
		addPod(corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}})
		Expect(d.Start(ctx, "")).To(MatchError(ContainSubstring("operator.deploy.images")))
	})

	It("cuts the pod off from the proxy while it is stopped", func(ctx SpecContext) {
		proxy := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(proxy.Close)
		var err error
		d.Entrance, err = NewEntrance(ctx, "127.0.0.1")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(d.Entrance.Close)
		d.Entrance.LeadTo(ctx, proxy.Listener.Addr().String())
		call := func() error {
			_, err := d.pages.get(ctx, "http://127.0.0.1:"+d.Entrance.Port)
			return err
		}
		Expect(d.Stop(ctx)).To(Succeed())
		addPod(corev1.ContainerStatus{State: running})
		Expect(d.Start(ctx, "")).To(Succeed())
		Expect(d.Hint()).To(ContainSubstring("never reached settle"))
		Expect(call()).To(MatchError(HavePrefix("404")))
		Expect(d.Hint()).To(BeEmpty())

		over, cancel := context.WithCancel(ctx)
		cancel()
		Expect(d.Stop(over)).To(MatchError(ContainSubstring("wait for the operator's pod")))
		Expect(call()).To(MatchError(Not(HavePrefix("404"))))
	})

	DescribeTable("says why it is not up",
		func(ctx SpecContext, why string, containers ...corev1.ContainerStatus) {
			addPod(containers...)
			Expect(d.Starting(ctx)).To(MatchRegexp(why))
			Expect(d.Crash()).To(BeNil())
		},
		Entry("unscheduled", "Pending$"),
		Entry("no image", "ErrImagePull$", corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}),
		Entry("not ready", "not ready$", corev1.ContainerStatus{State: running}),
		Entry("up", "^$", corev1.ContainerStatus{State: running, Ready: true}),
	)

	It("keeps the log of a container that ended", func(ctx SpecContext) {
		addPod(corev1.ContainerStatus{State: ended})
		Expect(d.Starting(ctx)).To(ContainSubstring("has failed"))
		Expect(d.Crash()).To(Equal(&trace.Process{Name: "operator", Exit: "exit status 2", LogTail: []string{"fake logs"}}))
	})

	DescribeTable("notices a crash",
		func(ctx SpecContext, containers ...corev1.ContainerStatus) {
			addPod(containers...)
			d.Starting(ctx)
			Expect(d.Crash()).NotTo(BeNil())
		},
		Entry("that the kubelet has made good", corev1.ContainerStatus{State: running, Ready: true, LastTerminationState: ended}),
		Entry("behind a sidecar that is not ready", corev1.ContainerStatus{State: running}, corev1.ContainerStatus{State: ended}),
	)
})
