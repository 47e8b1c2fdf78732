package artifact

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/renameio/v2"

	"lemnos.dev/lemnos/internal/pack/oci"
)

const layoutMarker = "oci-layout"

// Write makes dir an OCI image layout whose index names this artifact alone.
// Earlier blobs stay, so Read still finds the versions written there before.
// A folder that holds something else is refused.
func (a *Artifact) Write(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		if _, err := os.Stat(filepath.Join(dir, layoutMarker)); err != nil {
			return fmt.Errorf("write the pack: %s holds something other than an OCI layout", dir)
		}
	}
	entry := describe(types.OCIManifestSchema1, a.manifest)
	entry.Annotations = map[string]string{"org.opencontainers.image.ref.name": a.version}
	index, err := json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: []v1.Descriptor{entry}})
	if err != nil {
		return err
	}
	// The index comes last, so that it never names what is not there.
	for _, file := range []struct {
		path string
		data []byte
	}{
		{filepath.Join(dir, layoutMarker), []byte(`{"imageLayoutVersion":"1.0.0"}`)},
		{blobPath(dir, oci.Digest(a.layer)), a.layer},
		{blobPath(dir, oci.Digest(a.config)), a.config},
		{blobPath(dir, a.Digest()), a.manifest},
		{filepath.Join(dir, "index.json"), index},
	} {
		err := os.MkdirAll(filepath.Dir(file.path), 0o755)
		if err == nil {
			err = renameio.WriteFile(file.path, file.data, 0o644)
		}
		if err != nil {
			return fmt.Errorf("write the pack: %w", err)
		}
	}
	return nil
}

// Read returns the pack with that digest from an OCI image layout. If the
// folder lacks it, the error wraps fs.ErrNotExist.
func Read(dir, digest string) (Pack, error) {
	if err := checkDigest(digest); err != nil {
		return Pack{}, err
	}
	blobs := func(digest string, limit int64) ([]byte, error) {
		path := blobPath(dir, digest)
		// Opening a pipe would wait for ever.
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("no blob %s: %w", digest, fs.ErrNotExist)
		case err == nil && !info.Mode().IsRegular():
			return nil, fmt.Errorf("%s is not a file", path)
		}
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return oci.ReadAll(f, digest, limit)
	}
	p, err := decode(digest, blobs, blobs)
	if err != nil {
		return Pack{}, fmt.Errorf("%s: %w", dir, err)
	}
	return p, nil
}

func blobPath(dir, digest string) string {
	return filepath.Join(dir, "blobs", "sha256", strings.TrimPrefix(digest, "sha256:"))
}
