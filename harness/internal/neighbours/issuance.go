package neighbours

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/settle-harness/settle/harness/trace"
)

const caKey = "ca.crt"

// certificateSpec is the part of a Certificate that the stand-in follows.
type certificateSpec struct {
	SecretName     string
	SecretTemplate struct{ Labels, Annotations map[string]string }
	IssuerRef      struct{ Name, Kind, Group string }

	CommonName                                          string
	Subject                                             struct{ Organizations, OrganizationalUnits []string }
	DNSNames, IPAddresses, URIs, EmailAddresses, Usages []string
	IsCA                                                bool
	Duration, RenewBefore                               metav1.Duration
	PrivateKey                                          keySpec
}

func certificateRef(namespace, name string) trace.Ref {
	return trace.Ref{Group: certManagerGroup, Kind: "Certificate", Namespace: namespace, Name: name}
}

// issueCertificate first brings a Certificate's Secret up to date, and then its status. As with
// cert-manager's defaults, the Secret has no owner and outlives the Certificate.
func issueCertificate(certificate object, get lookup) (*write, error) {
	refuse := func(reason string, cause error) (*write, error) {
		return report(certificate, notReady(reason, cause.Error()), nil)
	}
	spec, err := decode[certificateSpec](certificate, "spec")
	if err != nil {
		return refuse("BadConfig", err)
	}
	template, err := spec.template()
	if err != nil {
		return refuse("BadConfig", err)
	}
	namespace, name := certificate.ref.Namespace, certificate.ref.Name
	secret := readSecret(get(secretRef(namespace, spec.SecretName)))
	holder := secret.Annotations[certManagerKey+"certificate-name"]
	if holder != name && get(certificateRef(namespace, holder)).Get("spec.secretName").Str == spec.SecretName {
		return refuse("IncorrectCertificate", fmt.Errorf("the Secret belongs to the Certificate %s", holder))
	}

	pair := secret.pair()
	current := pair != nil && spec.describes(pair, template) && contains(secret.Annotations, spec.issuerAnnotations())
	if !current {
		if err := spec.issueInto(secret, template, get); err != nil {
			return refuse("DoesNotExist", err)
		}
	}
	labels, annotations := spec.secretMetadata(name)
	if !current || !contains(secret.Labels, labels) || !contains(secret.Annotations, annotations) {
		maps.Copy(secret.Labels, labels)
		maps.Copy(secret.Annotations, annotations)
		return secret.save()
	}
	return report(certificate, ready("Ready", "the certificate is up to date"), func(s *status) { spec.date(s, pair.certificate) })
}

func contains(all, some map[string]string) bool {
	for key, value := range some {
		if has, ok := all[key]; !ok || has != value {
			return false
		}
	}
	return true
}

func (s certificateSpec) lifetime() time.Duration {
	return cmp.Or(s.Duration.Duration, 90*24*time.Hour).Truncate(time.Second)
}

