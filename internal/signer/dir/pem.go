package dir

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// EncodeCertificate wraps a DER certificate in PEM.
func EncodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// ParseCertificates reads PEM that holds certificates and nothing else. A blank
// file holds none.
func ParseCertificates(data []byte) ([]*x509.Certificate, error) {
	var certs []*x509.Certificate
	block, rest := pem.Decode(data)
	for ; block != nil; block, rest = pem.Decode(rest) {
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("PEM block %d is not a certificate", len(certs)+1)
		}
		certs = append(certs, cert)
	}
	// pem.Decode passes over a damaged block in silence.
	if len(bytes.TrimSpace(rest)) > 0 || bytes.Count(data, []byte("-----BEGIN")) != len(certs) {
		return nil, errors.New("is not PEM, or is cut short")
	}
	return certs, nil
}

// ParseKey reads the PEM private key that belongs to cert: PKCS #8, SEC 1 or
// PKCS #1. The label does not decide, as Talos calls PKCS #8 "ED25519 PRIVATE KEY".
func ParseKey(data []byte, cert *x509.Certificate) (crypto.Signer, error) {
	block, rest := pem.Decode(data)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, errors.New("holds no PEM private key")
	}
	key := parseDERKey(block.Bytes)
	if key == nil {
		return nil, errors.New("is not an unencrypted Ed25519, ECDSA or RSA key")
	}
	if public, ok := key.Public().(interface{ Equal(crypto.PublicKey) bool }); !ok || !public.Equal(cert.PublicKey) {
		return nil, errors.New("is not the key of its certificate")
	}
	return key, nil
}

func parseDERKey(der []byte) crypto.Signer {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		signer, _ := key.(crypto.Signer)
		return signer
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key
	}
	return nil
}
