package load_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// loadsOrExplains checks that a project gives either configs, or problems that
// say where they are and what to do.
func loadsOrExplains(t *testing.T, dir, cluster, patch string) {
	file := filepath.Join(dir, "cluster.yaml")
	p, err := load.Load(load.Options{Files: []string{file}, NoSecrets: true, Overlay: map[string][]byte{
		file: []byte(cluster), filepath.Join(dir, "patch.yaml"): []byte(patch),
	}})
	if err != nil {
		problems, _ := errors.AsType[diag.List](err)
		if problems == nil || slices.ContainsFunc(problems, func(d diag.Diagnostic) bool { return d.File == "" || d.Fix == "" }) {
			t.Fatalf("a problem lacks its place or fix:\n%v", err)
		}
		return
	}
	for _, n := range p.Cluster.Nodes {
		cfg, err := p.Renderer.Node(n.Name, render.Declared(p.Cluster, n))
		check(t, err)
		_, err = machineconfig.Parse(cfg.Bytes)
		check(t, err)
	}
}

// staysInside reports whether each file that a cluster file names is below its
// directory, so that the fuzzer opens no device or pipe.
func staysInside(cluster string) bool {
	roots, _ := yamldoc.Parse([]byte(cluster))
	for _, root := range roots {
		for n := range yamldoc.All(root) {
			if strings.HasPrefix(n.Value, "/") && n.Value != "/dev/sda" || strings.Contains(n.Value, "..") && !fs.ValidPath(n.Value) {
				return false
			}
		}
	}
	return true
}

func FuzzClusterFile(f *testing.F) {
	f.Add(clean)
	f.Add(strings.NewReplacer("v1.10.5", "v1.12.6", "v1.10", "v1.12").Replace(clean) + `    vip: 192.0.2.10
  template: true
  values: {a: b}
  profiles: {p: &p {taints: {a: "{{ .Values.a }}:NoSchedule"}, registryMirrors: {"*": {endpoints: ["https://a"]}}}, q: {profiles: [p]}}
  rollout: {maxUnavailable: 25%, settle: 1m}
  workers:
    - {<<: *p, name: counted, replicas: 1, machineTemplate: {}}
    - name: listed
      profiles: [q]
      nodes: [{name: w, address: "2001:db8::1", network: {interfaces: [{name: bond0, bond: {links: [eth0]}, vlans: [{id: 2, addresses: ["2001:db8::1/64"]}]}]}}]
`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, cluster string) {
		if staysInside(cluster) {
			loadsOrExplains(t, dir, cluster, cleanPatch)
		}
	})
}

func FuzzPatch(f *testing.F) {
	for _, seed := range []string{
		cleanPatch,
		"machine: {certSANs: [{$patch: replace}, a], install: {$patch: delete}, network: &n {interfaces: [{interface: eth0, vip: {ip: 192.0.2.9}}]}}\n",
		"[{op: add, path: /machine/env, value: {A: b}}, {op: move, from: /machine/env/A, path: /machine/env/B}, {op: remove, path: /cluster/proxy}]",
		"apiVersion: v1alpha1\nkind: KmsgLogConfig\nname: a\nurl: tcp://192.0.2.1:1\n---\napiVersion: v1alpha1\nkind: HostnameConfig\n$patch: delete\n",
		"apiVersion: v1alpha1\nkind: FutureConfig\nname: {{ .Node.Name }}\n",
		"apiVersion: v1alpha1\nname: a\n",
	} {
		f.Add(seed, strings.Contains(seed, "{{"))
	}
	dir, cluster := f.TempDir(), strings.NewReplacer("v1.10.5", "v1.12.6", "v1.10", "v1.12").Replace(clean)
	f.Fuzz(func(t *testing.T, patch string, template bool) {
		if template {
			loadsOrExplains(t, dir, strings.Replace(cluster, "file: patch.yaml", "{file: patch.yaml, template: true}", 1), patch)
		} else {
			loadsOrExplains(t, dir, cluster, patch)
		}
	})
}
