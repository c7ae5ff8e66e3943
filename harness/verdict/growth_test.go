package verdict_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const (
	alphanumeric = "abcdefghijklmnopqrstuvwxyz0123456789"
	hexadecimal  = "0123456789abcdef"
)

// naming returns the name of the next object.
type naming func(*rand.Rand) string

// randomly fills a format with between shortest and longest characters of an alphabet.
func randomly(format, alphabet string, shortest, longest int) naming {
	return func(random *rand.Rand) string {
		part := make([]byte, shortest+random.IntN(longest-shortest+1))
		for i := range part {
			part[i] = alphabet[random.IntN(len(alphabet))]
		}
		return fmt.Sprintf(format, part)
	}
}

var requestName = randomly("request-%s", alphanumeric, 5, 5)

// source is how the metrics show the code that makes the objects.
type source string

const (
	reconciler source = "a reconciler"
	goroutine  source = "a goroutine beside idle controllers"
	noMetrics  source = "an operator without metrics"
)

// grower is an operator that adds ten ConfigMaps a second while something is installed.
type grower struct {
	*run

	name   naming
	from   source
	random *rand.Rand
	// make creates an object. It is a plain ConfigMap with no owner unless a spec replaces it.
	make func(ref trace.Ref)
}

func newGrower(name naming, from source, seed uint64, adjust ...func(*trace.Header)) *grower {
	short := func(h *trace.Header) { h.Bounds.SettleWithin, h.Bounds.QuietFor = 10*time.Second, 2*time.Second }
	g := &grower{run: open(append(adjust, short)...), name: name, from: from, random: rand.New(rand.NewPCG(seed, 0))}
	g.make = func(ref trace.Ref) { g.set(ref, "data.a", "1") }
	return g
}

// await waits as the harness does, until the cluster is at rest and has been quiet for so long.
func (g *grower) await(quiet time.Duration) {
	for i := 0; ; i++ {
		Expect(i).To(BeNumerically("<", 1000), "the step never ends")
		if i%2 == 0 && len(g.installed) > 0 {
			g.make(configMap(g.name(g.random)))
			g.sample.Traffic++
		}
		if i%2 == 0 && len(g.installed) > 0 && g.from == reconciler {
			g.reconcile()
		}
		if p := g.look(); p.Done || p.AtRest && p.Quiet >= quiet {
			g.add(trace.Event{End: &trace.End{Settled: !p.Done}})
			return
		}
	}
}

func (g *grower) hideMetrics() {
	if g.from == noMetrics {
		g.unmetered()
	}
}

// first installs a component on a first visit of its state, which waits to be probed.
func (g *grower) first() verdict.Scenario {
	g.scenario(trace.Scenario{})
	g.hideMetrics()
	g.install("a")
	g.set(config, "data.a", "1")
	g.await(time.Second)
	return g.result()
}

// tour installs two components in steps that end as soon as they can, probes, and uninstalls them.
func (g *grower) tour(masked []string, order ...string) verdict.Scenario {
	g.scenario(trace.Scenario{Masked: masked})
	g.hideMetrics()
	for _, component := range order {
		g.install(component)
		g.await(0)
	}
	g.probe()
	g.hideMetrics()
	g.await(0)
	for _, component := range order {
		g.uninstall(component)
		g.await(0)
	}
	return g.result()
}

// expectPast requires that tours in both orders go past a known growth, and soon.
func (g *grower) expectPast(masked []string) {
	GinkgoHelper()
	for _, order := range [][]string{{"a", "b"}, {"b", "a"}, {"a", "b"}} {
		s := g.tour(masked, order...)
		Expect(s).To(end(verdict.Pass, trace.UnboundedGrowth))
		Expect(s.Took).To(BeNumerically("<", pick(g.from == noMetrics, 14*time.Second, 9*time.Second)))
		Expect(g.again(nil)).To(Equal(s))
	}
	Expect(g.states.Differences()).To(BeEmpty())
	Expect(g.states.Unexplained(false)).To(BeEmpty())
}

