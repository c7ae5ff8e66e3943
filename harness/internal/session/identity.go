package session

import (
	"context"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/profile"
)

// identity is a bearer token for the operator, and one that may read its metrics. They belong to
// service accounts, so that they pass a TokenReview on any cluster.
type identity struct {
	token, metricsToken string
	// loan is set on somebody else's cluster, where the token has no rights that could outlast settle.
	loan *proxy.Loan
}

// accounts makes service accounts in a namespace of the run's own.
type accounts struct {
	client *client.Client
	name   string
	own    bool
}

func (s *Session) accounts() accounts {
	return accounts{client: s.housekeeping, name: s.name, own: s.Cluster.Own}
}

// open makes the namespace, and returns a token that may read metrics.
func (a accounts) open(ctx context.Context) (metricsToken string, _ error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.name}}
	if _, err := a.client.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	reader := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: a.name + "-metrics"},
		Rules:      []rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}},
	}
	if _, err := a.client.Typed.RbacV1().ClusterRoles().Create(ctx, reader, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	return a.create(ctx, "metrics", reader.Name)
}

func (a accounts) identity(ctx context.Context, rbac *profile.RBAC) (id identity, err error) {
	if id.metricsToken, err = a.open(ctx); err != nil {
		return id, err
	}
	var rbacNamespace, rbacAccount string
	if rbac != nil {
		for _, object := range rbac.Objects {
			if _, err := a.client.Apply(ctx, object); err != nil {
				return id, err
			}
		}
		rbacNamespace, rbacAccount, _ = strings.Cut(rbac.ServiceAccount, "/")
	}
	switch {
	case !a.own:
		id.token, err = a.create(ctx, "operator", "")
		id.loan = &proxy.Loan{Token: id.token}
		if rbac != nil {
			id.loan.As = serviceaccount.MakeUsername(rbacNamespace, rbacAccount)
		}
	case rbac != nil:
		id.token, err = a.token(ctx, rbacNamespace, rbacAccount)
	default:
		id.token, err = a.create(ctx, "operator", "cluster-admin")
	}
	return id, err
}

// create makes a service account, with a cluster role if one is named, and returns its token.
func (a accounts) create(ctx context.Context, name, role string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := a.client.Typed.CoreV1().ServiceAccounts(a.name).Create(ctx, account, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	if role != "" {
		binding := &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: a.name + "-" + name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: a.name, Name: name}},
		}
		if _, err := a.client.Typed.RbacV1().ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{}); err != nil {
			return "", err
		}
	}
	return a.token(ctx, a.name, name)
}

func (a accounts) token(ctx context.Context, namespace, account string) (string, error) {
	const lifetime = 24 * time.Hour
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds()))}}
	granted, err := a.client.Typed.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return granted.Status.Token, nil
}
