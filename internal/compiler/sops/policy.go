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
	"github.com/getsops/sops/v3/stores/json"
	"github.com/getsops/sops/v3/version"

	"lemnos.dev/lemnos/internal/yamldoc"
)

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

// PolicyOf returns the recipients and rules of an encrypted YAML or JSON file.
// It needs no key. The error is ErrDamaged.
func PolicyOf(encrypted []byte) (Policy, error) {
	tree, err := store().LoadEncryptedFile(yamldoc.Normalize(encrypted))
	if err != nil {
		return Policy{}, ErrDamaged
	}
	m := &tree.Metadata
	return Policy{rule: config.Config{
		KeyGroups:               m.KeyGroups,
		ShamirThreshold:         m.ShamirThreshold,
		UnencryptedSuffix:       m.UnencryptedSuffix,
		EncryptedSuffix:         m.EncryptedSuffix,
		UnencryptedRegex:        m.UnencryptedRegex,
		EncryptedRegex:          m.EncryptedRegex,
		UnencryptedCommentRegex: m.UnencryptedCommentRegex,
		EncryptedCommentRegex:   m.EncryptedCommentRegex,
		MACOnlyEncrypted:        m.MACOnlyEncrypted,
	}}, nil
}

// Whole returns the policy without its rules on which values stay readable.
func (p *Policy) Whole() Policy {
	return Policy{Source: p.Source, rule: config.Config{KeyGroups: p.rule.KeyGroups, ShamirThreshold: p.rule.ShamirThreshold}}
}

// ForSecret returns the policy with the rule that Flux needs for a Kubernetes
// Secret: its entries are encrypted, and the rest stays readable.
func (p *Policy) ForSecret() Policy {
	policy := p.Whole()
	policy.rule.EncryptedRegex = "^(data|stringData)$"
	return policy
}

// Recipients returns the public keys or key names, sorted.
func (p *Policy) Recipients() []string { return names(slices.Concat(p.rule.KeyGroups...)) }

// SameRecipients reports whether the same keys open a file under either policy.
func (p *Policy) SameRecipients(other *Policy) bool {
	return p.threshold() == other.threshold() &&
		slices.EqualFunc(p.rule.KeyGroups, other.rule.KeyGroups, func(a, b sops.KeyGroup) bool { return slices.Equal(names(a), names(b)) })
}

// threshold is how many groups must come together. Unset, it means all of them.
func (p *Policy) threshold() int {
	if len(p.rule.KeyGroups) > 1 && p.rule.ShamirThreshold > 0 {
		return p.rule.ShamirThreshold
	}
	return len(p.rule.KeyGroups)
}

func names(group sops.KeyGroup) []string {
	out := make([]string, len(group))
	for i, key := range group {
		out[i] = key.ToString()
	}
	slices.Sort(out)
	return slices.Compact(out)
}

// Merge is Include, except that a policy without recipients becomes the other.
func (p *Policy) Merge(other *Policy) {
	if p.HasRecipients() {
		p.Include(other)
	} else {
		*p = *other
	}
}

// Include adds the recipients of another policy. Where either splits its key
// among groups it adds none, since that would change who must come together.
func (p *Policy) Include(other *Policy) {
	if len(p.rule.KeyGroups) > 1 || len(other.rule.KeyGroups) != 1 {
		return
	}
	for _, key := range other.rule.KeyGroups[0] {
		p.add(key)
	}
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
	p.add(key)
	return nil
}

func (p *Policy) add(key keys.MasterKey) {
	// Copies of a policy share their groups.
	groups := slices.Clone(p.rule.KeyGroups)
	if len(groups) == 0 {
		groups = []sops.KeyGroup{nil}
	}
	if !slices.ContainsFunc(groups[0], func(k keys.MasterKey) bool { return k.ToString() == key.ToString() }) {
		groups[0] = append(slices.Clip(groups[0]), key)
	}
	p.rule.KeyGroups = groups
}

// Encrypt encrypts a YAML file. A rule can exempt values from encryption, so
// the caller checks that what must be secret is.
func (p *Policy) Encrypt(plain []byte, now time.Time) ([]byte, error) {
	return p.encrypt(store(), plain, now)
}

// EncryptAs encrypts a file in the format that sops takes from its name: YAML,
// JSON, or else one opaque value.
func (p *Policy) EncryptAs(name string, plain []byte, now time.Time) ([]byte, error) {
	indent := config.NewStoresConfig()
	switch filepath.Ext(name) {
	case ".yaml", ".yml":
		return p.Encrypt(plain, now)
	case ".json":
		return p.encrypt(json.NewStore(&indent.JSON), plain, now)
	}
	whole := p.Whole()
	return whole.encrypt(json.NewBinaryStore(&indent.JSONBinary), plain, now)
}

func (p *Policy) encrypt(format sops.Store, plain []byte, now time.Time) ([]byte, error) {
	branches, err := format.LoadPlainFile(plain)
	if err != nil || len(branches) == 0 {
		// The library's message can quote the content.
		return nil, errors.New("SOPS can encrypt only a mapping, and the content is not one")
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
	return format.EmitEncryptedFile(tree)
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