func (s certificateSpec) template() (*x509.Certificate, error) {
	if s.SecretName == "" || s.IssuerRef.Name == "" {
		return nil, errors.New("spec.secretName and spec.issuerRef.name are required")
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: s.CommonName, Organization: s.Subject.Organizations, OrganizationalUnit: s.Subject.OrganizationalUnits},
		DNSNames: s.DNSNames, EmailAddresses: s.EmailAddresses, IsCA: s.IsCA,
	}
	for _, text := range s.IPAddresses {
		ip := net.ParseIP(text)
		if ip == nil {
			return nil, fmt.Errorf("spec.ipAddresses: %q is not an IP address", text)
		}
		template.IPAddresses = append(template.IPAddresses, ip)
	}
	for _, text := range s.URIs {
		uri, err := url.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("spec.uris: %w", err)
		}
		template.URIs = append(template.URIs, uri)
	}
	if slices.Contains(s.Usages, "server auth") {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if slices.Contains(s.Usages, "client auth") {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	return template, nil
}

// describes reports whether a key pair is what the Certificate asks for.
func (s certificateSpec) describes(pair *keyPair, template *x509.Certificate) bool {
	traits := func(c *x509.Certificate) string {
		return fmt.Sprintln(c.Subject.CommonName, slices.Sorted(slices.Values(c.Subject.Organization)), slices.Sorted(slices.Values(c.Subject.OrganizationalUnit)),
			c.DNSNames, c.IPAddresses, c.URIs, c.EmailAddresses, c.IsCA, c.ExtKeyUsage)
	}
	has := pair.certificate
	return traits(has) == traits(template) && has.NotAfter.Sub(has.NotBefore) == s.lifetime() && s.PrivateKey.fits(pair)
}

// issueInto has the issuer sign a new key pair.
func (s certificateSpec) issueInto(secret *tlsSecret, template *x509.Certificate, get lookup) error {
	signer, root, err := s.signer(secret.Namespace, get)
	if err != nil {
		return err
	}
	pair, err := issue(template, s.lifetime(), s.PrivateKey, signer)
	if err != nil {
		return err
	}
	switch {
	case signer == nil:
		root = pair.certPEM
	case !slices.Equal(signer.certPEM, root):
		pair.certPEM = append(pair.certPEM, signer.certPEM...)
	}
	secret.hold(pair)
	secret.Data[caKey] = root
	return nil
}

// signer returns the issuer's key pair and the root of its chain, or neither for a self-signed issuer.
func (s certificateSpec) signer(namespace string, get lookup) (signer *keyPair, root []byte, err error) {
	ref := trace.Ref{Group: cmp.Or(s.IssuerRef.Group, certManagerGroup), Kind: cmp.Or(s.IssuerRef.Kind, "Issuer"), Name: s.IssuerRef.Name}
	if ref.Kind == "Issuer" {
		ref.Namespace = namespace
	}
	issuer := get(ref)
	switch secret := signerOf(issuer, get); {
	case ref.Group == certManagerGroup && !issuer.Exists():
		return nil, nil, fmt.Errorf("%s does not exist", ref)
	case issuer.Get("spec.selfSigned").Exists():
		return nil, nil, nil
	case secret == nil:
		signer, err = outsideAuthority()
	case secret.pair() == nil:
		err = fmt.Errorf("%s is not ready", ref)
	default:
		signer, root = secret.pair(), secret.Data[caKey]
	}
	if err == nil && len(root) == 0 {
		root = signer.certPEM
	}
	return signer, root, err
}

func (s certificateSpec) issuerAnnotations() map[string]string {
	return map[string]string{
		certManagerKey + "issuer-name": s.IssuerRef.Name, certManagerKey + "issuer-kind": cmp.Or(s.IssuerRef.Kind, "Issuer"),
		certManagerKey + "issuer-group": s.IssuerRef.Group,
	}
}

func (s certificateSpec) secretMetadata(certificate string) (labels, annotations map[string]string) {
	labels, annotations = map[string]string{}, map[string]string{}
	maps.Copy(labels, s.SecretTemplate.Labels)
	maps.Copy(annotations, s.SecretTemplate.Annotations)
	maps.Copy(annotations, s.issuerAnnotations())
	labels["controller."+certManagerKey+"fao"] = "true"
	for key, value := range map[string]string{
		"certificate-name": certificate, "common-name": s.CommonName,
		"alt-names": strings.Join(s.DNSNames, ","), "ip-sans": strings.Join(s.IPAddresses, ","), "uri-sans": strings.Join(s.URIs, ","),
	} {
		annotations[certManagerKey+key] = value
	}
	return labels, annotations
}

// date puts a certificate's times into a status. New times make a new revision.
func (s certificateSpec) date(into *status, issued *x509.Certificate) {
	format := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	if into.NotBefore != format(issued.NotBefore) {
		into.Revision++
	}
	into.NotBefore, into.NotAfter = format(issued.NotBefore), format(issued.NotAfter)
	into.RenewalTime = format(issued.NotAfter.Add(-cmp.Or(s.RenewBefore.Duration, s.lifetime()/3)))
}
