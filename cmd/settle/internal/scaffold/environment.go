package scaffold

import (
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/settle-harness/settle/harness/manifest"
)

const managerManifests = "config/manager"

// podFields holds what the downward API would say of the Pod that settle makes by default.
var podFields = map[string]string{
	"metadata.name": "operator", "metadata.namespace": "default", "spec.serviceAccountName": "settle-operator", "status.podIP": "127.0.0.1",
}

// findEnvironment returns the variables that the project's Deployment gives the manager, as a profile
// writes them. It leaves out those that only a cluster could fill in.
func findEnvironment(dir string) map[string]string {
	known, env := map[string]string{}, map[string]string{}
	for _, variable := range managerContainer(filepath.Join(dir, managerManifests)).Env {
		value, ok := valueOf(variable, known)
		if !ok {
			continue
		}
		known[variable.Name] = value
		if !setBySettle(variable.Name) {
			env[variable.Name] = strings.ReplaceAll(value, "$", "$$")
		}
	}
	return env
}

func setBySettle(name string) bool {
	return slices.Contains([]string{"KUBECONFIG", "POD_NAME", "POD_NAMESPACE", "POD_IP"}, name) || strings.HasPrefix(name, "KUBERNETES_SERVICE_")
}

// valueOf resolves a variable, which may refer to the known ones as $(NAME).
func valueOf(variable corev1.EnvVar, known map[string]string) (value string, ok bool) {
	if from := variable.ValueFrom; from != nil {
		if from.FieldRef != nil {
			value, ok = podFields[from.FieldRef.FieldPath]
		}
		return value, ok
	}
	var references []string
	for name, value := range known {
		references = append(references, "$("+name+")", value)
	}
	value = strings.NewReplacer(references...).Replace(variable.Value)
	return value, !strings.Contains(value, "$(")
}

// managerContainer returns the container named manager of the first Deployment, or else its first.
func managerContainer(dir string) corev1.Container {
	for _, name := range manifestsIn(dir) {
		objects, _ := manifest.Load(filepath.Join(dir, name)) // A kustomization or a patch need not be a manifest.
		for _, object := range objects {
			var deployment appsv1.Deployment
			err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment)
			containers := deployment.Spec.Template.Spec.Containers
			if err == nil && object.GetKind() == "Deployment" && len(containers) > 0 {
				return containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "manager" }))]
			}
		}
	}
	return corev1.Container{}
}
