package signer

import (
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"lemnos.dev/lemnos/internal/signer/dir"
	"lemnos.dev/lemnos/internal/signer/policy"
)

// state is what requests are answered from. A part is nil until it first loads.
type state struct {
	authority   *authority
	certificate *tls.Certificate
	grants      *policy.Grants
}

type authority struct {
	*dir.CA
	// bundle is what a worker trusts clients by: every accepted CA, then the issuing one.
	bundle []byte
}

func (s *state) ready(now time.Time) error {
	switch {
	case s.authority == nil:
		return fmt.Errorf("no usable %s and %s yet", dir.CACert, dir.CAKey)
	case s.certificate == nil:
		return fmt.Errorf("no usable %s and %s yet", dir.Cert, dir.Key)
	case s.grants == nil:
		return fmt.Errorf("no usable %s yet", dir.Grants)
	case now.After(s.authority.Certificate.NotAfter):
		return errors.New("the CA has expired")
	case now.After(s.certificate.Leaf.NotAfter):
		return errors.New("the signer's certificate has expired")
	}
	return nil
}

func parseAuthority(f files, now time.Time) (*authority, error) {
	if err := unreadable(f.caCert, f.caKey); err != nil {
		return nil, err
	}
	if err := unreadable(f.accepted); err != nil && !f.accepted.absent {
		return nil, err
	}
	ca, err := dir.ParseCA([]byte(f.caCert.data), []byte(f.caKey.data))
	if err != nil {
		return nil, err
	}
	if now.After(ca.Certificate.NotAfter) {
		return nil, fmt.Errorf("%s: has expired", dir.CACert)
	}
	accepted, err := dir.ParseCertificates([]byte(f.accepted.data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir.AcceptedCAs, err)
	}
	var bundle []byte
	for _, cert := range accepted {
		if !cert.Equal(ca.Certificate) {
			bundle = append(bundle, dir.EncodeCertificate(cert.Raw)...)
		}
	}
	return &authority{CA: ca, bundle: append(bundle, dir.EncodeCertificate(ca.Certificate.Raw)...)}, nil
}

func parseCertificate(cert, key []byte, now time.Time) (*tls.Certificate, error) {
	chain, err := dir.ParseCertificates(cert)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", dir.Cert, err)
	case len(chain) == 0:
		return nil, fmt.Errorf("%s: is empty", dir.Cert)
	case now.After(chain[0].NotAfter):
		return nil, fmt.Errorf("%s: has expired", dir.Cert)
	case len(chain[0].DNSNames)+len(chain[0].IPAddresses) == 0:
		return nil, fmt.Errorf("%s: has no name or address that a worker could dial", dir.Cert)
	}
	private, err := dir.ParseKey(key, chain[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir.Key, err)
	}
	pair := &tls.Certificate{Leaf: chain[0], PrivateKey: private}
	for _, link := range chain {
		pair.Certificate = append(pair.Certificate, link.Raw)
	}
	return pair, nil
}

func parseGrants(f file) (*policy.Grants, error) {
	if err := unreadable(f); err != nil {
		return nil, err
	}
	grants, err := dir.Decode([]byte(f.data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir.Grants, err)
	}
	return policy.Index(grants), nil
}
