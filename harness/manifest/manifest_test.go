package manifest_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/settle-harness/settle/harness/manifest"

	"github.com/settle-harness/settle/internal/testenv"
)

func TestManifest(t *testing.T) { testenv.Run(t, "manifest") }

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n"
}

func names(objects []*unstructured.Unstructured, err error) ([]string, error) {
	var list []string
	for _, object := range objects {
		list = append(list, object.GetName())
	}
	return list, err
}

func folder(files map[string]string) string {
	dir := GinkgoT().TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
		Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	}
	return dir
}

func aliasBomb() string {
	var text strings.Builder
	text.WriteString("a0: &a0 [x, x]\n")
	for i := 1; i < 40; i++ {
		fmt.Fprintf(&text, "a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	return text.String()
}

var _ = Describe("ReadFile", func() {
	read := func(content string) ([]byte, error) {
		return manifest.ReadFile(filepath.Join(folder(map[string]string{"f": content}), "f"))
	}
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String("é: 1\r\n")
		return text
	}

	DescribeTable("returns UTF-8 with LF",
		func(content string) { Expect(read(content)).To(BeEquivalentTo("é: 1\n")) },
		Entry("CRLF", "é: 1\r\n"),
		Entry("a UTF-8 mark", "\ufeffé: 1\n"),
		Entry("UTF-16LE", utf16(unicode.LittleEndian)),
		Entry("UTF-16BE", utf16(unicode.BigEndian)),
	)

	It("names the line that is not UTF-8", func() {
		Expect(read("a: 1\nb: \xe9\n")).Error().To(MatchError(ContainSubstring("f:2: not text")))
	})

	It("refuses a file above the limit", func() {
		path := filepath.Join(folder(map[string]string{"f": ""}), "f")
		Expect(os.Truncate(path, manifest.MaxFileSize+1)).To(Succeed())
		Expect(manifest.ReadFile(path)).Error().To(MatchError(ContainSubstring("limit of 16 MiB")))
	})
})

var _ = Describe("Parse", func() {
	It("skips empty documents and flattens lists", func() {
		text := "---\n# nothing\n---\n" + configMap("a") + "---\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: b}}\n---\n"
		Expect(names(manifest.Parse("f", []byte(text)))).To(Equal([]string{"a", "b"}))
	})

	DescribeTable("finds each document", func(between string) {
		Expect(names(manifest.Parse("f", []byte(configMap("a")+between+configMap("b"))))).To(Equal([]string{"a", "b"}))
	},
		Entry("after a marker with a comment", "--- # b\n"),
		Entry("after an end marker and a directive", "...\n%YAML 1.1\n---\n"),
		Entry("after a block that holds a marker", "text: |\n  ---\n  x\n---\n"),
		Entry("after Windows' line ends", "x: 1\r\nz: 2\r\n---\r\n"),
		Entry("after Unicode's line breaks", "x: \"1\u2028 2\u0085 3\u2029 4\"\n---\n"),
	)

	It("reads scalars and merge keys as kubectl does", func() {
		objects, err := manifest.Parse("f", []byte(configMap("a")+
			"base: &base {size: 1, ratio: 0.5}\nspec: {<<: *base, size: 2, day: 2024-01-01, flag: yes, word: 'yes', 80: http}\n"))
		Expect(err).NotTo(HaveOccurred())
		Expect(objects[0].Object["spec"]).To(Equal(map[string]any{
			"size": int64(2), "ratio": 0.5, "day": "2024-01-01", "flag": true, "word": "yes", "80": "http",
		}))
	})

	It("reads the escapes that only JSON has", func() {
		text := `{"apiVersion": "v1", "kind": "K", "metadata": {"name": "a\/\ud83d\ude00"}}`
		Expect(names(manifest.Parse("f", []byte(text)))).To(Equal([]string{"a/😀"}))
	})

	DescribeTable("names the place and the cause, and no value",
		func(text, message string) {
			_, err := manifest.Parse("f.yaml", []byte(text))
			Expect(err).To(MatchError(MatchRegexp(message)))
			Expect(err.Error()).NotTo(ContainSubstring("hunter2"))
		},
		Entry("a duplicate key", configMap("a")+"data:\n  k: hunter2\n  k: hunter2\n", `^f.yaml:6: duplicate key "k"`),
		Entry("no apiVersion", configMap("a")+"---\nkind: K\n", `^f.yaml:5: apiVersion is missing`),
		Entry("no kind", "apiVersion: v1\n", `^f.yaml:1: kind is missing`),
		Entry("no name in a list's item", "kind: List\nitems:\n- {apiVersion: v1, kind: K}\n", `^f.yaml:3: metadata.name is missing`),
		Entry("a scalar", "hunter2\n", `^f.yaml:1: expected an object`),
		Entry("a wrong tag", "a: !!int hunter2\n", `^f.yaml:1: the value is not a valid !!int`),
		Entry("a value that reads as an alias", "a: *hunter2\n", `^f.yaml:1: .*no such anchor`),
		Entry("an endless number", configMap("a")+"a: .inf\n", `^f.yaml:4: a number must be finite`),
		Entry("a key that is null", configMap("a")+"null: hunter2\n", `^f.yaml:4: a key must be a string`),
		Entry("a merge of a value", configMap("a")+"<<: hunter2\n", `^f.yaml:4: << takes`),
		Entry("another document's anchor", configMap("a")+"a: &a hunter2\n---\nb: *a\n", `^f.yaml:6: .*another document`),
		Entry("two JSON objects in a row", "{\"a\": 1}\n{\"b\": \"hunter2\"}", `^f.yaml:\d+: invalid YAML`),
		Entry("a tab", "a:\n\tb: hunter2\n", `^f.yaml:2: invalid YAML.*not tabs`),
		Entry("a Markdown fence", "```yaml\na: hunter2\n```\n", `^f.yaml:1: .*remove the`),
		Entry("a template", "a: {{ .Values.a }}\n", `^f.yaml:1: .*template`),
		Entry("an alias bomb", aliasBomb(), `^f.yaml:\d+: aliases expand beyond`),
		Entry("an alias of itself", "a: &a [*a]\n", `^f.yaml:1: nested deeper`),
		Entry("deep nesting", strings.Repeat("[", 5000)+strings.Repeat("]", 5000), `^f.yaml:1: nested deeper`),
	)

	It("reads back any object written as JSON", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			want := map[string]any{"apiVersion": "v1", "kind": "K", "metadata": map[string]any{"name": "a"}, "spec": value(3).Draw(t, "spec")}
			g := NewWithT(t)
			text, err := json.MarshalIndent(want, "", "\t")
			g.Expect(err).NotTo(HaveOccurred())
			objects, err := manifest.Parse("f", text)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(objects[0].Object).To(Equal(want))
		})
	})
})

