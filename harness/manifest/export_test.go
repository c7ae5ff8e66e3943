package manifest_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/manifest"
)

func parsed(text string) []*unstructured.Unstructured {
	GinkgoHelper()
	objects, err := manifest.Parse("f", []byte(text))
	Expect(err).NotTo(HaveOccurred())
	return objects
}

const savedCache = `
apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- apiVersion: example.com/v1
  kind: Cache
  metadata:
    name: small
    uid: 5f0c
    resourceVersion: "812"
    generation: 3
    creationTimestamp: "2026-01-02T03:04:05Z"
    deletionTimestamp: "2026-01-03T03:04:05Z"
    deletionGracePeriodSeconds: 0
    annotations:
      team: blue
      kubectl.kubernetes.io/last-applied-configuration: |
        {"spec":{"ports":"any"},"metadata":{"finalizers":["example.com/mine"]}}
    finalizers: [example.com/operator, example.com/mine]
    managedFields: [{manager: kubectl, operation: Update}]
    ownerReferences: [{apiVersion: v1, kind: Gone, name: x, uid: dead, controller: true}]
  spec: {size: 2, clusterIP: kept}
  status: {phase: Ready}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: small-config
    uid: 77aa
    ownerReferences: [{apiVersion: example.com/v1, kind: Cache, name: small, uid: 5f0c, controller: true}]
`

var _ = Describe("A manifest that was saved from a cluster", func() {
	It("reads as the one that made it, in YAML and in JSON", func() {
		clean := parsed(`{apiVersion: example.com/v1, kind: Cache, spec: {size: 2, clusterIP: kept},
			metadata: {name: small, annotations: {team: blue}, finalizers: [example.com/mine]}}`)
		asJSON, err := yaml.YAMLToJSON([]byte(savedCache))
		Expect(err).NotTo(HaveOccurred())
		Expect(parsed(savedCache)).To(Equal(clean))
		Expect(parsed(string(asJSON))).To(Equal(clean))
	})

	DescribeTable("loses what its cluster allocated", func(apiVersion, kind, metadata, saved, clean string) {
		const object = "{apiVersion: %s, kind: %s, metadata: {name: a, %s}, %s}"
		Expect(parsed(fmt.Sprintf(object, apiVersion, kind, "uid: 5f0c, "+metadata, saved))).To(Equal(parsed(fmt.Sprintf(object, apiVersion, kind, "", clean))))
	},
		Entry("a Service's addresses", "v1", "Service", "",
			"spec: {clusterIP: 10.9.0.1, clusterIPs: [10.9.0.1], ipFamilies: [IPv6], healthCheckNodePort: 30001, ports: [{port: 80, nodePort: 30002}]}",
			"spec: {ports: [{port: 80}]}"),
		Entry("but not a headless Service's", "v1", "Service", "", "spec: {clusterIP: None}", "spec: {clusterIP: None}"),
		Entry("nor those that the user applied", "v1", "Service",
			`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"clusterIP":"10.0.0.9","ports":[{"nodePort":30002}]}}'}`,
			"spec: {clusterIP: 10.0.0.9, ports: [{nodePort: 30002}, {port: 1, nodePort: 30003}]}", "spec: {clusterIP: 10.0.0.9, ports: [{nodePort: 30002}, {port: 1}]}"),
		Entry("a claim's volume", "v1", "PersistentVolumeClaim",
			"finalizers: [kubernetes.io/pvc-protection], annotations: {pv.kubernetes.io/bound-by-controller: 'yes', pv.kubernetes.io/bind-completed: 'yes'}",
			"spec: {volumeName: pvc-5f0c}", "spec: {}"),
		Entry("a volume's claim", "v1", "PersistentVolume", "", "spec: {claimRef: {name: c, uid: dead}}", "spec: {claimRef: {name: c}}"),
		Entry("a Job's selector", "batch/v1", "Job", "labels: {job-name: a}",
			"spec: {selector: {matchLabels: {controller-uid: 5f0c}}, template: {metadata: {labels: {controller-uid: 5f0c, app: a}}}}",
			"spec: {template: {metadata: {labels: {app: a}}}}"),
		Entry("a Pod's node", "v1", "Pod", "", "spec: {nodeName: worker-3}", "spec: {}"),
		Entry("a Deployment's revision", "apps/v1", "Deployment", "annotations: {deployment.kubernetes.io/revision: '4'}", "", ""),
		Entry("a Namespace's finalizer", "v1", "Namespace", "labels: {kubernetes.io/metadata.name: a}", "spec: {finalizers: [kubernetes]}", ""),
	)

	It("is told from a written one, which keeps its status, finalizers and addresses", func() {
		object := parsed(`{apiVersion: v1, kind: Service, metadata: {name: a, creationTimestamp: null, finalizers: [a/b]},
			spec: {clusterIP: 10.0.0.9}, status: {conditions: []}}`)[0]
		Expect(object.GetFinalizers()).To(HaveLen(1))
		Expect(object.Object).To(And(HaveKey("status"), HaveKeyWithValue("spec", HaveKey("clusterIP"))))
	})
})
