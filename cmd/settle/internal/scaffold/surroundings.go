package scaffold

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/agnivade/levenshtein"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/gobuild"
	"github.com/settle-harness/settle/cmd/settle/internal/scaffold/survey"
)

// CheckNoOperator returns an error if somebody in dir, which has no settle.yaml, would mean an
// operator of their own: there is a profile under another name, or one further up, or the folder
// is part of an operator's project. The error says what to do, with paths relative to dir.
func CheckNoOperator(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	folders := enclosing(dir)
	for depth, folder := range folders {
		if name := findProfile(folder); name != "" {
			path := filepath.Join(strings.Repeat("../", depth), name)
			return fmt.Errorf("there is no %s here, but there is %s: to use that, add --config %s", profileFile, path, shellescape.Quote(path))
		}
	}
	for depth, folder := range folders {
		if isSettle(folder) {
			break
		}
		if name := findProjectMark(folder); name != "" {
			up := strings.Repeat("../", depth)
			return fmt.Errorf("there is no %s here, and %s shows that this is an operator's project: write a profile with %s, or name one with --config",
				profileFile, filepath.Join(up, name), strings.TrimSpace("settle init "+up))
		}
	}
	return nil
}

// enclosing returns dir and the folders above it, up to the root of its repository. The home folder
// and shared ones, such as /tmp, are no part of a project below them.
func enclosing(dir string) []string {
	home, _ := os.UserHomeDir()
	folders := []string{dir}
	for {
		_, err := os.Lstat(filepath.Join(dir, ".git"))
		parent := filepath.Dir(dir)
		if err == nil || isSettle(dir) || dir == home || parent == home || isShared(parent) {
			return folders
		}
		dir, folders = parent, append(folders, parent)
	}
}

func isShared(dir string) bool {
	info, err := os.Stat(dir)
	return err != nil || info.Mode()&fs.ModeSticky != 0 || dir == filepath.Dir(dir)
}

// isSettle reports whether dir is the root of settle's own source, which is the reference operator's project.
func isSettle(dir string) bool {
	return reflect.TypeFor[file]().PkgPath() == gobuild.ModulePath(survey.Text(filepath.Join(dir, "go.mod")))+"/cmd/settle/internal/scaffold"
}

var (
	// configName captures the stem of a name such as .Settle.yml, or settle.yaml.txt from a text editor.
	configName    = regexp.MustCompile(`^[._]?(.+?)\.(?:ya?ml|yam|ymal|json|toml)(?:\.txt|\.ya?ml)?\s*$`)
	profileHeader = regexp.MustCompile(`(?m)(^|[{,]\s*)"?apiVersion"?\s*:\s*["']?settle/v\d`)
)

// findProfile returns the name of a file in dir that is a profile, or is named almost like one.
func findProfile(dir string) (found string) {
	entries, _ := os.ReadDir(dir) // A folder that cannot be read shows nothing.
	for _, entry := range entries {
		name := entry.Name()
		stem := configName.FindStringSubmatch(strings.ToLower(name))
		switch {
		case stem == nil || entry.IsDir():
		case strings.HasPrefix(stem[1], "s") && levenshtein.ComputeDistance(stem[1], "settle") <= 1, stem[1] == "settel":
			return name
		case found == "" && profileHeader.Match(survey.Text(filepath.Join(dir, name))):
			found = name
		}
	}
	return found
}

// projectMarks are the files that an operator's project has, and what they must mention, if anything.
var projectMarks = []struct {
	globs    []string
	mentions *regexp.Regexp
}{
	{globs: []string{
		"PROJECT", "watches.yaml", "bundle.Dockerfile", "config/crd", "config/crds", "deploy/crds", "crds",
		"Chart.yaml", "chart/Chart.yaml", "charts/*/Chart.yaml", "helm/Chart.yaml", "helm/*/Chart.yaml", "helm-charts/*/Chart.yaml", "deploy/*/Chart.yaml",
		"bundle/manifests", "*.clusterserviceversion.yaml", "manifests/*.clusterserviceversion.yaml",
	}},
	{[]string{"go.mod"}, regexp.MustCompile(`sigs\.k8s\.io/controller-runtime|k8s\.io/client-go|operator-framework/`)},
	{[]string{"Cargo.toml"}, regexp.MustCompile(`(?m)^(kube(-runtime)?\s*[=.]|\[.*dependencies\.kube\])`)},
	{[]string{"pom.xml", "build.gradle", "build.gradle.kts"}, regexp.MustCompile(`javaoperatorsdk|operatorsdk|io\.fabric8|io\.kubernetes`)},
	{[]string{"pyproject.toml", "requirements*.txt", "Pipfile", "setup.py"}, regexp.MustCompile(`\bkopf\b`)},
	{[]string{"package.json"}, regexp.MustCompile(`@kubernetes/client-node`)},
	{[]string{"*.csproj"}, regexp.MustCompile(`KubeOps|KubernetesClient`)},
}

// findProjectMark returns the name of a file which shows that dir is an operator's project.
func findProjectMark(dir string) string {
	for _, mark := range projectMarks {
		for _, glob := range mark.globs {
			names, _ := fs.Glob(os.DirFS(dir), glob) // Only a bad pattern is an error.
			for _, name := range names {
				if mark.mentions == nil || mark.mentions.Match(survey.Text(filepath.Join(dir, name))) {
					return name
				}
			}
		}
	}
	return ""
}
