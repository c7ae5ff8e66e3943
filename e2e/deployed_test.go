package e2e

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/settle-harness/settle/fixtures"
	"github.com/settle-harness/settle/harness/cluster/kind"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

const operatorImage = "settle-e2e-operator:latest"

// TestDeployed is the short suite too, so its one cluster shows both a pass and a finding.
func TestDeployed(t *testing.T) {
	assess(t, check{"passes and fights", func(ctx context.Context, t *testing.T) {
		config := deployment{fault: "shared-crd-loop", certManager: true}.write(ctx, t)
		r := settle(ctx, t, "kind", 1, "run", "--backend", "kind", "--config", config, "testdata/registry.feature", route("shared-crd-loop"))
		g := NewWithT(t)
		g.Expect(r.Scenarios).To(ConsistOf(
			And(HaveField("Name", "A registry comes and goes"), HaveField("Status", verdict.Pass)),
			And(HaveField("Name", "shared-crd-loop"), HaveField("Status", verdict.Fail)),
		))
		g.Expect(r.Findings).To(HaveEach(HaveField("Class", trace.Fight)))
		g.Expect(r.Coverage.Probes).To(BeNumerically(">", 0))
		g.Expect(r.Unchecked).To(BeEmpty())
		g.Expect(r.count(t, func(e *trace.Event) bool { return e.Request != nil })).To(BeNumerically(">", 0), "requests through the proxy")
	}})
}

// deployment is a way to deploy the platform operator.
type deployment struct {
	fault string
	// certManager has settle's stand-in issue the certificate of a webhook. Otherwise none is registered.
	certManager, direct bool
}

var operatorSection = regexp.MustCompile(`(?s)\noperator:\n.*\nsetup:\n`)

// write returns the path of the reference profile, changed to deploy the operator.
func (d deployment) write(ctx context.Context, t *testing.T) string {
	t.Helper()
	importOperatorImage(ctx, t)
	g, dir := NewWithT(t), t.TempDir()
	read := func(path string) string {
		text, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		return string(text)
	}
	manifests := strings.ReplaceAll(read("testdata/operator.yaml"), "FAULT", d.fault) + "---\n"
	section := fmt.Sprintf("\noperator:\n  deploy: {manifests: [operator.yaml], images: [%q], metricsPort: 8080, direct: %t}\nsetup:\n", operatorImage, d.direct)
	if d.certManager {
		manifests, section = manifests+read("testdata/webhook.yaml"), section+"  neighbours: [cert-manager]\n"
	} else {
		certificate, key, err := cert.GenerateSelfSignedCertKey("webhook", nil, nil)
		g.Expect(err).NotTo(HaveOccurred())
		manifests += fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: webhook, namespace: reference-system}\n"+
			"stringData: {tls.crt: %q, tls.key: %q}\n", certificate, key)
	}
	config, err := fixtures.Extract(dir)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(filepath.Join(dir, "operator.yaml"), []byte(manifests), 0o600)).To(Succeed())
	g.Expect(os.WriteFile(config, []byte(operatorSection.ReplaceAllLiteralString(read(config), section)), 0o600)).To(Succeed())
	return config
}

var imported bool

// importOperatorImage makes an image of nothing but settle's binary, once.
func importOperatorImage(ctx context.Context, t *testing.T) {
	t.Helper()
	if imported {
		return
	}
	g := NewWithT(t)
	program, err := os.ReadFile(binary)
	g.Expect(err).NotTo(HaveOccurred())
	file, err := os.Create(filepath.Join(t.TempDir(), "image.tar"))
	g.Expect(err).NotTo(HaveOccurred())
	archive := tar.NewWriter(file)
	g.Expect(archive.WriteHeader(&tar.Header{Name: "settle", Mode: 0o755, Size: int64(len(program))})).To(Succeed())
	_, err = archive.Write(program)
	g.Expect(errors.Join(err, archive.Close(), file.Close())).To(Succeed())
	// Podman's import would put the default registry before a short name, where its build puts localhost.
	name := operatorImage
	if engine == kind.Podman {
		name = "localhost/" + name
	}
	askEngine(ctx, t, "import", file.Name(), name)
	imported = true
}

func removeOperatorImage(ctx context.Context, _ *envconf.Config) (context.Context, error) {
	if !imported {
		return ctx, nil
	}
	return ctx, exec.CommandContext(context.WithoutCancel(ctx), string(engine), "rmi", operatorImage).Run()
}
