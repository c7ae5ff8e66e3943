// Package scaffold writes a first profile and feature for an operator's project, and proves them with a trial.
package scaffold

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
)

const profileFile = "settle.yaml"

//go:embed blank.yaml
var blankProfile []byte

// Options configures [Init]. Only Dir is required. Paths are as the user gave them.
type Options struct {
	Dir string
	// From names what installs the operator, and Values files for its charts. By default the project is searched.
	From, Values []string
	// Binary is the operator's program. By default it is built from the project's Go source.
	Binary string
	// WriteOnly leaves out the trial, and runs none of the project's code.
	WriteOnly bool
	// Say, if set, is told what is going on.
	Say func(string)
}

// Result is what [Init] has done.
type Result struct {
	Written []string
	// Decisions say what is in the profile and why, and Needs what only a maintainer can supply.
	Decisions []Decision
	Needs     []string
	// Tried means that there was a trial. Failure is why the operator did not get through it, if it did not.
	Tried   bool
	Failure error
}

// Decision is a line on one part of the profile.
type Decision struct{ Topic, Text string }

// file is something to write, at a slash-separated path inside the project.
type file struct {
	path    string
	content []byte
}

// Init writes settle.yaml into a project, with a feature and any samples that the project has no file for.
// Where it finds no sign of an operator, the profile is a template to fill in.
//
// Init never overwrites: it fails if there is a profile, and keeps any other file that it finds.
func Init(ctx context.Context, o Options) (result Result, err error) {
	if err := o.resolve(); err != nil {
		return result, err
	}
	files, result, err := plan(ctx, o)
	if err != nil {
		return result, err
	}
	for _, file := range files {
		path := filepath.Join(o.Dir, file.path)
		switch err := create(path, file.content); {
		case err == nil:
			result.Written = append(result.Written, path)
		case !errors.Is(err, fs.ErrExist):
			return result, err
		}
	}
	return result, nil
}

// resolve checks the options, and makes their paths relative to the project.
func (o *Options) resolve() (err error) {
	if _, err := os.Stat(o.Dir); err != nil {
		return err
	}
	if _, err := os.Lstat(filepath.Join(o.Dir, profileFile)); err == nil {
		return fmt.Errorf("%s already exists; move it away to start again", filepath.Join(o.Dir, profileFile))
	}
	if o.Say == nil {
		o.Say = func(string) {}
	}
	if o.From, err = o.relative("--from", o.From...); err != nil {
		return err
	}
	if o.Values, err = o.relative("--values", o.Values...); err != nil || o.Binary == "" {
		return err
	}
	if info, err := os.Stat(o.Binary); err == nil && (info.IsDir() || info.Mode()&0o111 == 0) {
		return fmt.Errorf("--binary: %s is not a program that can be run", o.Binary)
	}
	binary, err := o.relative("--binary", o.Binary)
	switch {
	case err != nil:
	case filepath.IsLocal(binary[0]):
		o.Binary = "./" + binary[0]
	case !filepath.IsAbs(o.Binary):
		o.Binary = binary[0]
	}
	return err
}

func (o *Options) relative(flag string, paths ...string) (all []string, err error) {
	for _, path := range paths {
		_, statErr := os.Stat(path)
		dir, dirErr := filepath.Abs(o.Dir)
		absolute, err := filepath.Abs(path)
		if err := errors.Join(statErr, dirErr, err); err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		relative, err := filepath.Rel(dir, absolute)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		all = append(all, filepath.ToSlash(relative))
	}
	return all, nil
}

// plan returns the files to write. The profile is last, so that a failed attempt can be repeated.
func plan(ctx context.Context, o Options) ([]file, Result, error) {
	project, err := survey.Read(o.Dir)
	if err != nil {
		return nil, Result{}, err
	}
	drafter := newDrafter(project, o)
	d, err := drafter.first()
	if err != nil {
		return nil, Result{}, err
	}
	if d == nil {
		need := "everything: no manifests that install an operator and no CRDs were found, so the profile is a template. If they are elsewhere, name them with --from"
		return []file{{profileFile, blankProfile}}, Result{Needs: []string{need}}, nil
	}
	var result Result
	if result.Tried = !o.WriteOnly && d.runnable(); result.Tried {
		d, result.Failure = prove(ctx, drafter, d)
	}
	if ctx.Err() != nil {
		return nil, Result{}, context.Cause(ctx)
	}
	if !d.proven {
		d.chooseUntried()
	}
	result.Decisions, result.Needs = d.decisions(), d.allNeeds()
	files, err := d.files()
	return files, result, err
}

func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = out.Write(content)
	return errors.Join(err, out.Close())
}
