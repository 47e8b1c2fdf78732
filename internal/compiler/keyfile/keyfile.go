// Package keyfile rewrites a project's secrets, for a rotation or a restore, and
// exports a management cluster's.
//
// Every write is atomic, honours .sops.yaml and keeps all recipients. A project's
// is durable too, and made only once it has been shown to open with a key at hand.
package keyfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// Options add to how the secrets are encrypted now.
type Options struct {
	AgeRecipients []string
	// NoEncrypt lets secrets that are in plain text stay so.
	NoEncrypt bool
	Now       func() time.Time
}

// Files are the secrets of one project.
type Files struct {
	project *load.Project
	policy  sops.Policy
	now     func() time.Time
}

// Open works out how the secrets will be written, and writes nothing.
func Open(project *load.Project, o Options) (*Files, error) {
	f, path := &Files{project: project, now: o.Now}, project.SecretsFile
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file, so new keys cannot be kept in it", path)
	}
	for _, existing := range []string{path, load.RotationFile(path)} {
		data, _ := files.Read(existing, yamldoc.MaxSize) // The loader has reported any that cannot be read.
		if policy, err := sops.PolicyOf(data); err == nil {
			f.policy.Merge(&policy)
		}
	}
	if o.NoEncrypt && f.policy.HasRecipients() {
		return nil, fmt.Errorf("%s is encrypted and stays so; leave out --no-encrypt", path)
	}

	// A rotation that has begun in plain text has had that choice made.
	plain := o.NoEncrypt || project.Rotation != nil && !project.SecretsLost && !f.policy.HasRecipients()
	if !plain {
		rule, err := sops.PolicyFor(path)
		if err != nil {
			return nil, err
		}
		f.policy.Merge(&rule)
	}
	for _, recipient := range o.AgeRecipients {
		if err := f.policy.AddAge(recipient); err != nil {
			return nil, fmt.Errorf("--age: %w", err)
		}
	}
	if !plain && !f.policy.HasRecipients() {
		return nil, fmt.Errorf("%s would hold the keys in plain text: pass --age RECIPIENT to encrypt it, or --no-encrypt", path)
	}
	_, err := f.sealBundle(project.Secrets)
	return f, err
}

// Stage keeps a rotation's old and new keys beside the secrets.
func (f *Files) Stage(r *secrets.Rotation) error {
	data, err := r.Marshal()
	if err == nil {
		data, err = f.seal(f.policy.Whole(), load.RotationFile(f.project.SecretsFile), data, slices.Concat(r.From.Values(), r.To.Values()))
	}
	if err != nil {
		return err
	}
	return replace(load.RotationFile(f.project.SecretsFile), data, files.Private)
}

// Promote makes a rotation's new keys the secrets, and moves the cluster file's
// pin of the CA with them.
func (f *Files) Promote(r *secrets.Rotation) error {
	current, err := f.stored()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		current = r.From
	case err != nil:
		return fmt.Errorf("read %s back: %w", f.project.SecretsFile, err)
	case !current.Equal(r.From) && !current.Equal(r.To):
		return fmt.Errorf("%s has been replaced with other secrets; put the cluster's own back", f.project.SecretsFile)
	}
	if err := f.repin(r.From.Fingerprint(), r.To.Fingerprint()); err != nil || current.Equal(r.To) {
		return err
	}
	data, err := f.sealBundle(r.To)
	if err != nil {
		return err
	}
	return replace(f.project.SecretsFile, data, files.Private)
}

func (f *Files) stored() (*secrets.Bundle, error) {
	data, err := files.Read(f.project.SecretsFile, yamldoc.MaxSize)
	if err == nil {
		data, err = opened(data)
	}
	if err != nil {
		return nil, err
	}
	return secrets.Parse(data)
}

// Drop removes what Stage wrote. It promotes again first, since a checkout may
// have put the old secrets back while the rotation ran.
func (f *Files) Drop(r *secrets.Rotation) error {
	if err := f.Promote(r); err != nil {
		return err
	}
	if err := os.Remove(load.RotationFile(f.project.SecretsFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Create writes the secrets of a project that has lost its file, and returns its path.
func (f *Files) Create() (string, error) {
	path := f.project.SecretsFile
	if !f.policy.HasRecipients() && filepath.Base(path) == load.EncryptedSecretsFile && !f.project.SecretsNamed {
		path = filepath.Join(filepath.Dir(path), load.PlainSecretsFile)
	}
	data, err := f.sealBundle(f.project.Secrets)
	if err != nil {
		return "", err
	}
	// The secrets come last, since with them the project no longer counts as lost.
	if f.project.SecretsFile = path; f.project.Rotation != nil {
		if err := f.Stage(f.project.Rotation); err != nil {
			return "", err
		}
	}
	return path, files.Create(path, data, files.Private)
}

// Plain reports whether the secrets are written in plain text.
func (f *Files) Plain() bool { return !f.policy.HasRecipients() }

func (f *Files) repin(from, to string) error {
	if from == to || f.project.Cluster.CAFingerprint != from {
		return nil
	}
	path := f.project.File
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	text, err := files.Read(path, yamldoc.MaxSize)
	if err != nil {
		return err
	}
	pin := regexp.MustCompile("(?i)" + from)
	switch {
	case pin.Match(text):
		return replace(path, pin.ReplaceAll(text, []byte(to)), info.Mode().Perm())
	case bytes.Contains(text, []byte(to)):
		return nil
	}
	return fmt.Errorf("%s pins the old CA in a form that cannot be rewritten: set its caFingerprint to %s, and run this again", path, to)
}

func (f *Files) sealBundle(bundle *secrets.Bundle) ([]byte, error) {
	data, err := bundle.Marshal()
	if err != nil {
		return nil, err
	}
	return f.seal(f.policy, f.project.SecretsFile, data, bundle.Values())
}

func (f *Files) seal(policy sops.Policy, path string, data []byte, values []string) ([]byte, error) {
	data, err := encrypt(policy, path, data, values, f.now())
	if err != nil || !policy.HasRecipients() {
		return data, err
	}
	if _, err := sops.Decrypt(data); err != nil {
		return nil, fmt.Errorf("%s could not be read back: %w", path, err)
	}
	return data, nil
}

// encrypt returns the content of the file at path, in which none of values is readable
// unless the policy has no recipients.
func encrypt(policy sops.Policy, path string, data []byte, values []string, now time.Time) (_ []byte, err error) {
	// The sops program takes the format from the name.
	format := "secrets.yaml"
	if filepath.Ext(path) == ".json" {
		format = path
		if data, err = yaml.YAMLToJSON(data); err != nil {
			return nil, errors.New("the secrets cannot be written as JSON")
		}
	}
	if !policy.HasRecipients() {
		return data, nil
	}
	if data, err = policy.EncryptAs(format, data, now); err != nil {
		return nil, fmt.Errorf("encrypt %s: %w", path, err)
	}
	if slices.ContainsFunc(values, func(v string) bool { return bytes.Contains(data, []byte(v)) }) {
		return nil, fmt.Errorf("the SOPS rule for %s would leave secrets in plain text; give it one without encrypted_regex or the like", path)
	}
	return data, nil
}

// replace writes through a symbolic link, and waits for the directory too: a
// key that a power cut could take back must not reach a machine.
func replace(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := files.Replace(path, data, mode); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
