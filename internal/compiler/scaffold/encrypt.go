package scaffold

import (
	"bytes"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const fixPlainText = "Keep the file out of version control, or encrypt it with sops. Next time, pass --age RECIPIENT."

// Encryption says for whom secrets are encrypted.
type Encryption struct {
	// AgeRecipients are added to any that .sops.yaml names. Without recipients
	// secrets are written in plain text, with a warning unless NoEncrypt.
	AgeRecipients []string
	NoEncrypt     bool
}

func (e *Encryption) addRecipients(policy *sops.Policy) diag.List {
	var problems diag.List
	for _, recipient := range e.AgeRecipients {
		if err := policy.AddAge(recipient); err != nil {
			problems.Add(diag.Errorf("--age", "%v", err).WithFix(`"age-keygen -y KEYFILE" prints it.`))
		}
	}
	return problems
}

// Encrypts reports whether the secrets will be encrypted.
func (d *Draft) Encrypts() bool {
	_, policy, _ := d.secretsPolicy() // Check reports its problems.
	return policy.HasRecipients()
}

// secretsPaths returns where the secrets may be, the plain-text place last.
func (d *Draft) secretsPaths() []string {
	if d.Cluster != nil && d.Cluster.Spec.Secrets != nil && d.Cluster.Spec.Secrets.File != "" {
		return []string{d.path(d.Cluster.Spec.Secrets.File)}
	}
	return []string{d.path(load.EncryptedSecretsFile), d.path(load.PlainSecretsFile)}
}

// secretsPolicy returns where the secrets go and for whom they are encrypted.
func (d *Draft) secretsPolicy() (string, sops.Policy, diag.List) {
	candidates := d.secretsPaths()
	path, plain := candidates[0], candidates[len(candidates)-1]
	var policy sops.Policy
	if d.NoEncrypt {
		return plain, policy, nil
	}
	for _, candidate := range candidates {
		found, err := policyAt(candidate)
		if err != nil {
			return "", policy, diag.List{diag.Errorf("", "%v", err).WithFix("Correct the file, or pass --no-encrypt.")}
		}
		if found.HasRecipients() {
			path, policy = candidate, found
			break
		}
	}
	problems := d.addRecipients(&policy)
	if !policy.HasRecipients() {
		path = plain
	}
	return path, policy, problems
}

// policyAt returns the policy of the encrypted file at path, as when secrets are
// used in place, or else the one that .sops.yaml has for it.
func policyAt(path string) (sops.Policy, error) {
	if data, err := files.Read(path, yamldoc.MaxSize); err == nil {
		if policy, err := sops.PolicyOf(data); err == nil {
			return policy, nil
		}
	}
	return sops.PolicyFor(path)
}

// sealAll returns the secrets and the draft's files as they go to the disk.
func (d *Draft) sealAll(r *Result, now time.Time) ([]output, error) {
	path, policy, _ := d.secretsPolicy() // Check has reported its problems.
	var outputs []output
	if d.Secrets != nil {
		data, err := d.sealSecrets(&policy, now)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, output{path, data, files.Private})
		r.SecretsFile, r.Encrypted, r.CAFingerprint = path, policy.HasRecipients(), d.Secrets.Fingerprint()
		if !r.Encrypted && !d.NoEncrypt {
			r.Warnings.Add(diag.Warnf("", "the secrets are in plain text, and give full control of the cluster").
				WithFix(fixPlainText).At(path, 0))
		}
	}

	for _, f := range d.Files {
		o := output{d.path(f.Path), f.Data, files.Public}
		if f.Secret || f.Like != nil {
			o.mode = files.Private
			own, err := d.filePolicy(f, &policy)
			if err == nil && own.HasRecipients() {
				o.data, err = own.EncryptAs(f.Path, f.Data, now)
			}
			if err != nil {
				return nil, diag.List{diag.Errorf("", "cannot be encrypted: %v", err).
					WithFix("Check .sops.yaml, and the file that this one is made from.").At(o.path, 0)}
			}
			if !own.HasRecipients() && !d.NoEncrypt {
				r.Warnings.Add(diag.Warnf("", "the file holds secrets in plain text").WithFix(fixPlainText).At(o.path, 0))
			}
		}
		outputs = append(outputs, o)
	}
	return outputs, nil
}

// sealSecrets returns the content of the secrets file.
func (d *Draft) sealSecrets(policy *sops.Policy, now time.Time) ([]byte, error) {
	data, err := d.Secrets.Marshal()
	if err != nil || !policy.HasRecipients() {
		return data, err
	}
	if data, err = policy.Encrypt(data, now); err != nil {
		return nil, err
	}
	// A rule meant for Kubernetes Secrets encrypts only data and stringData.
	if slices.ContainsFunc(d.Secrets.Values(), func(v string) bool { return bytes.Contains(data, []byte(v)) }) {
		return nil, diag.List{diag.Errorf("", "the rule that matches the secrets file would leave secrets in plain text").
			WithFix("Put a rule for %s before it, without encrypted_regex or the like.", load.EncryptedSecretsFile).At(policy.Source, 0)}
	}
	return data, nil
}

// filePolicy returns for whom a file is encrypted: the recipients of the file
// that it is like and of its rule in .sops.yaml, or else those of the secrets.
func (d *Draft) filePolicy(f File, ofSecrets *sops.Policy) (policy sops.Policy, err error) {
	if !d.NoEncrypt {
		if policy, err = sops.PolicyFor(d.path(f.Path)); err != nil {
			return policy, err
		}
	}
	switch {
	case f.Like != nil:
		rule := policy
		if policy, err = sops.PolicyOf(f.Like); err != nil {
			return policy, err
		}
		policy.Include(&rule)
	case !policy.HasRecipients():
		policy = *ofSecrets
	}
	if f.Secret {
		policy = policy.Whole()
	}
	return policy, d.addRecipients(&policy).Err()
}
