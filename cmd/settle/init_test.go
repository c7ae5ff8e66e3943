package main

import (
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/settle-harness/settle/fixtures/broker"
	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/profile"
)

// The broker operator, behind a start that needs a variable and another project's kind.
var _ = testOperator("needy", func(args []string) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		panic(err)
	}
	_, err = discovery.NewDiscoveryClientForConfigOrDie(config).ServerResourcesForGroupVersion("gates.example.com/v1")
	if err != nil || os.Getenv("HOME_NAMESPACE") == "" {
		fmt.Println(map[bool]string{true: `no matches for kind "ClusterGate" in version "gates.example.com/v1"`, false: "HOME_NAMESPACE must be set"}[err != nil])
		os.Exit(1)
	}
	os.Args = append([]string{os.Args[0], "broker-operator"}, args...)
	main()
})

const shippedBroker = `apiVersion: apps/v1
kind: Deployment
metadata: {name: broker-operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec: {containers: [{name: manager, image: operator, args: [needy, --metrics-port=7070]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: broker-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: operators}]
---
`

var _ = Describe("settle init", func() {
	var w *workspace
	BeforeEach(func() {
		w = newWorkspace()
		files := newWorkspace()
		Expect(broker.Extract(files.dir)).To(BeARegularFile())
		w.write("deploy/all.yaml", shippedBroker+files.read("profile/webhooks.yaml")+"---\n"+files.read("profile/crds.yaml"))
		w.write("examples/broker.yaml", files.read("profile/samples/broker.yaml"))
		w.write("examples/orders.yaml", files.read("profile/samples/orders.yaml"))
	})

	It("mends a profile until the operator and its samples come up", func() {
		if !harness.Isolated(&profile.Profile{Operator: profile.Operator{Pod: &profile.Pod{}}}) {
			Skip("the operator's fixed ports need a private network")
		}
		w.write("deploy/all.yaml", strings.Replace(w.read("deploy/all.yaml"), "openAPIV3Schema:\n", "openAPIV3Schema:\n"+
			"          x-kubernetes-validations: [{rule: \"self.metadata.name != 'refused'\"}]\n", 2))
		w.write("config/samples/topic.yaml", strings.Replace(w.read("examples/orders.yaml"), "name: orders", "name: refused", 1))
		self, err := os.Executable()
		Expect(err).NotTo(HaveOccurred())
		Expect(w.settle(0, "init", "--binary", self)).To(And(HavePrefix("This runs the project's code"), ContainSubstring("trying topic, from config/samples")))
		Expect(w.read("settle.yaml")).To(And(
			ContainSubstring("{group: gates.example.com, version: v1, kind: ClusterGate, scope: Cluster}"), ContainSubstring("HOME_NAMESPACE: default"),
			ContainSubstring(`metrics: "http://127.0.0.1:7070/metrics"`), ContainSubstring("manifest: [examples/orders.yaml]\n    requires: [broker]"),
		))
		w.expectNothingLeft()
	})

	It("writes the profile and exits 3 if the operator cannot start", func() {
		Expect(w.settle(3, "init", "--binary", "/usr/bin/false")).To(ContainSubstring("ended while starting"))
		Expect(w.read("settle.yaml")).To(ContainSubstring("command: [/usr/bin/false]"))
	})
})
