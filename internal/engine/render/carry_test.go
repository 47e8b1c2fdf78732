package render_test

import (
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
)

// expectCarried applies a node's carried patches, with Talos's code, to the config of a cluster that has
// no settings, and expects the node's own.
func expectCarried(t *testing.T, tc *v1alpha1.TalosCluster, c *cluster.Cluster, name string) render.Carried {
	t.Helper()
	r, err := render.New(c, testSecrets(t))
	check(t, err)
	n, _ := c.Node(name)
	carried, err := r.Carry(name, render.Declared(c, n), "test")
	check(t, err)

	bare := spec(t, "configContract: "+tc.Spec.ConfigContract)
	out := configpatcher.WithBytes(node(t, bare, name).Bytes)
	for _, text := range carried.Patches {
		patch, err := configpatcher.LoadPatch([]byte(text))
		check(t, err)
		out, err = configpatcher.Apply(out, []configpatcher.Patch{patch})
		check(t, err)
	}
	text, err := out.Bytes()
	check(t, err)
	text, err = render.Amend(text, carried.Secret)
	check(t, err)

	own, err := r.Node(name, render.Versions{})
	check(t, err)
	got, err := machineconfig.Parse(text)
	check(t, err)
	want, err := machineconfig.Parse(own.Bytes)
	check(t, err)
	for _, change := range machineconfig.Diff(got, want) {
		t.Errorf("it lacks: %s", change.Line())
	}
	return carried
}

func TestCarriedPatchesGiveTheSameConfig(t *testing.T) {
	for name, override := range map[string]string{
		"nothing":          "{}",
		"shorthand":        "{cni: cilium, labels: {a: b}, nameservers: [192.0.2.53], clusterName: other, apiServerCertSANs: [api.example.com], controlPlane: {vip: 192.0.2.10, allowScheduling: true}}",
		"a deletion":       `{controlPlane: {patches: [{inline: "cluster: {apiServer: {admissionControl: {$patch: delete}}}"}]}}`,
		"a switch put off": `{patches: [{inline: "machine: {features: {kubePrism: {enabled: false}}}"}]}`,
		"a list's item":    `{controlPlane: {patches: [{inline: "cluster: {apiServer: {admissionControl: [{name: PodSecurity, configuration: {exemptions: {namespaces: [a]}}}]}}"}]}}`,
		"a whole policy":   `{controlPlane: {patches: [{inline: "cluster: {apiServer: {auditPolicy: {apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None}]}}}"}]}}`,
		"operations":       `{patches: [{inline: "[{op: add, path: /machine/env, value: {A: '0'}}, {op: remove, path: /cluster/discovery}]"}]}`,
	} {
		for _, contract := range []string{"v1.9", "v1.12"} {
			t.Run(name+"/"+contract, func(t *testing.T) {
				tc := spec(t, "configContract: "+contract, override)
				for _, name := range []string{"cp", "worker"} {
					if carried := expectCarried(t, tc, resolve(t, tc), name); len(carried.Secret) > 0 {
						t.Errorf("%d bytes are taken for secret", len(carried.Secret))
					}
				}
			})
		}
	}
}

func TestWhatIsSecretIsCarriedApart(t *testing.T) {
	tc := spec(t, `patches: [{inline: "machine: {env: {OPEN: shown, TOKEN: s3cr3t}}\n---\n{apiVersion: v1alpha1, kind: RegistryAuthConfig, name: r.example.com, username: me, password: s3cr3t}"}]`)
	c := resolve(t, tc)
	c.Hidden = []string{"s3cr3t"}
	carried := expectCarried(t, tc, c, "cp")
	if open := strings.Join(carried.Patches, ""); strings.Contains(open, "s3cr3t") || !strings.Contains(open, "OPEN: shown") {
		t.Errorf("the patches are\n%s", open)
	}
}

func TestAmendQuotesNothing(t *testing.T) {
	for _, additions := range []string{"s3cr3t", "a: s3cr3t: b", "machine: {s3cr3t: {$patch: delete}}"} {
		if _, err := render.Amend([]byte("machine: {type: worker}"), []byte(additions)); err == nil || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v", additions, err)
		}
	}
}
