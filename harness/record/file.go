package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/settle-harness/settle/harness/trace"
)

// File stores a trace with the credentials taken out. It is a reader for a [Tape].
type File struct {
	journal journal
	// writer is nil between two segments, each of which is a gzip stream.
	writer *trace.Writer
}

// Create starts a trace file.
func Create(path string, secrets *Secrets) (*File, error) {
	f := new(File)
	err := f.journal.open(secrets, path, f)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Append writes an event. After a failure it does nothing; see [File.Err].
func (f *File) Append(e *trace.Event) {
	f.journal.add(func(c scrubber) error { return f.write(cleanWith(c, e)) })
}

// Err returns the first failure to write.
func (f *File) Err() error { return traceError(f.journal.failure()) }

// Close finishes the file.
func (f *File) Close() error { return traceError(f.journal.close()) }

func traceError(err error) error {
	if err != nil {
		return fmt.Errorf("write the trace: %w", err)
	}
	return nil
}

func (f *File) write(e *trace.Event) error {
	if f.writer == nil {
		f.writer = trace.NewWriter(f.journal.file)
	}
	return f.writer.Write(e)
}

func (f *File) finish() (err error) {
	if f.writer != nil {
		err = f.writer.Close()
	}
	f.writer = nil
	return err
}

func (f *File) rewrite(old io.Reader) error {
	start, err := f.journal.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	// Only the first segment has a header, and the others cannot be read without one.
	var header bytes.Buffer
	if start > 0 {
		w := trace.NewWriter(&header)
		err = errors.Join(w.Write(&trace.Event{Header: &trace.Header{Version: trace.FormatVersion}}), w.Close())
	}
	for e, readErr := range trace.Events(io.MultiReader(&header, old)) {
		err = errors.Join(err, readErr)
		if err == nil && (e.Header == nil || start == 0) {
			err = f.write(Clean(f.journal.secrets, e))
		}
	}
	return err
}