var _ = Describe("Objects that keep being added", func() {
	counter := func(format string, from int) naming {
		return func(*rand.Rand) string { from++; return fmt.Sprintf(format, from) }
	}

	DescribeTable("are one finding in every run, and nothing more once that is known",
		func(name naming, pattern string) {
			var fingerprints []string
			for seed, from := range []source{reconciler, goroutine, noMetrics} {
				By(string(from))
				g := newGrower(name, from, uint64(seed))
				s := g.first()
				Expect(s).To(end(verdict.Fail, trace.UnboundedGrowth))
				Expect(s.Findings[0].Object).To(Equal(configMap(pattern)))
				known := []string{s.Findings[0].Fingerprint}
				fingerprints = append(fingerprints, known...)
				g.expectPast(known)

				By("in the baseline of another run")
				newGrower(name, from, uint64(seed)+10, func(h *trace.Header) { h.Baseline = known }).expectPast(nil)
			}
			Expect(slices.Compact(fingerprints)).To(HaveLen(1))
		},
		Entry("five letters or digits", requestName, "request-*"),
		Entry("no separator", randomly("request%s", alphanumeric, 5, 5), "request*"),
		Entry("no separator, hexadecimal", randomly("req%s", hexadecimal, 5, 5), "req*"),
		Entry("no separator, two letters", randomly("request%s", "ab", 24, 24), "request*"),
		Entry("no separator, any length", randomly("request%s", alphanumeric, 4, 30), "request*"),
		Entry("a separator earlier in the name", randomly("my-request%s", alphanumeric, 8, 8), "my-*"),
		Entry("separators in the random part", randomly("request-%sx", alphanumeric+"-.", 21, 21), "request-*"),
		Entry("in the middle", randomly("request-%s-config", alphanumeric, 6, 6), "request-*"),
		Entry("at the start", randomly("%s-request", alphanumeric, 6, 6), "*"),
		Entry("nothing else", randomly("%s", hexadecimal, 32, 32), "*"),
		Entry("a counter", counter("request%d", 0), "request*"),
		Entry("a hexadecimal time", counter("request%x", 0x65f3a000), "request*"),
	)

	DescribeTable("are accepted",
		func(pattern string) {
			newGrower(requestName, reconciler, 1, accepting(trace.Accept{Class: trace.UnboundedGrowth, Object: pattern})).expectPast(nil)
		},
		Entry(nil, "ConfigMap/ns/request-*"), Entry(nil, "*"),
	)

	Context("and are known", func() {
		var g *grower
		var known []string
		BeforeEach(func() {
			g = newGrower(requestName, reconciler, 1)
			known = []string{g.first().Findings[0].Fingerprint}
		})

		It("may have a generateName and an owner, and be left for the garbage collector", func() {
			g.make = func(ref trace.Ref) {
				g.change(trace.Change{Object: ref, Writer: operator, Owners: []string{"gone"}}, "metadata.generateName", "request-")
			}
			g.expectPast(known)
		})

		It("take their dependents with them", func() {
			g.make = func(ref trace.Ref) {
				g.set(ref, "data.a", "1")
				g.change(trace.Change{Object: trace.Ref{Kind: "Pod", Name: ref.Name}, Writer: "kubelet", Owners: []string{g.objects[ref].uid}, Pending: "starts"})
			}
			g.expectPast(known)
		})

		It("hide no leak of an object whose name only begins alike", func() {
			g.make = func(ref trace.Ref) {
				g.set(ref, "data.a", "1")
				if g.objects[configMap("request-limits")] == nil {
					g.set(configMap("request-limits"), "data.most", "1")
				}
			}
			Expect(new(g.tour(known, "a")).Failing()).To(ConsistOf(And(HaveField("Class", trace.Leak), HaveField("Object.Name", "request-limits"))))
		})

		It("hide nothing in a run where they have stopped", func() {
			r := begin(func(h *trace.Header) { h.Baseline = known })
			r.install("a")
			r.loop(1, func(int) { r.set(configMap("request-cache"), "data.a", "1") })
			r.uninstall("a")
			r.rest()
			Expect(r.result()).To(And(end(verdict.Fail, trace.Leak), HaveField("Took", BeNumerically("<", 2*time.Second))))
		})

		It("are found again by a scenario that does not mask them", func() {
			Expect(g.first()).To(end(verdict.Fail, trace.UnboundedGrowth))
		})
	})

	It("stand for the members that a scenario blamed before it saw them grow", func() {
		g := newGrower(requestName, reconciler, 1)
		early := g.tour(nil, "a").Findings
		Expect(early).To(HaveEach(HaveField("Object.Name", HavePrefix("request-"))))
		other := verdict.Finding{Class: trace.Leak, Object: configMap("request-limits"), Fingerprint: "leak-1"}
		growth := g.first().Findings[0]
		Expect(verdict.Distinct(append(early, other, growth))).To(HaveExactElements(other, growth))
	})

	It("are one finding if they begin in a probe", func() {
		g := newGrower(requestName, noMetrics, 1)
		g.scenario(trace.Scenario{})
		g.install("a")
		g.rest()
		g.probe()
		g.hideMetrics()
		g.await(0)
		Expect(g.result()).To(end(verdict.Fail, trace.UnboundedGrowth))
	})

	It("are two findings if there are two families", func() {
		g := newGrower(randomly("request%s", alphanumeric, 5, 5), reconciler, 1)
		g.make = func(ref trace.Ref) {
			g.set(ref, "data.a", "1")
			g.set(configMap(strings.Replace(ref.Name, "request", "response", 1)), "data.a", "1")
		}
		Expect(g.first().Findings).To(HaveExactElements(HaveField("Object.Name", "request*"), HaveField("Object.Name", "response*")))
	})

	It("do not delay a step that makes many objects and then stops", func() {
		r := begin()
		r.install("a")
		r.loop(40, func(i int) { r.set(configMap("shard"+strconv.Itoa(i)+"x"), "data.a", "1") })
		Expect(r.result()).To(And(end(verdict.Pass), HaveField("Steps", HaveEach(HaveField("Took", BeNumerically("<=", 41*tick))))))
	})

	It("give nothing more in a stored run of the reference operator, whose probe once did", func() {
		Expect(judgeStored("known-child-per-pass", nil).Findings).To(ConsistOf(And(
			HaveField("Class", trace.UnboundedGrowth), HaveField("Known.Source", verdict.InBaseline),
		)))
	})
})
