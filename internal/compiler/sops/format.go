package sops

import (
	"bytes"
	"path/filepath"
	"regexp"

	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/stores/json"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// Format is how SOPS has stored a file.
type Format int

// The formats.
const (
	// Plain is a file that is not encrypted.
	Plain Format = iota
	YAML
	JSON
	// Binary holds a file of any kind as one value, inside JSON.
	Binary
	// Lines is the dotenv or the INI format, which this package cannot read.
	Lines
)

var macLine = regexp.MustCompile(`(?m)^(sops_)?mac *= *ENC\[`)

// FormatOf returns the format of a file. Only its name tells a binary file from
// JSON that has the one key "data".
func FormatOf(name string, data []byte) Format {
	switch encrypted := IsEncrypted(data); {
	case !encrypted && macLine.Match(data):
		return Lines
	case !encrypted:
		return Plain
	case !bytes.HasPrefix(bytes.TrimSpace(yamldoc.Normalize(data)), []byte("{")):
		return YAML
	}
	const dataAndMetadata = 4
	roots, _ := yamldoc.Parse(data)
	if filepath.Ext(name) != ".json" && len(roots[0].Content) == dataAndMetadata && yamldoc.Text(roots[0], "data") != "" {
		return Binary
	}
	return JSON
}

// Restore turns what Decrypt returns, which is always YAML, into what
// "sops decrypt" prints for a file of this format. The error is ErrDamaged.
func (f Format) Restore(plain []byte) ([]byte, error) {
	if f != JSON && f != Binary {
		return plain, nil
	}
	stores := config.NewStoresConfig()
	emit := json.NewStore(&stores.JSON).EmitPlainFile
	if f == Binary {
		emit = json.NewBinaryStore(&stores.JSONBinary).EmitPlainFile
	}
	branches, err := store().LoadPlainFile(plain)
	if err == nil {
		plain, err = emit(branches)
	}
	if err != nil {
		return nil, ErrDamaged
	}
	return plain, nil
}
