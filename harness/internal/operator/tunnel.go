package operator

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// tunnel forwards a loopback port to one of a Pod's, as kubectl port-forward does. Unlike the API server's
// proxy, it passes a token on, and reaches what listens only on the Pod's loopback.
type tunnel struct {
	address string
	close   context.CancelFunc
}

// openTunnel takes the URL of the Pod's portforward subresource.
func openTunnel(ctx context.Context, config *rest.Config, pod *url.URL, port int) (*tunnel, error) {
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(pod, config)
	if err != nil {
		return nil, err
	}
	dialer := portforward.NewFallbackDialerForStreaming(websocket,
		spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, pod),
		func(err error) bool { return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) })

	open, closeTunnel := context.WithCancel(context.WithoutCancel(ctx))
	ready, ended := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(open, dialer,
		[]string{"127.0.0.1"}, []string{fmt.Sprint(":", port)}, ready, io.Discard, io.Discard)
	var ports []portforward.ForwardedPort
	if err == nil {
		go func() { ended <- forwarder.ForwardPorts() }()
		select {
		case <-ready:
			ports, err = forwarder.GetPorts()
		case err = <-ended:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		closeTunnel()
		return nil, err
	}
	return &tunnel{address: fmt.Sprint("127.0.0.1:", ports[0].Local), close: closeTunnel}, nil
}
