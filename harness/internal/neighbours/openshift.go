package neighbours

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/settle-harness/settle/harness/trace"
)

// OpenShift's annotations come in two ages.
const (
	beta  = "service.beta.openshift.io/"
	alpha = "service.alpha.openshift.io/"
)

const serviceSigner = "openshift-service-serving-signer"

var serviceAuthority = authority(serviceSigner)

func openShiftAnnotation(o object, name string) string {
	return cmp.Or(o.annotation(beta+name), o.annotation(alpha+name))
}

func asksForBundle(o object) bool { return openShiftAnnotation(o, "inject-cabundle") == "true" }

// WebhookCA is the part of OpenShift's service CA that runs unasked, as part of the control plane. It
// gives settle's own CA to the admission and conversion webhooks that ask for a bundle.
func WebhookCA(own []byte) Neighbour {
	return Neighbour{manager: trace.ControllerManager, rules: []rule{{
		applies: func(o object) bool {
			return (o.ref.IsWebhookConfiguration() || o.ref.IsCRD()) && o.annotation(beta+"inject-cabundle") == "true"
		},
		next: func(o object, _ lookup) (*write, error) { return inject(o, own, own), nil },
	}}}
}

// ServiceCA is OpenShift's service CA. It makes the serving certificates that Services ask for, and
// hands out its bundle. Own is the CA of the certificate that settle gives the operator.
func ServiceCA(own []byte) Neighbour {
	return Neighbour{manager: trace.ServiceCAManager, rules: []rule{
		{
			applies: func(o object) bool {
				return o.ref.Is("", "Service") && openShiftAnnotation(o, "serving-cert-secret-name") != ""
			},
			next: servingCertificate,
		},
		{applies: func(o object) bool { return o.ref.Is("", "ConfigMap") && asksForBundle(o) }, next: bundleInConfigMap},
		{
			applies: func(o object) bool { return takesBundle(o) && asksForBundle(o) },
			next: func(o object, _ lookup) (*write, error) {
				if o.Get("webhooks.0.clientConfig.url").Exists() || o.Get("spec.conversion.webhook.clientConfig.url").Exists() {
					return inject(o, own, own), nil // Only the operator can answer at a URL.
				}
				ca, err := serviceAuthority()
				if err != nil {
					return nil, err
				}
				return inject(o, ca.certPEM, own), nil
			},
		},
	}}
}

// bundleInConfigMap replaces all of the data, as OpenShift does.
func bundleInConfigMap(o object, _ lookup) (*write, error) {
	ca, err := serviceAuthority()
	if err != nil {
		return nil, err
	}
	wanted := map[string]string{"service-ca.crt": string(ca.certPEM)}
	data, err := decode[map[string]string](o, "data")
	if err != nil || maps.Equal(data, wanted) {
		return nil, err
	}
	return o.patch(set("/data", wanted)), nil
}

func servingCertificate(service object, get lookup) (*write, error) {
	secret := readSecret(get(secretRef(service.ref.Namespace, openShiftAnnotation(service, "serving-cert-secret-name"))))
	uid := service.Get("metadata.uid").Str
	switch {
	case secret.stored.Exists() && secret.Annotations[beta+"originating-service-uid"] != uid:
		return nil, nil // It is somebody else's, or waits for the garbage collector.
	case secret.pair() != nil:
		return markSigned(service)
	}
	ca, err := serviceAuthority()
	if err != nil {
		return nil, err
	}
	host := service.ref.Name + "." + service.ref.Namespace + ".svc"
	names := []string{host, host + ".cluster.local"}
	if service.Get("spec.clusterIP").Str == "None" {
		names = append(names, "*."+names[0], "*."+names[1])
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}, DNSNames: names, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	pair, err := issue(template, 2*year, keySpec{}, ca)
	if err != nil {
		return nil, err
	}
	pair.certPEM = append(pair.certPEM, ca.certPEM...)
	secret.hold(pair)
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.ref.Name, UID: types.UID(uid)}}
	for _, age := range []string{alpha, beta} {
		secret.Annotations[age+"originating-service-name"], secret.Annotations[age+"originating-service-uid"] = service.ref.Name, uid
		secret.Annotations[age+"expiry"] = pair.certificate.NotAfter.UTC().Format(time.RFC3339)
	}
	return secret.save()
}

func markSigned(service object) (*write, error) {
	const signedBy = "serving-cert-signed-by"
	annotations, err := decode[map[string]string](service, "metadata.annotations")
	if err != nil || annotations[beta+signedBy] == serviceSigner {
		return nil, err
	}
	annotations[alpha+signedBy], annotations[beta+signedBy] = serviceSigner, serviceSigner
	return service.patch(set("/metadata/annotations", annotations)), nil
}
