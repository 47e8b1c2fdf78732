// Package secrets holds a cluster's certificate authorities and tokens, in the
// format of `talosctl gen secrets`, and issues short-lived credentials.
//
// It does no I/O apart from reading randomness. Only Generate makes new
// secrets. A Bundle never changes, and neither fmt, JSON nor any error from
// this package reveals its content.
package secrets

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/config"
	machinery "github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/version"
)

// Bundle is one cluster's secrets.
type Bundle struct {
	raw         *machinery.Bundle
	fingerprint string
}

// Generate makes the secrets of a new cluster. The contract picks key types.
func Generate(now time.Time, contract version.Version) (*Bundle, error) {
	raw, err := machinery.NewBundle(
		machinery.NewFixedClock(now.Add(-clockSkew)),
		&config.VersionContract{Major: contract.Major, Minor: contract.Minor},
	)
	if err != nil {
		return nil, fmt.Errorf("generate secrets: %w", err)
	}
	return wrap(raw)
}

// Parse reads a complete bundle. It never fills in what is missing.
func Parse(data []byte) (*Bundle, error) {
	var raw machinery.Bundle
	if err := yaml.Unmarshal(data, &raw); err != nil {
		// The decoder's message can quote a key, so it is left out.
		return nil, errors.New("not in the format of `talosctl gen secrets`")
	}
	return wrap(&raw)
}

func wrap(raw *machinery.Bundle) (*Bundle, error) {
	if bad := unusable(raw); len(bad) > 0 {
		return nil, fmt.Errorf("missing or damaged: %s", strings.Join(bad, ", "))
	}
	ca, err := raw.Certs.OS.GetCert()
	if err != nil {
		return nil, fmt.Errorf("read the Talos CA: %w", err)
	}
	sum := sha256.Sum256(ca.Raw)
	return &Bundle{raw: raw, fingerprint: "sha256:" + hex.EncodeToString(sum[:])}, nil
}

// unusable names the entries that a cluster cannot work with. Machinery's own
// check refuses two encryption keys, which a long-lived cluster can have.
func unusable(raw *machinery.Bundle) []string {
	cluster, tokens, certs := deref(raw.Cluster), deref(raw.Secrets), deref(raw.Certs)
	var bad []string
	for _, entry := range []struct {
		name string
		ok   bool
	}{
		{"cluster.id", cluster.ID != ""},
		{"cluster.secret", cluster.Secret != ""},
		{"secrets.bootstraptoken", strings.Count(tokens.BootstrapToken, ".") == 1},
		{"secrets.secretboxencryptionsecret", tokens.SecretboxEncryptionSecret != "" || tokens.AESCBCEncryptionSecret != ""},
		{"trustdinfo.token", deref(raw.TrustdInfo).Token != ""},
		{"certs.etcd", usableCA(certs.Etcd)},
		{"certs.k8s", usableCA(certs.K8s)},
		{"certs.k8saggregator", usableCA(certs.K8sAggregator)},
		{"certs.k8sserviceaccount", usableKey(certs.K8sServiceAccount)},
		{"certs.os", usableCA(certs.OS)},
	} {
		if !entry.ok {
			bad = append(bad, entry.name)
		}
	}
	return bad
}

func usableCA(ca *x509.PEMEncodedCertificateAndKey) bool {
	if ca == nil {
		return false
	}
	_, err := x509.NewCertificateAuthorityFromCertificateAndKey(ca)
	return err == nil
}

func usableKey(key *x509.PEMEncodedKey) bool {
	if key == nil {
		return false
	}
	_, err := key.GetKey()
	return err == nil
}

func deref[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// Marshal returns the bundle in plain text, as Parse and talosctl read it.
func (b *Bundle) Marshal() ([]byte, error) {
	data, err := yaml.Marshal(b.raw)
	if err != nil {
		return nil, fmt.Errorf("encode secrets: %w", err)
	}
	return data, nil
}

// Machinery exposes the content for generating machine configs. The caller
// must neither change nor print it.
func (b *Bundle) Machinery() *machinery.Bundle { return b.raw }

// Fingerprint identifies the Talos CA as "sha256:" and the hex digest of its
// certificate. It is public.
func (b *Bundle) Fingerprint() string { return b.fingerprint }

// ClusterID returns the identifier that every machine of the cluster carries.
func (b *Bundle) ClusterID() string { return b.raw.Cluster.ID }

// TalosCA returns the PEM certificate of the Talos API's authority.
func (b *Bundle) TalosCA() []byte { return bytes.Clone(b.raw.Certs.OS.Crt) }

// KubernetesCA returns the PEM certificate of the Kubernetes API's authority.
func (b *Bundle) KubernetesCA() []byte { return bytes.Clone(b.raw.Certs.K8s.Crt) }

// Values returns every secret as it appears in a machine config, for
// redaction. Certificates and the cluster ID are not secret.
func (b *Bundle) Values() []string {
	values := []string{
		b.raw.Cluster.Secret,
		b.raw.Secrets.BootstrapToken,
		b.raw.Secrets.SecretboxEncryptionSecret,
		b.raw.Secrets.AESCBCEncryptionSecret,
		b.raw.TrustdInfo.Token,
	}
	c := b.raw.Certs
	for _, key := range [][]byte{c.OS.Key, c.K8s.Key, c.K8sAggregator.Key, c.K8sServiceAccount.Key, c.Etcd.Key} {
		values = append(values, base64.StdEncoding.EncodeToString(key))
	}
	return slices.DeleteFunc(values, func(v string) bool { return v == "" })
}

// Format prints the fingerprint alone, whatever the verb.
func (b Bundle) Format(f fmt.State, _ rune) {
	_, _ = io.WriteString(f, "secrets("+b.fingerprint+")")
}
