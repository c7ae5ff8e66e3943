package detect_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/verdict/internal/detect"
)

var _ = DescribeTable("A known refusal, and a controller that fails",
	func(cause string, excused bool) {
		refusal := detect.Hold{Rank: detect.RankRefused, Finding: detect.Finding{Object: config, Cause: "field is immutable"}}
		Expect(refusal.Excuses(detect.Hold{Rank: detect.RankFailing, Finding: detect.Finding{Cause: cause}})).To(Equal(excused))
	},
	Entry("with the refusal's message are one cause", "applying: field is immutable", true),
	Entry("over that object are one cause", "cannot update config", true),
	Entry("with no logged error are one cause", "", true),
	Entry("with another error are two", "the licence has expired", false),
)
