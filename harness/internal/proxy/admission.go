package proxy

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
)

// ServiceAccounts admits only requests that bear the token of one of the cluster's service accounts. A
// server that can be reached from beyond this machine thus shows the cluster to nobody else.
type ServiceAccounts struct {
	Reviews authenticationclient.TokenReviewInterface

	// admitted is a set of the digests of tokens. The API server still checks each request itself.
	admitted sync.Map
}

// guard returns a handler that passes on only what is admitted. A nil ServiceAccounts admits all.
func (a *ServiceAccounts) guard(next http.Handler) http.Handler {
	if a == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch admitted, err := a.admits(r.Context(), r.Header.Get("Authorization")); {
		case err != nil:
			w.WriteHeader(http.StatusServiceUnavailable)
		case !admitted:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (a *ServiceAccounts) admits(ctx context.Context, authorization string) (bool, error) {
	words := strings.Fields(authorization)
	if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
		return false, nil
	}
	digest := sha256.Sum256([]byte(words[1]))
	if _, known := a.admitted.Load(digest); known {
		return true, nil
	}
	review, err := a.Reviews.Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: words[1]}}, metav1.CreateOptions{})
	if err != nil || !review.Status.Authenticated || !strings.HasPrefix(review.Status.User.Username, serviceaccount.ServiceAccountUsernamePrefix) {
		return false, err
	}
	a.admitted.Store(digest, true)
	return true, nil
}
