package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestImageTalksToTheFactoryOnlyToRegister(t *testing.T) {
	const plainID = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"
	var posts atomic.Int32
	factory := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		posts.Add(1)
		fmt.Fprintf(w, `{"id": %q}`, plainID)
	}))
	defer factory.Close()
	dir := t.TempDir()
	file := filepath.Join(dir, "cluster.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, `apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: prod}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: 192.0.2.1
  install: {disk: /dev/sda}
  image: {factory: %q}
  controlPlane:
    nodes:
      - {name: plain, address: 192.0.2.1}
      - {name: pinned, address: 192.0.2.2, image: {schematicID: %s}}
      - {name: disputed, address: 192.0.2.3, image: {kernelArgs: [noapic]}}
`, factory.URL, strings.Repeat("a", 64)), 0o600); err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct {
		args, want  string
		code, posts int
	}{
		{"", factory.URL + "/image/" + plainID, exitOK, 0},
		{"--register --node plain", "registered: " + plainID, exitOK, 1},
		{"--register --node pinned", "given by its ID alone", exitOK, 0},
		{"--register --node disputed -o json", "write schematicID: " + plainID, exitFailure, 1},
	} {
		var out strings.Builder
		getenv := func(name string) string { return map[string]string{"HOME": dir}[name] }
		code := Main(t.Context(), append([]string{"image", "-f", file}, strings.Fields(c.args)...), Streams{Out: &out, Err: &out, Getenv: getenv})
		if n := int(posts.Swap(0)); code != c.code || n != c.posts || !strings.Contains(out.String(), c.want) {
			t.Errorf("%q made %d posts, and exited with %d:\n%s", c.args, n, code, &out)
		}
	}
}
