package kind

import (
	"fmt"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
)

// controlPlaneFlags trade what a disposable cluster of one node does not need for speed.
var controlPlaneFlags = []struct{ component, name, value string }{
	// The API server then calls a webhook's Pod itself, and need not wait for kube-proxy to learn of it.
	{"apiServer", "enable-aggregator-routing", "true"},
	{"controllerManager", "leader-elect", "false"},
	{"controllerManager", "kube-api-qps", "1000"},
	{"controllerManager", "kube-api-burst", "2000"},
	{"controllerManager", "node-monitor-period", "1s"},
	{"scheduler", "leader-elect", "false"},
	{"etcd/local", "unsafe-no-fsync", "true"},
}

func clusterConfig() *v1alpha4.Cluster {
	return &v1alpha4.Cluster{
		// Since Kubernetes 1.35 a kubelet refuses a host with cgroup v1, unless it is told not to.
		KubeadmConfigPatches: []string{"kind: KubeletConfiguration\nfailCgroupV1: false"},
		KubeadmConfigPatchesJSON6902: []v1alpha4.PatchJSON6902{
			// kind writes one of these two, depending on the image's Kubernetes version.
			flagsPatch("v1beta3", "{}", `{op: add, path: /%s/extraArgs/%s, value: "%s"}`),
			flagsPatch("v1beta4", "[]", `{op: add, path: /%s/extraArgs/-, value: {name: %s, value: "%s"}}`),
		},
	}
}

// flagsPatch adds controlPlaneFlags to one version of kubeadm's configuration.
// noArgs is that version's empty extraArgs, and addFlag formats a component, a name and a value.
func flagsPatch(version, noArgs, addFlag string) v1alpha4.PatchJSON6902 {
	operations := []string{
		"{op: add, path: /etcd, value: {local: {extraArgs: " + noArgs + "}}}",
		"{op: add, path: /scheduler, value: {extraArgs: " + noArgs + "}}",
	}
	for _, flag := range controlPlaneFlags {
		operations = append(operations, fmt.Sprintf(addFlag, flag.component, flag.name, flag.value))
	}
	return v1alpha4.PatchJSON6902{
		Group:   "kubeadm.k8s.io",
		Version: version,
		Kind:    "ClusterConfiguration",
		Patch:   "- " + strings.Join(operations, "\n- "),
	}
}
