package node

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/cespare/xxhash/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// All addresses are multicast ones, to which no system opens a TCP connection. Dialling one fails
// at once, where a private address could hang, or reach a machine on the user's network.
const (
	nodeAddress     = "239.243.0.1"
	podNetwork      = "239.244"
	balancerNetwork = "239.245"
)

// addresses hands out those of a /16 network. An address follows from its holder's name, so that it does
// not depend on the route to a state.
type addresses struct {
	network string

	mu    sync.Mutex
	held  map[cache.ObjectName]uint16
	taken map[uint16]bool
}

func (a *addresses) of(holder cache.ObjectName) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.held == nil {
		a.held, a.taken = map[cache.ObjectName]uint16{}, map[uint16]bool{}
	}
	host, holds := a.held[holder]
	if !holds {
		if len(a.taken) == 1<<16 {
			return "", errors.New("no address is left")
		}
		host = uint16(xxhash.Sum64String(holder.String())) //nolint:gosec // Any sixteen bits will do.
		for a.taken[host] {
			host++
		}
		a.held[holder], a.taken[host] = host, true
	}
	return fmt.Sprintf("%s.%d.%d", a.network, host>>8, host&0xff), nil
}

func (a *addresses) release(holder cache.ObjectName) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if host, holds := a.held[holder]; holds {
		delete(a.taken, host)
		delete(a.held, holder)
	}
}

// reconcileService gives a load balancer its address. One with a class is some other controller's.
func (n *Node) reconcileService(ctx context.Context, name cache.ObjectName) error {
	service, err := n.factory.Core().V1().Services().Lister().Services(name.Namespace).Get(name.Name)
	if err != nil {
		n.balancers.release(name)
		return err
	}
	ours := service.Spec.Type == corev1.ServiceTypeLoadBalancer && service.Spec.LoadBalancerClass == nil
	if !ours || len(service.Status.LoadBalancer.Ingress) > 0 {
		return nil
	}
	address, err := n.balancers.of(name)
	if err != nil {
		return err
	}
	service = service.DeepCopy()
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address}}
	_, err = n.client.CoreV1().Services(name.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
	return err
}
