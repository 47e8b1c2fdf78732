package secrets

import (
	"time"

	"github.com/siderolabs/crypto/x509"
)

// Expiry is when a certificate stops being valid.
type Expiry struct {
	Name     string    `json:"name"`
	NotAfter time.Time `json:"notAfter"`
}

// Expiries lists the bundle's certificate authorities.
func (b *Bundle) Expiries() (expiries []Expiry) {
	add := func(name string, ca *x509.PEMEncodedCertificateAndKey) {
		if certificate, err := ca.GetCert(); err == nil {
			expiries = append(expiries, Expiry{Name: name, NotAfter: certificate.NotAfter})
		}
	}
	add(string(TalosCA), b.raw.Certs.OS)
	add(string(KubernetesCA), b.raw.Certs.K8s)
	add("etcd-ca", b.raw.Certs.Etcd)
	add("aggregator-ca", b.raw.Certs.K8sAggregator)
	return expiries
}
