package proc

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// holderName is the name under which any program that links this package becomes the holder of a [Pod].
const holderName = "settle-pod"

func init() { //nolint:gochecknoinits // It needs no help from main, so it works in test binaries too.
	if len(os.Args) != 3 || os.Args[0] != holderName {
		return
	}
	if err := hold(&Watchdog{Dir: os.Args[1]}, os.Args[2]); !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// hold furnishes the namespaces and serves requests until settle hangs up. During init it stays on the
// main thread, to which the capabilities that it drops and its children's death signal belong.
func hold(watchdog *Watchdog, options string) error {
	const firstExtraFile = 3
	control, err := connection(firstExtraFile)
	if err != nil {
		return err
	}
	var o PodOptions
	if err := json.Unmarshal([]byte(options), &o); err != nil {
		return err
	}
	if err := furnish(o); err != nil {
		return err
	}
	if err := send(control, done); err != nil {
		return err
	}
	for {
		request, fds, err := receive(control)
		switch {
		case err != nil:
		case request == askLaunch:
			err = launch(watchdog, fds[0], os.NewFile(uintptr(fds[1]), "output"))
		case request == askSocket6:
			err = giveSocket(control, unix.AF_INET6)
		default:
			err = giveSocket(control, unix.AF_INET)
		}
		if err != nil {
			return err
		}
	}
}

func furnish(o PodOptions) error {
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("bring loopback up: %w", err)
	}
	// As in a container, anybody may listen on a low port. Where /proc/sys is read-only, only root may.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0o600)
	if err := unix.Sethostname([]byte(o.Hostname)); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	if err := mountAll(o.Mounts); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// giveSocket answers with a TCP socket, or with none if the kernel lacks that family.
func giveSocket(control *net.UnixConn, family int) error {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return send(control, done)
	}
	socket := os.NewFile(uintptr(fd), "socket")
	return errors.Join(send(control, done, socket), socket.Close())
}

func launch(watchdog *Watchdog, lineFD int, output *os.File) error {
	defer func() { _ = output.Close() }()
	line, err := connection(lineFD)
	if err != nil {
		return err
	}
	var p program
	if err := gob.NewDecoder(line).Decode(&p); err != nil {
		return err
	}
	child, err := watchdog.Launch(&exec.Cmd{
		Path: p.Path, Dir: p.Dir, Args: p.Args, Env: p.Env, SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	}, output)
	replies := gob.NewEncoder(line)
	if err != nil {
		return errors.Join(replies.Encode(launched{Error: err.Error()}), line.Close())
	}
	if err := replies.Encode(launched{Pid: child.Pid}); err != nil {
		return err
	}
	go func() {
		_ = replies.Encode(child.Wait()) // Nobody may be listening any more.
		_ = line.Close()
	}()
	return nil
}
