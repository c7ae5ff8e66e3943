package scaffold_test

import (
	"os"
	"path/filepath"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold"
)

var _ = Describe("CheckNoOperator", func() {
	// beside returns a folder that holds one file and the subfolder a/b.
	beside := func(name, text string) string {
		dir := GinkgoT().TempDir()
		Expect(os.CopyFS(dir, fstest.MapFS{name: {Data: []byte(text)}, "a/b/main.go": {}})).To(Succeed())
		return dir
	}

	DescribeTable("names a profile that would be passed over", func(name, text string) {
		dir := beside(name, text)
		Expect(scaffold.CheckNoOperator(dir)).To(MatchError(HaveSuffix("add --config " + name)))
		Expect(scaffold.CheckNoOperator(filepath.Join(dir, "a/b"))).To(MatchError(HaveSuffix("add --config ../../" + name)))
	},
		Entry(nil, "settle.yml", ""), Entry(nil, "Settle.yaml", ""), Entry(nil, ".settle.yaml", ""), Entry(nil, "settle.json", ""),
		Entry(nil, "setle.yaml", ""), Entry(nil, "settle.yaml.txt", ""), Entry(nil, "settle.yaml", ""),
		Entry(nil, "profile.yaml", "kind: Profile\napiVersion: settle/v1\n"),
	)

	DescribeTable("names what shows an operator's project", func(name, text, shown string) {
		dir := beside(name, text)
		Expect(scaffold.CheckNoOperator(dir)).To(MatchError(ContainSubstring("and " + shown + " shows")))
		Expect(scaffold.CheckNoOperator(filepath.Join(dir, "a/b"))).To(MatchError(ContainSubstring("settle init ../../")))
	},
		Entry(nil, "PROJECT", "", "PROJECT"), Entry(nil, "config/crd/a.yaml", "", "config/crd"),
		Entry(nil, "go.mod", "module a\nrequire sigs.k8s.io/controller-runtime v0.20.0", "go.mod"),
		Entry(nil, "go.mod", "module a\nrequire k8s.io/client-go v0.30.0", "go.mod"),
		Entry(nil, "charts/a/Chart.yaml", "", "charts/a/Chart.yaml"), Entry(nil, "bundle/manifests/a.yaml", "", "bundle/manifests"),
		Entry(nil, "Cargo.toml", "[dependencies]\nkube = \"1\"", "Cargo.toml"), Entry(nil, "requirements.txt", "kopf==1", "requirements.txt"),
	)

	DescribeTable("allows other folders", func(name, text string) {
		Expect(scaffold.CheckNoOperator(beside(name, text))).To(Succeed())
	},
		Entry(nil, "go.mod", "module a"), Entry(nil, "settle", ""), Entry(nil, "kettle.yaml", ""), Entry(nil, "setup.yaml", "apiVersion: v1"),
		Entry(nil, "settle-files.json", `{"kind": "settle/v1 output files"}`),
	)

	It("looks no further up than the repository", func() {
		dir := beside("settle.yaml", "")
		Expect(os.Mkdir(filepath.Join(dir, "a/.git"), 0o755)).To(Succeed())
		Expect(scaffold.CheckNoOperator(filepath.Join(dir, "a/b"))).To(Succeed())
	})

	It("allows settle's own source", func() {
		Expect(scaffold.CheckNoOperator("..")).To(Succeed())
		Expect(scaffold.CheckNoOperator("../../../..")).To(Succeed())
	})
})
