package release_test

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/compiler/component"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/signer/dir"
)

const plainSecrets = "testdata/project/test-only-secrets.yaml"

func loadProject(t *testing.T, secretsFile string) *load.Project {
	p, err := load.Load(load.Options{Files: []string{"testdata/project/cluster.yaml"}, SecretsFile: secretsFile})
	check(t, err)
	return p
}

// The loader refuses a field that it does not know, so one that has gone cannot be passed over.
func TestAClusterFileOpensWhole(t *testing.T) {
	p := loadProject(t, plainSecrets)
	var nodes []string
	configs := map[string]string{}
	for _, n := range p.Cluster.Nodes {
		config, err := p.Renderer.Node(n.Name, render.Versions{})
		check(t, err)
		nodes, configs[n.Name] = append(nodes, fmt.Sprint(n.Name, " ", n.Address)), string(config.Bytes)
		contains(t, configs[n.Name], "https://192.0.2.10:6443", "kubelet:v1.34.3", ":v1.12.6", "192.0.2.53", "vm.max_map_count", "time.example.com", p.Secrets.ClusterID())
	}
	same(t, nodes, []string{
		"prod-cp-0 192.0.2.11", "prod-cp-1 192.0.2.12", "prod-cp-2 192.0.2.13",
		"prod-general-0 192.0.2.21", "prod-general-1 192.0.2.22", "prod-storage-0 192.0.2.31",
	})
	contains(t, configs["prod-cp-1"], "type: controlplane", "k8s.example.com", "02:00:00:00:00:12", "192.0.2.12/24", "type: nvme")
	contains(t, configs["prod-storage-0"], "type: worker", "example.com/storage", "S4EWNX0R000031", "UserVolumeConfig")
}

func TestSecretsOpenWhole(t *testing.T) {
	t.Setenv("SOPS_AGE_KEY", string(read(t, "testdata/project/test-only-age.key")))
	for _, path := range []string{plainSecrets, "testdata/project/test-only-secrets.sops.yaml"} {
		bundle := loadProject(t, path).Secrets
		same(t, bundle.Fingerprint(), "sha256:d662861ddc0f3ea9a4cb0dd6fd3403b36e8b4d612ca7c384568b7597621b9fb2")
		text, err := bundle.Marshal()
		check(t, err)
		var written any
		check(t, yaml.Unmarshal(text, &written))
		writesBack(t, written, read(t, plainSecrets))
	}
}

func TestAComponentDescriptorOpensWhole(t *testing.T) {
	d, err := component.ReadDescriptor("testdata/component.yaml")
	check(t, err)
	var rights []any
	for _, p := range d.Spec.Principals {
		r := p.In(d.Spec.Namespace)
		rights = append(rights, r.Principal, p.CreatesRBAC, r.Grants)
	}
	same(t, []string{d.Metadata.Name, d.Spec.Version, d.Spec.Note}, []string{"reporter", "1.4.0", "It reads pods."})
	writesBack(t, rights, []byte(`
- {kind: ServiceAccount, name: reporter, namespace: reporting}
- true
- - rules: [{apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}, {nonResourceURLs: [/metrics], verbs: [get]}]
  - {namespaces: [reporting], rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}]}
- {kind: Group, name: analysts}
- false
- - {namespaces: [reporting, shop], rules: [{apiGroups: [""], resources: [pods/log], verbs: [get]}]}
`))
}

func TestGrantsOfFormat1OpenWhole(t *testing.T) {
	stored := read(t, "testdata/test-only-grants-format-1.yaml")
	grants, err := dir.Decode(stored)
	check(t, err)
	written, err := dir.Encode(grants)
	check(t, err)
	same(t, string(written), string(stored))
	same(t, grants.Pools[0].Tokens[1].Digest(), dir.Hash("test-only"))
}
