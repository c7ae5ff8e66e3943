// Package pki makes the throwaway certificate that settle's proxy and the operator's webhooks serve.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Pair is a server's certificate and key, in PEM.
type Pair struct {
	// Cert is the server's own certificate, followed by CA. The first is no authority, because strict
	// verifiers such as rustls refuse one as a server's own.
	Cert, Key []byte
	// CA is the authority that signed it. Its key is not kept.
	CA []byte
}

// New returns a pair for the loopback address and the given hosts. It uses ECDSA because
// generating an RSA key takes a noticeable part of a start.
func New(hosts ...string) (Pair, error) {
	authority, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "settle CA"}, KeyUsage: x509.KeyUsageCertSign, IsCA: true, MaxPathLenZero: true,
	}, nil)
	if err != nil {
		return Pair{}, err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "settle"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range append(hosts, "127.0.0.1", "localhost") {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	server, err := issue(template, authority)
	if err != nil {
		return Pair{}, err
	}
	var pair Pair
	if pair.CA, err = cert.EncodeCertificates(authority.certificate); err != nil {
		return Pair{}, err
	}
	if pair.Cert, err = cert.EncodeCertificates(server.certificate, authority.certificate); err != nil {
		return Pair{}, err
	}
	pair.Key, err = keyutil.MarshalPrivateKeyToPEM(server.key)
	return pair, err
}

type issued struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue makes a key and its certificate, which signs itself if there is no signer.
func issue(template *x509.Certificate, signer *issued) (*issued, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &issued{certificate: template, key: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	template.BasicConstraintsValid = true
	der, err := x509.CreateCertificate(rand.Reader, template, signer.certificate, key.Public(), signer.key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &issued{certificate: certificate, key: key}, err
}
