package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"lemnos.dev/lemnos/hack/internal/gobuild"
)

// user is numeric, so that the kubelet can tell that it is not root.
const user = "65532:65532"

// build returns an index with an image for each architecture.
func build(ctx context.Context, archs []string, tag string, trimPath bool) (v1.ImageIndex, error) {
	system, err := systemLayer(ctx)
	if err != nil {
		return nil, err
	}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, arch := range archs {
		program, err := compile(ctx, arch, tag, trimPath)
		if err != nil {
			return nil, fmt.Errorf("compile lemnosd for %s: %w", arch, err)
		}
		image, err := assemble(arch, system, program)
		if err != nil {
			return nil, fmt.Errorf("assemble the image for %s: %w", arch, err)
		}
		platform := &v1.Platform{OS: "linux", Architecture: arch}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index, nil
}

func compile(ctx context.Context, arch, tag string, trimPath bool) ([]byte, error) {
	dir, err := os.MkdirTemp("", "lemnos-image")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	if err := (gobuild.Options{OS: "linux", Arch: arch, Version: tag, TrimPath: trimPath}).Build(ctx, dir, "lemnosd"); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "lemnosd"))
}

func assemble(arch string, system v1.Layer, program []byte) (v1.Image, error) {
	top, err := newLayer(map[string][]byte{"lemnosd": program}, 0o755)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: arch,
		RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/lemnosd"}, User: user, WorkingDir: "/"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, system, top)
}
