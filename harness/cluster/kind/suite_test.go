package kind

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestKind(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "kind")
}

// scriptDocker puts a docker command on the PATH that answers with the given branches of a shell
// case statement on its arguments, and otherwise succeeds silently. The branches may keep state in
// the folder $STATE. The result returns the calls so far, one a line.
func scriptDocker(branches string) (calls func() string) {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	script := "#!/bin/sh\nSTATE='" + dir + "'\necho \"$*\" >>\"$STATE/calls\"\ncase \"$*\" in\n" + branches + "\nesac\n"
	Expect(os.WriteFile(filepath.Join(dir, "docker"), []byte(script), 0o755)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "calls"), nil, 0o644)).To(Succeed())
	GinkgoT().Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return func() string { return readFile(filepath.Join(dir, "calls")) }
}

func readFile(path string) string {
	GinkgoHelper()
	text, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}
