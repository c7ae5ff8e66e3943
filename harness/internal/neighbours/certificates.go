package neighbours

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// keySpec is the private key that a Certificate asks for. The zero value is RSA, 2048 bits, in PKCS #1.
type keySpec struct {
	Algorithm string `json:"algorithm"`
	Encoding  string `json:"encoding"`
	Size      int    `json:"size"`
}

func (k keySpec) generate() (crypto.Signer, error) {
	const smallestRSA, largestRSA = 2048, 8192
	curves := map[int]elliptic.Curve{0: elliptic.P256(), 256: elliptic.P256(), 384: elliptic.P384(), 521: elliptic.P521()}
	bits := cmp.Or(k.Size, smallestRSA)
	switch algorithm := cmp.Or(k.Algorithm, "RSA"); {
	case algorithm == "RSA" && bits >= smallestRSA && bits <= largestRSA:
		return rsa.GenerateKey(rand.Reader, bits)
	case algorithm == "ECDSA" && curves[k.Size] != nil:
		return ecdsa.GenerateKey(curves[k.Size], rand.Reader)
	case algorithm == "Ed25519":
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	default:
		return nil, fmt.Errorf("there is no %s key of size %d", algorithm, k.Size)
	}
}

// fits reports whether a key pair has a key of this kind.
func (k keySpec) fits(pair *keyPair) bool {
	switch key := pair.key.(type) {
	case *rsa.PrivateKey:
		return cmp.Or(k.Algorithm, "RSA") == "RSA" && key.N.BitLen() == cmp.Or(k.Size, 2048)
	case *ecdsa.PrivateKey:
		return k.Algorithm == "ECDSA" && key.Params().BitSize == cmp.Or(k.Size, 256)
	default:
		return k.Algorithm == "Ed25519"
	}
}

func (k keySpec) encode(key crypto.Signer) ([]byte, error) {
	if k.Encoding != "PKCS8" && k.Algorithm != "Ed25519" {
		return keyutil.MarshalPrivateKeyToPEM(key)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: der}), err
}

// keyPair is a certificate and its key.
type keyPair struct {
	certificate     *x509.Certificate
	key             crypto.Signer
	certPEM, keyPEM []byte
}

// issue returns a certificate that is valid from now on. Without an issuer it signs itself.
func issue(template *x509.Certificate, lifetime time.Duration, spec keySpec, issuer *keyPair) (*keyPair, error) {
	key, err := spec.generate()
	if err != nil {
		return nil, err
	}
	template.NotBefore = time.Now().Truncate(time.Second)
	template.NotAfter, template.BasicConstraintsValid = template.NotBefore.Add(lifetime), true
	template.KeyUsage = x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment
	if template.IsCA {
		template.KeyUsage |= x509.KeyUsageCertSign
	}
	issuer = cmp.Or(issuer, &keyPair{certificate: template, key: key})
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	keyPEM, err := spec.encode(key)
	if err != nil {
		return nil, err
	}
	return parsePair(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), keyPEM)
}

func parsePair(certPEM, keyPEM []byte) (*keyPair, error) {
	parsed, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, err
	}
	key, _ := parsed.PrivateKey.(crypto.Signer)
	return &keyPair{certificate: parsed.Leaf, key: key, certPEM: certPEM, keyPEM: keyPEM}, nil
}

const year = 365 * 24 * time.Hour

// authority returns a CA that is made once, so that its certificate is the same in all clusters of a run.
func authority(name string) func() (*keyPair, error) {
	return sync.OnceValues(func() (*keyPair, error) {
		return issue(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true}, 10*year, keySpec{Algorithm: "ECDSA"}, nil)
	})
}

// tlsSecret is a Secret that holds a key pair, or is to hold one.
type tlsSecret struct {
	corev1.Secret

	stored object
}

func readSecret(o object) *tlsSecret {
	s := &tlsSecret{stored: o, Secret: corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, Type: corev1.SecretTypeTLS, Data: map[string][]byte{},
		ObjectMeta: metav1.ObjectMeta{Namespace: o.ref.Namespace, Name: o.ref.Name, Labels: map[string]string{}, Annotations: map[string]string{}},
	}}
	_ = json.Unmarshal([]byte(o.Raw), &s.Secret) // One that does not exist stays empty.
	return s
}

// pair returns nil unless the Secret holds a certificate and its key.
func (s *tlsSecret) pair() *keyPair {
	pair, _ := parsePair(s.Data[corev1.TLSCertKey], s.Data[corev1.TLSPrivateKeyKey])
	return pair
}

func (s *tlsSecret) hold(pair *keyPair) {
	s.Data[corev1.TLSCertKey], s.Data[corev1.TLSPrivateKeyKey] = pair.certPEM, pair.keyPEM
}

// save returns the write that stores the Secret.
func (s *tlsSecret) save() (*write, error) {
	if s.stored.Exists() {
		return s.stored.patch(set("/data", s.Data), set("/metadata/labels", s.Labels), set("/metadata/annotations", s.Annotations)), nil
	}
	body, err := json.Marshal(s.Secret)
	return &write{target: s.stored.ref, creates: true, body: body}, err
}
