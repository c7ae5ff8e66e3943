package kind

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("stand-in images", func() {
	digest := "@sha256:" + strings.Repeat("a", 64)

	DescribeTable("are named as the runtime looks for them", func(name string, want OmegaMatcher) {
		Expect(normalize(name)).To(want)
	},
		Entry("with the default tag", "example.test/app", Equal("example.test/app:latest")),
		Entry("with the default registry", "team/app:1", MatchRegexp(`^\w+\.\w+/team/app:1$`)),
		Entry("with the default owner", "app:1", HaveSuffix("/library/app:1")),
		Entry("by digest alone", "example.test/app:1"+digest, Equal("example.test/app"+digest)),
	)

	It("refuse an invalid name", func(ctx context.Context) {
		Expect(Docker.tagIn(ctx, "node", "pause", "Not An Image")).To(MatchError(ContainSubstring(`"Not An Image"`)))
	})

	DescribeTable("come from the node's sandbox image", func(ctx context.Context, setting string) {
		calls := scriptDocker(`*"config dump") echo "sandboxer = 'podsandbox'"; echo "  ` + setting + `" ;;`)
		Expect(Docker.tagPauseImage(ctx, "node", []string{"example.test/pause:3", "example.test/app:1"})).To(Succeed())
		Expect(calls()).To(HaveSuffix("tag --force example.test/pause:3 example.test/app:1\n"))
	},
		Entry("on containerd 1", `sandbox_image = \"example.test/pause:3\"`),
		Entry("on containerd 2", `sandbox = 'example.test/pause:3'`),
	)
})

var _ = Describe("LoadImages", func() {
	It("names an image that the engine lacks", func(ctx context.Context) {
		scriptDocker(`*absent:1) exit 1 ;;`)
		Expect((&Cluster{engine: Docker}).LoadImages(ctx, "present:1", "absent:1")).To(MatchError(ContainSubstring("does not have the image absent:1")))
	})
})
