//go:build !noembed

package embedded

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"go.etcd.io/etcd/server/v3/etcdmain"
	"k8s.io/component-base/cli"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
)

// serveEmbedded runs a server in this process. Args leave out [QuickStart].
func serveEmbedded(server string, args []string) error {
	// A short-lived server is better off with more memory and fewer garbage collections.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(2 << 30)
	if server == Etcd {
		runtime.GOMAXPROCS(1) // Its work is serial, and passing it between threads costs a third of its time.
		etcdmain.Main(os.Args)
		return nil
	}
	nameVersion()
	if slices.Contains(os.Args, "--"+QuickStart) {
		return runQuickly(args)
	}
	os.Exit(cli.Run(app.NewAPIServerCommand()))
	return nil
}
