package secrets

import (
	stdx509 "crypto/x509"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/siderolabs/crypto/x509"
)

// clockSkew is how far certificates are backdated, so that a machine whose
// clock is a little behind accepts them.
const clockSkew = 10 * time.Minute

// Credential is a client certificate and its key, both PEM.
type Credential struct {
	Cert     []byte
	Key      []byte `json:"-"`
	NotAfter time.Time
}

// Format prints the expiry alone, whatever the verb.
func (c Credential) Format(f fmt.State, _ rune) {
	_, _ = io.WriteString(f, "credential(until "+c.NotAfter.Format(time.RFC3339)+")")
}

// TalosClient issues a Talos API credential with roles such as "os:admin".
func (b *Bundle) TalosClient(now time.Time, ttl time.Duration, roles ...string) (Credential, error) {
	c, err := issue(b.raw.Certs.OS, now, ttl, x509.Organization(roles...))
	if err != nil {
		return Credential{}, fmt.Errorf("issue a Talos client certificate: %w", err)
	}
	return c, nil
}

// KubernetesClient issues a Kubernetes API credential for a user in groups.
func (b *Bundle) KubernetesClient(now time.Time, ttl time.Duration, user string, groups ...string) (Credential, error) {
	c, err := issue(b.raw.Certs.K8s, now, ttl, x509.CommonName(user), x509.Organization(groups...))
	if err != nil {
		return Credential{}, fmt.Errorf("issue a Kubernetes client certificate: %w", err)
	}
	return c, nil
}

// issue signs a certificate that lasts for ttl, or until its CA expires.
func issue(issuer *x509.PEMEncodedCertificateAndKey, now time.Time, ttl time.Duration, subject ...x509.Option) (Credential, error) {
	if ttl <= 0 {
		return Credential{}, errors.New("the lifetime must be positive")
	}
	ca, err := x509.NewCertificateAuthorityFromCertificateAndKey(issuer)
	if err != nil {
		return Credential{}, err
	}
	if !now.Before(ca.Crt.NotAfter) {
		return Credential{}, fmt.Errorf("the CA expired on %s", ca.Crt.NotAfter.Format(time.DateOnly))
	}
	notAfter := now.Add(min(ttl, ca.Crt.NotAfter.Sub(now))).UTC().Truncate(time.Second)

	pair, err := x509.NewKeyPair(ca, append(subject,
		x509.NotBefore(now.Add(-clockSkew)),
		x509.NotAfter(notAfter),
		x509.KeyUsage(stdx509.KeyUsageDigitalSignature),
		// Talos refuses a client certificate that has any other usage.
		x509.ExtKeyUsage([]stdx509.ExtKeyUsage{stdx509.ExtKeyUsageClientAuth}),
	)...)
	if err != nil {
		return Credential{}, err
	}
	return Credential{Cert: pair.CrtPEM, Key: pair.KeyPEM, NotAfter: notAfter}, nil
}
