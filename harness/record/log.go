package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/settle-harness/settle/harness/record/internal/shape"
)

// Lines scrubs the lines of one stream, in their order. Unlike [Secrets.Scrub] on each, it covers a
// private key that spans several.
type Lines struct {
	Secrets *Secrets

	inKey bool
}

// Scrub returns the next line without its credentials. It may end in a line break.
func (l *Lines) Scrub(line string) string { return l.scrubWith(scrubber{Secrets: l.Secrets}, line) }

func (l *Lines) scrubWith(c scrubber, line string) string {
	isKey := l.inKey && shape.ContinuesPEM(line)
	l.inKey = isKey || shape.OpensPrivateKey(line)
	text := strings.TrimRight(line, "\r\n")
	if isKey && !shape.IsPlaceholder(text) {
		return c.seal(text) + line[len(text):]
	}
	return c.scrub(text) + line[len(text):]
}

// Log is a text file with the credentials taken out. It is safe for concurrent use.
type Log struct {
	journal journal
	lines   Lines
	// unfinished is the start of a line, which cannot be scrubbed without its end.
	unfinished []byte
}

// OpenLog starts a log file, or continues one.
func OpenLog(path string, secrets *Secrets) (*Log, error) {
	earlier, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l := &Log{lines: Lines{Secrets: secrets}}
	err = l.journal.open(secrets, path, l)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(earlier) {
		_, _ = l.Write(line) // It never fails.
	}
	return l, nil
}

// Write adds text. It never fails, so that it holds no program up; [Log.Close] reports a failure.
func (l *Log) Write(text []byte) (int, error) {
	l.journal.add(func(c scrubber) error {
		whole := bytes.LastIndexByte(text, '\n') + 1
		var clean strings.Builder
		if whole > 0 {
			for line := range strings.Lines(string(l.unfinished) + string(text[:whole])) {
				clean.WriteString(l.lines.scrubWith(c, line))
			}
			l.unfinished = nil
		}
		l.unfinished = append(l.unfinished, text[whole:]...)
		_, err := l.journal.file.WriteString(clean.String())
		return err
	})
	return len(text), nil
}

// Name returns the path of the file.
func (l *Log) Name() string { return l.journal.path }

// Close finishes the file.
func (l *Log) Close() error {
	l.journal.add(func(c scrubber) error {
		_, err := l.journal.file.WriteString(l.lines.scrubWith(c, string(l.unfinished)))
		return err
	})
	err := l.journal.close()
	if err != nil {
		return fmt.Errorf("write a log: %w", err)
	}
	return nil
}

func (l *Log) finish() error { return nil }

func (l *Log) rewrite(old io.Reader) error { return l.journal.secrets.copyLines(l.journal.file, old) }

func (s *Secrets) copyLines(to io.Writer, from io.Reader) (err error) {
	in, out, lines := bufio.NewReader(from), bufio.NewWriter(to), Lines{Secrets: s}
	for err == nil {
		var line string
		line, err = in.ReadString('\n')
		_, _ = out.WriteString(lines.Scrub(line)) // Flush returns the error.
	}
	if errors.Is(err, io.EOF) {
		return out.Flush()
	}
	return err
}

// ScrubFiles scrubs the *.log files under dir, which nobody may still be writing to.
func (s *Secrets) ScrubFiles(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".log" {
			return err
		}
		return s.scrubFile(path)
	})
}

func (s *Secrets) scrubFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	clean, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	err = errors.Join(s.copyLines(clean, file), clean.Close())
	if err != nil {
		// A log that could not be scrubbed must not be kept.
		return errors.Join(err, os.Remove(clean.Name()), os.Remove(path))
	}
	return os.Rename(clean.Name(), path)
}
