package record

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/trace"
)

// ScrubEvent returns a copy of the event with every known value replaced in its free text. Names
// and paths stay as they are.
func (s *Secrets) ScrubEvent(e *trace.Event) *trace.Event {
	clean := *e
	switch {
	case e.Change != nil:
		clean.Change = copyWith(e.Change, func(c *trace.Change) { c.Fields = s.scrubFields(c.Fields) })
	case e.Request != nil:
		clean.Request = copyWith(e.Request, func(r *trace.Request) {
			r.Message, r.Causes = s.Scrub(r.Message), slices.Clone(r.Causes)
			for i, cause := range r.Causes {
				r.Causes[i].Message = s.Scrub(cause.Message)
			}
		})
	case e.Log != nil:
		clean.Log = copyWith(e.Log, func(l *trace.Log) { l.Text = s.Scrub(l.Text) })
	case e.Read != nil:
		clean.Read = copyWith(e.Read, func(r *trace.Read) { r.Fields, r.Error = s.scrubFields(r.Fields), s.Scrub(r.Error) })
	case e.Step != nil:
		clean.Step = copyWith(e.Step, func(step *trace.Step) { step.Text = s.ScrubStep(step.Text) })
	case e.Process != nil:
		clean.Process = copyWith(e.Process, func(p *trace.Process) { p.LogTail = s.ScrubAll(p.LogTail) })
	case e.Expectation != nil:
		clean.Expectation = copyWith(e.Expectation, func(x *trace.Expectation) {
			x.Text, x.Fields = s.Scrub(x.Text), slices.Clone(x.Fields)
			for i, f := range x.Fields {
				x.Fields[i].Want, x.Fields[i].Got = s.Scrub(f.Want), s.Scrub(f.Got)
			}
		})
	case e.Sample != nil:
		clean.Sample = copyWith(e.Sample, func(sample *trace.Sample) {
			sample.Busy, sample.Waiting = s.Scrub(sample.Busy), slices.Clone(sample.Waiting)
			for i, waiting := range sample.Waiting {
				sample.Waiting[i].Why = s.Scrub(waiting.Why)
			}
		})
	case e.Gap != nil:
		clean.Gap = &trace.Gap{Resource: e.Gap.Resource, Reason: s.Scrub(e.Gap.Reason)}
	case e.Unchecked != nil:
		clean.Unchecked = &trace.Unchecked{What: s.Scrub(e.Unchecked.What)}
	case e.Scenario != nil:
		clean.Scenario = copyWith(e.Scenario, func(scenario *trace.Scenario) { scenario.Name = s.Scrub(scenario.Name) })
	case e.Result != nil:
		clean.Result = copyWith(e.Result, s.ScrubResult)
	}
	return &clean
}

// ScrubResult replaces every known value in a result, without touching what it shares with copies.
func (s *Secrets) ScrubResult(r *trace.Result) {
	r.Failure, r.Aborted, r.Lines = s.Scrub(r.Failure), s.Scrub(r.Aborted), slices.Clone(r.Lines)
	for i := range r.Lines {
		line := &r.Lines[i]
		line.Text, line.DocString, line.Error = s.ScrubStep(line.Text), s.Scrub(line.DocString), s.Scrub(line.Error)
		line.Table = slices.Clone(line.Table)
		for row := range line.Table {
			line.Table[row] = s.ScrubAll(line.Table[row])
		}
	}
}

// ScrubStep is like Scrub for the text of a step. Only quoted text can hold a value; the rest is
// vocabulary and component names, which must stay as they are for the step to run again.
func (s *Secrets) ScrubStep(text string) string {
	head, quoted, found := strings.Cut(text, `"`)
	if !found {
		return text
	}
	return head + `"` + s.Scrub(quoted)
}

// ScrubAll returns the texts with every known value replaced.
func (s *Secrets) ScrubAll(texts []string) []string {
	clean := slices.Clone(texts)
	for i, text := range texts {
		clean[i] = s.Scrub(text)
	}
	return clean
}

// scrubFields copies the fields only if there is something to replace.
func (s *Secrets) scrubFields(fields []trace.Field) []trace.Field {
	dirty := func(f trace.Field) bool {
		return s.Scrub(f.From) != f.From || s.Scrub(f.To) != f.To || len(f.Inside) > 0
	}
	if !slices.ContainsFunc(fields, dirty) {
		return fields
	}
	clean := slices.Clone(fields)
	for i, f := range fields {
		clean[i].From, clean[i].To, clean[i].Inside = s.Scrub(f.From), s.Scrub(f.To), s.scrubFields(f.Inside)
	}
	return clean
}

func copyWith[T any](original *T, change func(*T)) *T {
	clone := *original
	change(&clone)
	return &clone
}

// ScrubFiles replaces every known value in the text files under dir, line by line.
func (s *Secrets) ScrubFiles(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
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
	lines, out := bufio.NewReader(file), bufio.NewWriter(clean)
	for err == nil {
		var line string
		line, err = lines.ReadString('\n')
		_, _ = out.WriteString(s.Scrub(line)) // Flush returns the error.
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if err = errors.Join(err, out.Flush(), clean.Close()); err != nil {
		// A log that could not be scrubbed must not be kept.
		return errors.Join(err, os.Remove(clean.Name()), os.Remove(path))
	}
	return os.Rename(clean.Name(), path)
}
