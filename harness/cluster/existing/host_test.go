package existing

import (
	"net"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func TestExisting(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "existing")
}

var _ = DescribeTable("This machine's address", func(node, want string) {
	own := []net.Addr{
		&net.IPNet{IP: net.IPv4(127, 0, 0, 1), Mask: net.CIDRMask(8, 32)},
		&net.IPNet{IP: net.IPv4(172, 18, 0, 1), Mask: net.CIDRMask(16, 32)},
	}
	Expect(besideNode(own, []corev1.NodeAddress{{Address: "a-host-name"}, {Address: node}})).To(Equal(want))
},
	Entry("is the one in the node's network", "172.18.0.2", "172.18.0.1"),
	Entry("is unknown for a node elsewhere", "10.0.0.2", ""),
	Entry("is unknown if it is the node", "172.18.0.1", ""),
	Entry("is never loopback", "127.0.0.2", ""),
)
