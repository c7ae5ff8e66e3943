package watch

import (
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// addOns holds how the field managers begin of what clusters commonly run beside Kubernetes, and which
// writes to others' objects. They count only where nothing shows the operator's own requests.
var addOns = strings.Fields(`
	k0s k3s- k3s@ rke2- rancher kube-controller-manager- eks- aws-k8s-agent vpc-resource-controller gke- kube-addon-manager aks-
	openshift-controller-manager openshift.io/ openshift-apiserver cluster-policy-controller route-controller-manager cluster-version-operator
	ovnkube multus calico cilium- flanneld kindnetd antrea- kube-ovn- kube-vip
	csi-provisioner csi-attacher csi-resizer snapshot-controller local-path-provisioner storage-provisioner
	cert-manager- trust-manager pilot-discovery vpa- cluster-autoscaler karpenter`)

// byAddOn reports whether a change is taken for an add-on's. The operator under test could be one, so
// the tape says so, once for each.
func (w *Watcher) byAddOn(c *trace.Change) bool {
	if !slices.ContainsFunc(addOns, func(prefix string) bool { return strings.HasPrefix(c.Writer, prefix) }) {
		return false
	}
	if c.Op == trace.Listed || c.Object.Routine() || !w.privacy.concernsNow(c.Object) {
		return true
	}
	if _, said := w.addOnsMet.LoadOrStore(c.Writer, true); !said {
		w.Tape.Append(trace.Event{Unchecked: &trace.Unchecked{What: "the writes of " + c.Writer + ": it is taken for an add-on of the cluster"}})
	}
	return true
}
