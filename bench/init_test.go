package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

const crdTemplate = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: k%[1]ds.example.com}
spec:
  group: example.com
  names: {kind: K%[1]d, plural: k%[1]ds}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
%[2]s`

// BenchmarkInit writes the profile of a project with ever more CRDs, of a thousand fields each.
func BenchmarkInit(b *testing.B) {
	var fields strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&fields, "          field%d: {type: string, description: One of many.}\n", i)
	}
	for _, crds := range []int{1, 100} {
		b.Run(fmt.Sprint(crds), func(b *testing.B) {
			g := NewWithT(b)
			project, resources := fstest.MapFS{}, ""
			add := func(name, text string) { project[name] = &fstest.MapFile{Data: []byte(text)} }
			for i := range crds {
				resources += fmt.Sprintf("- {kind: K%d, api: {crdVersion: v1}}\n", i)
				add(fmt.Sprintf("config/crd/bases/k%d.yaml", i), fmt.Sprintf(crdTemplate, i, &fields))
				add(fmt.Sprintf("config/samples/k%d.yaml", i), fmt.Sprintf("{apiVersion: example.com/v1, kind: K%d, metadata: {name: one}}", i))
			}
			add("PROJECT", "projectName: many\nresources:\n"+resources)
			add("cmd/main.go", "package main\nfunc main() { ctrl.NewManager() }\n")
			dir := b.TempDir()
			g.Expect(os.CopyFS(dir, project)).To(Succeed())
			run := timed(b, "init", "--write-only", dir)
			g.Expect(run.code).To(BeZero())
			b.ReportMetric(run.took.Seconds(), "s")
			b.ReportMetric(run.peak, "MB")
		})
	}
}
