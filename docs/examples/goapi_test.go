package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// surroundings is what the examples of go-api.md take for granted.
const surroundings = `package example

import (
	"context"
	"fmt"
	"time"

	"github.com/cucumber/godog"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/explore"
	"github.com/settle-harness/settle/harness/gate"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/reports"
	"github.com/settle-harness/settle/steps"
)
`

const given = `
var (
	ctx       context.Context
	testEnv   *envtest.Environment
	scheme    *runtime.Scheme
	k8sClient client.Client
	memcached client.Object
	h         *harness.Harness
	run       *harness.Run
	p         *profile.Profile
	yourStep  func() error
)
`

var goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

// compileErrors returns what the compiler says of a page's examples, but for variables that they do not use.
func compileErrors(ctx SpecContext, page string) []string {
	GinkgoHelper()
	source := surroundings
	for _, block := range goBlock.FindAllStringSubmatch(page, -1) {
		if strings.HasPrefix(block[1], "import") {
			source += block[1]
		} else {
			source += "func _() {\n" + block[1] + "}\n"
		}
	}
	file := filepath.Join(GinkgoT().TempDir(), "example.go")
	Expect(os.WriteFile(file, []byte(source+given), 0o600)).To(Succeed())
	output, _ := exec.CommandContext(ctx, "go", "build", file).CombinedOutput()
	return slices.DeleteFunc(strings.Split(strings.TrimSpace(string(output)), "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, "#") || strings.Contains(line, "declared and not used")
	})
}

var _ = It("the examples of the Go API compile", func(ctx SpecContext) {
	page, err := os.ReadFile("../go-api.md")
	Expect(err).NotTo(HaveOccurred())
	Expect(compileErrors(ctx, string(page))).To(BeEmpty())
	Expect(compileErrors(ctx, strings.ReplaceAll(string(page), "h.Install(", "h.Instal("))).To(ContainElement(ContainSubstring("Instal")))
})
