// Package sops reads and writes YAML files that are encrypted with SOPS. It is
// the only package that links the SOPS library, and its files are the ones that
// the sops program and Flux use.
//
// Keys are found as sops finds them, for example through SOPS_AGE_KEY_FILE.
// Plain text stays in memory.
package sops

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/stores/yaml"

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
