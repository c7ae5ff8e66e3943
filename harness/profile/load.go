package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/manifest"
	"github.com/settle-harness/settle/harness/trace"
)

// Load reads and checks a profile and the manifests that it names.
//
// Variables in string values come from vars, then from the environment. The
// runtime variables (SCRATCH, BUILD_DIR, SETTLE, KUBECONFIG, and any name that
// ends in _PORT and is not in vars) are left for [Expand].
//
// Each mistake in the file is an [*Error]; the first ten are returned, joined.
func Load(path string, vars map[string]string) (*Profile, error) {
	data, err := manifest.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the profile: %w", err)
	}
	return Parse(path, data, vars)
}

// Parse is [Load] for a profile that need not have been written to its path.
func Parse(path string, data []byte, vars map[string]string) (*Profile, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("locating the profile: %w", err)
	}
	src, doc := parse(path, data, vars)
	if err := src.err(); err != nil {
		return nil, err
	}

	r := resolver{source: src, dir: filepath.Dir(absolute), origins: map[Object]string{}, savedStatus: map[Object]map[string]any{}}
	r.shipped = r.from("operator.from", doc.Operator.From)
	profile := &Profile{Path: absolute, Dir: r.dir, Setup: r.setup(doc.Setup), origins: r.origins}
	// What follows refers to the setup, and would only echo its mistakes.
	if err := src.err(); err != nil {
		return nil, err
	}
	profile.Operator = r.operator(doc.Operator, profile.Setup)
	profile.Components = r.components(doc.Components, profile.Setup)
	profile.Bounds = r.bounds(doc.Bounds)
	profile.Accept = r.accept(doc.Accept)
	profile.Edits = r.editRules(doc.Edits, profile.Components)
	profile.Operands = r.operands(doc.operandsSpec, profile.Operator.Deploy)
	profile.APIServerFlags = r.apiServerFlags(doc.APIServer)
	if err := src.err(); err != nil {
		return nil, err
	}
	return profile, nil
}

// parse decodes a profile without touching any other file.
func parse(name string, data []byte, vars map[string]string) (*source, *document) {
	src, doc := &source{file: name, positions: map[field]position{}}, &document{}
	if root := src.root(data); root != nil {
		src.mark("", root.Line)
		(&decoder{source: src, variables: loadTime(vars)}).decode("", root, reflect.ValueOf(doc).Elem())
	}
	return src, doc
}

// resolver turns a document into a Profile.
type resolver struct {
	*source
	dir     string
	origins map[Object]string
	// savedStatus holds the status that an object had in the cluster that it was saved from.
	savedStatus map[Object]map[string]any
	// shipped is nil without operator.from.
	shipped *shipped
}

// locate returns the absolute form of a path in the profile, if it exists.
func (r resolver) locate(at field, path string) (string, bool) {
	if path == "" {
		r.failf(at, "the path is empty")
		return "", false
	}
	absolute := filepath.Clean(path)
	if !filepath.IsAbs(path) {
		absolute = filepath.Join(r.dir, path)
	}
	_, err := os.Stat(absolute)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && strings.ContainsAny(path, `*~\`):
		r.failf(at, "%s: %w; a path is literal, with / between folders and no * or ~", absolute, fs.ErrNotExist)
	case missing:
		r.failf(at, "%s: %w", absolute, fs.ErrNotExist)
	case err != nil:
		r.failf(at, "%w", err)
	}
	return absolute, err == nil
}

// objects loads manifests. Given kinds, it keeps only those, and needs at least one.
func (r resolver) objects(at field, paths list, kinds ...string) []Object {
	var all []Object
	before := len(r.mistakes)
	for i, path := range paths {
		absolute, ok := r.locate(at.item(i), path)
		if !ok {
			continue
		}
		entries, err := manifest.LoadEntries(absolute)
		if err != nil {
			r.failf(at.item(i), "%w", err)
		}
		for _, entry := range entries {
			if !filepath.IsAbs(path) {
				entry.Origin.Path = r.asTyped(entry.Origin.Path)
			}
			r.origins[entry.Object], r.savedStatus[entry.Object] = entry.Origin.String(), entry.SavedStatus
			all = append(all, entry.Object)
		}
	}
	wanted := "object"
	if kinds != nil {
		all, wanted = ofKind(all, kinds...), strings.Join(kinds, " or ")
	}
	if len(paths) > 0 && len(all) == 0 && len(r.mistakes) == before {
		r.failf(at, "found no %s in %s", wanted, strings.Join(paths, ", "))
	}
	return all
}

// asTyped spells an absolute path the way that the profile's own path was given.
func (r resolver) asTyped(absolute string) string {
	relative, err := filepath.Rel(r.dir, absolute)
	if err != nil {
		return absolute
	}
	return filepath.Join(filepath.Dir(r.file), relative)
}

func ofKind(objects []Object, kinds ...string) []Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return !slices.Contains(kinds, o.GetKind()) })
}

func (r resolver) bounds(spec boundsSpec) trace.Bounds {
	bounds := trace.DefaultBounds()
	override(r, "bounds.settleWithin", &bounds.SettleWithin, spec.SettleWithin)
	override(r, "bounds.quietFor", &bounds.QuietFor, spec.QuietFor)
	override(r, "bounds.maxChanges", &bounds.MaxChanges, spec.MaxChanges)
	override(r, "bounds.maxNoOpRate", &bounds.MaxNoOpRate, spec.MaxNoOpRate)
	switch {
	case bounds.QuietFor < bounds.SettleWithin:
	case spec.QuietFor == nil:
		bounds.QuietFor = bounds.SettleWithin / 2
	default:
		r.failf("bounds.quietFor", "must be shorter than settleWithin, which is %s", bounds.SettleWithin)
	}
	return bounds
}

func override[T ~int | ~int64 | ~float64](r resolver, at field, bound, given *T) {
	switch {
	case given == nil:
	case *given <= 0:
		r.failf(at, "must be above zero")
	default:
		*bound = *given
	}
}

func (r resolver) accept(specs []acceptSpec) []trace.Accept {
	var classes []string
	for _, class := range trace.Classes() {
		classes = append(classes, string(class))
	}
	var entries []trace.Accept
	for i, spec := range specs {
		if !slices.Contains(classes, spec.Class) {
			r.failf(field("accept").item(i).child("class"), "unknown class %.80q; %s", spec.Class, suggest(spec.Class, classes))
		}
		entries = append(entries, trace.Accept{
			Class: trace.Class(spec.Class), Object: spec.Object, Field: spec.Field, Error: spec.Error, Reason: spec.Reason, Expires: spec.Expires,
		})
	}
	return entries
}
