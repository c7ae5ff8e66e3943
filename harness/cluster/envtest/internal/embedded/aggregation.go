package embedded

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	rbaclisters "k8s.io/client-go/listers/rbac/v1"
)

// existingRoles ties each write of the aggregation controller to the role that it read. Its apply
// would otherwise create a role anew, and ownerless, if the garbage collector had just deleted it.
type existingRoles struct {
	rbacclient.ClusterRoleInterface

	lister rbaclisters.ClusterRoleLister
}

func (e existingRoles) ClusterRoles() rbacclient.ClusterRoleInterface { return e }

func (e existingRoles) Apply(ctx context.Context, role *rbacapply.ClusterRoleApplyConfiguration, options metav1.ApplyOptions) (*rbacv1.ClusterRole, error) {
	known, err := e.lister.Get(*role.Name)
	if err != nil {
		return nil, err
	}
	return e.ClusterRoleInterface.Apply(ctx, role.WithUID(known.UID), options)
}
