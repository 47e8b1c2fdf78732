// Package registrytest runs a real OCI registry, CNCF Distribution, inside a
// test. It serves plain HTTP on loopback.
package registrytest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/distribution/distribution/v3/configuration"
	"github.com/distribution/distribution/v3/registry/handlers"
	_ "github.com/distribution/distribution/v3/registry/storage/driver/filesystem" // Registers itself.
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/sirupsen/logrus"
)

// Distribution logs every request to the global logger.
var silence = sync.OnceFunc(func() { logrus.SetOutput(io.Discard) })

// Registry is a running registry.
type Registry struct {
	server         *httptest.Server
	root           string
	user, password string
}

// Option changes how a registry starts.
type Option func(*Registry)

// WithBasicAuth makes the registry refuse every request without that login.
func WithBasicAuth(user, password string) Option {
	return func(r *Registry) { r.user, r.password = user, password }
}

// Start runs an empty registry until the test ends.
func Start(t testing.TB, options ...Option) *Registry {
	silence()
	r := &Registry{root: t.TempDir()}
	for _, option := range options {
		option(r)
	}
	config := &configuration.Configuration{Storage: configuration.Storage{
		"filesystem":  {"rootdirectory": r.root},
		"maintenance": {"uploadpurging": map[any]any{"enabled": false}},
	}}
	r.server = httptest.NewServer(r.guard(handlers.NewApp(t.Context(), config)))
	t.Cleanup(r.server.Close)
	return r
}

func (r *Registry) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); r.user != "" && (user != r.user || password != r.password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			http.Error(w, `{"errors":[{"code":"UNAUTHORIZED","message":"authentication required"}]}`, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, request)
	})
}

// Host returns the address and port, which start the name of a repository.
func (r *Registry) Host() string { return r.server.Listener.Addr().String() }

// DockerConfig returns a Docker config with the registry's login.
func (r *Registry) DockerConfig() []byte {
	return fmt.Appendf(nil, `{"auths": {%q: {"username": %q, "password": %q}}}`, r.Host(), r.user, r.password)
}

// Alter changes a stored blob or manifest. The registry goes on serving it under the old digest.
func (r *Registry) Alter(t testing.TB, digest string, change func([]byte) []byte) {
	t.Helper()
	if err := os.WriteFile(r.path(digest), change(r.read(t, digest)), 0o600); err != nil {
		t.Fatal(err)
	}
}

// AlterLayer is Alter for the first layer of the manifest with that digest.
func (r *Registry) AlterLayer(t testing.TB, digest string, change func([]byte) []byte) {
	t.Helper()
	var manifest v1.Manifest
	if err := json.Unmarshal(r.read(t, digest), &manifest); err != nil || len(manifest.Layers) == 0 {
		t.Fatalf("%s is not a manifest with a layer: %v", digest, err)
	}
	r.Alter(t, manifest.Layers[0].Digest.String(), change)
}

func (r *Registry) read(t testing.TB, digest string) []byte {
	t.Helper()
	data, err := os.ReadFile(r.path(digest))
	if err != nil {
		t.Fatalf("the registry has no blob %s: %v", digest, err)
	}
	return data
}

func (r *Registry) path(digest string) string {
	hex := strings.TrimPrefix(digest, "sha256:")
	return filepath.Join(r.root, "docker/registry/v2/blobs/sha256", fmt.Sprintf("%.2s", hex), hex, "data")
}
