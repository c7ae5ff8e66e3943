package operator

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/internal/proc"
)

// place returns where a path in the operator's Pod lies on this machine.
func (s *sandbox) place(podPath string) string {
	if within(podPath, "/tmp") {
		return filepath.Join(s.dir, podPath)
	}
	return filepath.Join(s.dir, "root", podPath)
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

// podPaths returns the outermost of the paths that have a volume or a copy.
func (s *sandbox) podPaths() []string {
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(s.options.Profile.Operator.Copy)), filepath.IsLocal)
	for _, volume := range s.options.Volumes.all() {
		paths = append(paths, volume.Path)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(paths, func(outer string) bool { return outer != path && within(path, outer) })
	})
}

// mounts shows the Pod's paths where they belong, unless that would hide what the process needs to start.
func (s *sandbox) mounts() (mounts []proc.Mount) {
	o := s.options
	needed := []string{s.dir, o.Profile.Dir, o.BuildDir, o.Settle, "/etc/hosts", "/usr/bin", "/usr/lib", "/run/secrets", "/var/run/secrets"}
	for _, version := range o.Profile.Operator.Versions {
		needed = append(needed, version.Command[0])
	}
	for _, path := range s.podPaths() {
		if !slices.ContainsFunc(needed, func(need string) bool { return within(need, path) }) {
			mounts = append(mounts, proc.Mount{Source: s.place(path), At: path})
			s.mounted = append(s.mounted, path)
		}
	}
	return mounts
}

// redirect makes an argument or a variable that names a path in the Pod name its place on this machine,
// where no mount shows it.
func (s *sandbox) redirect(text string) string {
	for _, path := range s.podPaths() {
		if !slices.Contains(s.mounted, path) {
			named := regexp.MustCompile(`(^|[=,])` + regexp.QuoteMeta(path) + `($|[/,])`)
			text = named.ReplaceAllString(text, "${1}"+strings.ReplaceAll(s.place(path), "$", "$$")+"${2}")
		}
	}
	return text
}

// fill makes the scratch folder and the volumes anew, with the profile's copies in them.
func (s *sandbox) fill() error {
	scratch, copies := s.variables["SCRATCH"], s.options.Profile.Operator.Copy
	if err := errors.Join(emptyFolder(scratch), s.options.Volumes.renew(s)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(copies)) {
		to := filepath.Join(scratch, name)
		if filepath.IsAbs(name) {
			to = s.place(name)
		}
		if err := copyPath(copies[name], to); err != nil {
			return fmt.Errorf("copy %s: %w", copies[name], err)
		}
	}
	return nil
}

// emptyFolder makes a folder, or removes what is in it. The folder itself stays, since it may be mounted.
func emptyFolder(path string) error {
	err := os.MkdirAll(path, 0o700)
	entries, readErr := os.ReadDir(path)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(path, entry.Name())))
	}
	return errors.Join(err, readErr)
}

func copyPath(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return errors.Join(emptyFolder(to), os.CopyFS(to, os.DirFS(from)))
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, data, info.Mode()|0o600))
}
