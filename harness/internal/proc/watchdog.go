// Package proc keeps child processes, scratch files and ports from outliving or colliding with settle.
package proc

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// script waits for its input to close, which the kernel does however settle ends. The groups
// folder is moved first, so that no child can register after the kill.
const script = `trap '' INT TERM HUP
read -r _
mv "$1/groups" "$1/ending"
for group in "$1"/ending/*; do kill -9 "-${group##*/}"; done
[ -f "$1/cleanup" ] && . "$1/cleanup"
rm -rf "$1" || { sleep 1; rm -rf "$1"; }`

// Watchdog owns a private folder and a set of process groups, and removes both when it is closed
// or settle dies.
type Watchdog struct {
	// Dir is the private folder.
	Dir string

	shell *exec.Cmd
	leash io.Closer
}

// NewWatchdog starts a watchdog.
func NewWatchdog() (*Watchdog, error) {
	dir, err := os.MkdirTemp("", "settle-")
	if err != nil {
		return nil, fmt.Errorf("make a scratch folder: %w", err)
	}
	w := &Watchdog{Dir: dir, shell: exec.Command("/bin/sh", "-c", script, "settle-watchdog", dir)} //nolint:noctx // It must outlive every context.
	w.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err = os.Mkdir(filepath.Join(dir, "groups"), 0o700); err == nil {
		if w.leash, err = w.shell.StdinPipe(); err == nil {
			err = w.shell.Start()
		}
	}
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	return w, nil
}

// Register puts a process group in the care of the watchdog that owns dir. It fails once that
// watchdog has ended.
func Register(dir string, group int) error {
	return os.WriteFile(groupFile(dir, group), nil, 0o600)
}

func groupFile(dir string, group int) string {
	return filepath.Join(dir, "groups", strconv.Itoa(group))
}

// Start starts a command as a process group in the watchdog's care.
func (w *Watchdog) Start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := Register(w.Dir, cmd.Process.Pid); err != nil {
		w.Kill(cmd.Process.Pid)
		_ = cmd.Wait()
		return err
	}
	return nil
}

// Kill ends a process group at once and takes it out of the watchdog's care.
func (w *Watchdog) Kill(group int) {
	_ = syscall.Kill(-group, syscall.SIGKILL) // It may have ended already.
	_ = os.Remove(groupFile(w.Dir, group))
}

// OnExit has the watchdog run a command when it ends.
func (w *Watchdog) OnExit(argv []string) error {
	return os.WriteFile(filepath.Join(w.Dir, "cleanup"), []byte(shellescape.QuoteCommand(argv)+"\n"), 0o600)
}

// Close kills the groups, removes the folder, and waits for both.
func (w *Watchdog) Close() {
	_ = w.leash.Close()
	_ = w.shell.Wait()
}

// AwaitExit waits, for a few seconds at most, until a child that was killed has been reaped by
// whoever started it.
func AwaitExit(pid int) {
	for deadline := time.Now().Add(5 * time.Second); syscall.Kill(pid, 0) == nil && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}
