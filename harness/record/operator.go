package record

import "net/http"

// Operator wraps the transport of an operator that runs in this process, and so needs no [Proxy].
func (t *Traffic) Operator(next http.RoundTripper) http.RoundTripper {
	return &transport{Traffic: t, next: next, operator: true}
}
