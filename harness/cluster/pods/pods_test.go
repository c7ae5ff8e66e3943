package pods_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/cluster/pods"
	"github.com/settle-harness/settle/internal/testenv"
)

func TestPods(t *testing.T) { testenv.Run(t, "pods") }

var _ = DescribeTable("The last rule that selects a Pod gives its state",
	func(app, image string, state pods.State) {
		rules := pods.Rules{{Image: "db", State: pods.Unready}, {Image: "db:2", Label: "app=shop", State: pods.Failing}}
		Expect(rules.State(map[string]string{"app": app}, []string{"sidecar", image})).To(Equal(state))
	},
	Entry(nil, "shop", "db", pods.Unready), Entry(nil, "shop", "db@sha256:00", pods.Unready), Entry(nil, "blog", "db:2", pods.Unready),
	Entry(nil, "shop", "db:2", pods.Failing), Entry(nil, "shop", "db:21", pods.Unready),
	Entry(nil, "shop", "dbx:1", pods.State("")), Entry(nil, "shop", "db:5000/web", pods.State("")),
)

var _ = DescribeTable("A rule is refused",
	func(rule pods.Rule, why string) { Expect(rule.Validate()).To(MatchError(ContainSubstring(why))) },
	Entry(nil, pods.Rule{State: pods.Ready}, "an image or a label"),
	Entry(nil, pods.Rule{Label: "a b", State: pods.Ready}, "not a label selector"),
	Entry(nil, pods.Rule{Image: "db", State: "asleep"}, "not a state"),
)
