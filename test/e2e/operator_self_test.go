package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestTheOperatorManagesTheClusterThatItRunsOn(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 2}, 1, 0)
	p.lemnos(t, 0, "apply", "--yes")
	p.kubectl(t, "version")
	m := install(t, filepath.Join(p.dir, "kubeconfig"))
	submit := func(change func(*v1alpha1.TalosClusterSpec)) {
		p.edit(t, change)
		m.submit(t, p, "--mode", "import", "--role", "management")
	}
	expect := func(talos string, upgraded ...int) {
		t.Helper()
		var hosts []string
		for _, i := range upgraded {
			hosts = append(hosts, p.host(i))
		}
		if tc := m.await(t, "test", v1alpha1.ReasonHealthy); tc.Status.TalosVersion != talos || !slices.Equal(p.callsOf(t, "Upgrade"), hosts) {
			t.Fatalf("Upgrade went to %v, and the status is %+v", p.callsOf(t, "Upgrade"), tc.Status)
		}
		if nodes := p.kubectl(t, "get", "nodes"); strings.Contains(nodes, "SchedulingDisabled") {
			t.Errorf("a Node is left cordoned:\n%s", nodes)
		}
	}

	// An import changes nothing, even where the spec asks for something.
	p.withoutWrites(t, func() {
		submit(func(spec *v1alpha1.TalosClusterSpec) { spec.TalosVersion = "v1.12.7" })
		contains(t, messageOf(m.await(t, "test", v1alpha1.ReasonAwaitingApproval)), "an import changes nothing unasked")
	})

	// The only node reboots, with the manager, the executor and their API server on it.
	m.kubectl(t, 0, "-n", team, "annotate", "run", m.await(t, "test", v1alpha1.ReasonAwaitingApproval).Status.Run, v1alpha1.ApprovedAnnotation+"=true")
	expect("v1.12.7", 0)

	// It knows its own cluster, whatever the spec calls that.
	a := &asked{project: p, m: m, git: map[string]string{}}
	m.patch(t, "test", `{"role": "tenant"}`)
	p.withoutWrites(t, func() {
		a.failsWith(t, a.put(t, example(t, "requests/reset")), v1alpha1.ReasonRefused, "lemnos reset")
		a.failsWith(t, a.put(t, example(t, "requests/etcd-restore")), v1alpha1.ReasonRefused, "lemnos restore")
	})

	// With two, each is drained, and now the manager is its own executor.
	submit(func(spec *v1alpha1.TalosClusterSpec) {
		spec.TalosVersion, spec.Workers = "v1.12.7", []v1alpha1.Pool{{Name: "general", Nodes: []v1alpha1.Node{{Name: "test-general-0", Address: p.host(1)}}}}
	})
	expect("v1.12.7", 0)
	m = install(t, m.kubeconfig, "--executor", "inline")
	submit(func(spec *v1alpha1.TalosClusterSpec) { spec.TalosVersion = "v1.12.8" })
	expect("v1.12.8", 0, 0, 1)
	p.expectFairPlay(t)
}
