package existing

import (
	"context"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// hostAddress returns the address at which a cluster in containers on this machine reaches it, as those of kind,
// k3d and minikube do. It returns "" for any other cluster.
func hostAddress(ctx context.Context, config *rest.Config) string {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return ""
	}
	if ip := net.ParseIP(server.Hostname()); server.Hostname() != "localhost" && !ip.IsLoopback() && !ip.IsUnspecified() {
		return ""
	}
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	nodes, err := client.Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil || len(nodes.Items) == 0 {
		return "" // If the cluster is down, the first real request says so.
	}
	own, _ := net.InterfaceAddrs()
	return besideNode(own, nodes.Items[0].Status.Addresses)
}

// besideNode returns this machine's address in a node's network, unless it is the node.
func besideNode(own []net.Addr, node []corev1.NodeAddress) string {
	for _, address := range node {
		ip := net.ParseIP(address.Address).To4()
		for _, a := range own {
			if network, ok := a.(*net.IPNet); ok && network.Contains(ip) && !network.IP.Equal(ip) && !ip.IsLoopback() {
				return network.IP.String()
			}
		}
	}
	return ""
}
