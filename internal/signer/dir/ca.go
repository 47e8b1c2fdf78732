package dir

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// A CA issues server certificates, and no other kind.
type CA struct {
	Certificate *x509.Certificate
	key         crypto.Signer
}

// A Subject is all that a certificate says about its holder.
type Subject struct {
	CommonName string
	Names      []string
	Addresses  []netip.Addr
}

// ParseCA reads a CA's certificate and its key, both PEM.
func ParseCA(cert, key []byte) (*CA, error) {
	certs, err := ParseCertificates(cert)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", CACert, err)
	case len(certs) != 1:
		return nil, fmt.Errorf("%s: holds %d certificates, not one", CACert, len(certs))
	case !certs[0].IsCA:
		return nil, fmt.Errorf("%s: is not the certificate of a CA", CACert)
	}
	signer, err := ParseKey(key, certs[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", CAKey, err)
	}
	return &CA{Certificate: certs[0], key: signer}, nil
}

// Sign returns a PEM certificate that is valid from now, for server use only.
func (ca *CA) Sign(key crypto.PublicKey, subject Subject, now time.Time, lifetime time.Duration) ([]byte, error) {
	if now.After(ca.Certificate.NotAfter) {
		return nil, fmt.Errorf("the CA expired at %s", ca.Certificate.NotAfter.Format(time.RFC3339))
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: subject.CommonName}, DNSNames: subject.Names,
		NotBefore: now, NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, address := range subject.Addresses {
		template.IPAddresses = append(template.IPAddresses, address.AsSlice())
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Certificate, key, ca.key)
	if err != nil {
		return nil, fmt.Errorf("sign a certificate: %w", err)
	}
	return EncodeCertificate(der), nil
}

// Issue makes the signer's own certificate and key, valid from now. Workers check
// it under each name and address that they dial. All four byte slices are PEM.
func Issue(caCert, caKey []byte, names []string, addresses []netip.Addr, now time.Time, lifetime time.Duration) (cert, key []byte, err error) {
	ca, err := ParseCA(caCert, caKey)
	if err != nil {
		return nil, nil, err
	}
	return ca.Issue(names, addresses, now, lifetime)
}

// Issue is the function Issue for a CA that has been parsed.
func (ca *CA) Issue(names []string, addresses []netip.Addr, now time.Time, lifetime time.Duration) (cert, key []byte, err error) {
	if len(names)+len(addresses) == 0 || lifetime <= 0 {
		return nil, nil, errors.New("the signer's certificate needs a lifetime, and a name or an address")
	}
	for _, name := range names {
		if !ValidName(name) {
			return nil, nil, fmt.Errorf("%q is not a host name", name)
		}
	}
	if slices.Contains(addresses, netip.Addr{}) {
		return nil, nil, errors.New("an address of the signer is empty")
	}
	// P-256 makes cheap handshakes under any kind of CA, and FIPS builds of Talos accept it.
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, fmt.Errorf("generate a key: %w", err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, nil, fmt.Errorf("encode a key: %w", err)
	}
	cert, err = ca.Sign(private.Public(), Subject{CommonName: "lemnos-signer", Names: names, Addresses: addresses}, now, lifetime)
	if err != nil {
		return nil, nil, err
	}
	return cert, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil
}
