// Package outdir guards an output folder: settle replaces or deletes only what it wrote there.
//
// A ledger in the folder holds a digest of each of settle's files. A file with another digest, or
// with none, is somebody else's. So is every link.
package outdir

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/settle-harness/settle/reports"
)

// ErrBusy means that another settle holds the folder.
var ErrBusy = errors.New("another settle is writing")

// CollisionError names a file that is in settle's way, and is not settle's to replace.
type CollisionError struct{ Path string }

func (e *CollisionError) Error() string {
	return e.Path + " is in the way, and is not as settle wrote it: move it, or choose another --out"
}

// Folder is an output folder that this process holds.
type Folder struct {
	dir    string
	lock   *os.File
	ledger ledger
	// begun means that the ledger is being kept. Until then nothing in the folder has changed.
	begun bool
	// earlierFeatures holds the saved features that were there when recording began.
	earlierFeatures []string
}

// Open makes the folder if need be, and locks it. Processes names the operator's processes, each of
// which has a log. The caller must close the folder.
func Open(dir string, processes ...string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{dir: dir, lock: lock}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("%w to %s: give this one its own --out", ErrBusy, dir)
	} else { // Some network file systems have no locks.
		err = f.load(processes)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return f, nil
}

// Close enters what was recorded in the ledger, and releases the folder.
func (f *Folder) Close() (err error) {
	if f.begun {
		f.ledger.Files = f.intact()
		for _, name := range f.recorded(f.ledger.Recording) {
			f.own(name)
		}
		f.ledger.Recording, f.ledger.Processes = Nothing, nil
		err = f.save()
	}
	return errors.Join(err, f.lock.Close())
}

// Check returns a [*CollisionError] unless each file is absent or settle's own.
func (f *Folder) Check(names ...string) error {
	for _, name := range names {
		if err := f.checkFolder(path.Dir(name)); err != nil {
			return err
		}
		if f.exists(name) && !f.owns(name) {
			return &CollisionError{f.path(name)}
		}
	}
	return nil
}

// checkFolder refuses a link or a file in place of a folder, or of one above it.
func (f *Folder) checkFolder(name string) error {
	for ; name != "."; name = path.Dir(name) {
		if info, err := os.Lstat(f.path(name)); err == nil && !info.IsDir() {
			return &CollisionError{f.path(name)}
		}
	}
	return nil
}

// Clear removes what earlier runs wrote, so that none of it is taken for this run's, but for the
// files that keep chooses.
func (f *Folder) Clear(keep func(name string) bool) error {
	if err := f.begin(); err != nil {
		return err
	}
	for _, file := range f.intact() {
		if keep(file.Name) {
			continue
		}
		if err := os.Remove(f.path(file.Name)); err != nil {
			return err
		}
	}
	f.ledger.Files = f.intact()
	return f.save()
}

// Write writes each file whole or not at all. If one fails it still writes the others, and returns
// all errors.
func (f *Folder) Write(files ...reports.File) error {
	if err := f.begin(); err != nil {
		return err
	}
	var errs []error
	for _, file := range files {
		err := f.replace(file, func(digest string) error {
			if err := f.Check(file.Name); err != nil {
				return err
			}
			// The ledger comes first, so that the file is known whenever settle is killed.
			f.ledger.add(entry{Name: file.Name, SHA256: digest})
			return f.save()
		})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// begin stores the ledger, and removes the drafts of a run that was killed.
func (f *Folder) begin() error {
	if f.begun {
		return nil
	}
	f.begun = true
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		if draftName.MatchString(entry.Name()) && entry.Type().IsRegular() {
			err = errors.Join(err, os.Remove(f.path(entry.Name())))
		}
	}
	return errors.Join(err, f.save())
}

// replace renders a draft, and moves it into place once approve has accepted its digest.
func (f *Folder) replace(file reports.File, approve func(digest string) error) (err error) {
	target := f.path(file.Name)
	draft, err := os.OpenFile(f.path(newDraftName()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("writing %s: %w", target, err)
	}
	defer func() {
		if err != nil {
			_ = os.Remove(draft.Name())
			err = fmt.Errorf("writing %s: %w", target, err)
		}
	}()
	hash := sha256.New()
	buffer := bufio.NewWriter(io.MultiWriter(draft, hash))
	if err := errors.Join(file.Render(buffer), buffer.Flush(), draft.Close()); err != nil {
		return err
	}
	if err := approve(fmt.Sprintf("%x", hash.Sum(nil))); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	return os.Rename(draft.Name(), target)
}

func (f *Folder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

func (f *Folder) exists(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

// isPlain reports whether name is a regular file in the folder, with no link on the way to it.
func (f *Folder) isPlain(name string) bool {
	if !fs.ValidPath(name) || f.checkFolder(path.Dir(name)) != nil {
		return false
	}
	info, err := os.Lstat(f.path(name))
	return err == nil && info.Mode().IsRegular()
}

// list returns all that is under one of the folder's subfolders, folders included. It follows no
// link, and leaves out what it cannot read.
func (f *Folder) list(top string) (names []string) {
	_ = filepath.WalkDir(f.path(top), func(path string, _ fs.DirEntry, _ error) error {
		if name, err := filepath.Rel(f.dir, path); err == nil {
			names = append(names, filepath.ToSlash(name))
		}
		return nil
	})
	return names
}
