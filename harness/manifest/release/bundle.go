package release

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/settle-harness/settle/harness/manifest"
)

// CSVKind is the kind that describes an OLM bundle.
const CSVKind = "ClusterServiceVersion"

// bundleManifests returns the folder with the manifests of a bundle, given its root. Any other path is returned as it is.
func bundleManifests(path string) string {
	files, _ := os.ReadDir(filepath.Join(path, "manifests"))
	for _, file := range files {
		if matched, _ := filepath.Match("*.clusterserviceversion.y*ml", file.Name()); matched {
			return filepath.Join(path, "manifests")
		}
	}
	return path
}

// csv is the part of a ClusterServiceVersion that OLM installs from.
type csv struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Install struct {
			Spec struct {
				Deployments        []csvDeployment `json:"deployments"`
				Permissions        []csvPermission `json:"permissions"`
				ClusterPermissions []csvPermission `json:"clusterPermissions"`
			} `json:"spec"`
		} `json:"install"`
		InstallModes []csvMode    `json:"installModes"`
		Webhooks     []csvWebhook `json:"webhookdefinitions"`
	} `json:"spec"`
}

type csvMode struct {
	Type      string `json:"type"`
	Supported bool   `json:"supported"`
}

type csvDeployment struct {
	Name  string                `json:"name"`
	Label map[string]string     `json:"label"`
	Spec  appsv1.DeploymentSpec `json:"spec"`
}

type csvPermission struct {
	ServiceAccountName string              `json:"serviceAccountName"`
	Rules              []rbacv1.PolicyRule `json:"rules"`
}

type csvWebhook struct {
	admissionv1.MutatingWebhook `json:",inline"`

	Type           string              `json:"type"`
	GenerateName   string              `json:"generateName"`
	DeploymentName string              `json:"deploymentName"`
	ContainerPort  int32               `json:"containerPort"`
	TargetPort     *intstr.IntOrString `json:"targetPort"`
	WebhookPath    *string             `json:"webhookPath"`
	ConversionCRDs []string            `json:"conversionCRDs"`
}

// installBundles replaces each ClusterServiceVersion by what OLM makes of it.
func (r *Release) installBundles(namespace string) error {
	for _, entry := range slices.Clone(r.Entries) {
		if entry.Object.GetKind() != CSVKind {
			continue
		}
		if err := r.installBundle(entry, namespace); err != nil {
			return fmt.Errorf("%s: %w", entry.Origin, err)
		}
	}
	r.Entries = slices.DeleteFunc(r.Entries, func(e manifest.Entry) bool { return e.Object.GetKind() == CSVKind })
	return nil
}

func (r *Release) installBundle(entry manifest.Entry, namespace string) error {
	bundle, err := decode[csv](entry.Object)
	if err != nil {
		return err
	}
	in := installer{csv: bundle, namespace: namespace, crds: r.Objects(CRDKind)}
	in.everywhere = slices.Contains(bundle.Spec.InstallModes, csvMode{Type: "AllNamespaces", Supported: true})
	in.addPermissions()
	in.addDeployments()
	if err := in.addWebhooks(); err != nil {
		return err
	}
	for _, made := range in.made {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(made.object)
		if err != nil {
			return err
		}
		delete(fields, "status")
		object := &unstructured.Unstructured{Object: fields}
		object.SetAPIVersion(made.apiVersion)
		object.SetKind(made.kind)
		r.Entries = append(r.Entries, manifest.Entry{Object: object, Origin: entry.Origin})
	}
	// OLM installs a bundle whatever its examples hold.
	examples, _ := manifest.Parse("alm-examples", fmt.Appendf(nil, `{"apiVersion":"v1","kind":"List","items":%s}`, bundle.Metadata.Annotations["alm-examples"]))
	r.Examples = append(r.Examples, examples...)
	return nil
}

// installer does OLM's work for one ClusterServiceVersion.
type installer struct {
	csv

	namespace string
	// everywhere means that the operator watches all namespaces, and not just its own.
	everywhere bool
	crds       []Object
	made       []madeObject
}

type madeObject struct {
	apiVersion, kind string
	object           runtime.Object
}

func (in *installer) add(apiVersion, kind string, object runtime.Object) {
	in.made = append(in.made, madeObject{apiVersion, kind, object})
}

func (in *installer) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: in.namespace, Name: name}
}

