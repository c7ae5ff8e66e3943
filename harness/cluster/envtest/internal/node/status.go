package node

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/settle-harness/settle/harness/cluster/pods"
)

// killed is the state of a Pod that was deleted while it ran.
const killed pods.State = "killed"

// statusOf returns what a kubelet would report of a Pod in a state. A Pod that becomes ready has been so
// for minReady already, so that no rollout waits for the clock.
func statusOf(pod *corev1.Pod, state pods.State, address string, minReady time.Duration) corev1.PodStatus {
	status, now := *pod.Status.DeepCopy(), metav1.Now().Rfc3339Copy()
	status.ObservedGeneration, status.StartTime = pod.Generation, cmp.Or(status.StartTime, &now)
	if status.PodIP == "" {
		status.HostIP, status.HostIPs = nodeAddress, []corev1.HostIP{{IP: nodeAddress}}
		status.PodIP, status.PodIPs = address, []corev1.PodIP{{IP: address}}
	}
	switch {
	case state == pods.Succeeded:
		status.Phase = corev1.PodSucceeded
	case state == killed, state == pods.Failing && pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		status.Phase = corev1.PodFailed
	default:
		status.Phase = corev1.PodRunning
	}

	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, c := range pod.Spec.InitContainers {
		own := containerStatus(pod, &c, state, &status)
		if isSidecar := c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways; !isSidecar {
			own = containerStatus(pod, &c, pods.Succeeded, &status)
			own.Ready = true
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, own)
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(pod, &c, state, &status))
	}

	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	status.AllocatedResources, status.Resources = requests, &corev1.ResourceRequirements{Requests: requests, Limits: podLimits(pod)}

	var whyNot string
	switch {
	case status.Phase == corev1.PodSucceeded:
		whyNot = "PodCompleted"
	case status.Phase == corev1.PodFailed:
		whyNot = "PodFailed"
	case state != pods.Ready:
		whyNot = "ContainersNotReady"
	}
	for _, passed := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized} {
		setCondition(&status, passed, "", now)
	}
	setCondition(&status, corev1.ContainersReady, whyNot, now)
	if whyNot == "" && gateClosed(pod) {
		whyNot = "ReadinessGatesNotReady"
	}
	if whyNot == "" {
		now.Time = now.Add(-minReady)
	}
	setCondition(&status, corev1.PodReady, whyNot, now)
	return status
}

// podLimits returns the limits of a whole Pod. One container without a limit leaves it none.
func podLimits(pod *corev1.Pod) corev1.ResourceList {
	limits := resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})
	maps.DeleteFunc(limits, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
			_, limited := c.Resources.Limits[name]
			return !limited
		})
	})
	return limits
}

func mountStatuses(c *corev1.Container) (mounts []corev1.VolumeMountStatus) {
	for _, m := range c.VolumeMounts {
		mount := corev1.VolumeMountStatus{Name: m.Name, MountPath: m.MountPath, ReadOnly: m.ReadOnly}
		if m.ReadOnly {
			mount.RecursiveReadOnly = new(corev1.RecursiveReadOnlyDisabled)
		}
		mounts = append(mounts, mount)
	}
	return mounts
}

func containerStatus(pod *corev1.Pod, c *corev1.Container, state pods.State, of *corev1.PodStatus) corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name: c.Name, Image: c.Image, ImageID: c.Image, ContainerID: "settle://" + string(pod.UID) + "-" + c.Name,
		Ready: state == pods.Ready, Started: new(state == pods.Ready || state == pods.Unready),
		AllocatedResources: c.Resources.Requests, VolumeMounts: mountStatuses(c),
		Resources: &corev1.ResourceRequirements{Requests: c.Resources.Requests, Limits: c.Resources.Limits},
	}
	for _, before := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if before.Name == c.Name {
			status.RestartCount = before.RestartCount
		}
	}
	exit := func(code int32, reason string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: *of.StartTime, FinishedAt: *of.StartTime}}
	}
	switch {
	case state == pods.Succeeded:
		status.State = exit(0, "Completed")
	case of.Phase == corev1.PodFailed:
		status.State = exit(1, "Error")
	case state == pods.Failing:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "settle keeps this Pod failing"}
		status.LastTerminationState, status.RestartCount = exit(1, "Error"), max(status.RestartCount, 1)
	default:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: *of.StartTime}
	}
	return status
}

// gateClosed reports whether one of the Pod's readiness gates has yet to be opened by its controller.
func gateClosed(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		return !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		})
	})
}

// setCondition makes a condition true, or false for a reason. It keeps its time unless that changes it.
func setCondition(status *corev1.PodStatus, name corev1.PodConditionType, whyNot string, at metav1.Time) {
	condition := corev1.PodCondition{Type: name, Status: corev1.ConditionTrue, Reason: whyNot, LastTransitionTime: at, ObservedGeneration: status.ObservedGeneration}
	if whyNot != "" {
		condition.Status = corev1.ConditionFalse
	}
	switch i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == name }); {
	case i < 0:
		status.Conditions = append(status.Conditions, condition)
	case status.Conditions[i].Status != condition.Status:
		status.Conditions[i] = condition
	default:
		status.Conditions[i].Reason, status.Conditions[i].ObservedGeneration = whyNot, status.ObservedGeneration
	}
}
