package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// The names of an extracted database.
const (
	snapshotFile = "etcd.snapshot"
	rawFile      = "etcd.db"
)

// Extracted holds the paths of the files that Extract wrote.
type Extracted struct {
	// Database is empty for a Configs set.
	Database string `json:"database,omitempty"`
	// Secrets is empty if the set has none.
	Secrets string `json:"secrets,omitempty"`
	// Rotation is empty unless one was under way.
	Rotation string            `json:"rotation,omitempty"`
	Configs  map[string]string `json:"configs"`
	Manifest string            `json:"manifest"`
}

// Extract writes the set into dir, as files that talosctl can use and that only
// their owner can read. It overwrites nothing, and leaves no file if it fails. It
// checks the database's checksums but not its structure, so that a broken one can
// be taken out for repair.
func (s *Set) Extract(ctx context.Context, dir string) (*Extracted, error) {
	manifest, err := s.Manifest.encode()
	if err != nil {
		return nil, err
	}
	var outputs []output
	add := func(name string, write func(io.Writer) error) string {
		outputs = append(outputs, output{filepath.FromSlash(name), write})
		return filepath.Join(dir, name)
	}

	result, database := &Extracted{Configs: map[string]string{}}, snapshotFile
	if s.Manifest.Raw {
		database = rawFile
	}
	if s.Manifest.HasDatabase() {
		result.Database = add(database, func(w io.Writer) error { return s.download(ctx, w) })
	}
	if s.Manifest.HasSecrets {
		result.Secrets = add(secretsFile, writeAll(s.files(secretsFile)))
	}
	if s.Manifest.Rotating != "" {
		result.Rotation = add(rotationFile, writeAll(s.files(rotationFile)))
	}
	for _, n := range s.Manifest.Nodes {
		if n.HasConfig {
			result.Configs[n.Name] = add(configFile(n.Name), writeAll(s.files(configFile(n.Name))))
		}
	}
	result.Manifest = add(manifestObject, writeAll(manifest))

	if err := writeOutputs(dir, outputs); err != nil {
		return nil, s.failure(err)
	}
	return result, nil
}

type output struct {
	name  string
	write func(io.Writer) error
}

func writeAll(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func writeOutputs(dir string, outputs []output) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, o := range outputs {
		if _, err := root.Lstat(o.name); err == nil {
			return fmt.Errorf("%s: %w, and extract overwrites nothing", filepath.Join(dir, o.name), fs.ErrExist)
		}
	}

	var made []string
	defer func() {
		if err != nil {
			for _, name := range slices.Backward(made) {
				err = errors.Join(err, root.Remove(name))
			}
		}
	}()
	for _, o := range outputs {
		if parent := filepath.Dir(o.name); parent != "." && root.Mkdir(parent, 0o700) == nil {
			made = append(made, parent)
		}
		f, err := root.OpenFile(o.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return fmt.Errorf("write to %s: %w", dir, err)
		}
		made = append(made, o.name)
		if err := cmp.Or(o.write(f), f.Close()); err != nil {
			return err
		}
	}
	return nil
}
