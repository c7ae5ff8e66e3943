package operator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/settle-harness/settle/harness/profile"
)

const (
	accountMount  = "/var/run/secrets/kubernetes.io/serviceaccount"
	accountVolume = "settle-api-access"
	// trustAnnotation holds the Pod's ca.crt, which therefore takes no object of its own.
	trustAnnotation = "settle/ca"
)

// Fitting is how settle changes the operator's Deployment.
type Fitting struct {
	// Entrance is nil if the Pod is to call the API server itself.
	Entrance *Entrance
	// Trusted holds the authorities of the proxy and of the cluster, in PEM.
	Trusted []byte
	// Loaded are the images that the nodes have been given, and need not pull.
	Loaded []string
}

// IsDeployment reports whether an object of the manifests is the operator's Deployment.
func IsDeployment(deploy *profile.Deploy, object profile.Object) bool {
	return object.GetKind() == "Deployment" && qualifiedName(object) == deploy.Deployment
}

func qualifiedName(object profile.Object) string {
	return cmp.Or(object.GetNamespace(), corev1.NamespaceDefault) + "/" + object.GetName()
}

// Fit returns the Deployment with no replica, and with Pods that end at once and call the proxy.
func (f Fitting) Fit(object profile.Object) (profile.Object, error) {
	var deployment appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment); err != nil {
		return nil, fmt.Errorf("read the Deployment %s: %w", qualifiedName(object), err)
	}
	pod := &deployment.Spec.Template
	// With no grace at all, the Pod's object would go before its processes.
	deployment.Spec.Replicas, pod.Spec.TerminationGracePeriodSeconds = new(int32), new(int64(1))
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			f.fitContainer(&containers[i])
		}
	}
	if f.Entrance != nil {
		if pod.Annotations == nil {
			pod.Annotations = map[string]string{}
		}
		pod.Annotations[trustAnnotation] = string(f.Trusted)
		pod.Spec.Volumes = append(pod.Spec.Volumes, accountFiles())
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&deployment)
	delete(fields, "status")
	return &unstructured.Unstructured{Object: fields}, err
}

func (f Fitting) fitContainer(c *corev1.Container) {
	if slices.Contains(f.Loaded, c.Image) {
		c.ImagePullPolicy = corev1.PullIfNotPresent
	}
	// Each scenario restarts the operator. It is seen to be ready sooner, and to be unready no sooner.
	if probe := c.ReadinessProbe; probe != nil {
		probe.FailureThreshold = cmp.Or(probe.FailureThreshold, 3) * cmp.Or(probe.PeriodSeconds, 10)
		probe.InitialDelaySeconds, probe.PeriodSeconds = 0, 1
	}
	if f.Entrance == nil {
		return
	}
	// They come first, so that other variables can refer to them.
	c.Env = append([]corev1.EnvVar{
		{Name: "KUBERNETES_SERVICE_HOST", Value: f.Entrance.Host},
		{Name: "KUBERNETES_SERVICE_PORT", Value: f.Entrance.Port},
		{Name: "KUBERNETES_SERVICE_PORT_HTTPS", Value: f.Entrance.Port},
	}, slices.DeleteFunc(c.Env, func(v corev1.EnvVar) bool {
		return v.Name == "KUBERNETES_SERVICE_HOST" || strings.HasPrefix(v.Name, "KUBERNETES_SERVICE_PORT")
	})...)
	// Kubernetes mounts the service account's files only where nothing else is mounted.
	c.VolumeMounts = append(
		slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return strings.TrimSuffix(m.MountPath, "/") == accountMount }),
		corev1.VolumeMount{Name: accountVolume, MountPath: accountMount, ReadOnly: true})
}

// accountFiles is the volume that Kubernetes or OpenShift would give the Pod, but for its ca.crt.
func accountFiles() corev1.Volume {
	field := func(file, path string) corev1.DownwardAPIVolumeFile {
		return corev1.DownwardAPIVolumeFile{Path: file, FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}
	}
	return corev1.Volume{Name: accountVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{
			// With just this lifetime, the API server lets a client go on that never reads its token again.
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
			{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
				field("namespace", "metadata.namespace"), field("ca.crt", "metadata.annotations['"+trustAnnotation+"']"),
			}}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: "openshift-service-ca.crt"}, Optional: new(true),
			}},
		},
	}}}
}

// webhookService is where the API server sends admission or conversion requests.
type webhookService struct{ namespace, name, port string }

// webhookServices returns the Services among the objects to which one of the objects sends webhooks.
func webhookServices(objects []profile.Object) (services []webhookService) {
	for _, object := range objects {
		text, _ := object.MarshalJSON() // It was read from JSON.
		for _, s := range gjson.GetBytes(text, "[webhooks.#.clientConfig.service,spec.conversion.webhook.clientConfig.service]|@flatten").Array() {
			service := webhookService{namespace: s.Get("namespace").Str, name: s.Get("name").Str, port: cmp.Or(s.Get("port").Raw, "443")}
			defines := func(o profile.Object) bool {
				return o.GetKind() == "Service" && qualifiedName(o) == service.namespace+"/"+service.name
			}
			if !slices.Contains(services, service) && slices.ContainsFunc(objects, defines) {
				services = append(services, service)
			}
		}
	}
	return services
}
