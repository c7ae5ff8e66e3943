package record

import (
	"flag"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestRecord(t *testing.T) {
	RegisterFailHandler(Fail)
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		NewWithT(t).Expect(seed.Value.Set("1")).To(Succeed())
	}
	RunSpecs(t, "record")
}
