package secrets

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/siderolabs/crypto/x509"
	machinery "github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/version"
)

// RotationFormat is the version of a stored Rotation.
const RotationFormat = 1

// Key names what a rotation replaces.
type Key string

// What can be rotated.
const (
	TalosCA        Key = "talos-ca"
	KubernetesCA   Key = "kubernetes-ca"
	ServiceAccount Key = "service-account"
	Tokens         Key = "tokens"
)

// Keys lists what can be rotated.
func Keys() []Key { return []Key{TalosCA, KubernetesCA, ServiceAccount, Tokens} }

// EncryptionKeyStays says why the key that encrypts Secrets is never changed.
const EncryptionKeyStays = "Talos holds only one key for encrypting Secrets, so with a new one " +
	"Kubernetes could read none of the Secrets that it has stored, nor those in any backup"

// ParseKey reads the name of a Key, and says why others cannot be rotated.
func ParseKey(name string) (Key, error) {
	switch {
	case slices.Contains(Keys(), Key(name)):
		return Key(name), nil
	case strings.Contains(name, "encryption") || strings.Contains(name, "secretbox") || strings.Contains(name, "aescbc") || name == "secrets":
		return "", fmt.Errorf("%s cannot be rotated: %s", name, EncryptionKeyStays)
	case name == "etcd-ca" || name == "aggregator-ca":
		return "", fmt.Errorf("%s cannot be rotated: Talos cannot trust two of them at once, so control planes would refuse each other half way", name)
	}
	return "", fmt.Errorf("cannot rotate %q: choose from %s, %s, %s and %s", name, TalosCA, KubernetesCA, ServiceAccount, Tokens)
}

// Rotation is a cluster's secrets before and after one Key is replaced.
type Rotation struct {
	Key      Key
	From, To *Bundle
}

// Rotate makes a new key. Everything else in the bundle stays.
func (b *Bundle) Rotate(key Key, now time.Time) (*Rotation, error) {
	// The contract decides only whether the service account key is RSA.
	contract := version.Version{Major: 1, Minor: 6}
	if old, _ := b.raw.Certs.K8sServiceAccount.GetKey(); key == ServiceAccount && isRSA(old) {
		contract = version.NewestContract()
	}
	fresh, err := Generate(now, contract)
	if err != nil {
		return nil, err
	}

	certs, tokens, trustd := *b.raw.Certs, *b.raw.Secrets, b.raw.TrustdInfo
	switch key {
	case TalosCA:
		certs.OS = fresh.raw.Certs.OS
	case KubernetesCA:
		certs.K8s = fresh.raw.Certs.K8s
	case ServiceAccount:
		certs.K8sServiceAccount = fresh.raw.Certs.K8sServiceAccount
	case Tokens:
		tokens.BootstrapToken, trustd = fresh.raw.Secrets.BootstrapToken, fresh.raw.TrustdInfo
	default:
		return nil, fmt.Errorf("cannot rotate %q", key)
	}
	to, err := wrap(&machinery.Bundle{Clock: b.raw.Clock, Cluster: b.raw.Cluster, Secrets: &tokens, TrustdInfo: trustd, Certs: &certs})
	if err != nil {
		return nil, err
	}
	return &Rotation{Key: key, From: b, To: to}, nil
}

func isRSA(key x509.Key) bool {
	_, is := key.(*x509.RSAKey)
	return is
}

// ID tells one rotation from any other. It is public.
func (r *Rotation) ID() string {
	sum := sha256.Sum256([]byte(strings.Join(r.To.Values(), "\n")))
	return hex.EncodeToString(sum[:8])
}

// Format prints no secret, whatever the verb.
func (r Rotation) Format(f fmt.State, _ rune) {
	_, _ = io.WriteString(f, "rotation("+string(r.Key)+")")
}

type storedRotation struct {
	Format   int               `yaml:"format"`
	Rotating Key               `yaml:"rotating"`
	From     *machinery.Bundle `yaml:"from"`
	To       *machinery.Bundle `yaml:"to"`
}

// Marshal returns the rotation in plain text, as ParseRotation reads it.
func (r *Rotation) Marshal() ([]byte, error) {
	data, err := yaml.Marshal(storedRotation{Format: RotationFormat, Rotating: r.Key, From: r.From.raw, To: r.To.raw})
	if err != nil {
		return nil, fmt.Errorf("encode the new keys: %w", err)
	}
	return data, nil
}

// ParseRotation reads what Marshal wrote.
func ParseRotation(data []byte) (*Rotation, error) {
	var stored storedRotation
	// The decoder's message can quote a key, so it is left out.
	switch err := yaml.Unmarshal(data, &stored); {
	case stored.Format > RotationFormat:
		return nil, fmt.Errorf("it has format %d, and this release reads format %d", stored.Format, RotationFormat)
	case err != nil || stored.Format < 1 || stored.From == nil || stored.To == nil || !slices.Contains(Keys(), stored.Rotating):
		return nil, errors.New("it is not what `lemnos rotate` writes")
	}
	from, fromErr := wrap(stored.From)
	to, toErr := wrap(stored.To)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	return &Rotation{Key: stored.Rotating, From: from, To: to}, nil
}

// Differences lists the keys in which two bundles differ.
func (b *Bundle) Differences(other *Bundle) (keys []Key) {
	ours, theirs := b.raw, other.raw
	for i, same := range []bool{
		bytes.Equal(ours.Certs.OS.Crt, theirs.Certs.OS.Crt),
		bytes.Equal(ours.Certs.K8s.Crt, theirs.Certs.K8s.Crt),
		bytes.Equal(ours.Certs.K8sServiceAccount.Key, theirs.Certs.K8sServiceAccount.Key),
		ours.Secrets.BootstrapToken == theirs.Secrets.BootstrapToken && ours.TrustdInfo.Token == theirs.TrustdInfo.Token,
	} {
		if !same {
			keys = append(keys, Keys()[i])
		}
	}
	return keys
}

// Equal reports whether two bundles hold the same secrets.
func (b *Bundle) Equal(other *Bundle) bool {
	return b.ClusterID() == other.ClusterID() && len(b.Differences(other)) == 0 && slices.Equal(b.Values(), other.Values())
}

// BootstrapTokenID returns the public half of the token that kubelets join with.
func (b *Bundle) BootstrapTokenID() string {
	id, _, _ := strings.Cut(b.raw.Secrets.BootstrapToken, ".")
	return id
}

// SigningKeyID returns the ID under which an API server lists the key that
// signs service account tokens.
func (b *Bundle) SigningKeyID() string {
	key, _ := b.raw.Certs.K8sServiceAccount.GetKey() // Parse has read it.
	public, _ := pem.Decode(key.GetPublicKeyPEM())
	sum := sha256.Sum256(public.Bytes)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}