func value(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{rapid.String().AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny()}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(value(depth-1), 1, 3).AsAny(), rapid.MapOfN(rapid.StringN(0, 20, -1), value(depth-1), 1, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

var _ = Describe("Load", func() {
	It("reads a folder's manifests in order, and nothing below it", func() {
		dir := folder(map[string]string{
			"b.yml": configMap("b"), "a.yaml": configMap("a"), "notes.md": "-", ".a.yaml": "-", "sub/d.yaml": configMap("d"),
			"c.json": `{"apiVersion": "v1", "kind": "K", "metadata": {"name": "c"}}`,
		})
		Expect(names(manifest.Load(dir, filepath.Join(dir, "sub/d.yaml")))).To(Equal([]string{"a", "b", "c", "d"}))
	})

	It("builds a kustomization", func() {
		dir := folder(map[string]string{
			"base/a.yaml": configMap("a"), "base/kustomization.yaml": "resources: [a.yaml]",
			"overlay/kustomization.yaml": "resources: [../base]\nnamePrefix: my-",
		})
		Expect(names(manifest.Load(filepath.Join(dir, "overlay")))).To(Equal([]string{"my-a"}))
		entries, _ := manifest.LoadEntries(filepath.Join(dir, "overlay"))
		Expect(entries[0].Origin.String()).To(Equal(filepath.Join(dir, "overlay") + " (ConfigMap/my-a)"))
	})

	DescribeTable("holds a kustomization to the limits",
		func(kustomization, file, cause string) {
			dir := folder(map[string]string{"kustomization.yaml": kustomization, "a.yaml": configMap("a"), "b.yaml": configMap("a") + file})
			Expect(manifest.Load(dir)).Error().To(MatchError(MatchRegexp(cause)))
		},
		Entry("in a resource", "resources: [b.yaml]", aliasBomb(), `b.yaml:\d+: aliases expand beyond the limit of 16 MiB$`),
		Entry("in an alias of itself", "resources: [b.yaml]", "a: &a [*a]", `b.yaml:\d+: nested deeper`),
		Entry("in a patch", "resources: [a.yaml]\npatches: [{path: b.yaml}]", aliasBomb(), `b.yaml:\d+: aliases expand`),
		Entry("in an inline patch", fmt.Sprintf("resources: [a.yaml]\npatches: [{patch: %q}]", configMap("a")+aliasBomb()), "",
			`kustomization.yaml: an inline patch:\d+: aliases expand`),
	)

	It("lets a kustomization use aliases, and generate from a file that is no YAML", func() {
		dir := folder(map[string]string{
			"kustomization.yaml": "resources: [a.yaml]\nconfigMapGenerator: [{name: b, files: [run.sh]}]\ngeneratorOptions: {disableNameSuffixHash: true}",
			"a.yaml":             configMap("a") + "data: {a: &a one, b: *a}", "run.sh": "[ -d a ] && rm a/*",
		})
		Expect(names(manifest.Load(dir))).To(ConsistOf("a", "b"))
	})

	It("refuses a folder without manifests, and a missing path", func() {
		dir := folder(nil)
		Expect(manifest.Load(dir)).Error().To(MatchError(ContainSubstring("no kustomization")))
		Expect(manifest.Load(filepath.Join(dir, "absent"))).Error().To(MatchError(os.ErrNotExist))
	})
})

func FuzzParse(f *testing.F) {
	for _, seed := range []string{configMap("a") + "x: &x {a: [1, 2.5, no]}\ny: {<<: *x}", "kind: List\nitems: [~]", `{"a": "\/"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, err := manifest.Parse("input", data)
		if err != nil && !strings.HasPrefix(err.Error(), "input:") {
			t.Fatalf("the error does not name the file: %v", err)
		}
		for _, object := range objects {
			// DeepCopy panics on any type that JSON lacks.
			if _, err := object.DeepCopy().MarshalJSON(); err != nil {
				t.Fatal(err)
			}
		}
	})
}
