package profile

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/manifest/release"
)

// pod returns the Pod that the shipped workload would make. Its name is shaped as the workload's controller shapes it.
func (s *shipped) pod() Pod {
	const longestStem = 46
	workload, suffix := s.workload.Object, "-5d9c7b6f48-x7k2p"
	if workload.GetKind() == "StatefulSet" {
		suffix = "-0"
	}
	stem := strings.TrimRight(strings.ReplaceAll(fmt.Sprintf("%.*s", longestStem, workload.GetName()), ".", "-"), "-")
	return Pod{
		Namespace: workload.GetNamespace(), Name: stem + suffix, Container: s.container.Name, Image: s.container.Image,
		Labels: s.workload.Template.Labels, Annotations: s.workload.Template.Annotations, Objects: s.surroundings(), Volumes: s.volumes(),
	}
}

// volumes returns the container's mounts, apart from those that settle provides for every Pod.
func (s *shipped) volumes() (volumes []Volume) {
	for _, mount := range s.container.VolumeMounts {
		all := s.workload.Template.Spec.Volumes
		i := slices.IndexFunc(all, func(v corev1.Volume) bool { return v.Name == mount.Name })
		at := path.Join("/", mount.MountPath)
		if i >= 0 && at != "/" && at != "/tmp" && !strings.HasSuffix(at, "/run/secrets/kubernetes.io/serviceaccount") {
			volumes = append(volumes, Volume{Path: at, SubPath: mount.SubPath, Sources: projections(all[i].VolumeSource)})
		}
	}
	return volumes
}

// projections states any volume as a projected one. Storage, and a path of the host, become an empty folder.
func projections(source corev1.VolumeSource) []corev1.VolumeProjection {
	switch {
	case source.Projected != nil:
		return source.Projected.Sources
	case source.ConfigMap != nil:
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: source.ConfigMap.LocalObjectReference, Items: source.ConfigMap.Items}}}
	case source.Secret != nil:
		name := corev1.LocalObjectReference{Name: source.Secret.SecretName}
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{LocalObjectReference: name, Items: source.Secret.Items}}}
	case source.DownwardAPI != nil:
		return []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: source.DownwardAPI.Items}}}
	}
	return nil
}

// environment returns the container's variables as a kubelet would set them, under those of the profile.
// The results must go through [Expand]. Its ConfigMaps and Secrets are sought among the objects.
func (s *shipped) environment(pod *Pod, objects []Object, overrides map[string]string) map[string]string {
	env := map[string]string{}
	data := func(kind, name string) map[string]string {
		for _, object := range slices.Backward(objects) {
			if object.GetKind() == kind && object.GetName() == name && namespaceOf(object) == pod.Namespace {
				return Data(object)
			}
		}
		return nil
	}
	for _, source := range s.container.EnvFrom {
		var values map[string]string
		if source.ConfigMapRef != nil {
			values = data("ConfigMap", source.ConfigMapRef.Name)
		} else if source.SecretRef != nil {
			values = data("Secret", source.SecretRef.Name)
		}
		for name, value := range values {
			env[source.Prefix+name] = Escape(value)
		}
	}
	maps.Copy(env, overrides)
	for _, variable := range s.container.Env {
		value, set := "", true
		switch from := variable.ValueFrom; {
		case from == nil:
			env[variable.Name], set = substitute(variable.Value, env), false
		case from.FieldRef != nil:
			value = pod.Field(from.FieldRef.FieldPath)
		case from.ResourceFieldRef != nil:
			value = s.resourceField(from.ResourceFieldRef)
		case from.ConfigMapKeyRef != nil:
			value, set = data("ConfigMap", from.ConfigMapKeyRef.Name)[from.ConfigMapKeyRef.Key]
		case from.SecretKeyRef != nil:
			value, set = data("Secret", from.SecretKeyRef.Name)[from.SecretKeyRef.Key]
		}
		if set {
			env[variable.Name] = Escape(value)
		}
		maps.Copy(env, overrides)
	}
	maps.DeleteFunc(env, func(name, _ string) bool { return leadsToCluster(name) })
	return env
}

// Data returns the entries of a ConfigMap or a Secret, decoded.
func Data(object Object) map[string]string {
	plain, encoded := "data", "binaryData"
	if object.GetKind() == "Secret" {
		plain, encoded = "stringData", "data"
	}
	data := map[string]string{}
	entries, _, _ := unstructured.NestedStringMap(object.Object, encoded)
	for key, value := range entries {
		decoded, _ := base64.StdEncoding.DecodeString(value) // The API server refuses what is not valid.
		data[key] = string(decoded)
	}
	entries, _, _ = unstructured.NestedStringMap(object.Object, plain)
	maps.Copy(data, entries)
	return data
}

// resourceField returns a limit or a request in units of its divisor. A limit that is not set is that of a node like this machine.
func (s *shipped) resourceField(selector *corev1.ResourceFieldSelector) string {
	side, name, _ := strings.Cut(selector.Resource, ".")
	amount := s.container.Resources.Requests[corev1.ResourceName(name)]
	if side == "limits" {
		node := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(strconv.Itoa(runtime.NumCPU())), corev1.ResourceMemory: resource.MustParse("8Gi")}
		maps.Copy(node, s.container.Resources.Limits)
		amount = node[corev1.ResourceName(name)]
	}
	const one = 1000
	divisor := cmp.Or(selector.Divisor.MilliValue(), one)
	return strconv.FormatInt((amount.MilliValue()+divisor-1)/divisor, 10)
}

// Escape returns text that [Expand] turns into the given text.
func Escape(text string) string { return strings.ReplaceAll(text, "$", "$$") }

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)|\$`)

// substitute follows Kubernetes' $(NAME) references. The variables and the result must go through [Expand].
func substitute(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if !strings.HasPrefix(match, "$(") {
			return Escape("$")
		}
		if value, set := env[match[2:len(match)-1]]; set {
			return value
		}
		return Escape(match)
	})
}

// arguments returns the container's own, as they must go through [Expand].
func (s *shipped) arguments(env map[string]string) (args []string) {
	if s == nil {
		return nil
	}
	_, given := release.CommandLine(s.container)
	for _, arg := range given {
		args = append(args, substitute(arg, env))
	}
	return args
}

// FlagName returns the name of the flag that an argument sets, or "" if it is no flag.
func FlagName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

// withArgs gives each extra flag the place of the arguments that set it, and appends the rest.
func withArgs(args, extra []string) (all []string) {
	placed := make([]bool, len(extra))
	for i := 0; i < len(args); i++ {
		name := FlagName(args[i])
		j := slices.IndexFunc(extra, func(arg string) bool { return name != "" && FlagName(arg) == name && strings.Contains(arg, "=") })
		if j < 0 {
			all = append(all, args[i])
			continue
		}
		if !placed[j] {
			all, placed[j] = append(all, extra[j]), true
		}
		isSwitch := strings.HasSuffix(extra[j], "=false") || strings.HasSuffix(extra[j], "=true")
		if !isSwitch && !strings.Contains(args[i], "=") && i+1 < len(args) && FlagName(args[i+1]) == "" {
			i++ // The next argument was its value.
		}
	}
	for j, arg := range extra {
		if !placed[j] {
			all = append(all, arg)
		}
	}
	return all
}
