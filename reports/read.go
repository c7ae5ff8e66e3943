package reports

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/settle-harness/settle/harness/verdict"
)

const (
	// maxReportSize is far above any real report, and stops a wrong path from filling memory.
	maxReportSize = 512 << 20
)

// Read opens a report.json, or the one in an output folder. Errors name the file, the place and
// the cause.
func Read(path string) (*Report, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, JSONFile)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the report: %w", err)
	}
	defer func() { _ = file.Close() }()
	tooLarge := fmt.Errorf("%s: larger than the limit of %d MiB", path, maxReportSize>>20)
	if info, err := file.Stat(); err == nil && info.Size() > maxReportSize {
		return nil, tooLarge
	}
	// Pipes and devices have no size to check beforehand.
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxReportSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if len(data) > maxReportSize {
		return nil, tooLarge
	}

	// The version comes first, because a newer format may not fit this one's types.
	var head struct {
		FormatVersion int `json:"formatVersion"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, locate(path, data, err)
	}
	switch {
	case head.FormatVersion < 1:
		return nil, fmt.Errorf("%s: not a settle report: it has no formatVersion", path)
	case head.FormatVersion > FormatVersion:
		return nil, fmt.Errorf("%s: format version %d is newer than version %d, which this settle reads: upgrade settle",
			path, head.FormatVersion, FormatVersion)
	}
	r := new(Report)
	if err := json.Unmarshal(data, r); err != nil {
		return nil, locate(path, data, err)
	}
	if err := r.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// locate puts the line and column of a decoding error before it.
func locate(path string, data []byte, err error) error {
	place := func(offset int64) string {
		before := data[:min(int(offset), len(data))]
		line, column := bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')-1
		return fmt.Sprintf("%s:%d:%d", path, line, max(column, 1))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s: not valid JSON: %w", place(syntax.Offset), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("%s: not a settle report: it is a JSON %s, not an object", path, mismatch.Value)
		}
		return fmt.Errorf("%s: %s cannot be a JSON %s", place(mismatch.Offset), mismatch.Field, mismatch.Value)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func validateFindings(key string, findings []Finding) error {
	for i, f := range findings {
		if slices.ContainsFunc(f.Members(), func(m Finding) bool { return m.Fingerprint == "" || m.Class == "" }) {
			return fmt.Errorf("%s[%d]: a finding needs a class and a fingerprint", key, i)
		}
		if f.Feature != "" && !filepath.IsLocal(f.Feature) {
			return fmt.Errorf("%s[%d].feature: %q is outside the output folder", key, i, f.Feature)
		}
	}
	return nil
}

func (r *Report) validate() error {
	if !slices.Contains([]verdict.Status{verdict.Pass, verdict.Fail, verdict.Inconclusive}, r.Status) {
		return fmt.Errorf("status: %q is not pass, fail or inconclusive", r.Status)
	}
	if s := r.Shard; s.Partial() && (s.Index < 1 || s.Index > s.Count) {
		return fmt.Errorf("shard: there is no shard %d of %d", s.Index, s.Count)
	}
	if err := cmp.Or(validateFindings("findings", r.Findings), validateFindings("warnings", r.Warnings)); err != nil {
		return err
	}
	for i, name := range r.Traces {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("traces[%d]: %q is outside the output folder", i, name)
		}
	}
	return nil
}
