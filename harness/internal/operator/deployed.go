package operator

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/settle-harness/settle/harness/internal/metrics"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// DeployedOptions is what a [Deployed] operator needs.
type DeployedOptions struct {
	Profile *profile.Profile
	// Writer's requests are waited for. Those of Reader and Config are no part of the cluster's traffic,
	// since each sample makes some.
	Writer, Reader kubernetes.Interface
	Config         *rest.Config
	// Entrance is nil if the operator calls the API server itself.
	Entrance     *Entrance
	MetricsToken string
	Tape         *record.Tape
	Secrets      *record.Secrets
	Log          io.Writer
}

// Deployed is an operator that runs in the cluster, from manifests that have been applied with no
// replica. It is stopped and started by scaling its Deployment. It is safe for concurrent use.
type Deployed struct {
	DeployedOptions

	namespace, name string
	log             *logbook
	pages           pages

	mu sync.Mutex
	// selector is empty while the operator is stopped.
	selector string
	// pod is the one whose log is followed, until unfollow is called.
	pod       string
	unfollow  context.CancelFunc
	following sync.WaitGroup
	// silent holds the webhooks that have not answered since the start.
	silent []webhookService
	tunnel *tunnel
	crash  *trace.Process
	// hasRun means that a container has started at some time.
	hasRun bool
}

// NewDeployed returns the operator.
func NewDeployed(o DeployedOptions) *Deployed {
	namespace, name, _ := strings.Cut(o.Profile.Operator.Deploy.Deployment, "/")
	return &Deployed{
		DeployedOptions: o, namespace: namespace, name: name, unfollow: func() {}, pages: newPages(&net.Dialer{}, o.MetricsToken),
		log: &logbook{name: "operator", file: o.Log, tape: o.Tape, secrets: o.Secrets},
	}
}

func (d *Deployed) scale(ctx context.Context, replicas int) (*appsv1.Deployment, error) {
	deployment, err := d.Writer.AppsV1().Deployments(d.namespace).Patch(ctx, d.name, types.MergePatchType,
		fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas), metav1.PatchOptions{})
	if err != nil {
		return nil, fmt.Errorf("scale the operator's Deployment: %w", err)
	}
	return deployment, nil
}

// pods returns those of the Deployment. Another workload of the manifests may have the same labels.
func (d *Deployed) pods(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := d.Reader.CoreV1().Pods(d.namespace).List(ctx, metav1.ListOptions{LabelSelector: d.selector})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner == nil || owner.Name != d.name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	}), nil
}

// Start implements [Operator]. It returns once Kubernetes has started a container, so that the time to
// schedule it and pull its image is not the operator's. A deployed operator has one version.
func (d *Deployed) Start(ctx context.Context, _ string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.Entrance.setShut(false)
	deployment, err := d.scale(ctx, 1)
	if err != nil {
		return err
	}
	d.selector, d.pod, d.crash = metav1.FormatLabelSelector(deployment.Spec.Selector), "", nil
	d.silent = webhookServices(slices.Concat(d.Profile.Operator.Deploy.Objects, d.Profile.Setup.CRDs))
	var why string
	err = poll.Patiently(ctx, func() string {
		if why = d.look(ctx); d.pod != "" || lacksImage(why) {
			return ""
		}
		return why
	})
	if lacksImage(why) {
		return fmt.Errorf("%s\nOn kind, list a local image under operator.deploy.images", why)
	}
	return err
}

func lacksImage(why string) bool {
	return slices.ContainsFunc([]string{"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"},
		func(reason string) bool { return strings.Contains(why, reason) })
}

// Stop implements [Operator].
func (d *Deployed) Stop(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.selector == "" {
		return nil
	}
	d.hangUp() // What it logs from here on is about being cut off.
	d.Entrance.setShut(true)
	if _, err := d.scale(ctx, 0); err != nil {
		return err
	}
	err := poll.Patiently(ctx, func() string {
		if pods, err := d.pods(ctx); err != nil || len(pods) > 0 {
			return "wait for the operator's pod to end"
		}
		return ""
	})
	if err != nil {
		return err
	}
	d.selector = ""
	return d.releaseLeases(ctx)
}

// Close stops reading the operator's log and metrics, and leaves it as it is.
func (d *Deployed) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hangUp()
}

func (d *Deployed) hangUp() {
	d.unfollow()
	d.following.Wait()
	d.log.takeTail()
	d.closeTunnel()
}

// releaseLeases deletes those that name the ended Pod as their holder, so that the next need not wait for them
// to expire. Without the proxy, nothing else tells which are the operator's.
func (d *Deployed) releaseLeases(ctx context.Context) error {
	if d.Entrance != nil || d.pod == "" {
		return nil
	}
	leases, err := d.Reader.CoordinationV1().Leases("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("find the operator's leases: %w", err)
	}
	for _, lease := range leases.Items {
		if holder := lease.Spec.HolderIdentity; holder == nil || !strings.HasPrefix(*holder, d.pod) {
			continue
		}
		err := d.Writer.CoordinationV1().Leases(lease.Namespace).Delete(ctx, lease.Name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion))
		if runtimeclient.IgnoreNotFound(err) != nil {
			return fmt.Errorf("release the operator's lease: %w", err)
		}
	}
	return nil
}

// Starting implements [Operator]. It also notices a crash.
func (d *Deployed) Starting(ctx context.Context) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.selector == "" {
		return "the operator is stopped"
	}
	if why := d.look(ctx); why != "" {
		return why
	}
	if d.silent = slices.DeleteFunc(d.silent, func(s webhookService) bool { return d.answers(ctx, s) }); len(d.silent) > 0 {
		return "the Service " + d.silent[0].name + " does not serve the operator's webhooks yet"
	}
	return ""
}

