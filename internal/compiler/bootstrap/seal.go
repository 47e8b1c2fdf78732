package bootstrap

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/compiler/keyfile"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/diag"
)

// Stream returns the Secrets and the TalosCluster as one file, which is encrypted
// like one beside the cluster file. SOPS checks a file as a whole, so it could
// not decrypt documents that were encrypted one by one.
func (o *Output) Stream() ([]byte, error) {
	var documents [][]byte
	if !o.options.Load.NoSecrets {
		for _, m := range o.Secrets {
			text, err := m.Marshal()
			if err != nil {
				return nil, err
			}
			documents = append(documents, text)
		}
	}
	plain := len(documents) == 0 || o.options.NoEncrypt
	for _, p := range o.Hardening {
		text, err := yaml.Marshal(p)
		if err != nil {
			return nil, fmt.Errorf("encode the HardeningProfile %s: %w", p.Name, err)
		}
		documents = append(documents, text)
	}
	// They go first, so that the operator never sees the cluster without them.
	for _, np := range o.NodePools {
		text, err := yaml.Marshal(np)
		if err != nil {
			return nil, fmt.Errorf("encode the NodePool %s: %w", np.Name, err)
		}
		documents = append(documents, text)
	}
	cluster, err := yaml.Marshal(o.Cluster)
	if err != nil {
		return nil, fmt.Errorf("encode the TalosCluster: %w", err)
	}
	stream := bytes.Join(append(documents, cluster), []byte("---\n"))
	if plain {
		return stream, nil
	}
	policy, err := o.policy(filepath.Join(o.project.Dir, secretFile(o.Secrets[0].Name, true)))
	if err != nil {
		return nil, err
	}
	return policy.Encrypt(stream, o.options.Now)
}

// policy says for whom the Secret at path is encrypted.
func (o *Output) policy(path string) (sops.Policy, error) {
	policy, err := sops.PolicyFor(path)
	if err != nil {
		return policy, err
	}
	policy.Merge(&o.project.SecretsPolicy)
	for _, recipient := range o.options.AgeRecipients {
		if err := policy.AddAge(recipient); err != nil {
			return policy, fmt.Errorf("--age: %w", err)
		}
	}
	if !policy.HasRecipients() {
		return policy, errors.New("the Secrets would be in plain text: pass --age RECIPIENT or add a rule to .sops.yaml to encrypt them, or pass --no-encrypt")
	}
	return policy.ForSecret(), nil
}

// seal returns what follows the header in the file of a Secret. That is old, if
// it still has the right content and recipients.
func (o *Output) seal(m *keyfile.Manifest, path string, old []byte) ([]byte, error) {
	plain, err := m.Marshal()
	if err != nil || o.options.NoEncrypt {
		return plain, err
	}
	policy, err := o.policy(path)
	if err != nil {
		return nil, err
	}
	if before, err := sops.PolicyOf(old); err == nil {
		if policy.SameRecipients(&before) && o.holds(old, m, plain, path) {
			return old, nil
		}
		kept := policy.Recipients()
		if lost := slices.DeleteFunc(before.Recipients(), func(r string) bool { return slices.Contains(kept, r) }); len(lost) > 0 {
			o.Warnings.Add(diag.Warnf("", "no longer encrypted for %s", strings.Join(lost, ", ")).
				WithFix("To keep a recipient, pass it with --age every time, or add it to .sops.yaml.").At(path, 0))
		}
	}
	sealed, err := policy.Encrypt(plain, o.options.Now)
	if err != nil {
		return nil, fmt.Errorf("encrypt %s: %w", path, err)
	}
	return append(o.stamp(plain, sealed), sealed...), nil
}

// holds reports whether an encrypted file is known to hold a Secret.
func (o *Output) holds(old []byte, m *keyfile.Manifest, plain []byte, path string) bool {
	_, sealed, _ := bytes.Cut(old, []byte("\n"))
	if stamp := o.stamp(plain, sealed); stamp != nil && bytes.HasPrefix(old, stamp) {
		return true
	}
	stored, err := keyfile.ParseManifest(old)
	if _, noKey := errors.AsType[*sops.NoKeyError](err); noKey && o.project.Secrets == nil {
		o.Warnings.Add(diag.Warnf("", "no key at hand opens it, so it counts as changed").WithFix("Add a recipient whose key you have.").At(path, 0))
	}
	return err == nil && stored.Equal(m)
}

// stamp is a comment that ties ciphertext to its content, so that a Secret which
// only Flux can decrypt is still known to be unchanged. It is keyed with one of
// the cluster's secrets, since a plain digest would let a password be guessed.
func (o *Output) stamp(plain, sealed []byte) []byte {
	if o.project.Secrets == nil {
		return nil
	}
	mac := hmac.New(sha256.New, []byte(o.project.Secrets.Machinery().Cluster.Secret))
	mac.Write(plain)
	mac.Write(sealed)
	return fmt.Appendf(nil, "# stamp: %x\n", mac.Sum(nil))
}
