package load

import (
	"os"
	"path/filepath"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/secrets"
)

// RotationFile returns where a rotation keeps both sets of keys while it lasts.
// Patterns that end in the name of the secrets file match it too.
func RotationFile(secretsFile string) string {
	return filepath.Join(filepath.Dir(secretsFile), "rotating."+filepath.Base(secretsFile))
}

// Rotating returns the file of a rotation that is under way, or "". It needs no key.
func (p *Project) Rotating() string {
	candidates := []string{p.source.resolve(EncryptedSecretsFile), p.source.resolve(PlainSecretsFile)}
	if declared := p.source.cluster.Spec.Secrets; p.SecretsFile != "" {
		candidates = []string{p.SecretsFile}
	} else if declared != nil && declared.File != "" {
		candidates = []string{p.source.resolve(declared.File)}
	}
	for _, path := range candidates {
		if _, err := os.Lstat(RotationFile(path)); err == nil {
			return RotationFile(path)
		}
	}
	return ""
}

// rotation reads the rotation that is under way, if there is one.
func (l *loader) rotation(secretsFile string, current *secrets.Bundle) *secrets.Rotation {
	const fix = "Restore it: the nodes may depend on the keys in it."
	path := RotationFile(secretsFile)
	if !l.exists(path) {
		return nil
	}
	data, err := l.read(path)
	if err != nil {
		l.problems.Add(unreadable("", path, err, fix).At(path, 0))
		return nil
	}
	if data = l.plainSecrets(path, data); data == nil {
		return nil
	}
	r, err := secrets.ParseRotation(data)
	switch {
	case err != nil:
		l.problems.Add(diag.Errorf("", "cannot use the keys of the rotation: %v", err).WithFix(fix).At(path, 0))
	case !current.Equal(r.From) && !current.Equal(r.To):
		l.problems.Add(diag.Errorf("", "this rotation neither begins nor ends with the secrets in %s", secretsFile).
			WithFix("If it is left from a rotation that has ended, delete it.").At(path, 0))
	default:
		return r
	}
	return nil
}
