package render_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
)

const twoNodes = `
metadata: {name: test}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: https://192.0.2.10:6443
  install: {disk: /dev/sda}
  controlPlane: {nodes: [{name: cp, address: 192.0.2.11}]}
  workers: [{name: pool, nodes: [{name: worker, address: 192.0.2.21}]}]
`

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testdata(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	check(t, err)
	return string(data)
}

func testSecrets(t testing.TB) *secrets.Bundle {
	t.Helper()
	bundle, err := secrets.Parse([]byte(testdata(t, "secrets.yaml")))
	check(t, err)
	return bundle
}

// spec lays each override over a cluster of the nodes "cp" and "worker".
func spec(t testing.TB, overrides ...string) *v1alpha1.TalosCluster {
	t.Helper()
	tc := &v1alpha1.TalosCluster{}
	check(t, yaml.UnmarshalStrict([]byte(twoNodes), tc))
	for _, o := range overrides {
		check(t, yaml.UnmarshalStrict([]byte(o), &tc.Spec))
	}
	return tc
}

func inline(texts ...string) []v1alpha1.Patch {
	var out []v1alpha1.Patch
	for _, text := range texts {
		out = append(out, v1alpha1.Patch{Inline: text})
	}
	return out
}

func resolve(t testing.TB, tc *v1alpha1.TalosCluster) *cluster.Cluster {
	t.Helper()
	c, problems := cluster.Resolve(tc, cluster.Inputs{})
	check(t, problems.Err())
	return c
}

func renderer(t testing.TB, tc *v1alpha1.TalosCluster) *render.Renderer {
	t.Helper()
	r, err := render.New(resolve(t, tc), testSecrets(t))
	check(t, err)
	return r
}

// node renders a node with the versions of the spec.
func node(t testing.TB, tc *v1alpha1.TalosCluster, name string) render.Config {
	t.Helper()
	cfg, err := renderer(t, tc).Node(name, render.Versions{})
	check(t, err)
	return cfg
}

func parse(t testing.TB, cfg render.Config) config.Provider {
	t.Helper()
	parsed, err := configloader.NewFromBytes(cfg.Bytes)
	check(t, err)
	return parsed
}

// contains checks for a run of YAML in a config, ignoring how it is indented.
func contains(t testing.TB, cfg render.Config, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(strings.Fields(string(cfg.Bytes)), " "), want) {
		t.Errorf("the config lacks %q:\n%s", want, cfg.Bytes)
	}
}
