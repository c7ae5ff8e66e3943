package session

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/settle-harness/settle/harness/profile"
)

// createPod makes the operator's own Pod and what is shipped with it, if the profile asks for one. Each scenario gets a new one,
// since the operator may change it or make it an owner.
func (s *Session) createPod(ctx context.Context) error {
	asked := s.Profile.Operator.Pod
	if asked == nil {
		return nil
	}
	for _, object := range asked.Objects {
		if _, err := s.housekeeping.HandleOf(object); err != nil {
			s.Recording.Unchecked(fmt.Sprintf("the shipped %s %s: this cluster does not serve %s", object.GetKind(), object.GetName(), object.GetAPIVersion()))
		} else if _, err := s.housekeeping.Apply(ctx, object); err != nil {
			return fmt.Errorf("create what is shipped with the operator: %w", err)
		}
	}
	pod := podOf(asked)
	if s.Capabilities.RunsPods {
		// The operator runs on this machine already, so no node may start it again.
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "settle/runs-outside"}}
	}
	objects := []runtime.Object{pod}
	if asked.ServiceAccount == "" {
		account := &corev1.ServiceAccount{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName},
		}
		objects = []runtime.Object{account, pod}
	}
	for _, object := range objects {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return err
		}
		delete(fields, "status")
		if _, err := s.housekeeping.Apply(ctx, &unstructured.Unstructured{Object: fields}); err != nil {
			return fmt.Errorf("create the operator's Pod: %w", err)
		}
	}
	return nil
}

// podOf returns a Pod that the restricted Pod Security Standard admits.
func podOf(asked *profile.Pod) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: asked.Namespace, Name: asked.Name, Labels: asked.Labels, Annotations: asked.Annotations},
		Spec: corev1.PodSpec{
			ServiceAccountName: cmp.Or(asked.ServiceAccount, profile.DefaultAccount), AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{Name: cmp.Or(asked.Container, "manager"), Image: asked.Image, SecurityContext: &corev1.SecurityContext{
				RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
				Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			}}},
		},
	}
}
