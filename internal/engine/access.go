package engine

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/authority"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/talos"
)

// credentialTTL is the life of the certificates that the engine issues itself.
// It stores none, so none can expire on a shelf.
const credentialTTL = time.Hour

// Access holds ready-made credentials, used instead of ones issued from the
// secrets. Any may be nil.
type Access struct {
	Talos      *TalosAccess
	Kubernetes *rest.Config
	// Issued are certificates that somebody else renews while the engine works.
	Issued struct{ Talos, Kubernetes *authority.Authority }
}

// KubernetesAccess is what a kubeconfig grants, with no file to read and no program to run.
type KubernetesAccess struct {
	Server     string `json:"server"`
	ServerName string `json:"serverName,omitempty"`
	// CA, Cert and Key are PEM.
	CA    []byte `json:"ca"`
	Cert  []byte `json:"cert,omitempty"`
	Key   []byte `json:"key,omitempty"`
	Token string `json:"token,omitempty"`
	// AsLemnos makes an admin's credentials act under Lemnos's own name, so that a cluster can tell the two apart.
	AsLemnos bool `json:"asLemnos,omitempty"`
}

// Config returns it for Access, or nil for nil.
func (a *KubernetesAccess) Config() *rest.Config {
	if a == nil {
		return nil
	}
	config := &rest.Config{Host: a.Server, BearerToken: a.Token, TLSClientConfig: rest.TLSClientConfig{ServerName: a.ServerName, CAData: a.CA, CertData: a.Cert, KeyData: a.Key}}
	if a.AsLemnos {
		config.Impersonate = rest.ImpersonationConfig{UserName: access.LemnosUser, Groups: []string{access.Masters}}
	}
	return config
}

// TalosAccess is what a talosconfig grants.
type TalosAccess struct {
	// CA is PEM.
	CA     []byte
	Client tls.Certificate
}

func (a *TalosAccess) authorities() []authority.Authority {
	return []authority.Authority{{CA: a.CA, Certificate: func() (*tls.Certificate, error) { return &a.Client, nil }}}
}

// authorities returns the CA of one API, and both while that is being rotated.
func (c Config) authorities(key secrets.Key, of func(*secrets.Bundle, run.Clock) authority.Authority) []authority.Authority {
	if r := c.Rotation; r != nil && r.Key == key {
		return []authority.Authority{of(r.From, c.Clock), of(r.To, c.Clock)}
	}
	return []authority.Authority{of(c.Secrets, c.Clock)}
}

func talosAuthority(b *secrets.Bundle, clock run.Clock) authority.Authority {
	return authority.Authority{CA: b.TalosCA(), Certificate: renewing(clock, func(now time.Time) (secrets.Credential, error) {
		return b.TalosClient(now, credentialTTL, "os:admin")
	})}
}

func kubernetesAuthority(b *secrets.Bundle, clock run.Clock) authority.Authority {
	return authority.Authority{CA: b.KubernetesCA(), Certificate: renewing(clock, func(now time.Time) (secrets.Credential, error) {
		return b.KubernetesClient(now, credentialTTL, access.LemnosUser, access.Masters)
	})}
}

// Expiries lists the CAs that are in use. A provided control plane has its own.
func Expiries(b *secrets.Bundle, provided bool) []secrets.Expiry {
	return slices.DeleteFunc(b.Expiries(), func(e secrets.Expiry) bool { return provided && e.Name != string(secrets.TalosCA) })
}

// expiries lists the CAs, and the certificate of a talosconfig.
func (c Config) expiries() (expiries []secrets.Expiry) {
	if c.Secrets != nil {
		expiries = Expiries(c.Secrets, c.Cluster.IsProvided())
	}
	if a := c.Access.Talos; a != nil && a.Client.Leaf != nil {
		expiries = append(expiries, secrets.Expiry{Name: "talosconfig", NotAfter: a.Client.Leaf.NotAfter})
	}
	return expiries
}

// renewing returns a source of certificates that issues a new one at half life.
func renewing(clock run.Clock, issue func(now time.Time) (secrets.Credential, error)) func() (*tls.Certificate, error) {
	var (
		mu      sync.Mutex
		current *tls.Certificate
		renewAt time.Time
	)
	return func() (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()

		// Wall time, because the monotonic clock stands still while a laptop sleeps.
		now := clock.Now().Round(0)
		if now.Before(renewAt) {
			return current, nil
		}
		credential, err := issue(now)
		if err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(credential.Cert, credential.Key)
		if err != nil {
			return nil, fmt.Errorf("load the issued certificate: %w", err)
		}
		current, renewAt = &pair, now.Add(credentialTTL/2)
		return current, nil
	}
}

// liveSecrets reads the secrets from the config of a control plane, into
// memory only. It returns nil if no control plane shows its config.
func liveSecrets(ctx context.Context, machines *talos.Client, c *cluster.Cluster) (*secrets.Bundle, error) {
	defer machines.Close()
	for _, n := range c.ControlPlanes() {
		m := machines.Look(ctx, n.Address)
		if m.Config == nil || !m.ControlPlane {
			continue
		}
		bundle, err := secrets.Parse(m.Config.SecretsBundle())
		if err != nil {
			return nil, fmt.Errorf("read the cluster's secrets from %s: %w", n.Name, err)
		}
		if c.CAFingerprint != "" && c.CAFingerprint != bundle.Fingerprint() {
			return nil, fmt.Errorf("%s has the CA %s, but the spec pins %s: the credentials are for another cluster", n.Name, bundle.Fingerprint(), c.CAFingerprint)
		}
		return bundle, nil
	}
	return nil, nil //nolint:nilnil // having no secrets is a mode of the engine
}
