package proc

import (
	"cmp"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Pod is a private network with only loopback, private mounts and a host name, shared by the
// programs launched in it. It prevents accidents, and is no defence against a hostile program.
//
// A Go program cannot join a user namespace. So a second process of this binary, the holder, is born
// in the namespaces, and starts programs and makes sockets there on request.
type Pod struct {
	watchdog *Watchdog
	holder   *exec.Cmd

	// mu allows one request at a time.
	mu      sync.Mutex
	control *net.UnixConn
}

// NewPod makes the namespaces. If the system refuses, the error says what is missing.
func NewPod(watchdog *Watchdog, o PodOptions) (*Pod, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	options, _ := json.Marshal(o) //nolint:errchkjson // It holds only strings.
	var complaint strings.Builder
	p := &Pod{watchdog: watchdog, control: control, holder: &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{holderName, watchdog.Dir, string(options)},
		ExtraFiles: []*os.File{theirs}, Stderr: &complaint, SysProcAttr: namespaces(),
	}}
	err = errors.Join(watchdog.Start(p.holder), theirs.Close())
	if err != nil {
		_ = control.Close()
		return nil, refusal(cmp.Or(asErrno(err), err))
	}
	if _, _, err := receive(control); err != nil {
		p.Close()
		return nil, refusal(errors.New(cmp.Or(strings.TrimSpace(complaint.String()), err.Error())))
	}
	return p, nil
}

// namespaces asks for a user namespace only for those who are not root. They keep their ids in it.
func namespaces() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWUTS}
	if user, group := os.Geteuid(), os.Getegid(); user != 0 {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: user, Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: group, HostID: group, Size: 1}}
		attributes.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT}
	}
	return attributes
}

func asErrno(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return nil
}

func refusal(cause error) error {
	needs := "root needs CAP_SYS_ADMIN and CAP_NET_ADMIN, which a container has only if it is given them"
	if os.Geteuid() != 0 {
		needs = "a user needs unprivileged user namespaces, which the sysctls user.max_user_namespaces and " +
			"kernel.apparmor_restrict_unprivileged_userns, or a container's seccomp profile, can withhold"
	}
	return fmt.Errorf("this system grants no private network and mounts (%w): %s", cause, needs)
}

// Launch implements [Launcher].
func (p *Pod) Launch(cmd *exec.Cmd, output *os.File) (Child, error) {
	if cmd.Err != nil {
		return Child{}, cmd.Err
	}
	line, theirs, err := socketPair()
	if err != nil {
		return Child{}, err
	}
	p.mu.Lock()
	err = send(p.control, askLaunch, theirs, output)
	p.mu.Unlock()
	err = errors.Join(err, theirs.Close())
	if err == nil {
		err = gob.NewEncoder(line).Encode(program{Path: cmd.Path, Dir: cmd.Dir, Args: cmd.Args, Env: cmd.Env})
	}
	var started launched
	replies := gob.NewDecoder(line)
	if err == nil {
		err = replies.Decode(&started)
	}
	if err != nil || started.Error != "" {
		_ = line.Close()
		return Child{}, errors.New(cmp.Or(started.Error, holderGone))
	}
	return Child{Pid: started.Pid, Wait: func() string {
		exit := holderGone
		_ = replies.Decode(&exit)
		_ = line.Close()
		return exit
	}}, nil
}

const holderGone = "the process that holds its namespaces has ended"

// Control is for a [net.Dialer] or a [net.ListenConfig]. It swaps their new TCP socket for one in the
// Pod's network, where they then dial or listen.
func (p *Pod) Control(network, _ string, socket syscall.RawConn) error {
	request := askSocket4
	if network == "tcp6" {
		request = askSocket6
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := send(p.control, request); err != nil {
		return errors.New(holderGone)
	}
	_, files, err := receive(p.control)
	if err != nil || len(files) != 1 {
		return fmt.Errorf("the private network has no %s socket to give", network)
	}
	defer func() { _ = unix.Close(files[0]) }()
	var swapErr error
	err = socket.Control(func(fd uintptr) { swapErr = unix.Dup3(files[0], int(fd), unix.O_CLOEXEC) })
	return errors.Join(err, swapErr)
}

// Close ends the holder, and with it the programs that it started.
func (p *Pod) Close() {
	_ = p.control.Close()
	p.watchdog.Kill(p.holder.Process.Pid)
	_ = p.holder.Wait()
}
