package disturb_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/disturb"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/testenv"
)

func TestDisturb(t *testing.T) { testenv.Run(t, "disturb") }

var _ = Describe("The injector", func() {
	var (
		in        *disturb.Injector
		mu        sync.Mutex
		phases    []trace.Phase
		forwarded []string
		outcome   trace.Outcome
		events    *io.PipeWriter
		widgets   = catalog.Resource{Kind: "Widget"}
		named     = trace.Ref{Kind: "Widget", Name: "w-*"}
		all       = trace.Ref{Kind: "Widgets"}
	)
	BeforeEach(func() {
		phases, forwarded, outcome = nil, nil, trace.Changed
		in = &disturb.Injector{
			Record: func(e trace.Event) {
				mu.Lock()
				defer mu.Unlock()
				phases = append(phases, e.Injection.Phase)
			},
			Elects: func(r *proxy.Request) bool { return r.Object.Name == "w-lock" },
			Touch:  func(context.Context, *proxy.Request) error { forwarded = append(forwarded, "touch"); return nil },
		}
		DeferCleanup(in.Disarm)
	})
	// send returns the code and the body of the answer, or 0 if the request fails.
	send := func(method, verb, name, query, body string) (int, io.Reader) {
		r := &proxy.Request{Request: httptest.NewRequestWithContext(context.Background(), method, "/?"+query, strings.NewReader(body)), Verb: verb, Object: widgets.Ref("", name)}
		response, err := in.Link(func(r *proxy.Request) (*http.Response, error) {
			forwarded, r.Outcome = append(forwarded, r.Verb+" "+r.URL.RawQuery), outcome
			var stream io.ReadCloser
			stream, events = io.Pipe()
			return &http.Response{StatusCode: http.StatusOK, Body: stream}, nil
		})(r)
		if err != nil {
			return 0, nil
		}
		DeferCleanup(response.Body.Close)
		return response.StatusCode, response.Body
	}
	update := func(name, query string) int {
		code, _ := send(http.MethodPut, "update", name, query, "")
		return code
	}

	It("fails the request that is meant, once, and counts only those that had an effect", func() {
		in.Arm(0, trace.Disturbance{Kind: trace.FailRequest, Operation: trace.AnyWrite, Object: named, Occurrence: 2, Code: 503})
		outcome = trace.NoOp
		Expect(update("w-1", "")).To(Equal(200))
		outcome = trace.Changed
		Expect([]int{update("w-1", ""), update("other", ""), update("w-1", "dryRun=All"), update("w-2", ""), update("w-2", "")}).To(Equal([]int{200, 200, 200, 503, 200}))
		Expect(forwarded).To(HaveLen(5))
	})

	It("spares leader election", func() {
		in.Arm(0, trace.Disturbance{Kind: trace.FailRequest, Operation: trace.AnyWrite, Object: named, Code: 500})
		Expect([]int{update("w-lock", ""), update("w-1", "")}).To(Equal([]int{200, 500}))
	})

	It("loses an answer only after the write, and finds a create by the name in its body", func() {
		in.Arm(0, trace.Disturbance{Kind: trace.LoseAnswer, Operation: trace.CreateObject, Object: named})
		code, _ := send(http.MethodPost, "create", "", "", `{"metadata":{"generateName":"w-"}}`)
		Expect(code).To(Equal(504))
		Expect(forwarded).To(HaveLen(1))
	})

	It("makes a conflict by a real write", func() {
		in.Arm(0, trace.Disturbance{Kind: trace.Conflict, Operation: trace.UpdateObject, Object: named})
		update("w-1", "")
		Expect(forwarded).To(Equal([]string{"touch", "update "}))
	})

	DescribeTable("keeps the answer at a crash point until the operator is gone", func(kind trace.DisturbanceKind, writes int) {
		in.Arm(0, trace.Disturbance{Kind: kind, Operation: trace.UpdateObject, Object: named})
		answered := make(chan int)
		go func() { answered <- update("w-1", "") }()
		Eventually(in.Dying).Should(BeTrue())
		Consistently(answered, 20*time.Millisecond).ShouldNot(Receive())
		in.Killed()
		Expect(<-answered).To(BeZero())
		Expect(forwarded).To(HaveLen(writes))
	}, Entry(nil, trace.KillBefore, 0), Entry(nil, trace.KillAfter, 1))

	// hold has an event held back, and returns what the operator reads in the end.
	hold := func(kind trace.DisturbanceKind) string {
		_, stream := send(http.MethodGet, "watch", "", "", "")
		in.Arm(0, trace.Disturbance{Kind: kind, Object: all})
		read := make(chan []byte)
		go func() { text, _ := io.ReadAll(stream); read <- text }()
		Expect(events.Write([]byte("event"))).To(Equal(5))
		Expect(events.Close()).To(Succeed())
		Eventually(func() bool { holding, _ := in.Holding(); return holding }).Should(BeTrue())
		Consistently(read, 20*time.Millisecond).ShouldNot(Receive())
		in.Release()
		return string(<-read)
	}

	It("delivers what it has held back, and then says that the lag is over", func() {
		Expect(hold(trace.HoldWatch)).To(Equal("event"))
		Eventually(func() []trace.Phase { in.CatchUp(); return phases }).Should(Equal([]trace.Phase{trace.Armed, trace.Held, trace.Released}))
	})

	It("lets no watch resume past states that were missed", func() {
		Expect(hold(trace.MissStates)).To(BeEmpty())
		_, resumed := send(http.MethodGet, "watch", "", "resourceVersion=3", "")
		Expect(io.ReadAll(resumed)).To(And(ContainSubstring(`"type":"ERROR"`), ContainSubstring(`"code":410`)))
		send(http.MethodGet, "watch", "", "resourceVersion=9", "")
		Expect(forwarded).To(Equal([]string{"watch ", "watch resourceVersion=9"}))
	})

	It("goes back in time only for a list that allows it", func() {
		in.Observe(widgets, `{"metadata":{"uid":"a","resourceVersion":"4","deletionTimestamp":"now"}}`, false)
		in.Observe(widgets, `{"metadata":{"uid":"b","resourceVersion":"8"}}`, false)
		in.Arm(0, trace.Disturbance{Kind: trace.StaleTerminating, Object: all})
		send(http.MethodGet, "list", "", "", "")
		send(http.MethodGet, "list", "", "resourceVersion=0", "")
		Expect(forwarded).To(Equal([]string{"list ", "list resourceVersion=4&resourceVersionMatch=Exact"}))
	})
})
