package kind

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kind/pkg/apis/config/defaults"
)

// engine is enough of Docker for kind to get as far as running the node, which exists while $STATE/node does.
const engine = `
info*json*) echo '{}' ;;
"network ls"*) echo net1 ;;
"network inspect"*) echo '[{"Id": "net1"}]' ;;
"ps --all --quiet"*) [ ! -e "$STATE/node" ] || echo node1 ;;
"rm --force --volumes node1") rm "$STATE/node" ;;
`

var _ = Describe("Start", func() {
	DescribeTable("refuses a name that cannot be a host's", func(ctx context.Context, name string) {
		calls := scriptDocker("")
		Expect(Start(ctx, Options{Name: name})).Error().To(MatchError(ContainSubstring("invalid kind cluster name")))
		Expect(calls()).To(BeEmpty())
	},
		Entry("capitals", "Mine"),
		Entry("a path", "../mine"),
		Entry("a flag", "-f"),
		Entry("too long", strings.Repeat("a", 50)),
	)

	It("says to start a silent engine", func(ctx context.Context) {
		scriptDocker(`version*) echo 'no daemon' >&2; exit 1 ;;`)
		Expect(Start(ctx, Options{})).Error().To(MatchError(MatchRegexp("start it.*no daemon")))
	})

	It("says how to build an image when there is none to pull", func(ctx context.Context) {
		scriptDocker(`"image inspect"* | pull*) exit 1 ;;`)
		Expect(Start(ctx, Options{})).Error().To(MatchError(ContainSubstring("e2e/nodeimage/build.sh")))
	})

	It("does not pull a named image", func(ctx context.Context) {
		calls := scriptDocker(`"image inspect"*) exit 1 ;;`)
		Expect(Start(ctx, Options{Image: "mine:1"})).Error().To(MatchError(ContainSubstring("docker pull mine:1")))
		Expect(calls()).NotTo(ContainSubstring("pull"))
	})

	It("leaves a stopped cluster alone", func(ctx context.Context) {
		calls := scriptDocker(`ps*) echo mine-control-plane ;;`)
		Expect(Start(ctx, Options{Name: "mine"})).Error().To(MatchError(ContainSubstring("docker start mine-control-plane")))
		Expect(calls()).NotTo(ContainSubstring("rm --force"))
	})

	It("reports and removes a node that fails, and leaves the user's kubeconfig alone", func(ctx context.Context) {
		users := filepath.Join(GinkgoT().TempDir(), "config")
		GinkgoT().Setenv("KUBECONFIG", users)
		calls := scriptDocker(engine + `run*) touch "$STATE/node"; echo 'no room'; exit 1 ;; logs*) echo 'last words' ;;`)
		var log strings.Builder
		Expect(Start(ctx, Options{Log: &log})).Error().To(MatchError(ContainSubstring("no room")))
		Expect(log.String()).To(ContainSubstring("last words"))
		Expect(calls()).To(HaveSuffix("rm --force --volumes node1\n"))
		Expect(users).NotTo(BeAnExistingFile())
	})

	DescribeTable("gives the remedy for", func(ctx context.Context, complaint, remedy string) {
		scriptDocker(engine + `run*) echo '` + complaint + `'; exit 125 ;;`)
		Expect(Start(ctx, Options{})).Error().To(MatchError(And(ContainSubstring(remedy), HaveSuffix(complaint))))
	},
		Entry("a withheld capability", "unable to apply caps: operation not permitted", "KIND_EXPERIMENTAL_PROVIDER=podman"),
		Entry("ulimits above the host's", "error setting rlimit type 7: operation not permitted", "default_ulimits"),
		Entry("a host without modules", "Error: statfs /lib/modules: no such file or directory", "mkdir -p /lib/modules"),
	)

	It("spares the node of a run that took the name first", func(ctx context.Context) {
		calls := scriptDocker(engine + `run*) touch "$STATE/node"; echo 'The name is already in use by container 1'; exit 1 ;;`)
		Expect(Start(ctx, Options{Name: "mine"})).Error().To(MatchError(ContainSubstring("already in use")))
		Expect(calls()).NotTo(ContainSubstring("rm --force"))
	})

	It("removes a node that appears after it was cancelled", func(ctx context.Context) {
		calls := scriptDocker(engine + `
run*) sleep 0.5; touch "$STATE/node" ;;
"logs -f"*) while [ -e "$STATE/node" ]; do sleep 0.05; done ;;`)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		result := make(chan error, 1)
		go func() {
			_, err := Start(ctx, Options{})
			result <- err
		}()
		Eventually(calls, "20s").Should(ContainSubstring("run --name"))
		cancel()
		Eventually(result, "20s").Should(Receive(MatchError(context.Canceled)))
		Expect(calls()).To(ContainSubstring("rm --force --volumes node1"))
	})
})

