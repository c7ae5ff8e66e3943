package kind

import (
	"context"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("the configuration that kind gives kubeadm", func(ctx context.Context, version, qps string) {
	written := filepath.Join(GinkgoT().TempDir(), "kubeadm.conf")
	scriptDocker(engine + `
run*) touch "$STATE/node" ;;
"logs -f"*) echo 'Reached target Multi-User System' ;;
ps*) [ ! -e "$STATE/node" ] || echo mine-control-plane ;;
inspect*kind.role*) echo control-plane ;;
inspect*IPAddress*) echo 127.0.0.1, ;;
*"cat /kind/version") echo ` + version + ` ;;
*"/dev/stdin /kind/kubeadm.conf") cat >'` + written + `' ;;
*"kubeadm init"*) echo 'far enough'; exit 1 ;;`)

	Expect(Start(ctx, Options{Name: "mine"})).Error().To(MatchError(ContainSubstring("far enough")))
	Expect(readFile(written)).To(And(
		MatchRegexp(qps),
		ContainSubstring("leader-elect"),
		ContainSubstring("failCgroupV1: false"),
		ContainSubstring("unsafe-no-fsync"),
		ContainSubstring("enable-hostpath-provisioner"), // kind's own flags survive.
	))
},
	Entry("has the fast flags in v1beta3", "v1.33.0", `kube-api-qps: "1000"`),
	Entry("has the fast flags in v1beta4", "v1.37.2", `name: kube-api-qps\s+value: "1000"`),
)
