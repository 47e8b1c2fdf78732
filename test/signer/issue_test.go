package signer_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	talosx509 "github.com/siderolabs/crypto/x509"
	"google.golang.org/grpc/codes"
)

func TestAWorkerGetsAServerCertificateForItselfAlone(t *testing.T) {
	for name, options := range map[string][]talosx509.Option{
		"Ed25519": nil, "ECDSA": {talosx509.ECDSA(true)}, "RSA": {talosx509.RSA(true), talosx509.Bits(2048)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newVolume(t)
			v.ca = newCA(t, options...)
			p := v.serve(t)
			w := v.blue1(t, blueToken, talosx509.DNSNames([]string{"blue-1", "bank.example.org"}))
			response, err := w.ask(p.Workers)
			check(t, err)
			pair, err := tls.X509KeyPair(response.GetCrt(), w.key)
			check(t, err)

			cert := pair.Leaf
			if got := fmt.Sprint(cert.Subject, cert.DNSNames, cert.IPAddresses, cert.IsCA, cert.NotAfter.Sub(cert.NotBefore)); got != fmt.Sprint("CN=blue-1 [blue-1] [192.0.2.1] false ", 24*time.Hour) {
				t.Errorf("got %s", got)
			}
			for _, host := range []string{"blue-1", "192.0.2.1"} {
				_, err = cert.Verify(x509.VerifyOptions{Roots: w.roots, DNSName: host})
				check(t, err)
			}
			if _, err = cert.Verify(x509.VerifyOptions{Roots: w.roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err == nil {
				t.Error("it is good for client use")
			}
			if !bytes.Equal(response.GetCa(), v.ca.CrtPEM) {
				t.Errorf("the worker is to trust:\n%s", response.GetCa())
			}
			check(t, p.reports(`issued_total{pool="blue"} 1`))
		})
	}
}

func clientCSR(t *testing.T) []byte {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	usage, err := asn1.Marshal([]asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 2}})
	check(t, err)
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
		DNSNames: []string{"blue-1"}, IPAddresses: []net.IP{{192, 0, 2, 1}},
		ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Value: usage}},
	}, key)
	check(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	v := newVolume(t)
	p := v.serve(t)
	good := v.blue1(t, blueToken)
	sending := func(csr []byte, tokens ...string) worker { return worker{tokens: tokens, roots: good.roots, csr: csr} }
	naming := func(name string) worker { return v.blue1(t, blueToken, talosx509.DNSNames([]string{"blue-1", name})) }

	for name, c := range map[string]struct {
		worker worker
		code   codes.Code
		text   string
	}{
		"a wrong token":           {sending(good.csr, otherToken), codes.Unauthenticated, "WrongToken"},
		"no token":                {sending(good.csr), codes.Unauthenticated, "WrongToken"},
		"two tokens":              {sending(good.csr, blueToken, otherToken), codes.Unauthenticated, "WrongToken"},
		"another pool's token":    {sending(good.csr, greenToken), codes.PermissionDenied, "no machine of pool green"},
		"another pool's name":     {naming("green-1"), codes.PermissionDenied, "green-1, which belongs to another machine"},
		"another machine's name":  {naming("blue-2"), codes.PermissionDenied, "blue-2, which belongs to another machine"},
		"the signer's name":       {naming("api.example.com"), codes.PermissionDenied, "the signer's own"},
		"the signer's address":    {newWorker(t, v.ca.CrtPEM, blueToken, machine("blue-1", "192.0.2.100")), codes.PermissionDenied, "the signer's own"},
		"a wrong address":         {newWorker(t, v.ca.CrtPEM, blueToken, machine("blue-1", "192.0.2.99")), codes.PermissionDenied, "WrongAddress"},
		"os:admin":                {v.blue1(t, blueToken, talosx509.Organization("os:admin")), codes.PermissionDenied, "an Organization"},
		"client use":              {sending(clientCSR(t), blueToken), codes.PermissionDenied, "client use"},
		"a token in place of CSR": {sending([]byte(blueToken), blueToken), codes.InvalidArgument, "not PEM"},
		"a large CSR":             {sending(slices.Concat(good.csr, make([]byte, 16<<10)), blueToken), codes.ResourceExhausted, "the limit is 16384"},
		"a huge CSR":              {sending(make([]byte, 1<<20), blueToken), codes.ResourceExhausted, "larger than max"},
	} {
		t.Run(name, func(t *testing.T) { check(t, c.worker.refusedBy(p.Workers, c.code, c.text)) })
	}

	check(t, good.signedBy(p.Workers))
	for _, sample := range []string{`issued_total{pool="blue"} 1`, `refused_total{reason="WrongToken"} 3`, `refused_total{reason="Privileged"} 2`} {
		check(t, p.reports(sample))
	}
}
