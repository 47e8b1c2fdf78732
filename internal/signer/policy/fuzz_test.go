package policy_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"slices"
	"strings"
	"testing"
	"time"

	talosx509 "github.com/siderolabs/crypto/x509"

	"lemnos.dev/lemnos/internal/signer/dir"
	"lemnos.dev/lemnos/internal/signer/policy"
)

// signedAround makes a CSR of any body. Without it, nearly every mutation would
// end at the check of the signature.
func signedAround(t *testing.T, body []byte) []byte {
	signature := ed25519.Sign(workerKey, body)
	der, err := asn1.Marshal(struct {
		Body      asn1.RawValue
		Algorithm pkix.AlgorithmIdentifier
		Signature asn1.BitString
	}{
		asn1.RawValue{FullBytes: body}, pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 3, 101, 112}},
		asn1.BitString{Bytes: signature, BitLength: 8 * len(signature)},
	})
	check(t, err)
	return inPEM(der)
}

// FuzzCSR takes each input both as a whole CSR and as the body of one, and checks
// any certificate that comes of it.
func FuzzCSR(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.pem)
		if block, _ := pem.Decode(s.pem); block != nil {
			if request, err := x509.ParseCertificateRequest(block.Bytes); err == nil {
				f.Add(request.RawTBSCertificateRequest)
			}
		}
	}
	root, err := talosx509.NewSelfSignedCertificateAuthority()
	check(f, err)
	ca, err := dir.ParseCA(root.CrtPEM, root.KeyPEM)
	check(f, err)
	file, err := dir.Decode([]byte(grantFile))
	check(f, err)
	blue, open := pool(f, "blue"), pool(f, "open")

	issue := func(t *testing.T, p *policy.Pool, data []byte) (sans []string) {
		request, refusal := policy.Parse(data)
		if refusal != nil {
			return nil
		}
		subject, refusal := p.Decide(request, signer)
		if refusal != nil {
			return nil
		}
		issued, err := ca.Sign(request.Key, subject, root.Crt.NotBefore, time.Hour)
		check(t, err)
		return checkServerOnly(t, issued)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, data := range [][]byte{data, signedAround(t, data)} {
			if sans := issue(t, blue, data); sans != nil && !slices.ContainsFunc(file.Pools[0].Machines, func(m dir.Machine) bool { return held(m, sans) == len(sans) }) {
				t.Errorf("%v are not of one machine of the pool", sans)
			}
			sans := issue(t, open, data)
			for _, p := range file.Pools {
				if slices.ContainsFunc(p.Machines, func(m dir.Machine) bool { return held(m, sans) > 0 }) {
					t.Errorf("the open pool got %v, which reach into pool %s", sans, p.Name)
				}
			}
		}
	})
}

// held counts the SANs that a machine lists.
func held(m dir.Machine, sans []string) (n int) {
	own := slices.Clone(m.Names)
	for _, address := range m.Addresses {
		own = append(own, address.String())
	}
	for _, san := range sans {
		if slices.ContainsFunc(own, func(o string) bool { return strings.EqualFold(o, san) }) {
			n++
		}
	}
	return n
}

// checkServerOnly checks what holds for every pool, and returns the certificate's SANs.
func checkServerOnly(t *testing.T, issued []byte) []string {
	certs, err := dir.ParseCertificates(issued)
	check(t, err)
	cert := certs[0]
	if cert.IsCA || cert.KeyUsage != x509.KeyUsageDigitalSignature || !slices.Equal(cert.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}) {
		t.Errorf("CA %t, usage %v, extended usage %v", cert.IsCA, cert.KeyUsage, cert.ExtKeyUsage)
	}
	if len(cert.Subject.Names) != 1 || !slices.Contains(cert.DNSNames, cert.Subject.CommonName) || len(cert.URIs)+len(cert.EmailAddresses) > 0 {
		t.Errorf("subject %s, URIs %v, mail %v", cert.Subject, cert.URIs, cert.EmailAddresses)
	}
	for _, host := range []string{"api.example.com", "a.cp.example.com", "localhost", "192.0.2.100", "127.0.0.1"} {
		if cert.VerifyHostname(host) == nil {
			t.Errorf("the holder can pose as the signer at %s", host)
		}
	}
	sans := slices.Clone(cert.DNSNames)
	for _, ip := range cert.IPAddresses {
		sans = append(sans, ip.String())
	}
	return sans
}
