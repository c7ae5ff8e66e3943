package neighbours

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/trace"
)

const (
	certManagerGroup = "cert-manager.io"
	// certManagerKey begins its annotations.
	certManagerKey = certManagerGroup + "/"
	// certManagerNamespace holds the Secrets of ClusterIssuers.
	certManagerNamespace = "cert-manager"
)

// outsideAuthority signs for the issuers that would ask somebody else, such as ACME and Vault.
var outsideAuthority = authority("settle's stand-in for an outside issuer")

// CertManager is cert-manager. It makes issuers ready, issues Certificates and injects their CAs. Own
// is the CA with which the operator verifies the API server.
func CertManager(own []byte) Neighbour {
	return Neighbour{manager: trace.CertManager, rules: []rule{
		{applies: isIssuer, next: issuerStatus},
		{applies: func(o object) bool { return o.ref.Is(certManagerGroup, "Certificate") }, next: issueCertificate},
		{
			applies: func(o object) bool {
				return takesBundle(o) && strings.Contains(o.Get("metadata.annotations").Raw, certManagerKey+"inject-")
			},
			next: func(o object, get lookup) (*write, error) {
				if bundle := bundleFor(o, get, own); len(bundle) > 0 {
					return inject(o, bundle, own), nil
				}
				return nil, nil
			},
		},
	}}
}

func isIssuer(o object) bool {
	return o.ref.Is(certManagerGroup, "Issuer") || o.ref.Is(certManagerGroup, "ClusterIssuer")
}

// bundleFor returns the CA that an object's annotations ask for, if it exists yet.
func bundleFor(o object, get lookup, own []byte) []byte {
	if namespace, name, ok := strings.Cut(o.annotation(certManagerKey+"inject-ca-from"), "/"); ok {
		certificate := get(certificateRef(namespace, name))
		return readSecret(get(secretRef(namespace, certificate.Get("spec.secretName").Str))).Data[caKey]
	}
	if namespace, name, ok := strings.Cut(o.annotation(certManagerKey+"inject-ca-from-secret"), "/"); ok {
		if secret := readSecret(get(secretRef(namespace, name))); secret.Annotations[certManagerKey+"allow-direct-injection"] == "true" {
			return secret.Data[caKey]
		}
	}
	if o.annotation(certManagerKey+"inject-apiserver-ca") == "true" {
		return own
	}
	return nil
}

// signerOf returns the Secret of an issuer that is a CA, or nil for any other.
func signerOf(issuer object, get lookup) *tlsSecret {
	if !issuer.Get("spec.ca").Exists() {
		return nil
	}
	return readSecret(get(secretRef(cmp.Or(issuer.ref.Namespace, certManagerNamespace), issuer.Get("spec.ca.secretName").Str)))
}

func issuerStatus(issuer object, get lookup) (*write, error) {
	switch signer := signerOf(issuer, get); {
	case signer == nil:
		return report(issuer, ready("IsReady", "the issuer can sign"), nil)
	case signer.pair() == nil:
		return report(issuer, notReady("ErrGetKeyPair", "the Secret "+signer.Name+" holds no key pair"), nil)
	default:
		return report(issuer, ready("KeyPairVerified", "the CA can sign"), nil)
	}
}

// status is that of an issuer or a Certificate.
type status struct {
	Conditions  []metav1.Condition `json:"conditions,omitempty"`
	NotBefore   string             `json:"notBefore,omitempty"`
	NotAfter    string             `json:"notAfter,omitempty"`
	RenewalTime string             `json:"renewalTime,omitempty"`
	Revision    int                `json:"revision,omitempty"`
}

func ready(reason, message string) metav1.Condition {
	return metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

func notReady(reason, message string) metav1.Condition {
	return metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

// report returns the write that sets an object's condition, and whatever edit changes, unless all is so already.
func report(o object, condition metav1.Condition, edit func(*status)) (*write, error) {
	before, err := decode[status](o, "status")
	if err != nil {
		return nil, err
	}
	after := before
	after.Conditions = slices.Clone(before.Conditions)
	condition.ObservedGeneration = o.Get("metadata.generation").Int()
	meta.SetStatusCondition(&after.Conditions, condition)
	if edit != nil {
		edit(&after)
	}
	if reflect.DeepEqual(before, after) {
		return nil, nil
	}
	w := o.patch(set("/status", after))
	w.subresource = []string{"status"}
	return w, nil
}
