package matchers

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/trace"
)

// bareCluster hides the work that a lone API server never does, so that nothing waits for it. It
// holds the UIDs of the objects with a finalizer that does not need one of Kubernetes' controllers.
type bareCluster map[string]bool

func (b bareCluster) amend(c *trace.Change) {
	for _, f := range c.Fields {
		if f.Path == "metadata.finalizers" {
			b[c.UID] = slices.ContainsFunc(gjson.Parse(f.To).Array(), removable)
		}
	}
	if c.Op == trace.Deleted {
		delete(b, c.UID)
	}
	c.Owners = nil
	if !c.Object.IsCRD() { // The API server itself establishes a CRD.
		c.Pending = ""
	}
	if c.Terminating && !b[c.UID] {
		c.Terminating = false
		if slices.ContainsFunc(c.Fields, func(f trace.Field) bool { return f.Path == "metadata.deletionTimestamp" }) {
			c.Writer = "kube-apiserver"
		}
	}
}

// removable reports whether a finalizer can go without the controller manager.
func removable(finalizer gjson.Result) bool {
	domain, _, _ := strings.Cut(finalizer.Str, "/")
	return domain != metav1.FinalizerDeleteDependents && domain != metav1.FinalizerOrphanDependents &&
		!strings.HasSuffix("."+domain, ".kubernetes.io")
}
