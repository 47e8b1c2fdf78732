package machines_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/machines"
)

const declared = `
metadata: {name: prod}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: 192.0.2.11
  template: true
  install: {disk: /dev/sda}
  image: {installer: registry.example.com/installer}
  labels: {rack: r1}
  patches: [{inline: "machine: {env: {A: b}}", late: true}]
  controlPlane:
    nodes: [{name: prod-cp-0, address: 192.0.2.11}]
  workers:
    - name: general
      talosVersion: v1.12.5
      labels: {customer: "for-{{ .Values.customer }}"}
      taints: {dedicated: NoSchedule}
      patches: [{secretRef: {name: disk}}]
      nodes: [{name: worker, address: "{{ .Values.address }}"}]
`

func describe(t *testing.T) []v1alpha1.TalosMachine {
	t.Helper()
	var tc v1alpha1.TalosCluster
	check(t, yaml.UnmarshalStrict([]byte(declared), &tc))
	c, problems := cluster.Resolve(&tc, cluster.Inputs{
		Values: map[string]cluster.Value{
			"address": {Text: "198.51.100.77", Secret: true}, "customer": {Text: "acme", Secret: true},
			// So short a value must not hide all that contains it.
			"count": {Text: "1", Secret: true},
		},
		Patches: map[diag.Path]cluster.Content{
			"spec.workers[0].patches[0]": {Text: "machine: {install: {disk: /dev/private}}", Hidden: []string{"/dev/private"}},
		},
	})
	check(t, problems.Err())
	r, err := render.New(c, nil)
	check(t, err)
	described, err := machines.Describe("fleet", "prod", c, r, &machineconfig.Cache{})
	check(t, err)
	return described
}

func TestDescribeAppliesLayersAndHidesSecrets(t *testing.T) {
	got := map[string]v1alpha1.TalosMachineSpec{}
	for _, m := range describe(t) {
		got[strings.Join([]string{m.Namespace, m.Name, m.Labels[v1alpha1.ClusterLabel], m.Labels[v1alpha1.RoleLabel], m.Labels[v1alpha1.PoolLabel]}, " ")] = m.Spec
	}
	want := map[string]v1alpha1.TalosMachineSpec{
		"fleet prod-cp-0 prod controlplane controlplane": {
			Cluster: "prod", Node: "prod-cp-0", Role: "controlplane", Pool: "controlplane", Address: "192.0.2.11", Manage: v1alpha1.ManageFull,
			TalosVersion: "v1.12.6", KubernetesVersion: "v1.34.3", Installer: "registry.example.com/installer:v1.12.6", InstallDisk: "/dev/sda",
			Labels: map[string]string{"rack": "r1"}, Patches: []string{"spec.patches[0]"},
		},
		"fleet prod-worker prod worker general": {
			Cluster: "prod", Node: "worker", Role: "worker", Pool: "general", Address: "(hidden)", Manage: v1alpha1.ManageFull,
			TalosVersion: "v1.12.5", KubernetesVersion: "v1.34.3", Installer: "registry.example.com/installer:v1.12.5", InstallDisk: "(hidden)",
			Labels: map[string]string{"rack": "r1", "customer": "(hidden)"}, Taints: map[string]string{"dedicated": "NoSchedule"},
			Patches: []string{"spec.workers[0].patches[0]", "spec.patches[0]"},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSyncTouchesOnlyWhatItMust(t *testing.T) {
	dir, described := filepath.Join(t.TempDir(), "machines"), describe(t)
	sync := func(described []v1alpha1.TalosMachine) (machines.Changes, error) {
		manifests, err := machines.Files(described)
		check(t, err)
		return machines.Sync(dir, manifests)
	}
	expect := func(what string, described []v1alpha1.TalosMachine, want machines.Changes) {
		t.Helper()
		got, err := sync(described)
		check(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", what, diff)
		}
	}
	expect("at first", described, machines.Changes{Write: []string{"prod-cp-0.yaml", "prod-worker.yaml"}})

	worker := filepath.Join(dir, "prod-worker.yaml")
	text, err := os.ReadFile(worker)
	check(t, err)
	check(t, os.WriteFile(worker, []byte(strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "notes.yaml"), []byte("mine: true\n"), 0o600))
	expect("with other line endings and someone's file", described, machines.Changes{})

	described[0].Spec.TalosVersion = "v1.12.7"
	expect("after an edit", described[:1], machines.Changes{Write: []string{"prod-cp-0.yaml"}, Remove: []string{"prod-worker.yaml"}})

	check(t, os.WriteFile(worker, []byte("mine: true\n"), 0o600))
	if _, err := sync(described); err == nil {
		t.Error("someone's file was replaced")
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
