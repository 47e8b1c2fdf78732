// Package authority holds the certificate authorities of one API: a single one,
// or an old and a new while it is rotated.
//
// A server always accepts clients of the authority that issued its own
// certificate. A client that answers in kind therefore gets in at every stage of
// a rotation, without knowing which stage that is.
package authority

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
)

// Authority is a CA and the means to be its client.
type Authority struct {
	// CA is a PEM bundle.
	CA []byte
	// Certificate returns a client certificate that is valid now.
	Certificate func() (*tls.Certificate, error)
}

// Set is the authorities of one API, the oldest first.
type Set struct {
	all   []Authority
	pools []*x509.CertPool
	roots *x509.CertPool
}

// NewSet returns a Set of one authority or more.
func NewSet(authorities ...Authority) (*Set, error) {
	s := &Set{all: authorities, roots: x509.NewCertPool()}
	for _, a := range authorities {
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(a.CA) || !s.roots.AppendCertsFromPEM(a.CA) {
			return nil, errors.New("not a PEM certificate")
		}
		s.pools = append(s.pools, pool)
	}
	return s, nil
}

// Roots returns every CA.
func (s *Set) Roots() *x509.CertPool { return s.roots }

// Old returns the authority that a rotation leaves behind.
func (s *Set) Old() *Authority { return &s.all[0] }

// New returns the authority that a rotation leads to. Outside one it is Old.
func (s *Set) New() *Authority { return &s.all[len(s.all)-1] }

// IssuerOf returns the authority of a server certificate that chains to Roots.
func (s *Set) IssuerOf(leaf *x509.Certificate) *Authority {
	for i, pool := range s.pools[:len(s.pools)-1] {
		if _, err := leaf.Verify(x509.VerifyOptions{Roots: pool, CurrentTime: leaf.NotBefore}); err == nil {
			return &s.all[i]
		}
	}
	return s.New()
}
