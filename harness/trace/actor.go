package trace

// Actor is who made a change.
type Actor string

// The actors. A deletion has none, because a watch does not show who asked for it.
const (
	// Operator is the operator under test, and any writer that is not known to be somebody else.
	Operator Actor = "operator"
	// User is a scenario's step, or a test's own client.
	User Actor = "user"
	// Settle is settle's housekeeping: identities, resets, and letting a write past a dead webhook.
	Settle Actor = "settle"
	// Peer is somebody else who uses the cluster.
	Peer Actor = "peer"
	// ControlPlane is Kubernetes, or a stand-in for a part of it.
	ControlPlane Actor = "control-plane"
)

// The field managers of settle itself.
const (
	// Manager writes on behalf of a scenario.
	Manager = "settle-harness"
	// HousekeepingManager writes on settle's own behalf.
	HousekeepingManager = "settle-housekeeping"
	// ControllerManager is the garbage collector and the stand-ins.
	ControllerManager = "settle-control-plane"
	// PeerManager makes drift, and the writes of a peer.
	PeerManager = "settle-peer"
	// CertManager and ServiceCAManager stand in for cert-manager and for OpenShift's service CA.
	CertManager      = "settle-cert-manager"
	ServiceCAManager = "settle-service-ca"
)

// ActorOf returns the actor behind a field manager.
func ActorOf(manager string) Actor {
	switch manager {
	case Manager:
		return User
	case HousekeepingManager:
		return Settle
	case PeerManager, CertManager, ServiceCAManager:
		return Peer
	case ControllerManager, "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubeadm",
		"clusterrole-aggregation-controller", "api-priority-and-fairness-config-consumer-v1",
		"api-priority-and-fairness-config-producer-v1", "service-ca-operator", "cloud-controller-manager",
		// These distributions run all of Kubernetes in one binary, and write under its name.
		"k3s", "rke2", "kubelite", "microshift":
		return ControlPlane
	}
	return Operator
}
