package operator

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/pki"
	"github.com/settle-harness/settle/harness/profile"
)

// Volumes keeps the files of the operator's volumes in step with the cluster's ConfigMaps and Secrets, as a
// kubelet does. A Secret that is missing or empty is taken for a serving certificate that somebody has yet
// to issue, and settle's own stands in. It is safe for concurrent use.
type Volumes struct {
	pod *profile.Pod

	mu   sync.Mutex
	data map[dataRef]map[string]string
	// place is nil until the operator has a sandbox.
	place       func(podPath string) string
	token       string
	certificate pki.Pair
	// written holds the content of each file, by its path on this machine.
	written map[string][]byte
	failure error
}

// dataRef names a ConfigMap or a Secret in the Pod's namespace.
type dataRef struct{ kind, name string }

// NewVolumes returns the volumes of a Pod, which may be nil.
func NewVolumes(pod *profile.Pod) *Volumes {
	return &Volumes{pod: pod, data: map[dataRef]map[string]string{}, written: map[string][]byte{}}
}

func (v *Volumes) all() []profile.Volume {
	if v.pod == nil {
		return nil
	}
	return v.pod.Volumes
}

// Observe takes every version of every object, as JSON.
func (v *Volumes) Observe(resource catalog.Resource, object string, deleted bool) {
	if len(v.all()) == 0 || resource.Group != "" || resource.Kind != "ConfigMap" && resource.Kind != "Secret" {
		return
	}
	metadata := gjson.Get(object, "metadata")
	if metadata.Get("namespace").Str != v.pod.Namespace {
		return
	}
	var data map[string]string
	if fields, ok := gjson.Parse(object).Value().(map[string]any); ok && !deleted {
		fields["kind"] = resource.Kind
		data = profile.Data(&unstructured.Unstructured{Object: fields})
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.data[dataRef{resource.Kind, metadata.Get("name").Str}] = data
	if v.place != nil && v.failure == nil {
		v.failure = v.write()
	}
}

// Err returns an error once a file could not be written.
func (v *Volumes) Err() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.failure
}

// renew empties the volumes and writes them afresh, in the sandbox. Every operator has a certificate where
// controller-runtime looks for one.
func (v *Volumes) renew(s *sandbox) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.place, v.token, v.certificate = s.place, s.options.Token, s.options.Certificate
	clear(v.written)
	for _, volume := range v.all() {
		if err := v.empty(volume); err != nil {
			return err
		}
	}
	usual := s.place("/tmp/" + certificateDir)
	return errors.Join(overwrite(filepath.Join(usual, corev1.TLSCertKey), v.certificate.Cert),
		overwrite(filepath.Join(usual, corev1.TLSPrivateKeyKey), v.certificate.Key), v.write())
}

// empty keeps the folder or the file itself, which may be mounted.
func (v *Volumes) empty(volume profile.Volume) error {
	path := v.place(volume.Path)
	if volume.SubPath != "" && len(volume.Sources) > 0 {
		return overwrite(path, nil)
	}
	return emptyFolder(path)
}

func (v *Volumes) write() error {
	for _, volume := range v.all() {
		files := map[string][]byte{}
		for _, source := range volume.Sources {
			maps.Copy(files, v.project(source))
		}
		// The order puts a key after its certificate, and is the same each time.
		for _, name := range slices.Sorted(maps.Keys(files)) {
			path, save := filepath.Join(v.place(volume.Path), name), replace
			if volume.SubPath != "" {
				path, save = v.place(volume.Path), overwrite
			}
			old, known := v.written[path]
			if !filepath.IsLocal(name) || volume.SubPath != "" && volume.SubPath != name || known && bytes.Equal(old, files[name]) {
				continue
			}
			if err := save(path, files[name]); err != nil {
				return err
			}
			v.written[path] = files[name]
		}
	}
	return nil
}

// project returns the files of one source, by name.
func (v *Volumes) project(source corev1.VolumeProjection) map[string][]byte {
	files := map[string][]byte{}
	switch {
	case source.ServiceAccountToken != nil:
		files[source.ServiceAccountToken.Path] = []byte(v.token)
	case source.DownwardAPI != nil:
		for _, item := range source.DownwardAPI.Items {
			if item.FieldRef != nil {
				files[item.Path] = []byte(v.pod.Field(item.FieldRef.FieldPath))
			}
		}
	case source.ConfigMap != nil && source.ConfigMap.Name == "kube-root-ca.crt":
		return pick(map[string]string{"ca.crt": string(v.certificate.CA)}, source.ConfigMap.Items)
	case source.ConfigMap != nil:
		return pick(v.data[dataRef{"ConfigMap", source.ConfigMap.Name}], source.ConfigMap.Items)
	case source.Secret != nil:
		data := v.data[dataRef{"Secret", source.Secret.Name}]
		if strings.Join(slices.Collect(maps.Values(data)), "") == "" {
			data = v.standIn(source.Secret.Items)
		}
		return pick(data, source.Secret.Items)
	}
	return files
}

// standIn returns settle's certificate as a Secret holds one, also under the keys that the items ask for.
func (v *Volumes) standIn(items []corev1.KeyToPath) map[string]string {
	cert, key, ca := string(v.certificate.Cert), string(v.certificate.Key), string(v.certificate.CA)
	data := map[string]string{corev1.TLSCertKey: cert, corev1.TLSPrivateKeyKey: key, "ca.crt": ca}
	for _, item := range items {
		switch {
		case strings.Contains(item.Key, "key"):
			data[item.Key] = key
		case strings.HasPrefix(item.Key, "ca"):
			data[item.Key] = ca
		default:
			data[item.Key] = cert
		}
	}
	return data
}

func pick(data map[string]string, items []corev1.KeyToPath) map[string][]byte {
	files := map[string][]byte{}
	for key, value := range data {
		if len(items) == 0 {
			files[key] = []byte(value)
		}
		for _, item := range items {
			if item.Key == key {
				files[item.Path] = []byte(value)
			}
		}
	}
	return files
}

// overwrite changes a file in place, so that a mount of it shows the change.
func overwrite(path string, content []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
}

// replace changes a file at once, so that no reader sees a part of it.
func replace(path string, content []byte) error {
	next := filepath.Join(filepath.Dir(path), "..next")
	if err := overwrite(next, content); err != nil {
		return err
	}
	return os.Rename(next, path)
}
