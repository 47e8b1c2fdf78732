package load

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// Keys is a project's secrets. It is zero with Options.NoSecrets.
type Keys struct {
	Secrets *secrets.Bundle
	// Rotation is set while one is under way. Secrets is then one side of it.
	Rotation *secrets.Rotation
	// SecretsFile is their path, and SecretsNamed says that it is not a default.
	SecretsFile  string
	SecretsNamed bool
	// SecretsPolicy says for whom that file is encrypted.
	SecretsPolicy sops.Policy
	// SecretsLost is set if there is no such file, and Secrets is Options.Fallback.
	SecretsLost bool
}

// secrets reads the cluster's secrets, or reports why not.
func (l *loader) secrets(s *source, override, fingerprint string) Keys {
	keys := Keys{SecretsFile: override}
	if named := s.cluster.Spec.Secrets; override == "" && named != nil && named.File != "" {
		keys.SecretsFile = s.resolve(named.File)
	}
	if keys.SecretsNamed = keys.SecretsFile != ""; !keys.SecretsNamed {
		if keys.SecretsFile = l.findSecrets(s); keys.SecretsFile == "" {
			return Keys{}
		}
	}

	path := keys.SecretsFile
	switch data, err := l.read(path); {
	case err == nil:
		keys.Secrets = l.parseSecrets(path, data)
		keys.SecretsPolicy, _ = sops.PolicyOf(data) // A plain file has none.
	case errors.Is(err, fs.ErrNotExist) && l.Fallback != nil:
		keys.Secrets, keys.SecretsLost, path = l.Fallback, true, "the backup"
	case override != "":
		l.problems.Add(unreadable("--secrets", path, err, fixMissingSecrets).At(path, 0))
	default:
		l.problems.Add(s.locate(diag.List{unreadable(secretsField, path, err, fixMissingSecrets)})...)
	}
	if keys.Secrets == nil {
		return Keys{}
	}

	pins := []string{"", keys.Secrets.Fingerprint()}
	if keys.Rotation = l.rotation(keys.SecretsFile, keys.Secrets); keys.Rotation == nil && keys.SecretsLost {
		keys.Rotation = l.FallbackRotation
	}
	if keys.Rotation != nil {
		pins = append(pins, keys.Rotation.From.Fingerprint(), keys.Rotation.To.Fingerprint())
	}
	if !slices.Contains(pins, fingerprint) {
		l.problems.Add(s.locate(diag.List{
			diag.Errorf("spec.caFingerprint", "%s holds the secrets of another cluster, whose Talos CA is %s", path, keys.Secrets.Fingerprint()).
				WithFix("Use this cluster's own secrets. Change the fingerprint only if the CA was rotated."),
		})...)
		return Keys{}
	}
	return keys
}

// findSecrets returns the path of the secrets beside the cluster file, or
// reports that there are none.
func (l *loader) findSecrets(s *source) string {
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
	case l.Fallback != nil:
		return encrypted
	}

	d := diag.Errorf(secretsField, "no secrets: neither %s nor %s exists", encrypted, plain).WithFix(fixMissingSecrets)
	if name := likelySecrets(filepath.Dir(s.file)); name != "" {
		d = d.WithFix("Did you mean %q? %s", name, fixMissingSecrets)
	}
	l.problems.Add(s.locate(diag.List{d})...)
	return ""
}

func (l *loader) leftToOperator(s *source) bool {
	declared := s.cluster.Spec.Secrets
	return declared != nil && declared.Generate && declared.File == "" && l.SecretsFile == "" &&
		!l.exists(s.resolve(EncryptedSecretsFile)) && !l.exists(s.resolve(PlainSecretsFile))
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

// plainSecrets decrypts a file if need be, or reports why not and returns nil.
func (l *loader) plainSecrets(path string, data []byte) []byte {
	if _, problems := yamldoc.Parse(data); problems != nil {
		l.problems.Add(problems[0].At(path, problems[0].TextLine))
		return nil
	}
	if !sops.IsEncrypted(data) {
		return append([]byte{}, data...)
	}
	data, err := sops.Decrypt(data)
	if err != nil {
		l.problems.Add(undecryptable("the secrets", err).At(path, 0))
	}
	return data
}

func (l *loader) parseSecrets(path string, data []byte) *secrets.Bundle {
	if data = l.plainSecrets(path, data); data == nil {
		return nil
	}
	bundle, err := secrets.Parse(data)
	if err != nil {
		l.problems.Add(diag.Errorf("", "cannot use the secrets: %v", err).WithFix(fixDamaged).At(path, 0))
	}
	return bundle
}
