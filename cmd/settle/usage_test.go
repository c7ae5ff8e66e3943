package main

import (
	"bytes"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/steps"
)

var _ = Describe("the command line", func() {
	DescribeTable("refuses bad input with exit code 2 before any cluster starts",
		func(file, text, cause string, args ...string) {
			w := newWorkspace()
			w.write(file, text)
			Expect(w.settle(2, args...)).To(ContainSubstring(cause))
			Expect(w.path("settle-out/logs")).NotTo(BeADirectory())
			w.expectNothingLeft()
		},
		Entry("an undefined step", "a.feature", scenario("Then no writes were rejected"),
			`a.feature:3: "no writes were rejected": undefined step; the nearest is: no write was rejected`, "run", "a.feature"),
		Entry("an unknown component", "a.feature", scenario("When I install kserv"), `no component "kserv"`, "run", "a.feature"),
		Entry("no scenarios", "a.feature", "Feature: Empty\n", "no scenario", "run", "a.feature"),
		Entry("tags that match nothing", "unused", "", "no scenario matches", "run", "--tags", "@none"),
		Entry("a missing feature", "unused", "", "absent.feature", "run", "absent.feature"),
		Entry("a bad profile", "settle.yaml", "apiVersion: settle/v1\nkind: Profile\noperator:\n  comand: [x]\n", "settle.yaml:4", "explore"),
		Entry("an unknown fault", "unused", "", "no-such", "run", "--fault", "no-such"),
		Entry("a fault for another operator", "settle.yaml", "", "reference operator", "run", "--fault", "shared-crd-loop"),
		Entry("a shard out of range", "unused", "", "--shard 0/4", "run", "--shard", "0/4"),
		Entry("an existing cluster with no context", "unused", "", "never uses the current context", "run", "--backend", "existing"),
		Entry("a baseline that is no report", "base.json", "{", "base.json", "run", "--baseline", "base.json"),
		Entry("a trace that is none", "t.jsonl.gz", "plain text", "not a settle trace", "check", "t.jsonl.gz"),
		Entry("an unknown flag", "unused", "", "--nope", "run", "--nope"),
	)

	It("lists its steps, its faults and its version", func() {
		w := newWorkspace()
		listed := w.settle(0, "steps") + w.settle(0, "faults") + w.settle(0, "version")
		for _, d := range steps.Vocabulary() {
			Expect(listed).To(ContainSubstring(d.Usage))
		}
		for _, f := range fixtures.Faults() {
			Expect(listed).To(MatchRegexp(`(?m)^%s +%s `, f.Name, f.Class))
		}
		Expect(listed).To(MatchRegexp(`(?m)^settle \S+$`))
	})

	It("has no flag of a library that it links", func() {
		w := newWorkspace()
		for _, command := range []string{"run", "explore", "watch", "check", "report", "init", "steps", "faults", "version"} {
			Expect(w.settle(0, command, "--help")).NotTo(ContainSubstring("Global Flags"))
		}
		Expect(w.settle(2, "steps", "--version")).To(ContainSubstring("unknown flag"))
		Expect(w.settle(0, "version")).To(HavePrefix(w.settle(0, "--version")))
	})

	It("is given its commit by make build", func(ctx SpecContext) {
		commit, err := exec.CommandContext(ctx, "git", "rev-parse", "--short", "HEAD").Output()
		if err != nil {
			Skip("this is no git checkout")
		}
		for _, version := range []string{"UNUSED=", "VERSION=v1.0.0"} {
			Expect(exec.CommandContext(ctx, "make", "-C", "../..", "--dry-run", "build", version).Output()).
				To(MatchRegexp(`-X \S+/cmd/settle/internal/cli\.release=\S*%s`, bytes.TrimSpace(commit)))
		}
	})

	It("prints an exploration that runs as a feature", func() {
		w := newWorkspace()
		w.write("routes.feature", w.settle(0, "explore", "--print", "--transitions-only", "--shard", "1/14"))
		w.settle(0, "run", "routes.feature")
		Expect(w.report("settle-out").Coverage.Transitions).To(BeNumerically(">=", 4))
	})
})
