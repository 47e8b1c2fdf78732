package backup

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// The files in a set's archive, besides its manifest. Extract uses the same names.
const (
	secretsFile  = "secrets.yaml"
	rotationFile = "rotating.secrets.yaml"
	configsDir   = "configs"
)

func configFile(node string) string { return configsDir + "/" + node + ".yaml" }

// archive holds files by name.
type archive map[string][]byte

func newArchive(c *Contents) (archive, error) {
	files := archive{}
	for _, n := range c.Nodes {
		if n.Config != nil {
			files[configFile(n.Name)] = n.Config
		}
	}
	var err error
	if c.Secrets != nil {
		files[secretsFile], err = c.Secrets.Marshal()
	}
	if c.Rotation != nil && err == nil {
		files[rotationFile], err = c.Rotation.Marshal()
	}
	return files, err
}

// pack returns the files as a tar, with a copy of the manifest so far.
func (files archive) pack(m *Manifest) (_ io.Reader, err error) {
	if files[manifestObject], err = m.encode(); err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err = w.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(files[name])), ModTime: m.Time}); err == nil {
			_, err = w.Write(files[name])
		}
		if err != nil {
			return nil, fmt.Errorf("archive %s: %w", name, err)
		}
	}
	if packed.Len() >= maxArchiveSize-2*sector {
		return nil, errors.New("the machine configs are too large for a backup")
	}
	return &packed, w.Close()
}

// unpack returns the files that m lists, if the archive was written along with m.
func unpack(packed []byte, m *Manifest) (archive, error) {
	files, err := untar(packed)
	if err != nil {
		return nil, damaged("%s is not an archive", m.object(archiveObject))
	}
	if !sameManifest(files[manifestObject], *m) {
		return nil, damaged("%s was altered, or %s is of another backup: the two do not agree", manifestObject, m.object(archiveObject))
	}

	var names []string
	if m.HasSecrets {
		names = append(names, secretsFile)
	}
	if m.Rotating != "" {
		names = append(names, rotationFile)
	}
	for _, n := range m.Nodes {
		if n.HasConfig {
			names = append(names, configFile(n.Name))
		}
	}
	listed := archive{}
	for _, name := range names {
		if listed[name] = files[name]; listed[name] == nil {
			return nil, damaged("%s lacks %s", m.object(archiveObject), name)
		}
	}
	return listed, nil
}

func untar(packed []byte) (archive, error) {
	files, left := archive{}, int64(len(packed))
	for r := tar.NewReader(bytes.NewReader(packed)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		// A sparse file can be far larger than its archive.
		if left -= header.Size; left < 0 {
			return nil, tar.ErrHeader
		}
		if files[header.Name], err = io.ReadAll(r); err != nil {
			return nil, err
		}
	}
}

func sameManifest(sealed []byte, plain Manifest) bool {
	inner, err := decodeManifest(sealed)
	if err != nil {
		return false
	}
	plain.Archive = Checksum{}
	a, errA := inner.encode()
	b, errB := plain.encode()
	return errA == nil && errB == nil && bytes.Equal(a, b)
}
