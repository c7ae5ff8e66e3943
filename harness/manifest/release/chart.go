package release

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	baseversion "k8s.io/component-base/version"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/manifest"
)

// IsChart reports whether a path is a Helm chart's folder, its Chart.yaml or its archive.
func IsChart(path string) bool {
	_, err := os.Stat(filepath.Join(path, chartutil.ChartfileName))
	return err == nil || filepath.Base(path) == chartutil.ChartfileName || strings.HasSuffix(path, ".tgz")
}

// renderChart returns what "helm install" would leave in a cluster. It downloads nothing, and a lookup finds nothing.
func renderChart(o Options, location string) ([]manifest.Entry, error) {
	if filepath.Base(location) == chartutil.ChartfileName {
		location = filepath.Dir(location)
	}
	files, err := render(o, location)
	if err != nil {
		return nil, fmt.Errorf("rendering the chart %s: %w", location, err)
	}
	var entries []manifest.Entry
	for _, name := range slices.Sorted(maps.Keys(files)) {
		objects, err := parseRendered(fmt.Sprintf("%s (%s)", location, name), files[name])
		if err != nil {
			return nil, err
		}
		for _, object := range slices.DeleteFunc(objects, isPassingHook) {
			entries = append(entries, manifest.Entry{Object: object, Origin: manifest.Origin{Path: location, ID: name}})
		}
	}
	return entries, nil
}

// render returns the text of each template and each CRD, by its name in the chart.
func render(o Options, location string) (map[string]string, error) {
	chart, err := loader.Load(location)
	if err != nil {
		return nil, err
	}
	values, err := userValues(o)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(chart, values); err != nil {
		return nil, err
	}
	cluster, err := capabilities()
	if err != nil {
		return nil, err
	}
	install := common.ReleaseOptions{Name: chart.Name(), Namespace: cmp.Or(o.Namespace, "default"), Revision: 1, IsInstall: true}
	const skipSchema = true // A schema may refer to others on the network.
	all, err := commonutil.ToRenderValuesWithSchemaValidation(chart, values, install, cluster, skipSchema)
	if err != nil {
		return nil, err
	}
	files, err := engine.Render(chart, all)
	if err != nil {
		return nil, errors.Join(err, missingDependencies(chart))
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return path.Base(name) == "NOTES.txt" })
	for _, crd := range chart.CRDObjects() {
		files[crd.Filename] = string(crd.File.Data)
	}
	return files, nil
}

func missingDependencies(chart *chartv2.Chart) error {
	for _, wanted := range chart.Metadata.Dependencies {
		present := slices.ContainsFunc(chart.Dependencies(), func(c *chartv2.Chart) bool { return c.Name() == wanted.Name })
		if !present {
			return fmt.Errorf("its dependency %s is not in its charts folder; run helm dependency build", wanted.Name)
		}
	}
	return nil
}

func userValues(o Options) (map[string]any, error) {
	values := map[string]any{}
	for _, file := range o.ValuesFiles {
		data, err := manifest.ReadFile(file)
		if err != nil {
			return nil, err
		}
		layer, err := loader.LoadValues(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		values = loader.MergeMaps(values, layer)
	}
	inline, err := loader.LoadValues(bytes.NewReader(o.Values))
	return loader.MergeMaps(values, inline), err
}

// capabilities describes a cluster of the Kubernetes that settle is built with, which serves only stable APIs.
func capabilities() (*common.Capabilities, error) {
	version, err := common.ParseKubeVersion(baseversion.DefaultKubeBinaryVersion + ".0")
	if err != nil {
		return nil, err
	}
	cluster := &common.Capabilities{KubeVersion: *version, HelmVersion: common.DefaultCapabilities.HelmVersion}
	for kind := range scheme.Scheme.AllKnownTypes() {
		if stable := strings.Trim(kind.Version, "0123456789") == "v"; stable {
			cluster.APIVersions = append(cluster.APIVersions, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
		}
	}
	return cluster, nil
}

// parseRendered reads a template's output as Helm does, which lets a key be repeated.
func parseRendered(name, output string) (objects []Object, err error) {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(output)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if lenient, err := yaml.YAMLToJSON(document); err == nil {
			document = lenient
		}
		parsed, err := manifest.Parse(name, document)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
}

// isPassingHook reports whether an object is a hook that is not there after an install.
func isPassingHook(object Object) bool {
	annotations := object.GetAnnotations()
	events, isHook := annotations["helm.sh/hook"]
	return isHook && (!strings.Contains(events, "install") || strings.Contains(annotations["helm.sh/hook-delete-policy"], "hook-succeeded"))
}
