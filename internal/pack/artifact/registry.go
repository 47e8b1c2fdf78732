package artifact

import (
	"context"
	"fmt"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"lemnos.dev/lemnos/internal/pack/oci"
)

// Push uploads the artifact to a repository, and tags it with its version. It is safe to repeat.
func (a *Artifact) Push(ctx context.Context, repository string, auth Auth) error {
	if err := a.push(ctx, repository, auth); err != nil {
		return fmt.Errorf("push to %s: %w", repository, err)
	}
	return nil
}

func (a *Artifact) push(ctx context.Context, repository string, auth Auth) error {
	target, err := oci.ParseRepository(repository)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, oci.Timeout)
	defer cancel()

	pusher, err := remote.NewPusher(remote.WithAuthFromKeychain(auth.resolver()), remote.WithTransport(oci.Transport(target.RegistryStr())))
	if err != nil {
		return err
	}
	if err := pusher.Upload(ctx, target, static.NewLayer(a.config, ConfigMediaType)); err != nil {
		return err
	}
	if err := pusher.Upload(ctx, target, static.NewLayer(a.layer, LayerMediaType)); err != nil {
		return err
	}
	return pusher.Put(ctx, target.Tag(a.version), rawManifest(a.manifest))
}

// Conflict returns the digest of another artifact that has this one's version
// as its tag, or "". A registry that does not say counts as having none.
func (a *Artifact) Conflict(ctx context.Context, repository string, auth Auth) string {
	target, err := oci.ParseRepository(repository)
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, oci.Timeout)
	defer cancel()

	reader, err := oci.NewReader(ctx, target, auth.resolver())
	if err != nil {
		return ""
	}
	if tagged, err := reader.Manifest(ctx, a.version, MaxManifestSize); err == nil && oci.Digest(tagged) != a.Digest() {
		return oci.Digest(tagged)
	}
	return ""
}

type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error)      { return m, nil }
func (rawManifest) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }

// Pull returns the pack with that digest from a repository. An error that does
// not wrap ErrRefused may pass: the registry is down, lacks the pack or wants a login.
func Pull(ctx context.Context, repository, digest string, auth Auth) (Pack, error) {
	p, err := pull(ctx, repository, digest, auth)
	if err != nil {
		return Pack{}, fmt.Errorf("pull from %s: %w", repository, err)
	}
	return p, nil
}

func pull(ctx context.Context, repository, digest string, auth Auth) (Pack, error) {
	if err := checkDigest(digest); err != nil {
		return Pack{}, err
	}
	source, err := oci.ParseRepository(repository)
	if err != nil {
		return Pack{}, refuse(err)
	}
	ctx, cancel := context.WithTimeout(ctx, oci.Timeout)
	defer cancel()

	reader, err := oci.NewReader(ctx, source, auth.resolver())
	if err != nil {
		return Pack{}, err
	}
	return decode(digest,
		func(digest string, limit int64) ([]byte, error) { return reader.Manifest(ctx, digest, limit) },
		func(digest string, limit int64) ([]byte, error) { return reader.Blob(ctx, digest, limit) },
	)
}
