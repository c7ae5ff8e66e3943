package main

import (
	"bytes"
	"os"
	"regexp"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"k8s.io/client-go/tools/clientcmd"
)

// sharedCluster is a control plane that the specs of one process use in turn, as an existing cluster.
type sharedCluster struct {
	kubeconfig, context string
}

// stopShared stops the shared cluster, if one was started.
var stopShared = func() {}

var _ = AfterSuite(func() { stopShared() })

// shared starts the cluster on first use. It is kept by a run whose operator looks for a ConfigMap that nobody makes.
var shared = sync.OnceValue(func() sharedCluster {
	dir, err := os.MkdirTemp("", "settle-shared-")
	Expect(err).NotTo(HaveOccurred())
	host := &workspace{dir: dir, tmp: dir}
	host.usePoller("--name=never-made", "")
	host.write("job.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: never-made}}")
	host.write("a.feature", "@no-probe\n"+scenario("Then the cluster settles"))
	kept, err := gexec.Start(host.command("run", "a.feature", "--keep", "--quiet-for", "100ms"), nil, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	stopShared = func() {
		kept.Interrupt().Wait()
		Expect(os.RemoveAll(dir)).To(Succeed())
	}
	Eventually(kept).Should(gbytes.Say(`KUBECONFIG=\S+\n`))
	kubeconfig := regexp.MustCompile(`KUBECONFIG=(\S+)`).FindStringSubmatch(string(kept.Out.Contents()))[1]
	file, err := clientcmd.LoadFromFile(kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	return sharedCluster{kubeconfig: kubeconfig, context: file.CurrentContext}
})

// onSharedCluster returns a command line that runs on the shared cluster.
func (w *workspace) onSharedCluster(args ...string) []string {
	w.env = append(w.env, "KUBECONFIG="+shared().kubeconfig)
	return append(args, "--backend", "existing", "--context", shared().context)
}

// onClusterFor is onSharedCluster, unless the feature sets the state of Pods. That needs the run's own simulated node.
func (w *workspace) onClusterFor(feature string, args ...string) []string {
	text, err := os.ReadFile(feature)
	Expect(err).NotTo(HaveOccurred())
	if bytes.Contains(text, []byte("Pods with")) {
		return args
	}
	return w.onSharedCluster(args...)
}
