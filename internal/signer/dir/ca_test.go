package dir_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	talosx509 "github.com/siderolabs/crypto/x509"

	"lemnos.dev/lemnos/internal/signer/dir"
)

func newCA(t *testing.T, options ...talosx509.Option) *talosx509.CertificateAuthority {
	ca, err := talosx509.NewSelfSignedCertificateAuthority(append(options, talosx509.Organization("talos"))...)
	check(t, err)
	return ca
}

func TestIssueUnderEachKindOfCA(t *testing.T) {
	pkcs8 := newCA(t, talosx509.ECDSA(true))
	der, err := x509.MarshalPKCS8PrivateKey(pkcs8.Key)
	check(t, err)
	pkcs8.KeyPEM = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})

	for label, ca := range map[string]*talosx509.CertificateAuthority{
		"ED25519 PRIVATE KEY": newCA(t), "PRIVATE KEY": pkcs8,
		"EC PRIVATE KEY": newCA(t, talosx509.ECDSA(true)), "RSA PRIVATE KEY": newCA(t, talosx509.RSA(true), talosx509.Bits(2048)),
	} {
		t.Run(label, func(t *testing.T) {
			if !strings.Contains(string(ca.KeyPEM), "BEGIN "+label) {
				t.Fatal("the key has another label")
			}
			now := time.Now().Truncate(time.Second)
			cert, key, err := dir.Issue(ca.CrtPEM, ca.KeyPEM, []string{"api.example.com"}, []netip.Addr{netip.MustParseAddr("192.0.2.1")}, now, time.Hour)
			check(t, err)
			pair, err := tls.X509KeyPair(cert, key)
			check(t, err)
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(ca.CrtPEM)
			for _, name := range []string{"api.example.com", "192.0.2.1"} {
				_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name})
				check(t, err)
			}
			if _, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err == nil {
				t.Error("it is good for client use")
			}
			if !pair.Leaf.NotBefore.Equal(now) || !pair.Leaf.NotAfter.Equal(now.Add(time.Hour)) {
				t.Errorf("it lasts from %s to %s", pair.Leaf.NotBefore, pair.Leaf.NotAfter)
			}
		})
	}
}

func TestIssueRefuses(t *testing.T) {
	ca, other, names := newCA(t), newCA(t), []string{"api"}
	expired := newCA(t, talosx509.NotBefore(time.Now().Add(-2*time.Hour)), talosx509.NotAfter(time.Now().Add(-time.Hour)))
	leaf, leafKey, err := dir.Issue(ca.CrtPEM, ca.KeyPEM, names, nil, time.Now(), time.Hour)
	check(t, err)
	for want, c := range map[string]struct {
		cert, key []byte
		names     []string
	}{
		"ca.key: is not the key of":      {ca.CrtPEM, other.KeyPEM, names},
		"ca.key: holds no PEM":           {ca.CrtPEM, ca.CrtPEM, names},
		"ca.crt: holds 0 certificates":   {nil, ca.KeyPEM, names},
		"ca.crt: holds 2 certificates":   {slices.Concat(ca.CrtPEM, other.CrtPEM), ca.KeyPEM, names},
		"ca.crt: is not PEM, or is cut":  {ca.CrtPEM[:200], ca.KeyPEM, names},
		"block 2 is not a certificate":   {slices.Concat(ca.CrtPEM, ca.KeyPEM), ca.KeyPEM, names},
		"is not the certificate of a CA": {leaf, leafKey, names},
		"the CA expired":                 {expired.CrtPEM, expired.KeyPEM, names},
		"a name or an address":           {ca.CrtPEM, ca.KeyPEM, nil},
		"is not a host name":             {ca.CrtPEM, ca.KeyPEM, []string{"api:6443"}},
	} {
		if _, _, err := dir.Issue(c.cert, c.key, c.names, nil, time.Now(), time.Hour); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
