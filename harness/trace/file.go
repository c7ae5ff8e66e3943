package trace

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	fastgzip "github.com/klauspost/compress/gzip"
)

// MaxLine is the size of the largest event that is read.
const MaxLine = 32 << 20

// flushEvery bounds how much of a trace a crash can lose.
const flushEvery = 200 * time.Millisecond

// ErrTruncated follows the last whole event of a trace whose writer did not finish.
var ErrTruncated = errors.New("the trace ends early")

var encoding = json.JoinOptions(
	jsonv1.FormatDurationAsNano(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
)

// Writer streams events into a trace. It is not safe for concurrent use.
type Writer struct {
	zip     *fastgzip.Writer
	encoder *jsontext.Encoder
	flushed time.Duration
}

// NewWriter returns a writer whose first event must be the [Header].
func NewWriter(w io.Writer) *Writer {
	zip, _ := fastgzip.NewWriterLevel(w, fastgzip.BestSpeed) // Only the level can be wrong.
	return &Writer{zip: zip, encoder: jsontext.NewEncoder(zip, encoding)}
}

// Write appends an event.
func (w *Writer) Write(e *Event) error {
	if err := json.MarshalEncode(w.encoder, e, encoding); err != nil {
		return err
	}
	if e.Header == nil && e.Result == nil && e.At-w.flushed < flushEvery {
		return nil
	}
	w.flushed = e.At
	return w.zip.Flush()
}

// Close finishes the trace. It leaves the underlying writer open.
func (w *Writer) Close() error { return w.zip.Close() }

// Events yields the events of a trace in order. An error is the last thing it yields:
// [ErrTruncated] if the writer did not finish, or one that names the line at fault.
func Events(r io.Reader) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		// The faster reader can hold back whole records from before a cut.
		zip, err := gzip.NewReader(r)
		if err != nil {
			yield(nil, fmt.Errorf("not a settle trace: %w", err))
			return
		}
		lines := bufio.NewScanner(zip)
		lines.Buffer(make([]byte, 256<<10), MaxLine)
		var reader reader
		for lines.Scan() {
			e, err := reader.next(lines.Bytes())
			if err != nil && cutShort(lines) {
				break
			}
			more := yield(e, err)
			if !more || err != nil {
				return
			}
		}
		switch err := lines.Err(); {
		case errors.Is(err, io.ErrUnexpectedEOF):
			yield(nil, ErrTruncated)
		case errors.Is(err, bufio.ErrTooLong):
			yield(nil, fmt.Errorf("line %d: longer than %d MiB", reader.lines+1, MaxLine>>20))
		case err != nil:
			yield(nil, fmt.Errorf("line %d: %w", reader.lines+1, err))
		case reader.lines == 0:
			yield(nil, errors.New("not a settle trace: it is empty"))
		}
	}
}

// cutShort reports whether the line just scanned is the last of a file that ends early. It may use up the scanner.
func cutShort(lines *bufio.Scanner) bool {
	return errors.Is(lines.Err(), io.ErrUnexpectedEOF) && !lines.Scan()
}

// reader turns the lines of one trace into events of the current format.
type reader struct {
	lines int
	// v1 is set if the trace has format version 1.
	v1 *migrationV1
}

func (r *reader) next(line []byte) (*Event, error) {
	r.lines++
	e, err := r.decode(line)
	if err == nil && r.v1 != nil {
		err = r.v1.migrate(e, line)
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", r.lines, err)
	}
	return e, nil
}

func (r *reader) decode(line []byte) (*Event, error) {
	e := new(Event)
	if err := json.Unmarshal(line, e, encoding); err != nil {
		return nil, err
	}
	switch {
	case e.parts() != 1:
		// Skipping what cannot be understood could hide a gap or a change.
		return nil, errors.New("not exactly one event of a known kind")
	case (r.lines == 1) != (e.Header != nil):
		return nil, errors.New("a trace has one header, on its first line")
	case e.Header == nil:
	case e.Header.Version < 1 || e.Header.Version > FormatVersion:
		return nil, fmt.Errorf("format version %d, but this settle reads versions 1 to %d", e.Header.Version, FormatVersion)
	case e.Header.Version == 1:
		r.v1 = &migrationV1{}
	}
	return e, nil
}

// File yields the events of the trace at path as [Events] does; errors name the file.
func File(path string) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() { _ = file.Close() }()
		for e, err := range Events(file) {
			if err != nil {
				err = fmt.Errorf("%s: %w", path, err)
			}
			if !yield(e, err) {
				return
			}
		}
	}
}
