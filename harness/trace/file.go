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
		number, version := 0, 0
		for lines.Scan() {
			number++
			e, err := decode(lines.Bytes(), number)
			if err == nil && e.Header != nil {
				version = e.Header.Version
			}
			if err == nil && version == 1 {
				err = migrateV1(e, lines.Bytes())
			}
			if err != nil && errors.Is(lines.Err(), io.ErrUnexpectedEOF) && !lines.Scan() {
				break
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
		switch err := lines.Err(); {
		case errors.Is(err, io.ErrUnexpectedEOF):
			yield(nil, ErrTruncated)
		case errors.Is(err, bufio.ErrTooLong):
			yield(nil, fmt.Errorf("line %d: longer than %d MiB", number+1, MaxLine>>20))
		case err != nil:
			yield(nil, fmt.Errorf("line %d: %w", number+1, err))
		case number == 0:
			yield(nil, errors.New("not a settle trace: it is empty"))
		}
	}
}

func decode(line []byte, number int) (*Event, error) {
	e := new(Event)
	if err := json.Unmarshal(line, e, encoding); err != nil {
		return nil, fmt.Errorf("line %d: %w", number, err)
	}
	switch {
	case e.parts() != 1:
		// Passing over what cannot be understood could hide a gap or a change.
		return nil, fmt.Errorf("line %d: not exactly one event of a known kind", number)
	case (number == 1) != (e.Header != nil):
		return nil, fmt.Errorf("line %d: a trace has one header, on its first line", number)
	case number == 1 && (e.Header.Version < 1 || e.Header.Version > FormatVersion):
		return nil, fmt.Errorf("line 1: format version %d, but this settle reads versions 1 to %d", e.Header.Version, FormatVersion)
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
