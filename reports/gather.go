package reports

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// gather copies the files of all parts into out, and points the parts at the copies.
func gather(parts []part, out string) error {
	features := featureNames{byFingerprint: map[string]string{}, taken: map[string]bool{}}
	for _, p := range parts {
		if err := p.copyInto(out, features); err != nil {
			return fmt.Errorf("copying from %s: %w", p.dir, err)
		}
	}
	return nil
}

// featureNames keeps one feature for each finding, under a name of its own.
type featureNames struct {
	byFingerprint map[string]string
	taken         map[string]bool
}

func (p part) copyInto(out string, features featureNames) error {
	// A folder may be a downloaded artifact: neither its report nor its links can name a file outside it.
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	files := root.FS()

	moved := map[string]string{}
	for i, name := range p.Traces {
		moved[name], p.Traces[i] = p.ownName(name), p.ownName(name)
		if err := copyFile(files, name, out, moved[name]); err != nil {
			return err
		}
	}
	for i := range p.Scenarios {
		p.Scenarios[i].Trace = moved[p.Scenarios[i].Trace]
	}
	for i := range p.Findings {
		f := &p.Findings[i]
		f.Trace = moved[f.Trace]
		if f.Feature, err = p.copyFeature(files, *f, out, features); err != nil {
			return err
		}
	}
	return fs.WalkDir(files, "logs", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || !entry.Type().IsRegular():
			return err
		}
		return copyFile(files, name, out, p.ownName(name))
	})
}

// ownName turns logs/a/b into logs/shard-1/a/b.
func (p part) ownName(name string) string {
	if !p.Shard.partial() {
		return name
	}
	shard := fmt.Sprintf("shard-%d", p.Shard.Index)
	if top, rest, nested := strings.Cut(path.Clean(name), "/"); nested {
		return path.Join(top, shard, rest)
	}
	return path.Join(shard, name)
}

// copyFeature returns the name of the finding's feature in out, or none if it is lost.
func (p part) copyFeature(files fs.FS, f Finding, out string, features featureNames) (string, error) {
	if name, ok := features.byFingerprint[f.Fingerprint]; ok || f.Feature == "" {
		return name, nil
	}
	name := f.Feature
	for n := 2; features.taken[name]; n++ {
		name = fmt.Sprintf("%s-%d.feature", strings.TrimSuffix(f.Feature, ".feature"), n)
	}
	if err := copyFile(files, f.Feature, out, name); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	features.byFingerprint[f.Fingerprint], features.taken[name] = name, true
	return name, nil
}

func copyFile(files fs.FS, name, out, as string) error {
	source, err := files.Open(path.Clean(name))
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	return replaceFile(filepath.Join(out, filepath.FromSlash(as)), func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}
