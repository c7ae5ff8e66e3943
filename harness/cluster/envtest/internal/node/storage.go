package node

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
	runtimeclient "sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	className = "settle-default"
	driver    = "storage.settle-harness.io"
)

// reconcileClass creates the default class if it is missing, and looks at the claims that may have waited for a class.
func (n *Node) reconcileClass(ctx context.Context, name cache.ObjectName) error {
	n.revisitClaims()
	_, err := n.factory.Storage().V1().StorageClasses().Lister().Get(name.Name)
	if name.Name != className || !apierrors.IsNotFound(err) {
		return nil
	}
	_, err = n.client.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: className, Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
		Provisioner: driver, AllowVolumeExpansion: new(true),
	}, metav1.CreateOptions{})
	return runtimeclient.IgnoreAlreadyExists(err)
}

// reconcileClaim finds a claim a volume, or expands the one that it has. Kubernetes' controller binds them.
func (n *Node) reconcileClaim(ctx context.Context, name cache.ObjectName) error {
	claim, err := n.factory.Core().V1().PersistentVolumeClaims().Lister().PersistentVolumeClaims(name.Namespace).Get(name.Name)
	switch {
	case err != nil || claim.DeletionTimestamp != nil:
		return err
	case claim.Spec.VolumeName == "":
		return n.provision(ctx, claim)
	case claim.Status.Phase == corev1.ClaimBound && claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
		return n.expand(ctx, claim.DeepCopy())
	}
	return nil
}

// provision serves every class, whatever its provisioner, and waits for no consumer.
func (n *Node) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class, err := n.factory.Storage().V1().StorageClasses().Lister().Get(volume.GetPersistentVolumeClaimClass(claim))
	if err != nil {
		return err
	}
	volumes, err := n.factory.Core().V1().PersistentVolumes().Lister().List(labels.Everything())
	if err != nil {
		return err
	}
	volumes = slices.DeleteFunc(volumes, func(v *corev1.PersistentVolume) bool { return !volume.CheckAccessModes(claim, v) })
	match, err := volume.FindMatchingVolume(claim, volumes, nil, nil, false, true)
	if err != nil {
		return err
	}
	client := n.client.CoreV1().PersistentVolumes()
	reference := &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	waitsForScheduler := class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	switch {
	case match != nil && match.Spec.ClaimRef == nil && waitsForScheduler:
		match = match.DeepCopy()
		match.Spec.ClaimRef = reference
		_, err = client.Update(ctx, match, metav1.UpdateOptions{})
	case match == nil && class.Provisioner != volume.NotSupportedProvisioner:
		name := "pvc-" + string(claim.UID)
		_, err = client.Create(ctx, &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volume.AnnDynamicallyProvisioned: driver}},
			Spec: corev1.PersistentVolumeSpec{
				Capacity:    corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
				AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, ClaimRef: reference, StorageClassName: class.Name,
				VolumeAttributesClassName:     claim.Spec.VolumeAttributesClassName,
				PersistentVolumeReclaimPolicy: *cmp.Or(class.ReclaimPolicy, new(corev1.PersistentVolumeReclaimDelete)),
				PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}},
			},
		}, metav1.CreateOptions{})
	}
	return runtimeclient.IgnoreAlreadyExists(err)
}

func (n *Node) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	bound, err := n.factory.Core().V1().PersistentVolumes().Lister().Get(claim.Spec.VolumeName)
	if err != nil {
		return err
	}
	bound = bound.DeepCopy()
	bound.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()}
	if _, err := n.client.CoreV1().PersistentVolumes().Update(ctx, bound, metav1.UpdateOptions{}); err != nil {
		return err
	}
	claim.Status.Capacity = bound.Spec.Capacity
	_, err = n.client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

// reconcileVolume deletes a provisioned volume once it is released. A volume of anybody else's may be
// what a waiting claim needs, or has just lost to another.
func (n *Node) reconcileVolume(ctx context.Context, name cache.ObjectName) error {
	v, err := n.factory.Core().V1().PersistentVolumes().Lister().Get(name.Name)
	if err != nil {
		return err
	}
	if v.Annotations[volume.AnnDynamicallyProvisioned] != driver {
		n.revisitClaims()
		return nil
	}
	reclaimable := v.Status.Phase == corev1.VolumeReleased && v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
	if !reclaimable || v.DeletionTimestamp != nil {
		return nil
	}
	return n.client.CoreV1().PersistentVolumes().Delete(ctx, v.Name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(v.UID))})
}

func (n *Node) revisitClaims() {
	for _, key := range n.factory.Core().V1().PersistentVolumeClaims().Informer().GetStore().ListKeys() {
		n.claimQueue.Add(key)
	}
}
