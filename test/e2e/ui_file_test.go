package e2e

import (
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestTheDashboardOfAFile(t *testing.T) {
	t.Parallel()
	p, b := newProject(t, sandboxtest.Options{Hosts: 2, Light: true}, 1, 1), newBrowser(t)
	built, dir := p.buildPack(t, nil, "cilium", "1", "kube-system", cniObjects)
	p.edit(t, func(s *v1alpha1.TalosClusterSpec) {
		s.CNI, s.CNIPack = v1alpha1.CNICilium, &v1alpha1.CNIPack{Path: dir + "/artifact", Digest: built.Spec.Digest}
	})
	p.lemnos(t, 0, "apply", "--yes")
	d := startDashboard(t, p.dir, "-f", "cluster.yaml").tapped(t)

	p.withoutWrites(t, func() {
		b.open(t, d.url)
		b.see(t, "tbody tr", "test-cp-0", p.host(0), "Healthy")
		b.see(t, "tbody tr", "test-general-0", p.host(1), "Healthy")
		b.see(t, "section", "etcd", "test-cp-0", "Leader")
		for _, action := range []string{"Suspend", "New pool", "New request", "Scale"} {
			b.seeNo(t, "button", action)
		}
		b.goToTab(t, "Packs")
		b.see(t, "tbody tr", "cilium", "Installed")
		b.goToTab(t, "Plan")
		b.see(t, "main", "No step is planned")

		p.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
			spec.Workers[0].TalosVersion, spec.Workers[0].Patches = "v1.12.7", []v1alpha1.Patch{{Inline: registryPatch}}
		})
		b.see(t, "ol li", "upgrade", "test-general-0", "Reboot")
		b.see(t, "ol li", "test-general-0", "password: (redacted)")
		b.goToTab(t, "Config")
		b.choose(t, "main select", "test-general-0")
		b.see(t, "tbody tr", "vm.swappiness", "patches[0]", "cluster.yaml:")
	})

	// A budget holds the drain for as long as it takes to look.
	p.kubectl(t, "run", "held", "--image", "web", "--overrides", `{"spec": {"nodeName": "test-general-0"}}`)
	p.kubectl(t, "create", "pdb", "held", "--selector", "run=held", "--min-available", "1")
	b.goToTab(t, "Overview")
	apply := p.start(t, binary, "apply", "--yes")
	b.see(t, "li.running", "upgrade", "test-general-0")
	p.kubectl(t, "delete", "pdb", "held")
	apply.wait(t, 0)
	b.see(t, "tbody tr", "test-general-0", "Healthy", "v1.12.7")
	b.seeNo(t, "li.running")
	d.expectNoSecrets(t, p)
}
