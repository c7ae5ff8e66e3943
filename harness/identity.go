package harness

import (
	"context"
	"crypto/rand"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/profile"
)

// identities returns a bearer token for the operator, and one that may read its metrics. They
// belong to service accounts, so that they pass a TokenReview on any cluster.
func (s *session) identities(ctx context.Context, rbac *profile.RBAC) (operatorToken, metricsToken string, err error) {
	name := "settle-" + strings.ToLower(rand.Text()[:8])
	if _, err := s.typed.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
		return "", "", err
	}
	reader := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: name + "-metrics"},
		Rules:      []rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}},
	}
	if _, err := s.typed.RbacV1().ClusterRoles().Create(ctx, reader, metav1.CreateOptions{}); err != nil {
		return "", "", err
	}
	if metricsToken, err = s.account(ctx, name, "metrics", reader.Name); err != nil {
		return "", "", err
	}
	if rbac == nil {
		operatorToken, err = s.account(ctx, name, "operator", "cluster-admin")
		return operatorToken, metricsToken, err
	}
	for _, object := range rbac.Objects {
		if _, err := s.apply(ctx, object); err != nil {
			return "", "", err
		}
	}
	namespace, account, _ := strings.Cut(rbac.ServiceAccount, "/")
	operatorToken, err = s.token(ctx, namespace, account)
	return operatorToken, metricsToken, err
}

// account makes a service account with a cluster role, and returns its token.
func (s *session) account(ctx context.Context, namespace, name, role string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := s.typed.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: namespace + "-" + name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
	}
	if _, err := s.typed.RbacV1().ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	return s.token(ctx, namespace, name)
}

func (s *session) token(ctx context.Context, namespace, account string) (string, error) {
	const day = 24 * 60 * 60
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(day))}}
	granted, err := s.typed.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return granted.Status.Token, nil
}
