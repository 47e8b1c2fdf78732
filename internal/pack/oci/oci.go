// Package oci talks to OCI registries for packs and the charts that they are
// made from. Every read is bounded and checked against its digest, every call
// has a deadline, and only a registry on loopback is spoken to in plain HTTP.
package oci

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Timeout bounds a download or an upload, from logging in to the last byte.
const Timeout = 2 * time.Minute

// What is wrong with content that arrived whole.
var (
	ErrTooLarge = errors.New("it is too large")
	ErrAltered  = errors.New("it does not match its digest")
)

// Digest returns the digest of data, as sha256:….
func Digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// ParseRepository reads HOST/PATH. The host is required, so that a slip does not mean Docker Hub.
func ParseRepository(repository string) (name.Repository, error) {
	host, _, _ := strings.Cut(repository, "/")
	options := []name.Option{name.StrictValidation}
	if isLoopback(host) {
		options = append(options, name.Insecure)
	}
	parsed, err := name.NewRepository(repository, options...)
	if err != nil || strings.Contains(repository, "://") {
		return name.Repository{}, errors.New("a repository is a host and a path in lower case, such as registry.example.com/packs/cilium, with no scheme, tag or digest")
	}
	return parsed, nil
}

// Reader downloads from one repository.
type Reader struct {
	client *http.Client
	base   string
}

// NewReader logs in to a repository. The caller sets the deadline of ctx.
func NewReader(ctx context.Context, repository name.Repository, keychain authn.Keychain) (*Reader, error) {
	login, err := authn.Resolve(ctx, keychain, repository)
	if err != nil {
		return nil, fmt.Errorf("find credentials: %w", err)
	}
	scopes := []string{repository.Scope(transport.PullScope)}
	// This transport also replaces the scheme with the one that the registry answered on.
	authorized, err := transport.NewWithContext(ctx, repository.Registry, login, Transport(repository.RegistryStr()), scopes)
	if err != nil {
		return nil, err
	}
	return &Reader{
		client: &http.Client{Transport: authorized},
		base:   fmt.Sprintf("https://%s/v2/%s/", repository.RegistryStr(), repository.RepositoryStr()),
	}, nil
}

// Manifest returns the manifest of a tag or a digest, if it has at most limit bytes.
func (r *Reader) Manifest(ctx context.Context, reference string, limit int64) ([]byte, error) {
	digest := ""
	if strings.Contains(reference, ":") {
		digest = reference
	}
	return r.get(ctx, "manifests/"+reference, digest, limit)
}

// Blob returns a blob of at most limit bytes.
func (r *Reader) Blob(ctx context.Context, digest string, limit int64) ([]byte, error) {
	return r.get(ctx, "blobs/"+digest, digest, limit)
}

func (r *Reader) get(ctx context.Context, path, digest string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.base+path, nil)
	if err != nil {
		return nil, err
	}
	// A registry hides what is not accepted, and "not found" would mislead.
	for _, accepted := range []types.MediaType{types.OCIManifestSchema1, types.OCIImageIndex, types.DockerManifestSchema2, types.DockerManifestList} {
		request.Header.Add("Accept", string(accepted))
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	if err := transport.CheckError(response, http.StatusOK); err != nil {
		return nil, err
	}
	if response.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	return ReadAll(response.Body, digest, limit)
}

// ReadAll reads at most limit bytes, and checks them against digest unless that is empty.
func ReadAll(r io.Reader, digest string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	switch {
	case err != nil:
		return nil, err
	case int64(len(data)) > limit:
		return nil, tooLarge(limit)
	case digest != "" && Digest(data) != digest:
		return nil, fmt.Errorf("%w %s", ErrAltered, digest)
	}
	return data, nil
}

func tooLarge(limit int64) error { return fmt.Errorf("%w: more than %d bytes", ErrTooLarge, limit) }