// answers reports whether a Service leads to something that listens, whatever that makes of the request.
func (d *Deployed) answers(ctx context.Context, s webhookService) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	body, _ := d.Reader.CoreV1().Services(s.namespace).ProxyGet("https", s.name, s.port, "/", nil).DoRaw(ctx)
	return !strings.Contains(string(body), "no endpoints available") && !strings.Contains(string(body), "connection refused")
}

// look says why the Pod is not ready, follows its log, and notes a crash.
func (d *Deployed) look(ctx context.Context) (why string) {
	pods, err := d.pods(ctx)
	if err != nil {
		return "the operator's pod cannot be read: " + err.Error()
	}
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil })
	if i < 0 {
		return "the operator has no pod yet" + d.refusal(ctx)
	}
	pod := &pods[i]
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		isInit := slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container.Name })
		switch {
		case ended != nil && d.crash == nil && (!isInit || ended.ExitCode != 0):
			d.crashed(ctx, pod, &container, ended)
			return "the operator's pod has failed"
		case container.State.Waiting != nil:
			why = cmp.Or(why, "the operator's pod is waiting: "+strings.TrimSpace(container.State.Waiting.Reason+" "+container.State.Waiting.Message))
		case !container.Ready:
			why = cmp.Or(why, "the operator's pod is not ready")
		}
		if container.State.Running != nil && container.Name == mainContainer(pod) && d.pod != pod.Name {
			d.follow(ctx, pod.Name, &corev1.PodLogOptions{Container: container.Name, Follow: true})
		}
	}
	if why == "" && d.pod != pod.Name {
		why = "the operator's pod is " + string(pod.Status.Phase)
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.PodScheduled && c.Message != "" {
				why += ": " + c.Message
			}
		}
	}
	return why
}

// refusal returns ": " and what keeps the Deployment from making a Pod, or "".
func (d *Deployed) refusal(ctx context.Context) string {
	deployment, err := d.Reader.AppsV1().Deployments(d.namespace).Get(ctx, d.name, metav1.GetOptions{})
	if err != nil {
		return ": " + err.Error()
	}
	for _, c := range deployment.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure {
			return ": " + c.Message
		}
	}
	return ""
}

// mainContainer names the one that kubectl would choose, or else the one that Kubebuilder makes.
func mainContainer(pod *corev1.Pod) string {
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "manager" })
	return cmp.Or(pod.Annotations["kubectl.kubernetes.io/default-container"], pod.Spec.Containers[max(i, 0)].Name)
}

// crashed records the end of a container, with the last of its log.
func (d *Deployed) crashed(ctx context.Context, pod *corev1.Pod, container *corev1.ContainerStatus, ended *corev1.ContainerStateTerminated) {
	if d.pod != pod.Name || container.Name != mainContainer(pod) {
		d.follow(ctx, pod.Name, &corev1.PodLogOptions{Container: container.Name, Previous: container.State.Terminated == nil})
	}
	// The log ends with the container, unless it is that of one which has taken its place.
	limit := time.AfterFunc(5*time.Second, d.unfollow)
	defer limit.Stop()
	d.following.Wait()
	d.crash = &trace.Process{Name: "operator", Exit: "exit status " + strconv.Itoa(int(ended.ExitCode)), LogTail: d.log.takeTail()}
	if ended.Reason == "OOMKilled" {
		d.crash.Exit += " (OOMKilled)"
	}
	d.Tape.Append(trace.Event{Process: d.crash})
}

// follow copies a container's log, in place of any other.
func (d *Deployed) follow(ctx context.Context, pod string, options *corev1.PodLogOptions) {
	d.hangUp()
	reading, unfollow := context.WithCancel(context.WithoutCancel(ctx))
	d.pod, d.unfollow, d.hasRun = pod, unfollow, true
	logs := d.Reader.CoreV1().Pods(d.namespace).GetLogs(pod, options)
	d.following.Go(func() {
		if output, err := logs.Stream(reading); err == nil {
			d.log.follow(output)
			_ = output.Close()
		}
	})
}

// Scrape implements [Operator].
func (d *Deployed) Scrape(ctx context.Context) ([]trace.Controller, bool, error) {
	if d.Profile.Operator.Deploy.MetricsPort == 0 {
		return nil, false, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	page, err := d.metricsPage(ctx)
	if err != nil {
		d.closeTunnel() // One connection that is refused ends it.
		return nil, false, fmt.Errorf("the operator's metrics do not answer on port %d: %w", d.Profile.Operator.Deploy.MetricsPort, err)
	}
	controllers, err := metrics.Parse(page, "")
	return controllers, len(controllers) > 0, err
}

func (d *Deployed) metricsPage(ctx context.Context) (_ []byte, err error) {
	deploy := d.Profile.Operator.Deploy
	if d.tunnel == nil {
		pod := d.Reader.CoreV1().RESTClient().Post().Namespace(d.namespace).Resource("pods").Name(d.pod).SubResource("portforward")
		if d.tunnel, err = openTunnel(ctx, d.Config, pod.URL(), deploy.MetricsPort); err != nil {
			return nil, err
		}
	}
	return d.pages.get(ctx, deploy.MetricsScheme+"://"+d.tunnel.address+"/metrics")
}

func (d *Deployed) closeTunnel() {
	if d.tunnel != nil {
		d.pages.CloseIdleConnections()
		d.tunnel.close()
		d.tunnel = nil
	}
}

// Crash implements [Operator].
func (d *Deployed) Crash() *trace.Process {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.crash
}
