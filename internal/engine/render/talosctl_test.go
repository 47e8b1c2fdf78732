package render_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/testtool"
)

var contracts = []string{"v1.8", "v1.9", "v1.10", "v1.11", "v1.12"}

// talosctl runs the real program. The commands used here work offline.
func talosctl(t *testing.T, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testtool.Path(t, "talosctl"), args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "HOME="+t.TempDir()), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("talosctl %s: %v\n%s", args[0], err, &stderr)
	}
	return out
}

func validateStrictly(t *testing.T, cfg render.Config, mode string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	check(t, os.WriteFile(path, cfg.Bytes, 0o600))
	talosctl(t, "validate", "--strict", "--mode", mode, "--config", path)
}

// generate returns what talosctl makes of the same secrets and patches, without
// comments. Talosctl knows roles and not nodes, so the hostname is one more
// patch, in the form that its users write for the contract.
func generate(t *testing.T, contract, name, installer string, patches ...string) []byte {
	t.Helper()
	hostname := "machine: {network: {hostname: " + name + "}}"
	if contract == "v1.12" {
		hostname = `{apiVersion: v1alpha1, kind: HostnameConfig, auto: "off", hostname: ` + name + "}"
	}
	role, flag := "worker", "--config-patch-worker"
	if name == "cp" {
		role, flag = "controlplane", "--config-patch-control-plane"
	}
	args := []string{
		"gen", "config", "test", "https://192.0.2.10:6443", "--with-secrets", "testdata/secrets.yaml",
		"--talos-version", contract, "--kubernetes-version", "1.34.3", "--install-image", installer,
		"--with-docs=false", "--with-examples=false", "--output-types", role, "--output", "-",
	}
	for _, p := range append(patches, hostname) {
		args = append(args, flag, p)
	}
	return talosctl(t, args...)
}

func TestConfigsEqualThoseOfTalosctl(t *testing.T) {
	const installer = "factory.talos.dev/metal-installer/376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba:v1.12.6"
	all, controlPlane := testdata(t, "patches/all.yaml"), testdata(t, "patches/controlplane.yaml")

	for _, contract := range contracts {
		patched := []string{all}
		if contract != "v1.12" {
			// Talosctl takes a JSON patch only while there is a single document.
			patched = []string{testdata(t, "patches/operations.yaml"), all}
		}
		for name, tt := range map[string]struct{ all, controlPlane []string }{
			"bare":    {},
			"patched": {patched, []string{controlPlane}},
		} {
			t.Run(contract+"/"+name, func(t *testing.T) {
				t.Parallel()
				tc := spec(t, "configContract: "+contract)
				tc.Spec.Patches, tc.Spec.ControlPlane.Patches = inline(tt.all...), inline(tt.controlPlane...)
				for name, patches := range map[string][]string{"cp": slices.Concat(tt.all, tt.controlPlane), "worker": tt.all} {
					got := node(t, tc, name)
					if diff := cmp.Diff(string(generate(t, contract, name, installer, patches...)), string(got.Bytes)); diff != "" {
						t.Errorf("%s (-talosctl +lemnos):\n%s", name, diff)
					}
					validateStrictly(t, got, "metal")
				}
			})
		}
	}
}

func TestShorthandPassesStrictValidation(t *testing.T) {
	for _, contract := range contracts {
		t.Run(contract, func(t *testing.T) {
			t.Parallel()
			tc := spec(t, testdata(t, "shorthand.yaml"), "configContract: "+contract)
			validateStrictly(t, node(t, tc, "cp"), "metal")
			validateStrictly(t, node(t, tc, "worker"), "metal")
		})
	}
}

func TestContainersAcceptTheirConfig(t *testing.T) {
	t.Run("declared as machines", func(t *testing.T) {
		validateStrictly(t, node(t, spec(t), "cp"), "container")
	})
	for _, contract := range []string{"v1.7", "v1.12"} {
		t.Run("without a disk/"+contract, func(t *testing.T) {
			cfg := node(t, spec(t, fmt.Sprintf("{configContract: %s, install: null, controlPlane: {nodes: [{runtime: container}]}}", contract)), "cp")
			if parse(t, cfg).RawV1Alpha1().MachineConfig.MachineInstall != nil {
				t.Error("the config has an install section")
			}
			validateStrictly(t, cfg, "container")
		})
	}
}

func TestPlaceholdersPassStrictValidation(t *testing.T) {
	r, err := render.New(resolve(t, spec(t)), nil)
	check(t, err)
	cfg, err := r.Node("cp", render.Versions{})
	check(t, err)
	validateStrictly(t, cfg, "metal")
}
