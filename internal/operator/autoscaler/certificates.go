package autoscaler

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/url"
	"time"

	"lemnos.dev/lemnos/internal/operator/certs"
)

const (
	// leafLife is long, since the autoscaler reads its certificate only when it starts.
	leafLife = 365 * 24 * time.Hour
	caLife   = 10 * leafLife
)

// pair is a certificate and its key, both PEM.
type pair struct{ cert, key []byte }

// parse returns nil for a pair that is missing or damaged.
func (p pair) parse() *tls.Certificate {
	parsed, err := tls.X509KeyPair(p.cert, p.key)
	if err != nil {
		return nil
	}
	return &parsed
}

// isCurrent reports whether a pair is from a CA, and in the first third of its life.
func (p pair) isCurrent(ca *tls.Certificate, now time.Time) bool {
	parsed := p.parse()
	if parsed == nil || parsed.Leaf.CheckSignatureFrom(ca.Leaf) != nil {
		return false
	}
	return now.Before(parsed.Leaf.NotBefore.Add(parsed.Leaf.NotAfter.Sub(parsed.Leaf.NotBefore) / 3))
}

// newCA keeps the key of a former one, so that each accepts what the other has signed.
func newCA(former *tls.Certificate, now time.Time) (pair, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Lemnos autoscaler CA"}, NotAfter: now.Add(caLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	var key *ecdsa.PrivateKey
	if former != nil {
		key, _ = former.PrivateKey.(*ecdsa.PrivateKey)
	}
	return sign(template, key, nil, now)
}

func newServerPair(ca *tls.Certificate, host string, now time.Time) (pair, error) {
	template := leaf(service, x509.ExtKeyUsageServerAuth, now)
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	return sign(template, nil, ca, now)
}

func newClientPair(ca *tls.Certificate, id identity, now time.Time) (pair, error) {
	template := leaf(id.Name, x509.ExtKeyUsageClientAuth, now)
	template.URIs = []*url.URL{id.uri()}
	return sign(template, nil, ca, now)
}

func leaf(name string, usage x509.ExtKeyUsage, now time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: now.Add(leafLife), KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{usage},
	}
}

func sign(template *x509.Certificate, key *ecdsa.PrivateKey, ca *tls.Certificate, now time.Time) (p pair, err error) {
	p.cert, p.key, err = certs.Sign(template, key, ca, now)
	return p, err
}
