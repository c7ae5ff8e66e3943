package manifest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Load reads the objects at each path, in order. A path is one of:
//
//   - a file;
//   - a kustomization, or a folder with one, which is built in process with plugins off;
//   - any other folder, whose *.yaml, *.yml and *.json files are read in the
//     order of their names. Hidden files and subfolders are left out, and a
//     folder with no such file is an error.
func Load(paths ...string) ([]*unstructured.Unstructured, error) {
	entries, err := LoadEntries(paths...)
	return objectsOf(entries), err
}

// LoadEntries is [Load], and also tells where each object was written.
func LoadEntries(paths ...string) ([]Entry, error) {
	loaded, err := mapConcurrently(paths, load)
	if err != nil {
		return nil, err
	}
	return slices.Concat(loaded...), nil
}

func load(path string) ([]Entry, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return loadFolder(path)
	case isKustomization(info.Name()):
		return kustomize(filepath.Dir(path))
	}
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

func loadFolder(dir string) ([]Entry, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case entry.IsDir() || strings.HasPrefix(name, "."):
		case isKustomization(name):
			return kustomize(dir)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(dir, name))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: no kustomization and no .yaml, .yml or .json file in this folder", dir)
	}
	return LoadEntries(files...)
}

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// kustomizeLock serialises builds, because kustomize keeps its schema in package variables.
var kustomizeLock sync.Mutex

func kustomize(dir string) ([]Entry, error) {
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()

	disk := &boundedDisk{FileSystem: filesys.MakeFsOnDisk()}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	err = cmp.Or(disk.refusal, err)
	if err != nil {
		return nil, fmt.Errorf("building the kustomization in %s: %w", dir, err)
	}
	var objects []Entry
	for _, resource := range resources.Resources() {
		data, err := resource.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("building the kustomization in %s: %w", dir, err)
		}
		parsed, err := parse(fmt.Sprintf("%s (%s)", dir, resource.CurId()), data)
		if err != nil {
			return nil, err
		}
		for _, entry := range parsed {
			entry.Origin = Origin{Path: dir, ID: idOf(entry.Object)}
			objects = append(objects, entry)
		}
	}
	return objects, nil
}

// boundedDisk holds the files that kustomize reads to the limits of any other manifest.
type boundedDisk struct {
	filesys.FileSystem

	// refusal is kept because kustomize takes a file that it cannot read for a missing one, or a folder.
	refusal error
}

func (d *boundedDisk) ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > MaxFileSize {
		d.refusal = tooLarge(path)
		return nil, d.refusal
	}
	data, err := d.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	limits := parser{name: path, aliasBudget: MaxAliasedBytes, inlinePatches: isKustomization(filepath.Base(path))}
	d.refusal = cmp.Or(d.refusal, limits.measureText(data))
	return data, d.refusal
}
