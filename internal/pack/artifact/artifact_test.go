package artifact_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/pack/registrytest"
)

const manifests = `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {enabled: "yes", mode: "0644", script: "  indented\n---\n\ttabbed\n"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: other}
spec: {replicas: 2, big: 9007199254740993, ratio: 0.5}
`

func pack(t *testing.T, manifests string) artifact.Pack {
	t.Helper()
	objects, err := artifact.Parse([]byte(manifests))
	if err != nil {
		t.Fatal(err)
	}
	return artifact.Pack{Name: "web", Version: "1.2.3", Namespace: "web", Objects: objects}
}

func encode(t *testing.T, p artifact.Pack) *artifact.Artifact {
	t.Helper()
	a, err := artifact.Encode(p)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, artifact.ErrRefused) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}

// A change here changes the digest of every pack that is built again.
func TestTheDigestIsStable(t *testing.T) {
	const want = "sha256:75568dc491ac08fa868f1cfb467e08872ed2b9ce91fed79892789f55028b7c52"
	if got := encode(t, pack(t, manifests)).Digest(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALayoutKeepsEachVersion(t *testing.T) {
	dir := t.TempDir()
	packs := map[string]artifact.Pack{}
	for _, p := range []artifact.Pack{pack(t, manifests), pack(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {"<<": a}}`)} {
		a := encode(t, p)
		if err := a.Write(dir); err != nil {
			t.Fatal(err)
		}
		packs[a.Digest()] = p

		index, err := layout.ImageIndexFromPath(dir)
		if err != nil {
			t.Fatal(err)
		}
		if m, err := index.IndexManifest(); err != nil || len(m.Manifests) != 1 || m.Manifests[0].Digest.String() != a.Digest() {
			t.Errorf("another reader finds %v, %v", m, err)
		}
	}
	for digest, want := range packs {
		got, err := artifact.Read(dir, digest)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
	if _, err := artifact.Read(dir, "sha256:"+strings.Repeat("0", 64)); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, artifact.ErrRefused) {
		t.Errorf("a missing pack: %v", err)
	}
}

func TestWriteLeavesAForeignFolderAlone(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "index.json"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := encode(t, pack(t, manifests)).Write(dir); err == nil || !strings.Contains(err.Error(), "other than an OCI layout") {
		t.Errorf("got %v", err)
	}
}

func TestPushAndPullNeedTheLogin(t *testing.T) {
	registry := registrytest.Start(t, registrytest.WithBasicAuth("ops", "hunter2"))
	repository := registry.Host() + "/packs/web"
	auth, err := artifact.AuthFromDockerConfig(registry.DockerConfig())
	if err != nil {
		t.Fatal(err)
	}
	want := pack(t, manifests)
	a := encode(t, want)

	if err := a.Push(t.Context(), repository, artifact.Auth{}); err == nil {
		t.Error("an anonymous push worked")
	}
	if _, err := artifact.Pull(t.Context(), repository, a.Digest(), auth); err == nil || errors.Is(err, artifact.ErrRefused) {
		t.Errorf("a pack that is not pushed yet: %v", err)
	}
	for range 2 {
		if err := a.Push(t.Context(), repository, auth); err != nil {
			t.Fatal(err)
		}
	}
	got, err := artifact.Pull(t.Context(), repository, a.Digest(), auth)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}

	for scope, works := range map[string]bool{
		"https://" + registry.Host() + "/v1/": true, registry.Host() + "/packs": true,
		registry.Host() + "/pack": false, "registry.example.com": false,
	} {
		auth, err := artifact.AuthFromDockerConfig(fmt.Appendf(nil, `{"auths": {%q: {"auth": "b3BzOmh1bnRlcjI="}}}`, scope))
		if err != nil {
			t.Fatal(err)
		}
		if _, err = artifact.Pull(t.Context(), repository, a.Digest(), auth); (err == nil) != works || errors.Is(err, artifact.ErrRefused) {
			t.Errorf("a login for %s: %v", scope, err)
		}
		if shown := fmt.Sprintf("%v %+v %#v", auth, auth, auth); strings.Contains(shown, "hunter2") {
			t.Errorf("the password shows in %s", shown)
		}
	}
}

func TestABadDockerConfigIsNotQuoted(t *testing.T) {
	for _, config := range []string{"hunter2", "{}", `{"auths": {"a": {"auth": "hunter2"}}}`} {
		if _, err := artifact.AuthFromDockerConfig([]byte(config)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", config, err)
		}
	}
}

func TestPullRefusesWhatWasAltered(t *testing.T) {
	replace := func(from, to string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.Replace(data, []byte(from), []byte(to), 1) }
	}
	for name, test := range map[string]struct {
		alter  func(*registrytest.Registry, testing.TB, string, func([]byte) []byte)
		change func([]byte) []byte
		want   string
	}{
		"a layer of the same size": {(*registrytest.Registry).AlterLayer, replace("replicas: 2", "replicas: 3"), "the layer: it does not match its digest"},
		"a longer layer":           {(*registrytest.Registry).AlterLayer, replace("replicas: 2", "replicas: 20"), "the layer: it does not match its digest"},
		"a shorter layer":          {(*registrytest.Registry).AlterLayer, replace("replicas: 2", ""), "the layer: it does not match its digest"},
		"the manifest":             {(*registrytest.Registry).Alter, replace("{", "{ "), "the manifest: it does not match its digest"},
	} {
		t.Run(name, func(t *testing.T) {
			registry := registrytest.Start(t)
			repository := registry.Host() + "/packs/web"
			a := encode(t, pack(t, manifests))
			if err := a.Push(t.Context(), repository, artifact.Auth{}); err != nil {
				t.Fatal(err)
			}
			test.alter(registry, t, a.Digest(), test.change)
			_, err := artifact.Pull(t.Context(), repository, a.Digest(), artifact.Auth{})
			wantRefusal(t, err, test.want)
		})
	}
}

func TestASilentRegistryIsNoRefusal(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()

	_, err := artifact.Pull(ctx, server.Listener.Addr().String()+"/packs/web", "sha256:"+strings.Repeat("0", 64), artifact.Auth{})
	if err == nil || errors.Is(err, artifact.ErrRefused) || !strings.Contains(err.Error(), "deadline exceeded") {
		t.Errorf("got %v", err)
	}
}
