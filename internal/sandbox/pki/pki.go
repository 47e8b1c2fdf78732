// Package pki issues the certificates of simulated hosts.
//
// Keys are Ed25519 under an Ed25519 authority and ECDSA under any other. No RSA
// key is ever generated, which keeps a boot cheap.
package pki

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"

	sidero "github.com/siderolabs/crypto/x509"
)

// Pair is a PEM certificate and its key, as a machine config holds them.
type Pair = sidero.PEMEncodedCertificateAndKey

// Year is the lifetime of etcd and Kubernetes certificates.
const Year = 365 * 24 * time.Hour

// Request describes a certificate. It is valid from now, with no backdating.
type Request struct {
	CommonName    string
	Organizations []string
	// Names holds IP addresses and DNS names.
	Names          []string
	Server, Client bool
	Lifetime       time.Duration
}

// Issue returns a new key with a certificate from ca.
func Issue(ca *Pair, req Request) (*Pair, error) {
	if ca == nil {
		return nil, errors.New("the config has no certificate authority")
	}
	key, keyPEM, err := newKey(ca.Crt)
	if err != nil {
		return nil, err
	}
	crt, err := Sign(ca, key.Public(), req)
	if err != nil {
		return nil, err
	}
	return &Pair{Crt: crt, Key: keyPEM}, nil
}

// Sign returns a PEM certificate from ca for someone else's key.
func Sign(ca *Pair, key crypto.PublicKey, req Request) ([]byte, error) {
	issuer, err := TLS(ca)
	if err != nil {
		return nil, fmt.Errorf("load the certificate authority: %w", err)
	}
	now := time.Now()
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: req.CommonName, Organization: req.Organizations},
		NotBefore:             now,
		NotAfter:              now.Add(req.Lifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
	template.IPAddresses, template.DNSNames = splitNames(req.Names)
	if req.Server {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	if req.Client {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key, issuer.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("sign a certificate for %q: %w", req.CommonName, err)
	}
	return encode("CERTIFICATE", der), nil
}

// NewCSR returns a PEM signing request and its new key, of a type that suits
// the authority whose certificate is caCert.
func NewCSR(caCert []byte, req Request) (csr, key []byte, err error) {
	signer, key, err := newKey(caCert)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: req.CommonName, Organization: req.Organizations}}
	template.IPAddresses, template.DNSNames = splitNames(req.Names)
	der, err := x509.CreateCertificateRequest(rand.Reader, template, signer)
	if err != nil {
		return nil, nil, fmt.Errorf("create a signing request: %w", err)
	}
	return encode("CERTIFICATE REQUEST", der), key, nil
}

// NewAnonymousCA returns a throwaway authority with an empty subject.
func NewAnonymousCA() (*Pair, error) {
	key, keyPEM, err := newKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		NotBefore: time.Now(), NotAfter: time.Now().Add(Year),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("create a certificate authority: %w", err)
	}
	return &Pair{Crt: encode("CERTIFICATE", der), Key: keyPEM}, nil
}

// TLS parses pair for use in a handshake.
func TLS(pair *Pair) (tls.Certificate, error) {
	if pair == nil {
		return tls.Certificate{}, errors.New("no certificate")
	}
	return tls.X509KeyPair(pair.Crt, pair.Key)
}

// Bundle concatenates the accepted authorities and then the issuing one.
func Bundle(issuing *Pair, accepted []*sidero.PEMEncodedCertificate) []byte {
	var certs [][]byte
	for _, ca := range accepted {
		certs = append(certs, ca.Crt)
	}
	if issuing != nil {
		certs = append(certs, issuing.Crt)
	}
	return bytes.Join(certs, nil)
}

// Pool trusts the certificates in a PEM bundle.
func Pool(bundle []byte) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(bundle)
	return pool
}

func newKey(caCert []byte) (key crypto.Signer, keyPEM []byte, err error) {
	if isEd25519(caCert) {
		_, key, err = ed25519.GenerateKey(rand.Reader)
	} else {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("generate a key: %w", err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, nil, fmt.Errorf("encode a key: %w", err)
	}
	return key, encode("PRIVATE KEY", der), nil
}

func isEd25519(certPEM []byte) bool {
	block, _ := pem.Decode(certPEM)
	if block == nil {
		return false
	}
	cert, err := x509.ParseCertificate(block.Bytes)
	return err == nil && cert.PublicKeyAlgorithm == x509.Ed25519
}

func splitNames(names []string) (ips []net.IP, dns []string) {
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			ips = append(ips, ip)
		} else if name != "" {
			dns = append(dns, name)
		}
	}
	return ips, dns
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
