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

func scriptDocker(branches string) (calls func() string) { return script(Docker, branches) }

// script chooses an engine, and puts its command on the PATH. That answers with the given branches of a shell
// case statement on its arguments, and otherwise succeeds silently. The branches may keep state in
// the folder $STATE. The result returns the calls so far, one a line.
func script(engine Engine, branches string) (calls func() string) {
	GinkgoHelper()
	GinkgoT().Setenv(providerVariable, string(engine))
	dir := GinkgoT().TempDir()
	text := "#!/bin/sh\nSTATE='" + dir + "'\necho \"$*\" >>\"$STATE/calls\"\ncase \"$*\" in\n" + branches + "\nesac\n"
	Expect(os.WriteFile(filepath.Join(dir, string(engine)), []byte(text), 0o755)).To(Succeed())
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
