// Package manifest reads Kubernetes objects from files, folders and kustomizations.
//
// Its errors name the file, the line and the cause. They never quote a value,
// because a manifest may hold a Secret.
package manifest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the size in bytes of the largest file that is read.
const MaxFileSize = 16 << 20

// ReadFile returns a text file as UTF-8 with LF line ends. It understands
// UTF-8 and, given a byte order mark, UTF-16. It refuses anything else, and
// any file larger than [MaxFileSize].
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
		return nil, tooLarge(path)
	}
	// Pipes and devices have no size to check beforehand.
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxFileSize {
		return nil, tooLarge(path)
	}
	return toText(path, data)
}

func tooLarge(name string) error {
	return fmt.Errorf("%s: larger than the limit of %d MiB", name, MaxFileSize>>20)
}

func toText(name string, data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: decoding text: %w", name, err)
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))

	line := 0
	for text := range bytes.Lines(data) {
		line++
		if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
			return nil, fmt.Errorf("%s:%d: not text: save it as UTF-8, or as UTF-16 with a byte order mark", name, line)
		}
	}
	return data, nil
}
