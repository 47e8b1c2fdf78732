package keyfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/siderolabs/crypto/x509"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// Export is secrets from a management cluster, on their way to a file. Unlike a
// project's own, they may be encrypted for others alone.
type Export struct {
	Options

	Secrets *secrets.Bundle
	// Entry, if set, makes the file the manifest of a Secret.
	Entry *Entry
	// Overwrite lets a file lose keys that differ from Secrets.
	Overwrite bool
}

// Entry is a place in a Secret.
type Entry struct{ Namespace, Name, Key string }

// Text returns the file, encrypted like a secrets file in the working directory.
func (e *Export) Text() ([]byte, error) {
	policy, err := e.policy(load.EncryptedSecretsFile, sops.Policy{})
	if err != nil {
		return nil, err
	}
	return e.encode(load.EncryptedSecretsFile, policy, nil)
}

// leadingComments matches those that are not encrypted.
var leadingComments = regexp.MustCompile(`\A(# .*\n)*`)

// Write creates or refreshes a file, and reports whether it had to. It replaces
// only what it can show to be the same cluster's secrets.
func (e *Export) Write(path string) (changed bool, err error) {
	old, err := readExisting(path)
	if err != nil {
		return false, err
	}
	before, _ := sops.PolicyOf(old) // A plain file has none.
	policy, err := e.policy(path, before)
	if err != nil {
		return false, err
	}
	var manifest *Manifest
	if len(old) > 0 {
		var stored *secrets.Bundle
		if stored, manifest, err = e.decode(old); err == nil {
			err = e.mayReplace(stored)
		}
		if err != nil {
			return false, fmt.Errorf("%s was left alone: %w", path, err)
		}
		if stored.Equal(e.Secrets) && policy.SameRecipients(&before) {
			return false, nil
		}
	}
	text, err := e.encode(path, policy, manifest)
	if err != nil {
		return false, err
	}
	if manifest != nil {
		// They can say whose file this is.
		text = append(bytes.Clone(leadingComments.Find(old)), text...)
	}
	if err := os.MkdirAll(filepath.Dir(path), files.PublicDir); err != nil {
		return false, err
	}
	if old == nil {
		return true, files.Create(path, text, files.Private)
	}
	return true, replace(path, text, files.Private)
}

// readExisting returns nil only if there is no such file.
func readExisting(path string) ([]byte, error) {
	if _, err := os.Lstat(load.RotationFile(path)); err == nil {
		return nil, fmt.Errorf("%s shows that a rotation of these secrets is under way: finish it first, with lemnos rotate", load.RotationFile(path))
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	}
	text, err := files.Read(path, yamldoc.MaxSize)
	if err != nil {
		return nil, fmt.Errorf("%s was left alone: %w", path, err)
	}
	return append([]byte{}, yamldoc.Normalize(text)...), nil
}

// policy adds to that of the file as it is.
func (e *Export) policy(path string, policy sops.Policy) (sops.Policy, error) {
	if e.NoEncrypt && policy.HasRecipients() {
		return policy, fmt.Errorf("%s is encrypted and stays so; leave out --no-encrypt", path)
	} else if e.NoEncrypt {
		return policy, nil
	}
	rule, err := sops.PolicyFor(path)
	if err != nil {
		return policy, err
	}
	policy.Merge(&rule)
	for _, recipient := range e.AgeRecipients {
		if err := policy.AddAge(recipient); err != nil {
			return policy, fmt.Errorf("--age: %w", err)
		}
	}
	if !policy.HasRecipients() {
		return policy, errors.New("the secrets would be in plain text: pass --age RECIPIENT or add a rule to .sops.yaml to encrypt them, or pass --no-encrypt")
	}
	return policy, nil
}

func (e *Export) decode(text []byte) (stored *secrets.Bundle, m *Manifest, err error) {
	if e.Entry == nil {
		if text, err = opened(text); err != nil {
			return nil, nil, err
		}
		if _, err := ParseManifest(text); err == nil {
			return nil, nil, errors.New("it holds a Secret; to refresh that, pass --manifest")
		}
	} else {
		if m, err = ParseManifest(text); err != nil {
			return nil, nil, err
		}
		// A kustomization can supply the namespace.
		if m.Name != e.Entry.Name || cmp.Or(m.Namespace, e.Entry.Namespace) != e.Entry.Namespace {
			return nil, nil, fmt.Errorf("it holds another Secret than %s/%s", e.Entry.Namespace, e.Entry.Name)
		}
		text = m.Data[e.Entry.Key]
	}
	if stored, err = secrets.Parse(text); err != nil {
		return nil, nil, fmt.Errorf("it does not hold a cluster's secrets: %w", err)
	}
	return stored, m, nil
}

// encode keeps whatever else an earlier manifest has.
func (e *Export) encode(path string, policy sops.Policy, m *Manifest) ([]byte, error) {
	text, err := e.Secrets.Marshal()
	if err != nil {
		return nil, err
	}
	if e.Entry == nil {
		return encrypt(policy, path, text, e.Secrets.Values(), e.Now())
	}
	m = cmp.Or(m, NewManifest(e.Entry.Namespace, e.Entry.Name, map[string][]byte{}))
	m.Data[e.Entry.Key] = text
	if text, err = m.Marshal(); err != nil || !policy.HasRecipients() {
		return text, err
	}
	policy = policy.ForSecret()
	return policy.Encrypt(text, e.Now())
}

// mayReplace asks for consent where keys differ, since a token or a signing key
// does not show which of two is the newer.
func (e *Export) mayReplace(stored *secrets.Bundle) error {
	err := CheckReplacement(stored, e.Secrets)
	if keys := stored.Differences(e.Secrets); err == nil && len(keys) > 0 && !e.Overwrite {
		return fmt.Errorf("its %s is not the operator's; if the cluster does not use it, pass --overwrite", keys[0])
	}
	return err
}

// CheckReplacement returns an error if writing next over stored could lose keys
// that some cluster depends on.
func CheckReplacement(stored, next *secrets.Bundle) error {
	if stored.ClusterID() != next.ClusterID() {
		return errors.New("it holds the secrets of another cluster; if that is gone, remove the file")
	}
	have, get := stored.Machinery().Certs, next.Machinery().Certs
	if isNewer(have.OS, get.OS) || isNewer(have.K8s, get.K8s) {
		return errors.New("it holds a newer CA, as after a rotation; if the cluster does not use that, remove the file")
	}
	return nil
}

func isNewer(a, b *x509.PEMEncodedCertificateAndKey) bool {
	first, errA := a.GetCert()
	second, errB := b.GetCert()
	return errA == nil && errB == nil && first.NotBefore.After(second.NotBefore)
}
