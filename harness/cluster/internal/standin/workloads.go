package standin

import (
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"

	"github.com/settle-harness/settle/harness/trace"
)

// Workloads stands in for the workload controllers and the kubelet: every Deployment, StatefulSet
// and DaemonSet is ready at once, and every Job succeeds. No pod is made.
func Workloads(kind trace.Ref, object gjson.Result) (Patch, bool) {
	if kind.Group != "apps" && !kind.Is("batch", "Job") {
		return Patch{}, false
	}
	generation, replicas := object.Get("metadata.generation").Int(), object.Get("spec.replicas").Int()
	now := time.Now().UTC().Format(time.RFC3339)
	condition := func(name, reason string) string {
		return fmt.Sprintf(`{"type":%q,"status":"True","reason":%q,"message":"set by settle's stand-in","lastTransitionTime":%q}`, name, reason, now)
	}
	counts := fmt.Sprintf(`"observedGeneration":%d,"replicas":%[2]d,"readyReplicas":%[2]d,"availableReplicas":%[2]d,"updatedReplicas":%[2]d`,
		generation, replicas)
	needed := object.Get("status.observedGeneration").Int() != generation

	var status string
	switch kind.Kind {
	case "Deployment":
		status = counts
		if !object.Get("status.conditions").Exists() {
			status += `,"conditions":[` + condition("Available", "MinimumReplicasAvailable") + "," + condition("Progressing", "NewReplicaSetAvailable") + "]"
		}
	case "StatefulSet":
		status = fmt.Sprintf(`%s,"currentReplicas":%d`, counts, replicas)
	case "DaemonSet":
		status = fmt.Sprintf(`"observedGeneration":%d,"desiredNumberScheduled":1,"currentNumberScheduled":1,`+
			`"updatedNumberScheduled":1,"numberReady":1,"numberAvailable":1`, generation)
	case "Job":
		needed = !object.Get("status.startTime").Exists() && !object.Get("spec.suspend").Bool()
		status = fmt.Sprintf(`"startTime":%q,"completionTime":%[1]q,"succeeded":%d,"conditions":[%s,%s]`, now,
			max(1, object.Get("spec.completions").Int()), condition("SuccessCriteriaMet", "CompletionsReached"), condition("Complete", "CompletionsReached"))
	default:
		return Patch{}, false
	}
	body := fmt.Sprintf(`{"metadata":{"resourceVersion":%s},"status":{%s}}`, object.Get("metadata.resourceVersion").Raw, status)
	return Patch{Type: types.MergePatchType, Body: body, Subresource: []string{"status"}}, needed
}
