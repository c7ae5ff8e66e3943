package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Workload is a Deployment or a StatefulSet that may be the operator.
type Workload struct {
	Object   Object
	Template corev1.PodTemplateSpec
}

// Workloads returns those of the release that have a container.
func (r *Release) Workloads() (workloads []Workload, err error) {
	type shape struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	for _, entry := range r.Entries {
		if kind := entry.Object.GroupVersionKind(); kind.Group != "apps" || kind.Kind != "Deployment" && kind.Kind != "StatefulSet" {
			continue
		}
		typed, err := decode[shape](entry.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Origin, err)
		}
		if len(typed.Spec.Template.Spec.Containers) > 0 {
			workloads = append(workloads, Workload{Object: entry.Object, Template: typed.Spec.Template})
		}
	}
	return workloads, nil
}

// Account returns the name of the workload's service account.
func (w Workload) Account() string {
	return cmp.Or(w.Template.Spec.ServiceAccountName, w.Template.Spec.DeprecatedServiceAccount, "default")
}

// MainContainer returns the container that kubectl would choose, or else the one named manager, or else the first that is no proxy.
func (w Workload) MainContainer() corev1.Container {
	containers := w.Template.Spec.Containers
	for _, name := range []string{w.Template.Annotations["kubectl.kubernetes.io/default-container"], "manager"} {
		if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
			return containers[i]
		}
	}
	return containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return !strings.Contains(c.Name, "proxy") }))]
}

// Port returns the number of a port, which may be given by its name. It is zero for an unknown name.
func (w Workload) Port(port intstr.IntOrString) int {
	for _, container := range w.Template.Spec.Containers {
		for _, named := range container.Ports {
			if port.Type == intstr.String && named.Name == port.StrVal {
				return int(named.ContainerPort)
			}
		}
	}
	return port.IntValue()
}

// CommandLine returns the program that a container names, which is empty if that is left to its image, and
// all of its arguments. It looks through a shell that only starts one program.
func CommandLine(container corev1.Container) (program string, args []string) {
	line := slices.Concat(container.Command, container.Args)
	if len(container.Command) == 0 {
		return "", line
	}
	if len(line) == 3 && strings.HasSuffix(line[0], "sh") && line[1] == "-c" && !strings.ContainsAny(line[2], `;&|<>"'`) {
		words := strings.Fields(strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(line[2]), "exec "), "\\\n", " "))
		if len(words) > 0 {
			line = words
		}
	}
	return line[0], line[1:]
}
