package profile

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Operands and the API server", func() {
	It("are read with their defaults", func() {
		p := mustLoad(minimal+`absentOperands: [Pod/*/mq-*, Service/default/mq]
execs: [{command: ctl, exitCode: 2}]
mocks: [{service: mq, command: [mock, "${MOCK_PORT}"]}]
apiServer: {flags: {--max-requests-inflight: 5}, featureGates: {A: true, B: false}}`, nil)
		Expect(p.Operands).To(Equal(Operands{
			Absent: []string{"Pod/*/mq-*", "Service/default/mq"},
			Execs:  []Exec{{Pod: "*", Command: "ctl", ExitCode: 2}},
			Mocks:  []Mock{{Service: "mq", Command: []string{"mock", "${MOCK_PORT}"}}},
		}))
		Expect(p.APIServerFlags).To(Equal([]string{"max-requests-inflight=5", "feature-gates=A=true", "feature-gates=B=false"}))
	})

	DescribeTable("have their mistakes named",
		func(text, want string) {
			Expect(loadText(minimal+text, nil)).Error().To(MatchError(ContainSubstring("p.yaml:5: " + want)))
		},
		Entry(nil, "absentOperands: [mq]", `absentOperands[0]: "mq" is not like Service/default/broker`),
		Entry(nil, "execs: [{pod: mq}]", "execs[0].command: missing"),
		Entry(nil, "execs: [{pod: Pod/a/b, command: x}]", `execs[0].pod: "Pod/a/b" is not like`),
		Entry(nil, "execs: [{command: x, exitCode: 256}]", "execs[0].exitCode: must be from 0 to 255"),
		Entry(nil, "mocks: [{service: 'mq:80', command: [x]}]", `mocks[0].service: "mq:80" is not like`),
		Entry(nil, "mocks: [{service: mq, port: 70000, command: [x]}]", "mocks[0].port: must be from 1 to 65535"),
		Entry(nil, "mocks: [{service: mq, command: [x, '${OTHER_PORT}']}]", "mocks[0].command[1]: of the runtime variables"),
		Entry(nil, "apiServer: {flags: {bind-address: 0.0.0.0}}", "apiServer.flags.bind-address: cannot be set"),
		Entry(nil, "apiServer: {flags: {profiling: ''}}", "apiServer.flags.profiling: the value is missing"),
		Entry(nil, "apiServer: {featureGates: {lower: true}}", "apiServer.featureGates.lower: expected a gate's name"),
	)
})
