package main

import (
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/fixtures/broker"
	"github.com/settle-harness/settle/internal/testenv"
)

var acceptEntry = regexp.MustCompile(`(?m)^ +- \{class: .*$`)

// runBroker runs steps against a faulty broker operator, from a profile with the given accept entries. It
// returns what was printed.
func (w *workspace) runBroker(code int, fault, steps string, entries ...string) string {
	GinkgoHelper()
	path, err := broker.Extract(w.path(filepath.Base(GinkgoT().TempDir())))
	Expect(err).NotTo(HaveOccurred())
	name, err := filepath.Rel(w.dir, path)
	Expect(err).NotTo(HaveOccurred())
	w.write(name, w.read(name)+"accept:\n"+strings.Join(entries, "\n"))
	w.write("a.feature", scenario(steps))
	return w.settle(code, w.onSharedCluster("run", "a.feature", "--config", name, "--set", "REFERENCE_FAULTS="+fault, "--settle-within", "15s")...)
}

var _ = Describe("a known finding", Label("long"), func() {
	It("hides one error of a controller, and no component that is not ready", func() {
		const install = "Given I install broker\nWhen I install orders and audit"
		w := newWorkspace()
		entries := acceptEntry.FindAllString(w.runBroker(1, "two-errors", install), -1)
		Expect(entries).To(ConsistOf(ContainSubstring("no quota is left"), ContainSubstring("the compaction plugin")))

		Expect(acceptEntry.FindAllString(w.runBroker(1, "two-errors", install, entries[0]), -1)).To(ConsistOf(entries[1]))

		w.runBroker(0, "two-errors", install, entries...)
		report := w.report("settle-out")
		Expect(report.Coverage.Checked).To(ConsistOf(">broker"))
		Expect(report.Unchecked).To(ContainElement(ContainSubstring("behind the known not-ready of Controller/")))

		Expect(w.runBroker(1, "two-errors", install+"\nThen every component is ready", entries...)).To(ContainSubstring("behind the known not-ready"))
	})

	It("on a field does not hide the leak of its object", func() {
		const route = "Given I install broker\nWhen I uninstall broker"
		w := newWorkspace()
		entries := acceptEntry.FindAllString(w.runBroker(1, "stamped-leak", route), -1)
		Expect(entries).To(ConsistOf(ContainSubstring("data.updatedAt")))
		w.runBroker(1, "stamped-leak", route, entries...)
		Expect(w.classes("settle-out")).To(ConsistOf("leak"))
	})

	It("on ten objects is accepted by the one entry that it prints", func() {
		w := newWorkspace()
		entries := acceptEntry.FindAllString(w.runBroker(1, "ten-dashboards", "When I install broker"), -1)
		Expect(entries).To(HaveLen(1))
		w.runBroker(0, "ten-dashboards", "When I install broker", entries...)
		Expect(w.report("settle-out").Findings).To(ConsistOf(HaveField("Others", HaveLen(9))))
	})

	DescribeTable("in a baseline passes itself, and no other fault of its object",
		func(base, other, class string) {
			w := newWorkspace()
			route := testenv.Source("fixtures/routes/" + base + ".feature")
			w.settle(1, w.onSharedCluster("run", route, "--fault", base, "--out", "base")...)
			w.settle(0, w.onSharedCluster("run", route, "--fault", base, "--baseline", "base")...)
			w.settle(1, w.onSharedCluster("run", route, "--fault", other, "--baseline", "base")...)
			Expect(w.classes("settle-out")).To(ConsistOf(class))
		},
		Entry(nil, "condition-dip", "timer-timestamp", "not-idempotent"),
		Entry(nil, "status-timestamp", "status-timestamp,noop-updates", "write-storm"),
	)
})
