// Package embedded holds the parts of Kubernetes that are linked into settle: etcd, the API server,
// and the controllers without which an API server deletes nothing. It alone imports k8s.io/kubernetes.
//
// Any program that links this package becomes one of the servers when it is started through a
// link that bears the server's name. That needs no help from its main function, so it works in test binaries too.
package embedded

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/settle-harness/settle/harness/internal/proc"
)

// The servers.
const (
	Etcd      = "etcd"
	APIServer = "kube-apiserver"
)

// QuickStart is a flag of the embedded API server that saves a second of its start, and leads to the
// same cluster. An external binary is not given it.
const QuickStart = "settle-quick-start"

const (
	// linkFolder holds the links. They bear the servers' own names, which become field managers.
	linkFolder = "settle-servers"
	// A link named with externalSuffix points to a binary to run instead of the embedded server, and
	// a file named with pidSuffix holds the process id.
	externalSuffix = ".external"
	pidSuffix      = ".pid"
)

// Link returns a path in dir that runs the server, in the care of the watchdog that owns dir's
// parent. If external is set, that binary runs instead of the embedded one.
func Link(dir, server, external string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	link := filepath.Join(dir, linkFolder, server)
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return "", err
	}
	if external != "" {
		if err := os.Symlink(external, link+externalSuffix); err != nil {
			return "", err
		}
	}
	return link, os.Symlink(self, link)
}

// Pid returns the process id of the server that was started through the link.
func Pid(link string) (int, error) {
	text, err := os.ReadFile(link + pidSuffix)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(text))
}

func init() { //nolint:gochecknoinits // See the package comment.
	server := filepath.Base(os.Args[0])
	if server != Etcd && server != APIServer {
		return
	}
	if err := serve(server, os.Args[0]); err != nil {
		fmt.Fprintln(os.Stderr, server+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(server, link string) error {
	// envtest first asks for help, to learn which flags there are.
	if filepath.Base(filepath.Dir(link)) == linkFolder && !slices.Contains(os.Args, "--help") {
		if err := proc.Register(filepath.Join(link, "..", "..", ".."), os.Getpid()); err != nil {
			return err
		}
		if err := os.WriteFile(link+pidSuffix, []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
			return err
		}
	}
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return arg == "--"+QuickStart })
	if external, err := os.Readlink(link + externalSuffix); err == nil {
		return syscall.Exec(external, append([]string{external}, args...), os.Environ())
	}
	return serveEmbedded(server, args)
}
