//go:build !linux

package proc

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

var errNotLinux = errors.New("only Linux has namespaces")

// Pod is a set of namespaces, which this system lacks.
type Pod struct{}

// NewPod says what is missing.
func NewPod(*Watchdog, PodOptions) (*Pod, error) { return nil, errNotLinux }

// Launch implements [Launcher].
func (*Pod) Launch(*exec.Cmd, *os.File) (Child, error) { return Child{}, errNotLinux }

// Control fails.
func (*Pod) Control(string, string, syscall.RawConn) error { return errNotLinux }

// Close does nothing.
func (*Pod) Close() {}
