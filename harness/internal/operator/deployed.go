package operator

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/settle-harness/settle/harness/internal/metrics"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// Deployed is an operator that runs in the cluster, from manifests that have been applied. It is
// stopped and started by scaling its Deployment, and scraped through the API server.
type Deployed struct {
	client          kubernetes.Interface
	deploy          *profile.Deploy
	namespace, name string
	log             *logbook

	pod       string
	crash     *trace.Process
	following sync.WaitGroup
}

// NewDeployed returns the operator, whose output will be written to log.
func NewDeployed(client kubernetes.Interface, deploy *profile.Deploy, tape *record.Tape, secrets *record.Secrets, log io.Writer) *Deployed {
	namespace, name, _ := strings.Cut(deploy.Deployment, "/")
	return &Deployed{
		client: client, deploy: deploy, namespace: namespace, name: name,
		log: &logbook{name: "operator", file: log, tape: tape, secrets: secrets},
	}
}

func (d *Deployed) scale(ctx context.Context, replicas int) error {
	_, err := d.client.AppsV1().Deployments(d.namespace).Patch(ctx, d.name, types.MergePatchType,
		fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas), metav1.PatchOptions{})
	if err != nil {
		return fmt.Errorf("scale the operator's Deployment: %w", err)
	}
	return nil
}

func (d *Deployed) pods(ctx context.Context) ([]corev1.Pod, error) {
	deployment, err := d.client.AppsV1().Deployments(d.namespace).Get(ctx, d.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	pods, err := d.client.CoreV1().Pods(d.namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

// Start implements [Operator]. A deployed operator has one version.
func (d *Deployed) Start(ctx context.Context, _ string) error {
	d.pod, d.crash = "", nil
	return d.scale(ctx, 1)
}

// Stop implements [Operator].
func (d *Deployed) Stop(ctx context.Context) error {
	if err := d.scale(ctx, 0); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		pods, err := d.pods(ctx)
		return len(pods) == 0, err
	})
	if err != nil {
		return fmt.Errorf("wait for the operator's pod to end: %w", err)
	}
	d.following.Wait()
	d.log.takeTail()
	return nil
}

// Starting implements [Operator]. It also notices a crash.
func (d *Deployed) Starting(ctx context.Context) string {
	pods, err := d.pods(ctx)
	if err != nil || len(pods) == 0 {
		return "the operator has no pod yet"
	}
	pod := &pods[0]
	why := ""
	for _, container := range pod.Status.ContainerStatuses {
		ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		if ended != nil || container.State.Running != nil {
			d.follow(ctx, pod)
		}
		switch {
		case ended != nil && d.crash == nil:
			if len(pod.Spec.Containers) == 1 && container.State.Running == nil {
				d.following.Wait()
			}
			d.crash = &trace.Process{Name: "operator", Exit: "exit status " + strconv.Itoa(int(ended.ExitCode)), LogTail: d.log.takeTail()}
			d.log.tape.Append(trace.Event{Process: d.crash})
			return "the operator's pod has failed"
		case container.State.Waiting != nil:
			why = "the operator's pod is waiting: " + strings.TrimSpace(container.State.Waiting.Reason+" "+container.State.Waiting.Message)
		case !container.Ready:
			why = cmp.Or(why, "the operator's pod is not ready")
		}
	}
	if why != "" {
		return why
	}
	if d.pod == "" {
		return "the operator's pod is " + string(pod.Status.Phase)
	}
	return ""
}

// follow copies the pod's log, once.
func (d *Deployed) follow(ctx context.Context, pod *corev1.Pod) {
	if d.pod == pod.Name {
		return
	}
	d.pod = pod.Name
	container := cmp.Or(pod.Annotations["kubectl.kubernetes.io/default-container"], pod.Spec.Containers[0].Name)
	logs := d.client.CoreV1().Pods(d.namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container, Follow: true})
	d.following.Go(func() {
		if output, err := logs.Stream(context.WithoutCancel(ctx)); err == nil {
			d.log.follow(output)
			_ = output.Close()
		}
	})
}

// Scrape implements [Operator].
func (d *Deployed) Scrape(ctx context.Context) ([]trace.Controller, bool, error) {
	if d.deploy.MetricsPort == 0 {
		return nil, false, nil
	}
	page, err := d.client.CoreV1().Pods(d.namespace).
		ProxyGet(d.deploy.MetricsScheme, d.pod, strconv.Itoa(d.deploy.MetricsPort), "metrics", nil).DoRaw(ctx)
	if err != nil {
		return nil, false, fmt.Errorf("the operator's metrics do not answer: %w", err)
	}
	controllers, err := metrics.Parse(page, "")
	return controllers, len(controllers) > 0, err
}

// Crash implements [Operator].
func (d *Deployed) Crash() *trace.Process { return d.crash }
