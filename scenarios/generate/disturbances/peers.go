package disturbances

import (
	"encoding/base64"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// peers does to the children what autoscalers, injectors and users do.
func peers(l Lesson) []Case {
	if !l.installs() {
		return nil
	}
	var all []trace.Disturbance
	for _, child := range l.Made {
		write := func(path trace.Path, value string, insists bool) {
			all = append(all, trace.Disturbance{Kind: trace.PeerWrite, Object: child.Object, Path: path, Value: value, Insists: insists})
		}
		switch child.Object.Kind {
		case "Deployment", "StatefulSet", "DaemonSet":
			write("spec.template.metadata.annotations[kubectl.kubernetes.io/restartedAt]", "2020-01-01T00:00:00Z", false)
			if i := slices.IndexFunc(child.Fields, func(f trace.Field) bool { return image.MatchString(string(f.Path)) }); i >= 0 {
				// An image that the workload has already can be pulled on a real cluster too.
				write("spec.template.spec.containers[settle-sidecar]", `{"name":"settle-sidecar","image":`+child.Fields[i].To+`}`, false)
			}
			if replicas, err := strconv.Atoi(valueAt(child, "spec.replicas")); err == nil && l.autoscales(child) {
				write("spec.replicas", strconv.Itoa(replicas+1), true)
			}
		case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
			for _, f := range child.Fields {
				webhook, isService := strings.CutSuffix(string(f.Path), ".service.name")
				if bundle := trace.Path(webhook + ".caBundle"); isService && !hasField(child, bundle) && asksForInjection(child) {
					write(bundle, base64.StdEncoding.EncodeToString([]byte(marker)), true)
				}
			}
		case "Service", "ServiceAccount":
			// Load balancers and registries annotate these.
		default:
			continue
		}
		write("metadata.annotations[example.com/settle-peer]", "kept", false)
	}
	kept, alike := prune(all, childrenAlike-1)
	return append(l.after("Peers", kept).chunks(driftsInARow), spare(l.after("More peers", alike).chunks(driftsInARow))...)
}

// autoscales reports whether the operator has itself handed a workload to an autoscaler. Otherwise the number of
// replicas is its own, and it is right to set it back.
func (l Lesson) autoscales(workload trace.Child) bool {
	return slices.ContainsFunc(l.Made, func(scaler trace.Child) bool {
		name := valueAt(scaler, "spec.scaleTargetRef.name")
		return name != "" && path.Base(workload.Object.Name) == name
	})
}

// asksForInjection reports whether a webhook configuration has an annotation that an injector of CAs heeds.
func asksForInjection(configuration trace.Child) bool {
	return slices.ContainsFunc(configuration.Fields, func(f trace.Field) bool {
		return f.Path.Under("metadata.annotations") && strings.Contains(string(f.Path), "inject-ca")
	})
}
