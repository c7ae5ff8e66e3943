package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/settle-harness/settle/harness/manifest"
)

const (
	crdKustomization = "config/crd"
	crdBases         = "config/crd/bases"
	webhookManifests = "config/webhook/manifests.yaml"
)

var errNoProject = errors.New("not a Go project of Kubebuilder or Operator SDK")

// project is all that the profile's template needs.
type project struct {
	Name    string
	Manager *manager
	// CRDs and Admission are paths, or empty where the project has none.
	CRDs, Admission string
	ServesWebhooks  bool
	Samples         samples
	// Env is the environment that the project's Deployment gives the manager.
	Env map[string]string
}

// projectFile is the part of a PROJECT file that matters here.
type projectFile struct {
	Name      string `yaml:"projectName"`
	Resources []struct {
		Kind string
		// API is set for the kinds that the project defines.
		API      *struct{}
		Webhooks struct{ Defaulting, Validation, Conversion bool }
	}
}

func inspect(dir string) (*project, error) {
	declared, err := readProjectFile(dir)
	if err != nil {
		return nil, err
	}
	found := &project{Name: cmp.Or(safeName(declared.Name), "operator"), Env: findEnvironment(dir)}
	found.Manager, err = findManager(dir)
	if err != nil {
		return nil, err
	}
	var crds []apiextensionsv1.CustomResourceDefinition
	found.CRDs, crds, err = findCRDs(dir)
	if err != nil {
		return nil, err
	}
	found.Admission, err = findAdmission(dir)
	if err != nil {
		return nil, err
	}
	found.ServesWebhooks = found.Admission != "" || slices.ContainsFunc(crds, func(crd apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	})
	for _, resource := range declared.Resources {
		if resource.API != nil && len(crds) == 0 {
			return nil, notGenerated(dir, crdBases)
		}
		if (resource.Webhooks.Defaulting || resource.Webhooks.Validation) && found.Admission == "" {
			return nil, notGenerated(dir, webhookManifests)
		}
		found.ServesWebhooks = found.ServesWebhooks || resource.Webhooks.Conversion
	}
	found.Samples, err = findSamples(dir, crds)
	return found, err
}

func notGenerated(dir, path string) error {
	return fmt.Errorf("%s is not generated yet; run `make manifests`, then try again", filepath.Join(dir, path))
}

func readProjectFile(dir string) (*projectFile, error) {
	path := filepath.Join(dir, "PROJECT")
	// Where case does not count, a folder named project answers to this name too.
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil, errNoProject
	}
	data, err := manifest.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var declared projectFile
	if err := yaml.Unmarshal(data, &declared); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &declared, nil
}

// findCRDs prefers the kustomization, which adds the conversion webhooks, as
// long as it builds and lists every CRD.
func findCRDs(dir string) (string, []apiextensionsv1.CustomResourceDefinition, error) {
	if !hasManifests(filepath.Join(dir, crdBases)) {
		return "", nil, nil
	}
	bases, err := loadCRDs(filepath.Join(dir, crdBases))
	if err != nil || len(bases) == 0 {
		return "", nil, err
	}
	if built, err := loadCRDs(filepath.Join(dir, crdKustomization)); err == nil && len(built) >= len(bases) {
		return crdKustomization, built, nil
	}
	return crdBases, bases, nil
}

func hasManifests(dir string) bool { return len(manifestsIn(dir)) > 0 }

// manifestsIn lists the YAML files in a folder, which need not exist.
func manifestsIn(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "*.y*ml")
	return names
}

func loadCRDs(path string) ([]apiextensionsv1.CustomResourceDefinition, error) {
	objects, err := manifest.Load(path)
	if err != nil {
		return nil, err
	}
	var crds []apiextensionsv1.CustomResourceDefinition
	for _, object := range objects {
		if object.GetKind() != "CustomResourceDefinition" {
			continue
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd); err != nil {
			return nil, fmt.Errorf("%s: the CRD %s: %w", path, object.GetName(), err)
		}
		crds = append(crds, crd)
	}
	return crds, nil
}

func findAdmission(dir string) (string, error) {
	objects, err := manifest.Load(filepath.Join(dir, webhookManifests))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, object := range objects {
		if strings.HasSuffix(object.GetKind(), "WebhookConfiguration") {
			return webhookManifests, nil
		}
	}
	return "", nil
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// safeName turns text into a name that suits a component and a file, with room for a suffix.
func safeName(text string) string {
	return strings.Trim(fmt.Sprintf("%.50s", unsafeInName.ReplaceAllString(strings.ToLower(text), "-")), "-")
}
