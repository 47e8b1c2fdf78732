package packbuild

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

// Flux applies every manifest under a folder that has no kustomization, and the
// rendered objects are not for the management cluster.
const kustomization = `apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - clusterpack.yaml
`

// Manifest returns the ClusterPack as YAML.
func (r *Result) Manifest() ([]byte, error) { return yaml.Marshal(r.ClusterPack) }

// Write puts the artifact, its objects and the ClusterPack in dir, and returns
// their paths. A kustomization that is already there is left alone.
func (r *Result) Write(dir string) ([]string, error) {
	manifest, err := r.Manifest()
	if err != nil {
		return nil, err
	}
	layout, review, pin := filepath.Join(dir, "artifact"), filepath.Join(dir, "review", "objects.yaml"), filepath.Join(dir, "clusterpack.yaml")
	if err := r.Artifact.Write(layout); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(review), files.PublicDir); err != nil {
		return nil, err
	}
	if err := files.Replace(review, r.Artifact.YAML(), files.Public); err != nil {
		return nil, err
	}
	if err := files.Replace(pin, manifest, files.Public); err != nil {
		return nil, err
	}
	written, index := []string{layout, review, pin}, filepath.Join(dir, "kustomization.yaml")
	switch err := files.Create(index, []byte(kustomization), files.Public); {
	case err == nil:
		written = append(written, index)
	case !errors.Is(err, fs.ErrExist):
		return nil, err
	}
	return written, nil
}

// Push uploads the artifact to the file's repository. It does not take the tag
// from other content, which the registry might then delete under its ClusterPack.
func (r *Result) Push(ctx context.Context, auth artifact.Auth) error {
	s := r.ClusterPack.Spec
	if other := r.Artifact.Conflict(ctx, s.Repository, auth); other != "" {
		return fmt.Errorf("%s:%s already holds other content, %s; give this build another spec.version", s.Repository, s.Version, other)
	}
	return r.Artifact.Push(ctx, s.Repository, auth)
}
