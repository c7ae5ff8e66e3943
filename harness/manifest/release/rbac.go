package release

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

var bindingKinds = []string{"RoleBinding", "ClusterRoleBinding"}

// bindings returns those that name a service account of that name, each with that one subject.
func (r *Release) bindings(account string) (found []rbacv1.RoleBinding) {
	for _, object := range r.Objects(bindingKinds...) {
		binding, _ := decode[rbacv1.RoleBinding](object) // The API server will say what is wrong with it.
		for _, subject := range binding.Subjects {
			if subject.Kind == rbacv1.ServiceAccountKind && subject.Name == account {
				binding.Subjects = []rbacv1.Subject{subject}
				found = append(found, binding)
			}
		}
	}
	return found
}

// boundNamespace returns the namespace in which the bindings expect a workload that names none, or "".
func (r *Release) boundNamespace() string {
	workloads, _ := r.Workloads() // Whoever needs the workloads gets the error.
	for _, w := range workloads {
		if w.Object.GetNamespace() != "" {
			return w.Object.GetNamespace()
		}
		for _, binding := range r.bindings(w.Account()) {
			if namespace := binding.Subjects[0].Namespace; namespace != "" {
				return namespace
			}
		}
	}
	return ""
}

// placeSubjects gives a namespace to the service accounts that a binding names without one.
func placeSubjects(object Object, namespace string) {
	subjects, _ := object.Object["subjects"].([]any)
	for _, subject := range subjects {
		fields, _ := subject.(map[string]any)
		if given, _ := fields["namespace"].(string); given == "" && fields["kind"] == rbacv1.ServiceAccountKind && slices.Contains(bindingKinds, object.GetKind()) {
			fields["namespace"] = namespace
		}
	}
}

// Grant is a rule that a workload's account is bound to.
type Grant struct {
	rbacv1.PolicyRule

	// Namespace is where the rule holds. It is empty for the whole cluster.
	Namespace string
}

// Grants returns what the release lets a workload do.
func (r *Release) Grants(w Workload) (grants []Grant) {
	var roles []rbacv1.ClusterRole
	for _, object := range r.Objects("Role", "ClusterRole") {
		role, _ := decode[rbacv1.ClusterRole](object) // The API server will say what is wrong with it.
		roles = append(roles, role)
	}
	for _, binding := range r.bindings(w.Account()) {
		if binding.Subjects[0].Namespace != w.Object.GetNamespace() {
			continue
		}
		for _, rule := range rulesOf(binding, roles) {
			grants = append(grants, Grant{PolicyRule: rule, Namespace: binding.Namespace})
		}
	}
	return grants
}

func rulesOf(binding rbacv1.RoleBinding, roles []rbacv1.ClusterRole) (rules []rbacv1.PolicyRule) {
	if binding.RoleRef.Name == "cluster-admin" {
		everything := []string{rbacv1.ResourceAll}
		return []rbacv1.PolicyRule{{APIGroups: everything, Resources: everything, Verbs: everything}}
	}
	for _, role := range roles {
		if role.Kind != binding.RoleRef.Kind || role.Name != binding.RoleRef.Name || role.Kind == "Role" && role.Namespace != binding.Namespace {
			continue
		}
		rules = append(rules, role.Rules...)
		if role.AggregationRule == nil {
			continue
		}
		for _, part := range roles {
			selects := func(s metav1.LabelSelector) bool {
				selector, err := metav1.LabelSelectorAsSelector(&s)
				return err == nil && selector.Matches(labels.Set(part.Labels))
			}
			if slices.ContainsFunc(role.AggregationRule.ClusterRoleSelectors, selects) {
				rules = append(rules, part.Rules...)
			}
		}
	}
	return rules
}
