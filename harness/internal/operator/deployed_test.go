package operator

import (
	"context"
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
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
	labels := map[string]string{"app": "operator"}
	BeforeEach(func() {
		client = fake.NewSimpleClientset(&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "operator"},
			Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}},
		}, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a-stranger"}})
		d = NewDeployed(client, &profile.Deploy{Deployment: "ns/operator"}, record.NewTape(trace.Header{}), record.NewSecrets(), io.Discard)
		DeferCleanup(d.following.Wait)
	})
	addPod := func(containers ...corev1.ContainerStatus) {
		Expect(client.Tracker().Add(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "operator-1", Labels: labels},
			Spec:       corev1.PodSpec{Containers: make([]corev1.Container, max(1, len(containers)))},
			Status:     corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: containers},
		})).To(Succeed())
	}
	replicas := func(ctx context.Context) int32 {
		deployment, err := client.AppsV1().Deployments("ns").Get(ctx, "operator", metav1.GetOptions{})
		Expect(err).NotTo(HaveOccurred())
		return *deployment.Spec.Replicas
	}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 2}}

	It("starts and stops by scaling, whatever other pods there are", func(ctx SpecContext) {
		Expect(d.Start(ctx, "")).To(Succeed())
		Expect(replicas(ctx)).To(BeEquivalentTo(1))
		Expect(d.Starting(ctx)).To(ContainSubstring("no pod yet"))
		Expect(d.Stop(ctx)).To(Succeed())
		Expect(replicas(ctx)).To(BeZero())
	})

	It("has not stopped while its pod is there", func(ctx SpecContext) {
		addPod()
		over, cancel := context.WithCancel(ctx)
		cancel()
		Expect(d.Stop(over)).To(MatchError(ContainSubstring("wait for the operator's pod")))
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
