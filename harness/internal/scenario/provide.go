package scenario

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/pki"
)

// Provide makes a plausible object for a spec to name: a Secret, ConfigMap, ServiceAccount, StorageClass or PriorityClass.
type Provide struct{ Kind, Name string }

func (p Provide) text() string { return fmt.Sprintf("there is a %s %q", p.Kind, p.Name) }

// credentials are the same in all of a run's Secrets, so that what an operator derives from them is too.
var credentials = sync.OnceValues(func() (map[string][]byte, error) {
	pair, err := pki.New()
	return map[string][]byte{
		corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key, corev1.ServiceAccountRootCAKey: pair.CA,
		corev1.BasicAuthUsernameKey: []byte(rand.Text()), corev1.BasicAuthPasswordKey: []byte(rand.Text()),
	}, err
})

func (p Provide) send(ctx context.Context, w *writer) ([]client.Written, error) {
	target, err := w.slot.User.HandleNamed(p.Kind, p.Name)
	if err != nil {
		return nil, err
	}
	typed, err := p.content(ctx, w)
	if err != nil {
		return nil, err
	}
	object := new(unstructured.Unstructured)
	if object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(target.Resource.GroupVersion().WithKind(p.Kind))
	object.SetNamespace(target.Namespace)
	object.SetName(target.Name)
	written, err := w.asUser(ctx, func() (client.Written, error) { return w.slot.User.Apply(ctx, object) })
	if err != nil {
		return nil, err
	}
	written.Changed = false // Nothing names it yet, so no reconcile is to be waited for.
	w.record(written)
	return []client.Written{written}, nil
}

func (p Provide) content(ctx context.Context, w *writer) (runtime.Object, error) {
	switch p.Kind {
	case "Secret":
		data, err := credentials()
		return &corev1.Secret{Data: data}, err
	case "ConfigMap":
		return &corev1.ConfigMap{Data: map[string]string{"settle": "provided"}}, nil
	case "ServiceAccount":
		return &corev1.ServiceAccount{}, nil
	case "PriorityClass":
		return &schedulingv1.PriorityClass{Value: 1}, nil
	case "StorageClass":
		// It takes after one of the cluster's own, so that its claims are bound.
		classes, err := w.slot.User.Typed.StorageV1().StorageClasses().List(ctx, metav1.ListOptions{})
		class := &storagev1.StorageClass{Provisioner: "storage.settle-harness.io", AllowVolumeExpansion: new(true)}
		if err == nil && len(classes.Items) > 0 {
			own := classes.Items[0]
			class.Provisioner, class.Parameters, class.VolumeBindingMode = own.Provisioner, own.Parameters, own.VolumeBindingMode
		}
		return class, err
	}
	return nil, fmt.Errorf("settle cannot make up a %s", p.Kind)
}
