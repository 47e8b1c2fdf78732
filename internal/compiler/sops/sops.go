// Package sops reads and writes YAML files that are encrypted with SOPS. It is
// the only package that links the SOPS library, and its files are the ones that
// the sops program and Flux use.
//
// Keys are found as sops finds them, for example through SOPS_AGE_KEY_FILE.
// Plain text stays in memory.
package sops

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/stores/yaml"
	"github.com/getsops/sops/v3/version"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// ErrDamaged means that a file was changed after it was encrypted.
var ErrDamaged = errors.New("the file is damaged, or was edited without sops")

// NoKeyError means that no key at hand opens a file.
type NoKeyError struct {
	// Recipients are the public keys or key names that could.
	Recipients []string
}

func (e *NoKeyError) Error() string {
	return "no key at hand opens it; it is encrypted for " + strings.Join(e.Recipients, ", ")
}

func store() *yaml.Store { return yaml.NewStore(&config.YAMLStoreConfig{}) }

// IsEncrypted reports whether data is a YAML file that SOPS has encrypted.
func IsEncrypted(data []byte) bool {
	roots, _ := yamldoc.Parse(data)
	if len(roots) == 0 {
		return false
	}
	_, metadata := yamldoc.Lookup(roots[0], "sops")
	return metadata != nil && yamldoc.Text(metadata, "mac") != ""
}

// Decrypt returns the plain text of a file whose integrity it has checked. The
// error is ErrDamaged or a *NoKeyError: the library's own can quote values.
func Decrypt(data []byte) ([]byte, error) {
	tree, err := store().LoadEncryptedFile(yamldoc.Normalize(data))
	if err != nil {
		return nil, ErrDamaged
	}
	key, err := tree.Metadata.GetDataKey()
	if err != nil {
		missing := &NoKeyError{}
		for _, k := range slices.Concat(tree.Metadata.KeyGroups...) {
			missing.Recipients = append(missing.Recipients, k.ToString())
		}
		return nil, missing
	}

	cipher := aes.NewCipher()
	got, err := tree.Decrypt(key, cipher)
	if err != nil {
		return nil, ErrDamaged
	}
	want, err := cipher.Decrypt(tree.Metadata.MessageAuthenticationCode, key, tree.Metadata.LastModified.Format(time.RFC3339))
	if err != nil || want != got {
		return nil, ErrDamaged
	}
	plain, err := store().EmitPlainFile(tree.Branches)
	if err != nil {
		return nil, ErrDamaged
	}
	return plain, nil
}

// Policy says for whom a file is encrypted. The zero value has no recipients.
type Policy struct {
	// Source is the .sops.yaml whose rule applies, if one does.
	Source string
	rule   config.Config
}

// PolicyFor returns the creation rule that the nearest .sops.yaml has for path.
// It returns the zero Policy if there is no such file or rule.
func PolicyFor(path string) (Policy, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Policy{}, err
	}
	source, _ := config.FindConfigFile(path) // Its one error is "not found".
	if source == "" {
		return Policy{}, nil
	}
	rule, err := config.LoadCreationRuleForFile(source, path, nil)
	switch {
	case err != nil && strings.Contains(err.Error(), "no matching creation rules"):
		// The library has no error type for this.
		return Policy{}, nil
	case err != nil:
		return Policy{}, fmt.Errorf("read %s: %w", source, err)
	case rule == nil:
		return Policy{}, nil
	}
	return Policy{Source: source, rule: *rule}, nil
}

// HasRecipients reports whether anyone could read a file under this policy.
func (p *Policy) HasRecipients() bool { return len(slices.Concat(p.rule.KeyGroups...)) > 0 }

// AddAge adds an age recipient to those that the policy already has.
func (p *Policy) AddAge(recipient string) error {
	key, err := age.MasterKeyFromRecipient(recipient)
	if err != nil {
		// The value is not repeated, since a private key is an easy slip here.
		return errors.New(`not an age recipient: give the public key, which starts with "age1"`)
	}
	if len(p.rule.KeyGroups) == 0 {
		p.rule.KeyGroups = []sops.KeyGroup{nil}
	}
	group := &p.rule.KeyGroups[0]
	if !slices.ContainsFunc(*group, func(k keys.MasterKey) bool { return k.ToString() == key.ToString() }) {
		*group = append(*group, key)
	}
	return nil
}

// Encrypt encrypts a YAML file. A rule can exempt values from encryption, so
// the caller checks that what must be secret is.
func (p *Policy) Encrypt(plain []byte, now time.Time) ([]byte, error) {
	branches, err := store().LoadPlainFile(plain)
	if err != nil {
		return nil, errors.New("encrypt: the content is not YAML")
	}
	tree := sops.Tree{Branches: branches, Metadata: p.metadata(now)}
	key, errs := tree.GenerateDataKey()
	if len(errs) > 0 {
		return nil, fmt.Errorf("encrypt for the recipients: %w", errors.Join(errs...))
	}

	cipher := aes.NewCipher()
	mac, err := tree.Encrypt(key, cipher)
	if err != nil {
		return nil, fmt.Errorf("encrypt values: %w", err)
	}
	tree.Metadata.MessageAuthenticationCode, err = cipher.Encrypt(mac, key, tree.Metadata.LastModified.Format(time.RFC3339))
	if err != nil {
		return nil, fmt.Errorf("encrypt the checksum: %w", err)
	}
	return store().EmitEncryptedFile(tree)
}

func (p *Policy) metadata(now time.Time) sops.Metadata {
	r := &p.rule
	m := sops.Metadata{
		KeyGroups:               r.KeyGroups,
		ShamirThreshold:         r.ShamirThreshold,
		UnencryptedSuffix:       r.UnencryptedSuffix,
		EncryptedSuffix:         r.EncryptedSuffix,
		UnencryptedRegex:        r.UnencryptedRegex,
		EncryptedRegex:          r.EncryptedRegex,
		UnencryptedCommentRegex: r.UnencryptedCommentRegex,
		EncryptedCommentRegex:   r.EncryptedCommentRegex,
		MACOnlyEncrypted:        r.MACOnlyEncrypted,
		LastModified:            now.UTC(),
		Version:                 version.Version,
	}
	if r.UnencryptedSuffix+r.EncryptedSuffix+r.UnencryptedRegex+r.EncryptedRegex+r.UnencryptedCommentRegex+r.EncryptedCommentRegex == "" {
		m.UnencryptedSuffix = sops.DefaultUnencryptedSuffix
	}
	return m
}
