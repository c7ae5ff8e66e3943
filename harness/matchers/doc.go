// Package matchers brings settle's verdict to a Ginkgo or envtest suite that exists already.
//
// [Record] follows the cluster of a rest.Config. The [Recording] is the actual value of [Settle],
// [HaveChangedAtMost] and [HaveNoRejectedWrites], which fail with the diagnosis that the settle
// command prints, and with no value of a Secret in it.
//
// # Waiting
//
// Every matcher first waits for the cluster to come to rest, so none needs Eventually. The cluster is
// at rest once nothing has changed for a quiet window. Loops are judged on what happens during the wait:
// the test is blocked then, so its own writes are not taken for one.
//
// # Errors
//
// If changes may have been missed, or a wait ends with neither rest nor a finding, a matcher returns
// an error that wraps [ErrInconclusive]. That fails the assertion under To and NotTo alike.
//
// The package does not import k8s.io/kubernetes.
package matchers
