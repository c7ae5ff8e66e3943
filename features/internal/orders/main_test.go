package main

import (
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestOrders(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Orders")
}

var _ = It("has written the current orders.feature", func() {
	Expect(os.ReadFile("../../orders.feature")).To(BeEquivalentTo(feature().String()), "run go generate ./features")
})
