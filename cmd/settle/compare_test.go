package main

import (
	"context"
	"flag"
	"log"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const keeperCommand = "test-keeper"

var _ = testOperator(keeperCommand, keep)

// keep is an operator that gives the ConfigMap "job" a child.
func keep(args []string) {
	flags := flag.NewFlagSet(keeperCommand, flag.ExitOnError)
	fault := flags.String("fault", "", "rebuilds, clears or remembers")
	_ = flags.Parse(args)
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	maps, ctx := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default"), context.Background()
	made := 0
	for range time.Tick(50 * time.Millisecond) {
		job, err := maps.Get(ctx, "job", metav1.GetOptions{})
		if err != nil || job.DeletionTimestamp != nil && *fault != "rebuilds" {
			continue
		}
		child, err := maps.Get(ctx, "child", metav1.GetOptions{})
		switch {
		case err != nil:
			owner := metav1.NewControllerRef(job, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
			child = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "child", OwnerReferences: []metav1.OwnerReference{*owner}}, Data: job.Data}
			if *fault == "remembers" {
				made++
				child.Labels = map[string]string{"made": strconv.Itoa(made)}
			}
			_, _ = maps.Create(ctx, child, metav1.CreateOptions{})
		case *fault == "clears":
			// The first write stands in for Kubernetes' Deployment controller, which keeps a revision in this way.
			revision := []byte(`{"metadata":{"annotations":{"revision":"1"}},"data":{"kept":"yes"}}`)
			child, err = maps.Patch(ctx, child.Name, types.MergePatchType, revision, metav1.PatchOptions{FieldManager: "kube-controller-manager"})
			if err == nil {
				child.Annotations = nil
				_, _ = maps.Update(ctx, child, metav1.UpdateOptions{FieldManager: "keeper"})
			}
		}
	}
}

var _ = Describe("Comparing states", func() {
	const edited = `Given I apply:
		"""
		{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}
		"""
		And I install job
		And I patch the ConfigMap "job" with:
		"""
		data: {a: c}
		"""
		And I uninstall job in the foreground
		And I install job
		Then nothing has leaked
		And the end state is the same on every route`
	var w *workspace
	run := func(code int, fault, steps string) string {
		w = newWorkspace()
		w.write("job.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: job}, data: {a: b}}")
		w.write("settle.yaml", `{apiVersion: settle/v1, kind: Profile, bounds: {quietFor: 500ms}, components: {job: {manifest: job.yaml}},
  operator: {command: ["${SETTLE}", `+keeperCommand+`, --fault=`+fault+`]}}`)
		w.write("a.feature", "@no-probe\n"+scenario(steps))
		return w.settle(code, "run", "a.feature")
	}

	It("passes a correct operator through edits and a deletion in the foreground", Label("long"), func() {
		run(0, "", edited)
	})

	It("finds children that are rebuilt while their owner is terminating", Label("long"), func() {
		Expect(run(1, "rebuilds", "When I install job\nAnd I uninstall job in the foreground")).To(ContainSubstring("recreate-loop  ConfigMap/default/job"))
		Expect(w.classes("settle-out")).To(ConsistOf("recreate-loop"))
	})

	It("charges the operator for clearing what Kubernetes keeps", func() {
		Expect(run(1, "clears", "When I install job")).To(ContainSubstring("metadata.annotations.revision"))
		Expect(w.report("settle-out").Findings).To(ConsistOf(And(HaveField("Class", BeEquivalentTo("fight")), HaveField("Writers", ContainElement("keeper")))))
	})

	It("compares an edited state with a fresh install, and saves a feature that fails again", Label("long"), func() {
		run(1, "remembers", strings.Replace(edited, " in the foreground", "", 1))
		findings := w.report("settle-out").Findings
		Expect(findings).To(ConsistOf(HaveField("Class", BeEquivalentTo("order-dependence"))))
		w.settle(1, "run", filepath.Join("settle-out", findings[0].Feature), "--out", "again")
		Expect(w.classes("again")).To(ConsistOf("order-dependence"))
	})
})
