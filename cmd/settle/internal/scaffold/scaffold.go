// Package scaffold writes a first profile and feature for an operator's project.
package scaffold

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"text/template"

	"github.com/settle-harness/settle/scenarios"
)

const profileFile = "settle.yaml"

var (
	//go:embed blank.yaml
	blankProfile []byte
	//go:embed project.yaml.tmpl
	projectProfile string
)

// file is something to write, at a slash-separated path inside the project.
type file struct {
	path    string
	content []byte
}

// Init writes settle.yaml into dir and returns the paths of all that it wrote.
//
// In a Go project of Kubebuilder or Operator SDK, the profile runs as it is and
// comes with a feature, and with completed copies of any samples that their CRD
// would refuse. Elsewhere it is a template to fill in. Init never overwrites:
// it fails if there is a profile, and keeps any other file that it finds.
func Init(dir string) (written []string, err error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(filepath.Join(dir, profileFile)); err == nil {
		return nil, fmt.Errorf("%s already exists; move it away to start again", filepath.Join(dir, profileFile))
	}
	files, err := plan(dir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		path := filepath.Join(dir, file.path)
		switch err := create(path, file.content); {
		case err == nil:
			written = append(written, path)
		case !errors.Is(err, fs.ErrExist):
			return written, err
		}
	}
	return written, nil
}

// plan returns the files for dir. The profile is last, so that a failed attempt can be repeated.
func plan(dir string) ([]file, error) {
	project, err := inspect(dir)
	if errors.Is(err, errNoProject) {
		return []file{{profileFile, blankProfile}}, nil
	}
	if err != nil {
		return nil, err
	}
	layout, err := template.New(profileFile).Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(projectProfile)
	if err != nil {
		return nil, err
	}
	var profile bytes.Buffer
	if err := layout.Execute(&profile, project); err != nil {
		return nil, err
	}
	return append(project.Samples.files,
		file{"features/" + project.Name + ".feature", []byte(firstFeature(project).String())},
		file{profileFile, profile.Bytes()},
	), nil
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

func firstFeature(project *project) scenarios.Feature {
	const settles, accepted = "the cluster settles within 60 seconds", "no write was rejected"
	feature := scenarios.Feature{
		Title:       project.Name + " comes to rest",
		Description: "Run this with \"settle run\". \"settle steps\" lists what else a scenario can say,\nand \"settle explore\" tries the components in every order.",
	}
	examples := [][]string{{"component"}}
	for _, component := range project.Samples.Components {
		if component.Obstacle == "" {
			examples = append(examples, []string{component.Name})
		}
	}
	if len(examples) == 1 {
		feature.Scenarios = []scenarios.Scenario{{Name: "The operator starts and comes to rest", Then: []string{settles, accepted}}}
		return feature
	}
	install, uninstall := scenarios.Step{Install: []string{"<component>"}}, scenarios.Step{Uninstall: []string{"<component>"}}
	feature.Scenarios = []scenarios.Scenario{{
		Name:     "A sample is installed",
		Route:    scenarios.Route{install},
		Then:     []string{settles, accepted},
		Examples: examples,
	}, {
		Name:     "A sample is removed and leaves nothing behind",
		Route:    scenarios.Route{install, uninstall},
		Then:     []string{settles, "nothing has leaked"},
		Examples: examples,
	}}
	return feature
}
