package operator

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// pages reads the operator's metrics and health checks.
type pages struct {
	*http.Client

	// token is sent over HTTPS.
	token string
}

func newPages(dialer *net.Dialer, token string) pages {
	return pages{token: token, Client: &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
		// The operator is reached on loopback, and makes its own certificate for metrics.
		TLSClientConfig:    &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // See above.
		DisableCompression: true, DialContext: dialer.DialContext,
	}}}
}

func (p pages) get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if request.URL.Scheme == "https" {
		request.Header.Set("Authorization", "Bearer "+p.token)
	}
	response, err := p.Do(request)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s", response.Status, strings.TrimSpace(string(body[:min(len(body), 200)])))
	}
	return body, err
}