func (in *installer) addPermissions() {
	strategy := in.Spec.Install.Spec
	for i, permission := range slices.Concat(strategy.ClusterPermissions, strategy.Permissions) {
		kind := "Role"
		if i < len(strategy.ClusterPermissions) || in.everywhere {
			kind = "ClusterRole"
		}
		meta, rbac := in.meta(fmt.Sprintf("%s-%d", in.Metadata.Name, i)), rbacv1.SchemeGroupVersion.String()
		in.add("v1", "ServiceAccount", &corev1.ServiceAccount{ObjectMeta: in.meta(permission.ServiceAccountName)})
		in.add(rbac, kind, &rbacv1.Role{ObjectMeta: meta, Rules: permission.Rules})
		in.add(rbac, kind+"Binding", &rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: meta.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: in.namespace, Name: permission.ServiceAccountName}},
		})
	}
}

func (in *installer) addDeployments() {
	for _, deployment := range in.Spec.Install.Spec.Deployments {
		template, targets := &deployment.Spec.Template, in.namespace
		if in.everywhere {
			targets = ""
		}
		annotations := map[string]string{"olm.targetNamespaces": targets, "olm.operatorNamespace": in.namespace}
		maps.Copy(annotations, template.Annotations)
		template.Annotations = annotations
		if slices.ContainsFunc(in.Spec.Webhooks, func(w csvWebhook) bool { return w.DeploymentName == deployment.Name }) {
			mountCertificate(&template.Spec, deployment.Name+"-service-cert")
		}
		meta := in.meta(deployment.Name)
		meta.Labels = deployment.Label
		in.add("apps/v1", "Deployment", &appsv1.Deployment{ObjectMeta: meta, Spec: deployment.Spec})
	}
}

// mountCertificate adds the older of the two places where OLM puts a webhook's certificate. The newer is where settle puts it anyway.
func mountCertificate(pod *corev1.PodSpec, secret string) {
	const volume = "apiservice-cert"
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
		SecretName: secret, Items: []corev1.KeyToPath{{Key: corev1.TLSCertKey, Path: "apiserver.crt"}, {Key: corev1.TLSPrivateKeyKey, Path: "apiserver.key"}},
	}}})
	for i := range pod.Containers {
		pod.Containers[i].VolumeMounts = append(pod.Containers[i].VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: "/apiserver.local.config/certificates"})
	}
}

func (in *installer) addWebhooks() error {
	for _, definition := range in.Spec.Webhooks {
		service, err := in.addService(definition)
		if err != nil {
			return err
		}
		webhook, kind := definition.MutatingWebhook, MutatingKind
		webhook.Name, webhook.ClientConfig.Service = definition.GenerateName, service
		switch definition.Type {
		case "ConversionWebhook":
			if err := in.convert(definition.ConversionCRDs, webhook); err != nil {
				return err
			}
			continue
		case "ValidatingAdmissionWebhook":
			kind, webhook.ReinvocationPolicy = ValidatingKind, nil
		}
		in.add(admissionv1.SchemeGroupVersion.String(), kind, &admissionv1.MutatingWebhookConfiguration{
			ObjectMeta: in.meta(definition.GenerateName), Webhooks: []admissionv1.MutatingWebhook{webhook},
		})
	}
	return nil
}

func (in *installer) addService(definition csvWebhook) (*admissionv1.ServiceReference, error) {
	deployments := in.Spec.Install.Spec.Deployments
	i := slices.IndexFunc(deployments, func(d csvDeployment) bool { return d.Name == definition.DeploymentName })
	if i < 0 {
		return nil, fmt.Errorf("the webhook %s names the Deployment %s, which the bundle lacks", definition.GenerateName, definition.DeploymentName)
	}
	name, port := definition.DeploymentName+"-service", corev1.ServicePort{Port: cmp.Or(definition.ContainerPort, defaultServicePort)}
	if definition.TargetPort != nil {
		port.TargetPort = *definition.TargetPort
	}
	in.add("v1", "Service", &corev1.Service{
		ObjectMeta: in.meta(name), Spec: corev1.ServiceSpec{Selector: deployments[i].Spec.Template.Labels, Ports: []corev1.ServicePort{port}},
	})
	return &admissionv1.ServiceReference{Namespace: in.namespace, Name: name, Path: definition.WebhookPath, Port: &port.Port}, nil
}

// convert gives CRDs a conversion webhook.
func (in *installer) convert(names []string, webhook admissionv1.MutatingWebhook) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&webhook)
	if err != nil {
		return err
	}
	conversion := map[string]any{"strategy": "Webhook", "webhook": map[string]any{
		"clientConfig": fields["clientConfig"], "conversionReviewVersions": fields["admissionReviewVersions"],
	}}
	for _, crd := range in.crds {
		if !slices.Contains(names, crd.GetName()) {
			continue
		}
		if err := unstructured.SetNestedField(crd.Object, conversion, "spec", "conversion"); err != nil {
			return err
		}
	}
	return nil
}
