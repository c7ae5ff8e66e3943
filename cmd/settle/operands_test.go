package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// usePython writes a profile for the operator in Python, with further lines.
func (w *workspace) usePython(ctx context.Context, lines string) {
	GinkgoHelper()
	const python = "/usr/bin/python3"
	if exec.CommandContext(ctx, python, "-c", "import kubernetes").Run() != nil {
		Skip("Debian's python3-kubernetes is not installed")
	}
	script, err := filepath.Abs("testdata/python_operator.py")
	Expect(err).NotTo(HaveOccurred())
	w.write("job.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: job}, data: {a: b}}")
	w.write("state", "serving")
	w.write("settle.yaml", fmt.Sprintf(`apiVersion: settle/v1
kind: Profile
bounds: {quietFor: 1s}
operator: {command: [%q, -u, %q], pod: {}}
mocks:
  - {service: broker, port: 8080, command: [%[1]q, -m, http.server, --bind, 127.0.0.1, "${MOCK_PORT}"]}
components:
  job: {manifest: job.yaml, ready: has(object.data.pod)}
%[3]s`, python, script, lines))
}

var _ = Describe("An operator in Python that talks to its operand", func() {
	It("has its execs answered and its Service mocked, on an API server with the profile's flags", Label("long"), func(ctx SpecContext) {
		w := newWorkspace()
		w.usePython(ctx, `execs: [{pod: broker-*, command: brokerctl status, stdout: from the profile}]
apiServer:
  flags: {runtime-config: coordination.k8s.io/v1beta1=true, service-node-port-range: 100-200}
  featureGates: {CoordinatedLeaderElection: true}`)
		w.write("a.feature", `Feature: Operands
  Scenario: A step answers
    Given the command "status" in the Pod "default/broker-0" prints:
      """
      from a step
      """
    When I install job
    Then the field "data.pod" of the ConfigMap "job" is "from a step"
    And the field "data.service" of the ConfigMap "job" is "serving"

  @no-probe
  Scenario: The profile answers
    When I install job
    Then the field "data.pod" of the ConfigMap "job" is "from the profile"
    When I apply:
      """
      {apiVersion: v1, kind: Service, metadata: {name: low}, spec: {type: NodePort, ports: [{port: 80, nodePort: 150}]}}
      """
    Then the LeaseCandidate "none" does not exist
`)
		w.settle(0, "run", "a.feature", "--parallel", "1")
		w.expectNothingLeft()
	})

	It("is inconclusive without an answer, and passes with the line that it is given", Label("long"), func(ctx SpecContext) {
		const line = "absentOperands: [Pod/default/broker-*]"
		w := newWorkspace()
		w.usePython(ctx, "")
		w.write("a.feature", "@no-probe\n"+scenario("When I install job\nAnd I uninstall job"))
		Expect(w.settle(4, "run", "a.feature")).To(And(ContainSubstring("only because the operator execs into Pod/default/broker-*"), ContainSubstring(line)))
		w.usePython(ctx, line)
		Expect(w.settle(0, "run", "a.feature")).To(ContainSubstring("was never reached"))
	})
})

var _ = It("names a feature gate that the API server does not know", func() {
	w := newWorkspace()
	w.usePoller("--name=job", "apiServer: {featureGates: {NoSuchGate: true}}")
	w.write("a.feature", scenario("When I install job"))
	Expect(w.settle(3, "run", "a.feature")).To(MatchRegexp("Check apiServer in the profile.*NoSuchGate"))
})
