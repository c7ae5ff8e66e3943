package proxy

import (
	"errors"
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

var _ = DescribeTable("A proxy for service accounts answers",
	func(ctx SpecContext, authorization string, code, reviews int) {
		client := fake.NewSimpleClientset()
		client.PrependReactor("create", "tokenreviews", func(action clienttesting.Action) (bool, runtime.Object, error) {
			review := action.(clienttesting.CreateAction).GetObject().(*authenticationv1.TokenReview)
			if review.Spec.Token == "unreviewable" {
				return true, nil, errors.New("the cluster is down")
			}
			review.Status.User.Username = map[string]string{"pod": "system:serviceaccount:ns:operator", "person": "somebody"}[review.Spec.Token]
			review.Status.Authenticated = review.Status.User.Username != ""
			return true, review, nil
		})
		handler := (&ServiceAccounts{Reviews: client.AuthenticationV1().TokenReviews()}).guard(http.NotFoundHandler())
		for range 2 {
			request, response := httptest.NewRequestWithContext(ctx, http.MethodGet, "/version", nil), httptest.NewRecorder()
			request.Header.Set("Authorization", authorization)
			handler.ServeHTTP(response, request)
			Expect(response).To(HaveHTTPStatus(code))
		}
		Expect(client.Actions()).To(HaveLen(reviews))
	},
	Entry("a Pod, whose token is reviewed once", "bearer pod", http.StatusNotFound, 1),
	Entry("nobody without a token", "", http.StatusUnauthorized, 0),
	Entry("nobody with an unknown token", "Bearer guess", http.StatusUnauthorized, 2),
	Entry("no other user", "Bearer person", http.StatusUnauthorized, 2),
	Entry("nobody while it cannot tell", "Bearer unreviewable", http.StatusServiceUnavailable, 2),
)
