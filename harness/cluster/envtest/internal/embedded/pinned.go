//go:build pinned

package embedded

// k8s.io/kubernetes asks for these sibling modules at v0.0.0. The imports keep their real
// versions in go.mod through `go mod tidy`, so that the module needs no replace line.
import (
	_ "k8s.io/cri-streaming/pkg/streaming"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
