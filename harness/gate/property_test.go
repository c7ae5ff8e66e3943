package gate_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/verdict"
	. "github.com/settle-harness/settle/internal/reporttest"
	"github.com/settle-harness/settle/internal/testenv"
	"github.com/settle-harness/settle/reports"
)

func TestGate(t *testing.T) { testenv.Run(t, "gate") }

var _ = Describe("For any run", func() {
	It("concluding again changes nothing", func() {
		ForSeeds(200, func(seed int) {
			for _, baseline := range []*reports.Report{nil, Concluded(Run(AnyRun.Example(-seed)...), nil)} {
				r := Concluded(Run(AnyRun.Example(seed)...), baseline)
				once := AsJSON(r)
				Expect(AsJSON(Concluded(r, baseline))).To(Equal(once), "seed %d", seed)
				Expect(AsJSON(Concluded(r, nil))).To(Equal(once), "seed %d", seed)
			}
		})
	})

	It("its own report as the baseline neither fails it nor shows a fix", func() {
		ForSeeds(200, func(seed int) {
			r := Gated(Run(AnyRun.Example(seed)...), Run(AnyRun.Example(seed)...))
			Expect(r.Status).NotTo(Equal(verdict.Fail), "seed %d", seed)
			Expect(r.Gate.Fixed).To(BeEmpty(), "seed %d", seed)
			Expect(r.Gate.Lost).To(BeEmpty(), "seed %d", seed)
		})
	})
})
