package e2e

import (
	"os"
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestTheDemoShowsBothFrontEndsAndStops(t *testing.T) {
	t.Parallel()
	r := (&project{dir: "../.."}).startWith(t, os.Environ(), "make", "demo", "DEMO_EXIT=1")
	out := r.wait(t, 0)
	contains(t, out, "Cluster demo: Healthy", "3 of 3 members vote", "demo-general-1", "Every machine works, and matches the spec", "update-config ×5", "its dashboard is at:\n\n  http://127.0.0.1:", "export PATH=", "Ctrl-C")
	if strings.Contains(out, "NotReady") {
		t.Errorf("a Node is not Ready:\n%s", out)
	}
}

func TestRunsAtOnceFormOneCluster(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 4, Light: true}, 3, 1)
	other := p.elsewhere(t)
	other.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
		nodes := spec.ControlPlane.Nodes
		nodes[0], nodes[2] = nodes[2], nodes[0]
	})

	apply := []string{"apply", "--yes", "--lock-wait", "3m"}
	runs := []*process{p.start(t, binary, apply...), other.start(t, binary, apply...), p.start(t, binary, apply...)}
	for _, r := range runs {
		// A run that starts late finds a machine silent that it did not silence.
		r.wait(t, 0, 3)
	}
	p.expectOneCluster(t, 3)
	other.plan(t, 0)
}

func TestALostBootstrapReplyNeverMovesToAnotherNode(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 3, Light: true}, 3, 0)
	p.sandbox.Fault(t, p.host(0), "vanish", "Bootstrap")

	r := p.start(t, binary, "apply", "--yes")
	r.await(t, "bootstrapping etcd")
	eventually(t, "the call", func() bool { return len(p.callsOf(t, "Bootstrap")) > 0 })
	check(t, r.cmd.Process.Kill())
	r.wait(t, -1)

	p.withoutWrites(t, func() {
		contains(t, p.lemnos(t, 1, "apply", "--yes", "--timeout", "15s"), "bootstrap test-cp-0", "--timeout of 15s ran out")
		p.elsewhere(t).lemnos(t, 3, "apply", "--yes")
	})

	// No join ends before its run is stopped.
	p.sandbox.Fault(t, p.host(1), "never-promote")
	p.sandbox.Fault(t, p.host(2), "never-promote")
	p.sandbox.Fault(t, p.host(0), "heal")
	r = p.start(t, binary, "apply", "--yes")
	r.await(t, "join test-cp-1: sending its config")
	check(t, r.cmd.Process.Signal(os.Interrupt))
	contains(t, r.wait(t, 1), "Running this again picks up from here")
	if holder := p.kubectl(t, "-n", "kube-system", "get", "lease", "lemnos", "-o", "jsonpath={.spec.holderIdentity}"); holder != "" {
		t.Errorf("after Ctrl-C the lock is held by %s", holder)
	}

	p.sandbox.Fault(t, p.host(1), "heal")

	// A run that is killed with the lock in hand keeps others out only for a while.
	r = p.start(t, binary, "apply", "--yes")
	r.await(t, "join test-cp-2: sending its config")
	check(t, r.cmd.Process.Kill())
	r.wait(t, -1)
	p.sandbox.Fault(t, p.host(2), "heal")
	other := p.elsewhere(t)
	contains(t, other.lemnos(t, 3, "apply", "--yes", "--lock-wait", "0"), "Another run is working on this cluster: tester@")
	other.lemnos(t, 0, "apply", "--yes")
	p.expectOneCluster(t, 3)
}

func TestContainersWithoutDiskUUIDDiscoveryOrCNI(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 5, Containers: true}, 3, 2)
	p.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
		// The others can find etcd only at the endpoint, which is not the first node.
		spec.ClusterEndpoint, spec.ControlPlane.VIP, spec.CNI = "https://"+p.host(1)+":6443", "", "none"
		spec.Patches = []v1alpha1.Patch{{Inline: "cluster: {discovery: {enabled: false}, proxy: {disabled: true}, coreDNS: {disabled: true}}"}}
		spec.ControlPlane.Nodes[0].Runtime = "container"
	})

	contains(t, p.lemnos(t, 0, "apply", "--yes"), "0 reboots", "its Node waits for a CNI")
	if status := p.status(t); status.Verdict != plan.AwaitingCNI || status.Etcd.Healthy != 3 {
		t.Errorf("status: %+v", status)
	}
	if nodes := p.kubectl(t, "get", "nodes"); strings.Count(nodes, "NotReady") != 5 {
		t.Errorf("five Nodes should wait for a CNI:\n%s", nodes)
	}
	contains(t, p.talosctl(t, p.host(0), "get", "machinestatus", "-o", "yaml"), "ready: false", "name: network")
	p.expectFairPlay(t)
	p.withoutWrites(t, func() { p.lemnos(t, 0, "apply") })
}

func TestAnAmbiguousOrUsedInstallDiskIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 1, Light: true}, 1, 0)
	p.sandbox.Fault(t, p.host(0), "add-disk", "data")

	p.withoutWrites(t, func() {
		p.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
			spec.Install = &v1alpha1.Install{DiskSelector: &v1alpha1.DiskSelector{Type: "ssd"}}
		})
		contains(t, p.lemnos(t, 3, "apply", "--yes"), "matches 2 disks", "/dev/sda (model", "/dev/sdb (model", "which holds")

		p.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Install = &v1alpha1.Install{Disk: "/dev/sdb"} })
		contains(t, p.lemnos(t, 3, "apply", "--yes"), "would erase /dev/sdb", "--allow wipe=test-cp-0")
		if step := p.plan(t, 2, "--allow", "wipe=test-cp-0").Steps[0]; step.Cost != plan.CostDataLoss || step.Disk.Serial == "" {
			t.Errorf("the allowed step: %+v", step)
		}
	})

	// The disk that was checked is the one that counts, whatever it is called later.
	p.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Install.Disk = "/dev/sda" })
	p.sandbox.Fault(t, p.host(0), "swap-disks")
	p.lemnos(t, 0, "apply", "--yes")
	contains(t, p.talosctl(t, p.host(0), "get", "systemdisk"), "sdb")
	p.plan(t, 0)

	p.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Install.Disk = "/dev/sdc" })
	p.blocked(t, plan.ReasonNeedsReinstall, "test-cp-0")
}
