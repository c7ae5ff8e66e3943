package proc

import (
	"os"
	"os/exec"
)

// Child is a program that runs as a process group in a watchdog's care.
type Child struct {
	Pid int
	// Wait waits for its end and describes it, as in "exit status 1". It must be called once.
	Wait func() string
}

// Launcher starts programs: a [Watchdog] on this machine, and a [Pod] in its namespaces.
type Launcher interface {
	// Launch starts a command's program with its arguments, environment and folder.
	Launch(cmd *exec.Cmd, output *os.File) (Child, error)
}

// Launch implements [Launcher].
func (w *Watchdog) Launch(cmd *exec.Cmd, output *os.File) (Child, error) {
	cmd.Stdout, cmd.Stderr = output, output
	if err := w.Start(cmd); err != nil {
		return Child{}, err
	}
	return Child{Pid: cmd.Process.Pid, Wait: func() string {
		_ = cmd.Wait() // The state says more.
		return cmd.ProcessState.String()
	}}, nil
}
