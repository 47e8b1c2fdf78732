// Package scaffold starts a new cluster: a cluster file and fresh secrets.
//
// It checks everything before it writes, never overwrites a file, and writes
// either both files or neither.
package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/secrets"
)

// DefaultDisk is the install disk of a new cluster.
const DefaultDisk = "/dev/sda"

// Options describes a new cluster, in the text that the user typed.
type Options struct {
	Name, Dir string

	Endpoint, VIP          string
	ControlPlanes, Workers []string
	// Talos, Kubernetes and Disk have defaults.
	Talos, Kubernetes, Disk string

	// AgeRecipients are added to any that .sops.yaml names. Without recipients
	// the secrets are written in plain text, with a warning unless NoEncrypt.
	AgeRecipients []string
	NoEncrypt     bool
}

// Result is what Create wrote.
type Result struct {
	ClusterFile   string    `json:"clusterFile"`
	SecretsFile   string    `json:"secretsFile"`
	Encrypted     bool      `json:"encrypted"`
	CAFingerprint string    `json:"caFingerprint"`
	Warnings      diag.List `json:"diagnostics,omitempty"`
}

// Create writes a new cluster's files. If the options are at fault, or a file is
// in the way, the error is a diag.List.
func Create(o Options, now time.Time) (*Result, error) {
	tc := o.spec()
	c, problems := cluster.Resolve(tc)
	problems = byArgument(problems)
	problems.Add(o.occupied()...)
	secretsFile, policy, policyProblems := o.encryption()
	problems.Add(policyProblems...)
	if err := problems.Err(); err != nil {
		return nil, err
	}

	bundle, err := secrets.Generate(now, c.Contract)
	if err != nil {
		return nil, err
	}
	secretsData, err := seal(bundle, &policy, now)
	if err != nil {
		return nil, err
	}
	s := &tc.Spec
	s.TalosVersion, s.KubernetesVersion, s.ClusterEndpoint = c.Talos.String(), c.Kubernetes.String(), c.Endpoint.String()
	s.CAFingerprint = bundle.Fingerprint()
	clusterData, err := format(tc)
	if err != nil {
		return nil, fmt.Errorf("format the cluster file: %w", err)
	}

	r := &Result{
		ClusterFile:   filepath.Join(o.Dir, load.DefaultFile),
		SecretsFile:   secretsFile,
		Encrypted:     policy.HasRecipients(),
		CAFingerprint: bundle.Fingerprint(),
		Warnings:      problems,
	}
	if !r.Encrypted && !o.NoEncrypt {
		r.Warnings.Add(diag.Warnf("", "the secrets are in plain text, and give full control of the cluster").At(secretsFile, 0).
			WithFix("Keep the file out of version control, or encrypt it with sops. Next time, pass --age RECIPIENT."))
	}

	if err := os.MkdirAll(filepath.Dir(r.ClusterFile), files.PublicDir); err != nil {
		return nil, err
	}
	if err := files.Create(r.SecretsFile, secretsData, files.Private); err != nil {
		return nil, err
	}
	if err := files.Create(r.ClusterFile, clusterData, files.Public); err != nil {
		return nil, errors.Join(err, os.Remove(r.SecretsFile))
	}
	return r, nil
}

// occupied reports files that belong to a cluster that is already there.
func (o *Options) occupied() diag.List {
	var problems diag.List
	for _, name := range []string{load.DefaultFile, load.EncryptedSecretsFile, load.PlainSecretsFile} {
		path := filepath.Join(o.Dir, name)
		if _, err := os.Lstat(path); err == nil {
			problems.Add(diag.Errorf("", "already exists, and init never overwrites").
				WithFix("Choose another directory with --dir.").At(path, 0))
		}
	}
	return problems
}

// encryption returns where the secrets go and for whom they are encrypted.
func (o *Options) encryption() (string, sops.Policy, diag.List) {
	encrypted, plain := filepath.Join(o.Dir, load.EncryptedSecretsFile), filepath.Join(o.Dir, load.PlainSecretsFile)
	if o.NoEncrypt {
		return plain, sops.Policy{}, nil
	}

	path, policy := encrypted, sops.Policy{}
	for _, candidate := range []string{encrypted, plain} {
		found, err := sops.PolicyFor(candidate)
		if err != nil {
			return "", policy, diag.List{diag.Errorf("", "%v", err).WithFix("Correct the file, or pass --no-encrypt.")}
		}
		if found.HasRecipients() {
			path, policy = candidate, found
			break
		}
	}

	var problems diag.List
	for _, recipient := range o.AgeRecipients {
		if err := policy.AddAge(recipient); err != nil {
			problems.Add(diag.Errorf("--age", "%v", err).WithFix(`"age-keygen -y KEYFILE" prints it.`))
		}
	}
	if !policy.HasRecipients() {
		path = plain
	}
	return path, policy, problems
}

// seal returns the content of the secrets file.
func seal(bundle *secrets.Bundle, policy *sops.Policy, now time.Time) ([]byte, error) {
	data, err := bundle.Marshal()
	if err != nil || !policy.HasRecipients() {
		return data, err
	}
	if data, err = policy.Encrypt(data, now); err != nil {
		return nil, err
	}
	// A rule meant for Kubernetes Secrets encrypts only data and stringData.
	if slices.ContainsFunc(bundle.Values(), func(v string) bool { return bytes.Contains(data, []byte(v)) }) {
		return nil, diag.List{diag.Errorf("", "the rule that matches the secrets file would leave secrets in plain text").
			WithFix("Put a rule for %s before it, without encrypted_regex or the like.", load.EncryptedSecretsFile).At(policy.Source, 0)}
	}
	return data, nil
}
