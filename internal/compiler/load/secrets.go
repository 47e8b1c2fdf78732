package load

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// The names under which secrets are looked for beside a cluster file.
const (
	EncryptedSecretsFile = "secrets.sops.yaml"
	PlainSecretsFile     = "secrets.yaml"
)

const (
	secretsField diag.Path = "spec.secrets.file"

	fixDamaged        = "Restore the file from version control or a backup."
	fixMissingSecrets = "Restore the file, or name it with spec.secrets.file or --secrets. Lemnos never makes it again, " +
		"since new secrets would lock you out of the cluster. To check the rest without it, use --no-secrets."
)

// secrets reads the cluster's secrets, or reports why not and returns nil.
func (l *loader) secrets(s *source, override, fingerprint string) *secrets.Bundle {
	path := override
	if path == "" {
		if path = l.findSecrets(s); path == "" {
			return nil
		}
	}
	data, err := l.read(path)
	if err != nil {
		if override != "" {
			l.problems.Add(unreadable("--secrets", path, err, fixMissingSecrets).At(path, 0))
		} else {
			l.problems.Add(s.locate(diag.List{unreadable(secretsField, path, err, fixMissingSecrets)})...)
		}
		return nil
	}

	bundle := l.parseSecrets(path, data)
	if bundle != nil && fingerprint != "" && bundle.Fingerprint() != fingerprint {
		l.problems.Add(s.locate(diag.List{
			diag.Errorf("spec.caFingerprint", "%s holds the secrets of another cluster, whose Talos CA is %s", path, bundle.Fingerprint()).
				WithFix("Use this cluster's own secrets. Change the fingerprint only if the CA was rotated."),
		})...)
		return nil
	}
	return bundle
}

// findSecrets returns the path of the secrets, or reports that there are none.
func (l *loader) findSecrets(s *source) string {
	if named := s.cluster.Spec.Secrets; named != nil && named.File != "" {
		return s.resolve(named.File)
	}
	encrypted, plain := s.resolve(EncryptedSecretsFile), s.resolve(PlainSecretsFile)
	switch {
	case l.exists(encrypted) && l.exists(plain):
		l.problems.Add(diag.Warnf("", "ignored in favour of %s", encrypted).
			WithFix("Delete it, or choose one with spec.secrets.file.").At(plain, 0))
		return encrypted
	case l.exists(encrypted):
		return encrypted
	case l.exists(plain):
		return plain
	}

	d := diag.Errorf(secretsField, "no secrets: neither %s nor %s exists", encrypted, plain).WithFix(fixMissingSecrets)
	if name := likelySecrets(filepath.Dir(s.file)); name != "" {
		d = d.WithFix("Did you mean %q? %s", name, fixMissingSecrets)
	}
	l.problems.Add(s.locate(diag.List{d})...)
	return ""
}

func (l *loader) exists(path string) bool {
	_, overlaid := l.overlaid(path)
	_, err := os.Lstat(path)
	return overlaid || !errors.Is(err, fs.ErrNotExist)
}

func likelySecrets(dir string) string {
	entries, _ := os.ReadDir(dir) // Without the listing there is only no hint.
	for _, e := range entries {
		if !e.IsDir() && strings.Contains(strings.ToLower(e.Name()), "secret") {
			return e.Name()
		}
	}
	return ""
}

func (l *loader) parseSecrets(path string, data []byte) *secrets.Bundle {
	if _, problems := yamldoc.Parse(data); problems != nil {
		l.problems.Add(problems[0].At(path, problems[0].TextLine))
		return nil
	}

	if sops.IsEncrypted(data) {
		var err error
		if data, err = sops.Decrypt(data); err != nil {
			l.problems.Add(undecryptable("the secrets", err).At(path, 0))
			return nil
		}
	}
	bundle, err := secrets.Parse(data)
	if err != nil {
		l.problems.Add(diag.Errorf("", "cannot use the secrets: %v", err).WithFix(fixDamaged).At(path, 0))
	}
	return bundle
}
