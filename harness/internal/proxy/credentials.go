package proxy

import (
	"crypto/subtle"
	"net/http"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// Loan lends settle's own credentials to the holder of a token that has no rights of its own. Its
// rights thus end with the proxy, however settle ends.
type Loan struct {
	Token string
	// As is the user to impersonate, or empty for settle's own rights.
	As string
}

// transportFor returns the transport to the API server. Without a loan it adds no credential.
func transportFor(config *rest.Config, loan *Loan, protocols ...string) (http.RoundTripper, error) {
	config = rest.CopyConfig(config)
	config.DisableCompression, config.UserAgent, config.NextProtos = true, "", protocols
	anonymous, err := rest.TransportFor(rest.AnonymousClientConfig(config))
	if err != nil || loan == nil {
		return anonymous, err
	}
	if loan.As != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: loan.As}
	}
	lent, err := rest.TransportFor(config)
	return &lender{header: []byte("Bearer " + loan.Token), limited: loan.As != "", lent: lent, anonymous: anonymous}, err
}

type lender struct {
	header []byte
	// limited means that the loan is less than settle's own rights.
	limited         bool
	lent, anonymous http.RoundTripper
}

// RoundTrip implements [http.RoundTripper]. A request that impersonates somebody gets no limited loan,
// whose own impersonation it would replace.
func (l *lender) RoundTrip(r *http.Request) (*http.Response, error) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), l.header) != 1 || l.limited && r.Header.Get(transport.ImpersonateUserHeader) != "" {
		return l.anonymous.RoundTrip(r)
	}
	r = r.Clone(r.Context())
	r.Header.Del("Authorization")
	return l.lent.RoundTrip(r)
}
