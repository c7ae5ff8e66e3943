package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

func mountAll(mounts []Mount) error {
	// The host's mounts still arrive here, and none of these goes back.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	for _, m := range mounts {
		if err := mount(m); err != nil {
			return fmt.Errorf("mount %s: %w", m.At, err)
		}
	}
	return nil
}

func mount(m Mount) error {
	source, err := os.Open(m.Source) // The veil may hide its path.
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if m.Veil == "" {
		m.Veil = nearest(m.At, info.IsDir())
	}
	if m.Veil == m.At {
		return bind(pathOf(source), m.At)
	}
	hidden, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(m.At, m.Veil), "/"), "/")
	if err := veil(m.Veil, hidden); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(m.At), 0o755); err != nil {
		return err
	}
	return show(pathOf(source), m.At, info.Mode().Type())
}

// nearest returns a path itself if a folder, or else a file, can be mounted there. Otherwise it returns the nearest folder above it.
func nearest(path string, folder bool) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() == folder || path == "/" {
		return path
	}
	return nearest(filepath.Dir(path), true)
}

// veil covers a folder with one in memory that shows the same entries, apart from one. A mount point
// can then be made there without touching the host.
func veil(folder, hidden string) error {
	original, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	entries, err := original.ReadDir(0)
	if err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", folder, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"); err != nil {
		return err
	}
	// A process keeps its root when that is covered. Only the way up from it leads into the cover.
	isRoot := folder == "/"
	if isRoot {
		folder = "/.."
	}
	for _, entry := range entries {
		if entry.Name() == hidden {
			continue
		}
		err := show(pathOf(original)+"/"+entry.Name(), folder+"/"+entry.Name(), entry.Type())
		outOfReach := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
		if err != nil && !outOfReach {
			return fmt.Errorf("keep %s in view: %w", entry.Name(), err)
		}
	}
	if isRoot {
		return errors.Join(unix.Chroot(folder), unix.Chdir("/"))
	}
	return nil
}

// show makes an entry of the covered folder appear in the veil. A socket, such as Docker's, stays hidden.
func show(from, to string, kind fs.FileMode) (err error) {
	switch kind {
	case fs.ModeSocket:
		return nil
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case fs.ModeDir:
		err = os.Mkdir(to, 0o700)
	default:
		err = os.WriteFile(to, nil, 0o600)
	}
	if err != nil {
		return err
	}
	return bind(from, to)
}

func bind(from, to string) error { return unix.Mount(from, to, "", unix.MS_BIND|unix.MS_REC, "") }

func pathOf(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }
