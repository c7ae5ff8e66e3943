package proc

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// message is one byte between a [Pod] and its holder. Open files can travel with it.
type message byte

const (
	// done says that the namespaces are ready, or answers a request for a socket.
	done message = iota
	askSocket4
	askSocket6
	// askLaunch comes with a connection and the program's output. The connection carries a [program]
	// one way, and a [launched] and then the program's end the other.
	askLaunch
)

type program struct {
	Path, Dir string
	Args, Env []string
}

type launched struct {
	Pid   int
	Error string
}

// socketPair returns a connection, and its other end to hand on.
func socketPair() (*net.UnixConn, *os.File, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	ours, err := connection(ends[0])
	if err != nil {
		return nil, nil, errors.Join(err, unix.Close(ends[1]))
	}
	return ours, os.NewFile(uintptr(ends[1]), "socket"), nil
}

// connection takes over a Unix socket.
func connection(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	local, _ := conn.(*net.UnixConn)
	return local, err
}

func send(to *net.UnixConn, m message, files ...*os.File) error {
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = int(file.Fd())
		}
		rights = unix.UnixRights(fds...)
	}
	_, _, err := to.WriteMsgUnix([]byte{byte(m)}, rights, nil)
	return err
}

func receive(from *net.UnixConn) (m message, fds []int, err error) {
	const mostFiles, fdSize = 2, 4
	data, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(mostFiles*fdSize))
	_, size, _, _, err := from.ReadMsgUnix(data, rights)
	if err != nil || size == 0 {
		return message(data[0]), nil, err
	}
	parsed, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil {
		return 0, nil, err
	}
	fds, err = unix.ParseUnixRights(&parsed[0])
	return message(data[0]), fds, err
}
