package endstate

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

func TestEndState(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "endstate")
}

var _ = Describe("End states", func() {
	pod := func(name, address, phase string) trace.Event {
		return trace.Event{Change: &trace.Change{Op: trace.Created, Object: trace.Ref{Kind: "Pod", Name: name}, Fields: []trace.Field{
			{Path: "status.podIP", To: address}, {Path: "status.phase", To: phase},
		}}}
	}
	after := func(changes ...trace.Event) State {
		events := append([]trace.Event{{Scenario: &trace.Scenario{Name: "one"}}, {Step: &trace.Step{Text: "go"}}}, changes...)
		events = append(events, trace.Event{End: &trace.End{Settled: true}})
		states, err := Read(func(yield func(*trace.Event, error) bool) {
			for _, e := range events {
				yield(&e, nil)
			}
		})
		Expect(err).NotTo(HaveOccurred())
		return states["one, 1: go"]
	}
	running := pod("web-x7k2p", "10.0.0.1", "Running")

	It("are equal but for generated names and addresses", func() {
		Expect(Differences(after(running), after(pod("web-9qzzb", "10.0.0.2", "Running")))).To(BeEmpty())
	})

	It("differ in a value, which is listed only for its kind and path", func() {
		differences := Differences(after(running), after(pod("web-9qzzb", "10.0.0.1", "Pending")))
		Expect(differences).To(ConsistOf(HaveField("Path", trace.Path("status.phase"))))
		const page = "## A\n| `Pod` | `status.*` | Why |\n## B\n| `Pod` | `spec.*` | `status.*` |\n| `Node` | `*` | Why |\n"
		Expect(ListedIn(page, "## A").Has(differences[0])).To(BeTrue())
		Expect(ListedIn(page, "## B").Has(differences[0])).To(BeFalse())
	})

	It("differ once in the number of objects", func() {
		Expect(Differences(after(running), after(running, pod("web-9qzzb", "", "")))).To(ConsistOf(HaveField("Path", Exists)))
	})
})
