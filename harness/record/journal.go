package record

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/settle-harness/settle/harness/record/internal/search"
)

// journal is a growing file that is kept free of credentials, even of those learned after they were written.
//
// It is a row of segments, each with a summary of its text. When a value is learned, the segments that
// may hold it are scrubbed again, and a new file replaces the old one at once.
type journal struct {
	secrets *Secrets
	path    string
	format  format

	// mu guards the format and the rest.
	mu       sync.Mutex
	file     *os.File
	segments []*segment
	closed   bool
	err      error
}

type segment struct {
	start   int64
	summary search.Summary
}

// format is how a journal's content is written. Segments must be readable one by one, and when joined.
type format interface {
	// finish writes out what is buffered, and ends the segment.
	finish() error
	// rewrite scrubs one segment again, and writes it to the journal's file.
	rewrite(old io.Reader) error
}

func (j *journal) open(secrets *Secrets, path string, f format) (err error) {
	j.secrets, j.path, j.format, j.segments = secrets, path, f, []*segment{{}}
	err = os.MkdirAll(filepath.Dir(path), 0o755)
	if err != nil {
		return err
	}
	j.file, err = os.Create(path)
	if err != nil {
		return err
	}
	secrets.learning.Lock()
	defer secrets.learning.Unlock()
	secrets.journals[j] = true
	return nil
}

// add calls write with a scrubber for what it is about to add. After a failure it does nothing.
func (j *journal) add(write func(scrubber) error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil && j.last().summary.Full() {
		j.segments = append(j.segments, new(segment))
		j.err = j.begin(j.last())
	}
	if j.err == nil && !j.closed {
		j.err = write(scrubber{Secrets: j.secrets, summary: &j.last().summary})
	}
}

func (j *journal) last() *segment { return j.segments[len(j.segments)-1] }

// begin lets a segment start at the end of the file.
func (j *journal) begin(s *segment) (err error) {
	err = j.format.finish()
	if err == nil {
		s.start, err = j.file.Seek(0, io.SeekCurrent)
	}
	return err
}

// revise scrubs the segments again that may hold one of the texts.
func (j *journal) revise(texts []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	isStale := func(s *segment) bool { return slices.ContainsFunc(texts, s.summary.MayHold) }
	if !slices.ContainsFunc(j.segments, isStale) {
		return
	}
	if j.err == nil {
		j.err = j.replace(isStale)
	}
	if j.err != nil {
		_ = os.Remove(j.path) // What could not be scrubbed must not be kept. The failure is reported.
	}
}

func (j *journal) replace(isStale func(*segment) bool) error {
	old, end := j.file, new(segment)
	err := j.begin(end)
	if err != nil {
		return err
	}
	draft, err := os.Create(j.path + ".new")
	if err != nil {
		return err
	}
	j.file = draft
	for i, s := range j.segments {
		next := end
		if i+1 < len(j.segments) {
			next = j.segments[i+1]
		}
		content := io.NewSectionReader(old, s.start, next.start-s.start)
		err = errors.Join(err, j.begin(s))
		// The last segment is written anew to leave it open: a trace that is cut off must show it.
		if isStale(s) || next == end {
			err = errors.Join(err, j.format.rewrite(content))
		} else {
			_, copyErr := io.Copy(draft, content)
			err = errors.Join(err, copyErr)
		}
	}
	err = errors.Join(err, old.Close())
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return os.Rename(draft.Name(), j.path)
}

func (j *journal) failure() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}

func (j *journal) close() error {
	j.secrets.learning.Lock()
	defer j.secrets.learning.Unlock()
	delete(j.secrets.journals, j)
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.closed {
		j.closed, j.err = true, errors.Join(j.err, j.format.finish(), j.file.Close())
	}
	return j.err
}
