package kind

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The engine", func() {
	const docker, podman = "Docker version 28.2.2", "podman version 4.3.1"
	choose := func(ctx context.Context, named string, banners map[Engine]string) (Engine, error) {
		GinkgoT().Setenv("PATH", GinkgoT().TempDir())
		for engine, banner := range banners {
			script(engine, "-v) echo "+banner+" ;;")
		}
		GinkgoT().Setenv(providerVariable, named)
		return ChooseEngine(ctx)
	}

	DescribeTable("is", func(ctx context.Context, named string, banners map[Engine]string, want Engine) {
		Expect(choose(ctx, named, banners)).To(Equal(want))
	},
		Entry("Docker before Podman", "", map[Engine]string{Docker: docker, Podman: podman}, Docker),
		Entry("Podman without Docker", "", map[Engine]string{Podman: podman}, Podman),
		Entry("Podman that also goes by Docker's name", "", map[Engine]string{Docker: podman, Podman: podman}, Podman),
		Entry("the one that is named", "podman", map[Engine]string{Docker: docker, Podman: podman}, Podman),
	)

	It("must be installed, and be one of the two", func(ctx context.Context) {
		Expect(choose(ctx, "", nil)).Error().To(MatchError(ContainSubstring("needs Docker or Podman")))
		Expect(choose(ctx, "nerdctl", nil)).Error().To(MatchError(ContainSubstring(`KIND_EXPERIMENTAL_PROVIDER is "nerdctl"`)))
	})

	DescribeTable("names an image as Podman keeps it", func(ctx context.Context, name, want string) {
		script(Podman, `"image inspect"*) echo localhost/my-app:latest localhost/app:latest example.test/team/app:1 ;;`)
		Expect((&Cluster{engine: Podman}).chooseImage(ctx, name)).To(Equal(want))
	},
		Entry(nil, "app", "localhost/app:latest"),
		Entry(nil, "team/app:1", "example.test/team/app:1"),
		Entry(nil, "example.test/team/app:1", "example.test/team/app:1"),
		Entry(nil, "example.test/app@sha256:0", "example.test/app@sha256:0"),
	)
})
