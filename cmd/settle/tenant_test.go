package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/profile"
)

const tenantCommand = "test-tenant"

var _ = testOperator(tenantCommand, tenant)

// tenant is an operator that counts on its surroundings. It gives the ConfigMap "job" children that
// need neighbours, and marks the job once they have answered. With the argument in-pod it works only
// in a Pod, and takes a fixed port.
func tenant(args []string) {
	ctx := context.Background()
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	config, err := tenantConfig(args[0])
	must(err)
	config.QPS = -1
	c, err := client.New(config, client.Options{})
	must(err)
	get := func(name string, into client.Object) error {
		return c.Get(ctx, client.ObjectKey{Namespace: os.Getenv("POD_NAMESPACE"), Name: name}, into)
	}
	must(get(os.Getenv("POD_NAME"), &corev1.Pod{}))
	for made := ""; ; time.Sleep(50 * time.Millisecond) {
		var job corev1.ConfigMap
		if get("job", &job) != nil {
			continue
		}
		if made != string(job.UID) {
			made = string(job.UID)
			for _, child := range tenantChildren {
				object := &unstructured.Unstructured{}
				must(yaml.Unmarshal([]byte(child), object))
				object.SetNamespace(job.Namespace)
				object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(&job, corev1.SchemeGroupVersion.WithKind("ConfigMap"))})
				_ = c.Create(ctx, object) // settle reports a refusal.
			}
		}
		if job.Data["served"] == "" && get("issued", &corev1.Secret{}) == nil && get("serving", &corev1.Secret{}) == nil {
			job.Data["served"] = "yes"
			_ = c.Update(ctx, &job)
		}
	}
}

var tenantChildren = []string{
	"{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: self}, spec: {selfSigned: {}}}",
	"{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: web}, spec: {secretName: issued, dnsNames: [web], issuerRef: {name: self}}}",
	"{apiVersion: v1, kind: Service, metadata: {name: web, annotations: {service.beta.openshift.io/serving-cert-secret-name: serving}}, spec: {ports: [{port: 443}]}}",
	`{apiVersion: v1, kind: ConfigMap, metadata: {name: trust, annotations: {service.beta.openshift.io/inject-cabundle: "true"}}}`,
}

// tenantPort is kept from Go's garbage collector, which would close it.
var tenantPort net.Listener

func tenantConfig(where string) (config *rest.Config, err error) {
	if where != "in-pod" {
		return clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	}
	tenantPort, err = new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:8080")
	if err != nil {
		return nil, err
	}
	return rest.InClusterConfig()
}

func (w *workspace) useTenant(where, operator, neighbours string) {
	w.write("job.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: job}, data: {a: b}}")
	w.write("settle.yaml", fmt.Sprintf(`apiVersion: settle/v1
kind: Profile
bounds: {quietFor: 700ms}
setup: {neighbours: [cert-manager, openshift-service-ca, %s]}
components:
  job: {manifest: job.yaml, ready: has(object.data.served)}
operator: {command: ["${SETTLE}", %s, %s], %s}
`, neighbours, tenantCommand, where, operator))
}

var _ = Describe("An operator that counts on its surroundings", func() {
	It("runs in a Pod on two clusters at once, and is blamed for nothing that its neighbours leave", Label("long"), func() {
		w := newWorkspace()
		w.useTenant("in-pod", "fixedPorts: true, pod: {isolation: required}", "")
		p, err := profile.Load(w.path("settle.yaml"), nil)
		Expect(err).NotTo(HaveOccurred())
		if harness.OneAtATime(p) {
			Expect(w.settle(3, "explore")).To(ContainSubstring("operator.pod.isolation is required, but"))
			Skip("this system grants no namespaces")
		}
		const route = `
    When I install job
    And I uninstall job
    Then nothing has leaked
    When I install job
`
		w.write("a.feature", "Feature: Test\n  Scenario: A"+route+"  Scenario: B"+route+"  Scenario: C\n    When I install job\n")
		w.settle(0, "run", "a.feature", "--parallel", "2", "--strict")
		Expect(w.path("settle-out/logs/cluster-2/operator.log")).To(BeAnExistingFile())
		w.expectNothingLeft()
	})

	DescribeTable("may block its owner's deletion under OpenShift's admission only with rights on the finalizers",
		func(resources string, code int, classes []string) {
			w := newWorkspace()
			w.useTenant("outside", "pod: {isolation: none}, rbac: {manifests: rbac.yaml}", "openshift-owner-references")
			w.write("rbac.yaml", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: tenant, namespace: default}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant, namespace: default}, rules: [
  {apiGroups: ["", cert-manager.io], verbs: ["*"], resources: [pods, secrets, services, issuers, certificates, `+resources+`]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant, namespace: default},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}, subjects: [{kind: ServiceAccount, name: tenant, namespace: default}]}`)
			w.write("a.feature", scenario("When I install job"))
			within := map[int]string{0: "60s", 1: "5s"}[code]
			w.settle(code, "run", "a.feature", "--settle-within", within)
			Expect(w.classes("settle-out")).To(Equal(classes))
		},
		Entry("with them", "configmaps, configmaps/finalizers", 0, nil),
		Entry("without them", Label("long"), "configmaps", 1, []string{"rejected-write"}),
	)
})
