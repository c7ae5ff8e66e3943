package record

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/settle-harness/settle/harness/trace"
)

// File stores a trace with the values of Secrets taken out. It is a reader for a [Tape].
type File struct {
	file    *os.File
	writer  *trace.Writer
	secrets *Secrets
	// known is what [Secrets.Known] said when the file was created.
	known int
	err   error
}

// Create starts a trace file.
func Create(path string, secrets *Secrets) (*File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &File{file: file, writer: trace.NewWriter(file), secrets: secrets, known: secrets.Known()}, nil
}

// Append writes an event. After a failure it does nothing; see [File.Err].
func (f *File) Append(e *trace.Event) {
	if f.err != nil {
		return
	}
	if err := f.writer.Write(f.secrets.ScrubEvent(e)); err != nil {
		f.err = fmt.Errorf("write the trace: %w", err)
	}
}

// Err returns the first failure to write.
func (f *File) Err() error { return f.err }

// Close finishes the file. A value may have been copied somewhere before it was seen in a Secret,
// so if any was learned along the way the whole trace is scrubbed once more.
func (f *File) Close() error {
	if err := f.finish(); err != nil || f.known == f.secrets.Known() {
		return err
	}
	path := f.file.Name()
	again, err := Create(path+".new", f.secrets)
	if err != nil {
		return err
	}
	for e, readErr := range trace.File(path) {
		if err = readErr; err == nil {
			again.Append(e)
		}
	}
	if err = errors.Join(err, again.finish()); err != nil {
		return errors.Join(err, os.Remove(again.file.Name()))
	}
	return os.Rename(again.file.Name(), path)
}

func (f *File) finish() error {
	err := errors.Join(f.writer.Close(), f.file.Close())
	if f.err == nil && err != nil {
		f.err = fmt.Errorf("write the trace: %w", err)
	}
	return f.err
}
