package wait_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/internal/wait"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
	"github.com/settle-harness/settle/internal/testenv"
)

func TestWait(t *testing.T) { testenv.Run(t, "wait") }

type traffic struct {
	count uint64
	busy  string
}

func (t *traffic) Count() uint64 { return t.count }
func (t *traffic) Busy() string  { return t.busy }

var _ = Describe("The loop", func() {
	var (
		requests *traffic
		loop     wait.Loop
	)
	BeforeEach(func() {
		bounds := trace.DefaultBounds()
		bounds.QuietFor = 20 * time.Millisecond
		r, err := recording.New(recording.Options{Header: trace.Header{Bounds: bounds}, EndStates: new(verdict.EndStates)})
		Expect(err).NotTo(HaveOccurred())
		r.Append(trace.Event{Scenario: &trace.Scenario{}})
		requests = new(traffic)
		loop = wait.Loop{Recording: r, Traffic: requests, MinPause: time.Millisecond, MaxPause: 5 * time.Millisecond}
	})
	begin := func(within time.Duration) {
		loop.Recording.Append(trace.Event{Step: &trace.Step{Kind: trace.Action, Within: within}})
	}

	It("ends at rest, after the quiet that was asked for", func(ctx SpecContext) {
		begin(time.Hour)
		Expect(loop.Until(ctx, wait.Rest(50*time.Millisecond))).To(BeTrue())
		Expect(recording.Ask(loop.Recording, (*verdict.Judge).Progress).Quiet).To(BeNumerically(">=", 50*time.Millisecond))
	})

	It("ends without rest when the judge has seen enough", func(ctx SpecContext) {
		begin(10 * time.Millisecond)
		requests.busy = "a request is in flight"
		Expect(loop.Until(ctx, wait.Rest(0))).To(BeFalse())
	})

	It("does not take a sample for idle if a request passed while the metrics were read", func(ctx SpecContext) {
		Expect(loop.Sample(ctx)).To(HaveField("Busy", ""))
		loop.Scrape = func(context.Context, *trace.Sample) error { requests.count++; return nil }
		Expect(loop.Sample(ctx)).To(HaveField("Busy", "requests are being made"))
	})

	It("ends with its context's cause", func(ctx SpecContext) {
		begin(time.Hour)
		requests.busy = "a request is in flight"
		cause := errors.New("etcd has ended")
		ended, cancel := context.WithCancelCause(ctx)
		cancel(cause)
		Expect(loop.Until(ended, wait.Rest(0))).Error().To(MatchError(cause))
	})
})
