package profile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

type operandsSpec struct {
	AbsentOperands list       `json:"absentOperands" doc:"Services and Pods that the operator cannot reach here, as Kind/namespace/name; * matches any text."`
	Execs          []execSpec `json:"execs" doc:"Answers to commands that the operator runs in Pods. The first that matches applies."`
	Mocks          []mockSpec `json:"mocks" doc:"Processes that take the operator's HTTP, HTTPS and gRPC traffic to a Service."`
}

type execSpec struct {
	Pod      string `json:"pod" doc:"As name or namespace/name; * matches any text. Default: every Pod."`
	Command  string `json:"command" jsonschema:"required" doc:"Text that the command holds, its arguments joined by spaces; * matches any text."`
	Stdout   string `json:"stdout" doc:"What it prints."`
	Stderr   string `json:"stderr" doc:"What it prints as errors."`
	ExitCode int    `json:"exitCode" doc:"Leave it out for success."`
}

type mockSpec struct {
	Service string     `json:"service" jsonschema:"required" doc:"As name or namespace/name; * matches any text."`
	Port    int        `json:"port" doc:"The port that the operator dials. Default: every port."`
	Command []template `json:"command" jsonschema:"required" doc:"The program and its arguments. It must listen on 127.0.0.1 at the port in the variable MOCK_PORT."`
}

// Operands says what stands in for the workloads that the operator talks to.
type Operands struct {
	// Absent holds patterns on Kind/namespace/name.
	Absent []string
	Execs  []Exec
	Mocks  []Mock
}

// Exec is the answer to a command in a Pod.
type Exec struct {
	// Pod is a pattern on name or namespace/name, and Command one on a part of the command line.
	Pod, Command   string
	Stdout, Stderr string
	ExitCode       int
}

// Mock is a process that takes the traffic to a Service.
type Mock struct {
	// Service is a pattern on name or namespace/name.
	Service string
	// Port is the one that the operator dials, or zero for all.
	Port int
	// Command must go through [Expand] before use.
	Command []string
}

// MockPort is the variable that tells a mock where to listen.
const MockPort = "MOCK_PORT"

var (
	operandPattern = regexp.MustCompile(`^(Service|Pod)/([a-z0-9*-]+/[a-z0-9*.-]+|\*)$`)
	namePattern    = regexp.MustCompile(`^([a-z0-9*-]+/)?[a-z0-9*.-]+$`)
)

// IsNamePattern reports whether a pattern can match a name or a namespace/name.
func IsNamePattern(pattern string) bool { return namePattern.MatchString(pattern) }

func (r resolver) operands(spec operandsSpec, deploy *Deploy) Operands {
	operands := Operands{Absent: spec.AbsentOperands}
	for i, pattern := range spec.AbsentOperands {
		if !operandPattern.MatchString(pattern) {
			r.failf(field("absentOperands").item(i), "%.80q is not like Service/default/broker or Pod/default/broker-*", pattern)
		}
	}
	for i, exec := range spec.Execs {
		operands.Execs = append(operands.Execs, r.exec(field("execs").item(i), exec))
	}
	for i, mock := range spec.Mocks {
		operands.Mocks = append(operands.Mocks, r.mock(field("mocks").item(i), mock))
	}
	if deploy != nil && deploy.Direct && len(spec.Execs) > 0 {
		r.failf("execs", "cannot be combined with operator.deploy.direct, whose requests do not pass through settle")
	}
	if deploy != nil && len(spec.Mocks) > 0 {
		r.failf("mocks", "cannot be combined with operator.deploy; deploy the mock in the cluster instead")
	}
	return operands
}

func (r resolver) exec(at field, spec execSpec) Exec {
	spec.Pod = cmp.Or(spec.Pod, "*")
	if !IsNamePattern(spec.Pod) {
		r.failf(at.child("pod"), "%.80q is not like broker-* or default/broker-0", spec.Pod)
	}
	if spec.ExitCode < 0 || spec.ExitCode > 255 {
		r.failf(at.child("exitCode"), "must be from 0 to 255")
	}
	return Exec(spec)
}

func (r resolver) mock(at field, spec mockSpec) Mock {
	if !IsNamePattern(spec.Service) {
		r.failf(at.child("service"), "%.80q is not like broker or default/broker", spec.Service)
	}
	if spec.Port != 0 && len(validation.IsValidPortNum(spec.Port)) > 0 {
		r.failf(at.child("port"), "must be from 1 to 65535")
	}
	known := []string{MockPort, "BUILD_DIR", "SETTLE"}
	for i, argument := range spec.Command {
		_, err := Expand(string(argument), func(name string) (string, bool) { return name, slices.Contains(known, name) })
		if err != nil {
			r.failf(at.child("command").item(i), "of the runtime variables, a mock has only %s", strings.Join(known, ", "))
		}
	}
	return Mock{Service: spec.Service, Port: spec.Port, Command: texts(spec.Command)}
}
