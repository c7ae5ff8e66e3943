package embedded

import (
	"runtime/debug"
	"sync/atomic"
	_ "unsafe" // For go:linkname.
)

// gitVersion is what the API server reports as its version. Kubernetes sets it with linker flags,
// which go install cannot pass, and its setter refuses any other release than the placeholder's.
//
//go:linkname gitVersion k8s.io/component-base/version.dynamicGitVersion
var gitVersion atomic.Value

// nameVersion replaces the placeholder v0.0.0, at which an operator that checks the version would stop.
func nameVersion() {
	if version := Version(); version != "" {
		gitVersion.Store(version)
	}
}

// Version returns the release of Kubernetes that is linked in, or "" if the build does not say.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "k8s.io/kubernetes" {
				return module.Version
			}
		}
	}
	return ""
}
