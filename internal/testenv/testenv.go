// Package testenv holds what the project's test suites have in common.
package testenv

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Run runs a package's specs: those labelled long if $SETTLE_LONG is set, and else the others. Property tests get a fixed seed unless -rapid.seed gives one.
func Run(t *testing.T, suite string) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed != nil && seed.Value.String() == seed.DefValue {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	gomega.RegisterFailHandler(ginkgo.Fail)
	config, reporter := ginkgo.GinkgoConfiguration()
	if config.LabelFilter == "" && len(config.FocusStrings) == 0 {
		config.LabelFilter = "!long"
		if os.Getenv("SETTLE_LONG") != "" {
			config.LabelFilter = "long"
		}
	}
	ginkgo.RunSpecs(t, suite, config, reporter)
}

// Source returns the absolute path of a file in the checkout.
func Source(path string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(self, "..", "..", "..", path)
}

// Upstream returns the path of one of upstream's own files, which are looked for in
// $SETTLE_SHARED/upstream, and by default in shared/upstream beside the checkout. Without them
// the spec is skipped, or fails if SETTLE_SHARED is set.
func Upstream(path string) string {
	ginkgo.GinkgoHelper()
	shared, required := os.LookupEnv("SETTLE_SHARED")
	if !required {
		shared = Source("../shared")
	}
	path = filepath.Join(shared, "upstream", path)
	if _, err := os.Stat(path); err != nil && required {
		ginkgo.Fail(err.Error())
	} else if err != nil {
		ginkgo.Skip("upstream's files are absent (set SETTLE_SHARED): " + err.Error())
	}
	return path
}
