package main

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A long step", func() {
	It("says what it waits for, also into a pipe", Label("long"), func() {
		w := newWorkspace()
		w.usePoller("--suffix=copy", "")
		w.write("start.feature", "Feature: f\n  @no-probe\n  Scenario: s\n    Then the cluster settles\n")
		// The note gives the reason of its instant, in which the operator may be polling.
		Expect(w.settle(0, "run", "--quiet-for", "9s", "start.feature")).To(MatchRegexp(
			`after \S+, "the operator starts" still waits: (no reconcile is known to have run|the operator is busy: requests)`))
	})
})
