package talhelper_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/compiler/talhelper"
)

const oneNode = "nodes:\n  - {hostname: a, ipAddress: 192.0.2.11, controlPlane: true, installDisk: /dev/sda}\n"

// edit replaces text in talconfig.yaml.
func edit(t *testing.T, o talhelper.Options, pairs ...string) {
	t.Helper()
	check(t, os.WriteFile(o.File, []byte(strings.NewReplacer(pairs...).Replace(readFile(t, o.File))), 0o600))
}

func TestPatchesFollowAnUpgrade(t *testing.T) {
	t.Parallel()
	o := project(t, "talosVersion: ${talosVersion}\n"+oneNode+`patches:
  - "@kubelet.yaml"
  - |
    machine:
      env:
        TALOS: ${talosVersion}
        NAME: "{{ .ClusterConfig.ClusterName }}-${talosVersion}"
-- kubelet.yaml --
machine:
  kubelet:
    image: registry.example.com/kubelet:v${K8S}
-- talenv.yaml --
talosVersion: v1.11.5
K8S: 1.33.4
`)
	edit(t, o, "v1.33.4", "v${K8S}")
	draft, _, err := talhelper.Import(o)
	check(t, err)
	draft.Cluster.Spec.TalosVersion, draft.Cluster.Spec.KubernetesVersion = "v1.11.6", "v1.33.5"
	expect(t, "the config", write(t, draft)["a"], "example.com/kubelet:v1.33.5", "TALOS: v1.11.6", "NAME: lab-v1.11.6", "!1.11.5", "!1.33.4")
}

func TestAnOddEndpointLeavesTheSubnetsInOnePlace(t *testing.T) {
	t.Parallel()
	o := project(t, "talosVersion: v1.11.5\nclusterPodNets: [10.1.0.0/16]\n"+oneNode)
	edit(t, o, ":6443", ":6443/")
	draft, _, err := talhelper.Import(o)
	check(t, err)
	draft.Cluster.Spec.PodSubnets = []string{"10.2.0.0/16"}
	expect(t, "the config", write(t, draft)["a"], "endpoint: https://192.0.2.10:6443/ ", "10.2.0.0/16", "!10.1.0.0/16")
}

func TestRefusalsOfTheClusterFields(t *testing.T) {
	t.Parallel()
	for without, want := range map[string]string{
		"https://":                     "talconfig.yaml:2: error: endpoint: it has no https://",
		"kubernetesVersion: v1.33.4\n": `the server version that "kubectl version" prints`,
	} {
		o := project(t, "talosVersion: v1.11.5\n"+oneNode)
		edit(t, o, without, "")
		_, _, err := talhelper.Import(o)
		if err == nil {
			t.Fatalf("the project was imported without %q", without)
		}
		expect(t, "the error", err.Error(), want, "!patch")
	}
}

func TestKeepsTheInstallerOfAnOlderTalhelper(t *testing.T) {
	t.Parallel()
	o := project(t, "talosVersion: v1.11.5\n"+oneNode+"controlPlane:\n  schematic: {customization: {systemExtensions: {officialExtensions: [siderolabs/zfs]}}}\n")
	draft, _, err := talhelper.Import(o)
	check(t, err)
	older := strings.Replace(write(t, draft)["a"], "/metal-installer/", "/installer/", 1)

	o.Generated, o.Dir = t.TempDir(), t.TempDir()
	check(t, os.WriteFile(filepath.Join(o.Generated, "lab-a.yaml"), []byte(older), 0o600))
	draft, warnings, err := talhelper.Import(o)
	check(t, err)
	expect(t, "the config", write(t, draft)["a"], "image: factory.talos.dev/installer/")
	expect(t, "the warnings", warnings.Error(), "carried over only as its ID")
}

func TestNoMessageHoldsWhatATemplateMakesOfASecret(t *testing.T) {
	t.Parallel()
	o := project(t, "talosVersion: v1.11.5\n"+oneNode+"domain: ${S}\ncontrolPlane:\n  nodeAnnotations: {a: '{{ .ClusterConfig.ClusterNetwork.DNSDomain | swapcase }}'}\n")
	o.Environ = []string{"S=hunter2.example"}
	_, _, err := talhelper.Import(o)
	if err == nil {
		t.Fatal("the project was imported")
	}
	expect(t, "the error", err.Error(), "its result holds a secret", "!HUNTER", "!would change")
}

func TestAStaleConfigShowsNothingMadeOfASecret(t *testing.T) {
	t.Parallel()
	stale := project(t, "talosVersion: v1.11.5\n"+oneNode)
	draft, _, err := talhelper.Import(stale)
	check(t, err)

	const made = `{{ .ClusterConfig.ClusterNetwork.DNSDomain | upper }}`
	o := project(t, "talosVersion: v1.11.5\n"+oneNode+"domain: ${S}\ncontrolPlane:\n  nodeAnnotations: {a: '"+made+"'}\n"+
		"patches:\n  - |\n    machine:\n      env: {B: 'b"+made+"', C: harmless}\n")
	o.Environ, o.Generated = []string{"S=hunter2.example"}, t.TempDir()
	check(t, os.WriteFile(filepath.Join(o.Generated, "lab-a.yaml"), []byte(write(t, draft)["a"]), 0o600))
	if _, _, err = talhelper.Import(o); err == nil {
		t.Fatal("the project was imported")
	}
	expect(t, "the error", err.Error(), "machine.nodeAnnotations.a", "machine.env.B", "!HUNTER", "!hunter")
}
