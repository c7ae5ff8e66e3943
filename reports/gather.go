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

// gather lists the copies to make of all parts' files, and points the parts at them.
func gather(parts []part) ([]File, error) {
	g := gathering{features: map[string]string{}, taken: map[string]bool{}}
	for _, p := range parts {
		if err := g.add(p); err != nil {
			return nil, fmt.Errorf("copying from %s: %w", p.dir, err)
		}
	}
	return g.copies, nil
}

type gathering struct {
	copies []File
	// features holds the name of each finding's feature by its key, and taken all those names.
	features map[string]string
	taken    map[string]bool
}

func (g *gathering) add(p part) (err error) {
	moved := map[string]string{}
	for i, name := range p.Traces {
		moved[name], p.Traces[i] = p.ownName(name), p.ownName(name)
		if err := g.copy(p, name, moved[name]); err != nil {
			return err
		}
	}
	for i := range p.Scenarios {
		p.Scenarios[i].Trace = moved[p.Scenarios[i].Trace]
	}
	for _, findings := range [][]Finding{p.Findings, p.Warnings} {
		for i := range findings {
			f := &findings[i]
			f.Trace = moved[f.Trace]
			f.Feature, err = g.copyFeature(p, *f)
			if err != nil {
				return err
			}
		}
	}
	return fs.WalkDir(os.DirFS(p.dir), "logs", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || !entry.Type().IsRegular():
			return err
		}
		return g.copy(p, name, p.ownName(name))
	})
}

// ownName turns logs/a/b into logs/shard-1/a/b.
func (p part) ownName(name string) string {
	if !p.Shard.Partial() {
		return name
	}
	shard := fmt.Sprintf("shard-%d", p.Shard.Index)
	if top, rest, nested := strings.Cut(path.Clean(name), "/"); nested {
		return path.Join(top, shard, rest)
	}
	return path.Join(shard, name)
}

// copyFeature returns the name of the copy of a finding's feature, or none if the feature is lost.
func (g *gathering) copyFeature(p part, f Finding) (string, error) {
	if name, ok := g.features[f.Key()]; ok || f.Feature == "" {
		return name, nil
	}
	name := f.Feature
	for n := 2; g.taken[name]; n++ {
		name = fmt.Sprintf("%s-%d.feature", strings.TrimSuffix(f.Feature, ".feature"), n)
	}
	switch err := g.copy(p, f.Feature, name); {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	}
	g.features[f.Key()], g.taken[name] = name, true
	return name, nil
}

// copy adds a copy of a part's file, if that can be opened.
func (g *gathering) copy(p part, name, as string) error {
	// A folder may be a downloaded artifact: neither its report nor its links can name a file outside it.
	open := func() (*os.File, error) { return os.OpenInRoot(p.dir, filepath.FromSlash(path.Clean(name))) }
	source, err := open()
	if err != nil {
		return err
	}
	g.copies = append(g.copies, File{Name: path.Clean(as), Render: func(w io.Writer) error {
		source, err := open()
		if err != nil {
			return err
		}
		_, err = io.Copy(w, source)
		return errors.Join(err, source.Close())
	}})
	return source.Close()
}