var _ = DescribeTable("the default node image", func(ctx context.Context, branches, want string) {
	scriptDocker(branches)
	Expect((&Cluster{engine: Docker, log: newLogger(nil)}).chooseImage(ctx, "")).To(Equal(want))
},
	Entry("is the local one when present", "", LocalImage),
	Entry("is otherwise kind's", `"image inspect"*) exit 1 ;;`, defaults.Image),
)

var _ = Describe("NewName", func() {
	It("gives valid names that differ", func() {
		Expect(NewName()).To(And(MatchRegexp(validName.String()), Not(Equal(NewName()))))
	})
})

var _ = Describe("removal", func() {
	It("selects containers by the cluster's label", func(ctx context.Context) {
		calls := scriptDocker(`ps*) printf 'one\ntwo\n' ;;`)
		argv := Docker.RemoveCommand("mine")
		Expect(exec.CommandContext(ctx, argv[0], argv[1:]...).Run()).To(Succeed())
		Expect(calls()).To(Equal("ps --all --quiet --filter label=io.x-k8s.kind.cluster=mine\nrm --force --volumes one two\n"))
	})

	It("takes Podman's named volumes too", func() {
		calls := script(Podman, `ps*) echo one ;; kill*) exit 125 ;; "volume ls"*) echo data ;;`)
		Expect((&Cluster{engine: Podman, name: "mine", created: true}).Delete()).To(Succeed())
		Expect(calls()).To(HaveSuffix("--volumes one\nvolume ls --quiet --filter label=mine-control-plane=true\nvolume rm --force data\n"))
	})

	It("takes the kubeconfig too, and can be repeated", func() {
		scriptDocker("")
		c := &Cluster{engine: Docker, name: "mine", created: true, kubeconfig: filepath.Join(GinkgoT().TempDir(), "config")}
		Expect(os.WriteFile(c.kubeconfig, nil, 0o600)).To(Succeed())
		Expect(c.Delete()).To(Succeed())
		Expect(c.kubeconfig).NotTo(BeAnExistingFile())
		Expect(c.Delete()).To(Succeed())
	})

	It("fails when the engine cannot list containers", func() {
		scriptDocker(`ps*) echo 'no daemon' >&2; exit 1 ;;`)
		Expect((&Cluster{engine: Docker, name: "mine", created: true}).Delete()).To(MatchError(ContainSubstring("no daemon")))
	})

	It("spares a reused cluster", func() {
		calls := scriptDocker("")
		Expect((&Cluster{engine: Docker, name: "mine"}).Delete()).To(Succeed())
		Expect(calls()).To(BeEmpty())
	})
})

var _ = Describe("a node", func() {
	It("is ready only once it says so and its taint is gone", func() {
		node := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: corev1.TaintNodeNotReady}}}}
		Expect(checkNode(node)).To(MatchError(ContainSubstring("no status")))
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Message: "no network"}}
		Expect(checkNode(node)).To(MatchError(ContainSubstring("no network")))
		node.Status.Conditions[0].Status = corev1.ConditionTrue
		Expect(checkNode(node)).To(MatchError(ContainSubstring("taint")))
		node.Spec.Taints = nil
		Expect(checkNode(node)).To(Succeed())
	})
})
