package main

import (
	"context"
	"log"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const finalizerCommand = "test-finalizer"

var _ = testOperator(finalizerCommand, finalize)

// finalize is an operator that keeps a finalizer on the ConfigMaps with the label "finalize". It takes
// a moment to release one, deletes its namespace first if the label says "namespace", and never releases
// one whose label says "never".
func finalize([]string) {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	core, ctx := kubernetes.NewForConfigOrDie(config).CoreV1(), context.Background()
	for range time.Tick(100 * time.Millisecond) {
		list, err := core.ConfigMaps("").List(ctx, metav1.ListOptions{LabelSelector: "finalize"})
		if err != nil {
			continue
		}
		for _, object := range list.Items {
			switch how := object.Labels["finalize"]; {
			case object.DeletionTimestamp == nil && len(object.Finalizers) == 0:
				object.Finalizers = []string{"example.com/cleanup"}
			case object.DeletionTimestamp == nil || how == "never":
				continue
			default:
				if how == "namespace" {
					_ = core.Namespaces().Delete(ctx, object.Namespace, metav1.DeleteOptions{})
				}
				time.Sleep(200 * time.Millisecond)
				object.Finalizers = nil
			}
			_, _ = core.ConfigMaps(object.Namespace).Update(ctx, &object, metav1.UpdateOptions{})
		}
	}
}

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {size: {type: integer, maximum: 5}, enabled: {type: boolean}}}
            status: {type: object, properties: {phase: {type: string}}}
`

var _ = Describe("settle's own writes", func() {
	var w *workspace
	// useFinalizer writes a profile with further lines, and a component for each way to finalize.
	useFinalizer := func(profile string) {
		w = newWorkspace()
		text := "apiVersion: settle/v1\nkind: Profile\noperator: {command: [\"${SETTLE}\", " + finalizerCommand + "]}\nbounds: {quietFor: 300ms}\ncomponents:\n"
		for _, how := range []string{"plain", "namespace", "never"} {
			w.write(how+".yaml", strings.ReplaceAll("{apiVersion: v1, kind: ConfigMap, metadata: {name: it, namespace: for-HOW, labels: {finalize: HOW}}}", "HOW", how))
			text += "  " + how + ": {manifest: " + how + ".yaml, ready: has(object.metadata.finalizers)}\n"
		}
		w.write("settle.yaml", text+profile)
		w.write("crd.yaml", widgetCRD)
		w.write("widget.yaml", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: top}, spec: {size: 1}}")
	}
	reinstall := func(component string) string {
		return strings.ReplaceAll("Scenario: X\nWhen I install X\nAnd I uninstall X without waiting\nAnd I install X\n", "X", component)
	}

	It("wait for an object, or a namespace, that is still terminating", func() {
		useFinalizer("")
		w.write("a.feature", "@no-probe\nFeature: Test\n"+reinstall("plain")+reinstall("namespace")+`Scenario: Applied by a step
			When I install plain
			And I uninstall plain without waiting
			And I apply "mine.yaml"
			Then the field "metadata.deletionTimestamp" of the ConfigMap "for-plain/it" is absent`)
		w.write("mine.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: it, namespace: for-plain}}")
		w.settle(0, "run", "a.feature")
	})

	It("put a deletion that is stuck down to the step that began it", func() {
		useFinalizer("")
		w.write("a.feature", "@no-probe\nFeature: Test\n"+reinstall("never"))
		w.settle(1, "run", "a.feature", "--settle-within", "3s")
		Expect(w.report("settle-out").Findings).To(ConsistOf(SatisfyAll(
			HaveField("Class", BeEquivalentTo("stuck-deletion")), HaveField("Step", "I uninstall never without waiting"))))
	})

	const target = "  widget: {target: {apiVersion: example.com/v1, kind: Widget, name: top}, "
	DescribeTable("end the run once, with the file and the field, if the profile has a slip",
		func(profile, sample string, causes ...string) {
			useFinalizer(profile)
			w.write("sample.yaml", "# A sample.\n{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: "+sample+"}")
			w.write("a.feature", "@no-probe\nFeature: Test\n"+strings.Repeat("Scenario: Test\nWhen I install widget\n", 3))
			printed := w.settle(2, "run", "a.feature")
			for _, cause := range causes {
				Expect(strings.Count(printed, cause)).To(Equal(1), "how often %q is said", cause)
			}
			w.expectNothingLeft()
		},
		Entry("a sample that its CRD refuses", "  widget: {manifest: sample.yaml}\nsetup: {crds: [crd.yaml]}", "{size: 9}", "sample.yaml:2", "spec.size: Invalid value"),
		Entry("a misspelled field in a sample", "  widget: {manifest: sample.yaml}\nsetup: {crds: [crd.yaml]}", "{sise: 1}", "sample.yaml:2", "spec.sise"),
		Entry("a misspelled field in an install patch",
			target+"install: {spec: {enabeld: true}}, uninstall: {spec: {enabled: false}}}\nsetup: {crds: [crd.yaml], objects: [widget.yaml]}", "{}",
			"settle.yaml:9: components.widget", `unknown field "spec.enabeld"`),
		Entry("a misspelled field in an uninstall patch",
			target+"install: {spec: {enabled: true}}, uninstall: {spec: {enabeld: false}}}\nsetup: {crds: [crd.yaml], objects: [widget.yaml]}", "{}",
			"settle.yaml:9: components.widget", "spec.enabeld"),
	)

	It("lose no field of a patch: a misspelled one fails the step, and a status is written", func() {
		useFinalizer("setup: {crds: [crd.yaml], objects: [widget.yaml]}")
		patch := func(name, body string) string {
			return "Scenario: " + name + "\nWhen I patch the Widget \"top\" with:\n\"\"\"\n" + body + "\n\"\"\"\n"
		}
		w.write("a.feature", "@no-probe\nFeature: Test\n"+patch("Misspelled", "spec: {sise: 2}")+patch("Status", "status: {phase: Set}")+
			`Then the field "status.phase" of the Widget "top" is "Set"`)
		w.settle(1, "run", "a.feature")
		Expect(w.report("settle-out").Scenarios).To(HaveExactElements(
			HaveField("Failure", `write Widget/default/top: unknown field "spec.sise"`), HaveField("Status", BeEquivalentTo("pass"))))
	})
})
