package policy_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"slices"
	"testing"

	"lemnos.dev/lemnos/internal/signer/policy"
)

var workerKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func inPEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
}

// csr returns the DER request of the machine blue-1, after an edit.
func csr(tb testing.TB, key crypto.Signer, edit func(*x509.CertificateRequest)) []byte {
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: "blue-1"}, DNSNames: []string{"blue-1"}, IPAddresses: []net.IP{{192, 0, 2, 1}}}
	edit(template)
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	check(tb, err)
	return der
}

func unedited(*x509.CertificateRequest) {}

// extension adds the X.509 extension 2.5.29.id.
func extension[T any](tb testing.TB, id int, value T) func(*x509.CertificateRequest) {
	der, err := asn1.Marshal(value)
	check(tb, err)
	return func(r *x509.CertificateRequest) {
		r.ExtraExtensions = append(r.ExtraExtensions, pkix.Extension{Id: asn1.ObjectIdentifier{2, 5, 29, id}, Value: der})
	}
}

type sample struct {
	pem []byte
	// refused is empty for a request that passes.
	refused policy.Reason
}

// samples are the cases of TestParse and the seeds of FuzzCSR.
func samples(tb testing.TB) map[string]sample {
	edited := func(edit func(*x509.CertificateRequest)) []byte { return inPEM(csr(tb, workerKey, edit)) }
	signedBy := func(key crypto.Signer, err error) []byte {
		check(tb, err)
		return inPEM(csr(tb, key, unedited))
	}
	organization := func(name string) []byte {
		return edited(func(r *x509.CertificateRequest) { r.Subject.Organization = []string{name} })
	}
	naming := func(names ...string) []byte {
		return edited(func(r *x509.CertificateRequest) { r.DNSNames = names })
	}
	const keyUsage, basicConstraints, extendedKeyUsage = 15, 19, 37
	server, client := asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 1}, asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 2}
	usages := func(ids ...asn1.ObjectIdentifier) []byte { return edited(extension(tb, extendedKeyUsage, ids)) }
	good := csr(tb, workerKey, unedited)

	return map[string]sample{
		"Ed25519":              {inPEM(good), ""},
		"P-256":                {signedBy(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), ""},
		"RSA":                  {signedBy(rsa.GenerateKey(rand.Reader, 2048)), ""},
		"server use":           {usages(server), ""},
		"a key that signs":     {edited(extension(tb, keyUsage, asn1.BitString{Bytes: []byte{0x80}, BitLength: 1})), ""},
		"not a CA":             {edited(extension(tb, basicConstraints, struct{}{})), ""},
		"names of others":      {naming("blue-2", "green-1", "api.example.com", "*.example.com"), ""},
		"a name nobody lists":  {naming("blue-1", "bank.example.org"), ""},
		"nothing":              {nil, policy.ReasonMalformed},
		"DER":                  {good, policy.ReasonMalformed},
		"cut short":            {inPEM(good[:len(good)-1]), policy.ReasonMalformed},
		"edited after signing": {inPEM(bytes.ReplaceAll(good, []byte("blue-1"), []byte("blue-2"))), policy.ReasonMalformed},
		"too long":             {append(inPEM(good), make([]byte, policy.MaxRequestBytes)...), policy.ReasonTooLarge},
		"too many SANs":        {naming(slices.Repeat([]string{"a"}, 256)...), policy.ReasonTooLarge},
		"P-224":                {signedBy(ecdsa.GenerateKey(elliptic.P224(), rand.Reader)), policy.ReasonUnsupportedKey},
		"short RSA":            {signedBy(rsa.GenerateKey(rand.Reader, 1024)), policy.ReasonUnsupportedKey},
		"os:admin":             {organization("os:admin"), policy.ReasonPrivileged},
		"any Organization":     {organization("Example"), policy.ReasonPrivileged},
		"client use":           {usages(client), policy.ReasonPrivileged},
		"client use as well":   {usages(server, client), policy.ReasonPrivileged},
		"any use":              {usages(asn1.ObjectIdentifier{2, 5, 29, 37, 0}), policy.ReasonPrivileged},
		"an unreadable use":    {edited(extension(tb, extendedKeyUsage, 1)), policy.ReasonPrivileged},
		"a CA":                 {edited(extension(tb, basicConstraints, struct{ CA bool }{true})), policy.ReasonPrivileged},
		"signing certificates": {edited(extension(tb, keyUsage, asn1.BitString{Bytes: []byte{0x04}, BitLength: 6})), policy.ReasonPrivileged},
	}
}

func TestParse(t *testing.T) {
	for name, c := range samples(t) {
		t.Run(name, func(t *testing.T) {
			switch request, refusal := policy.Parse(c.pem); {
			case refusal != nil && refusal.Reason != c.refused, refusal == nil && c.refused != "":
				t.Errorf("got %v, want %q", refusal, c.refused)
			case refusal == nil && (request.Key == nil || request.CommonName != "blue-1" || len(request.Names) == 0 || len(request.Addresses) != 1):
				t.Errorf("got %+v", request)
			}
		})
	}
}
