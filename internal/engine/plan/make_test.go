package plan_test

import (
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/version"
)

var update = flag.Bool("update", false, "rewrite the expected plans in testdata")

type scenario struct {
	name  string
	given func(*world)
}

// transcript compares the verdicts and plans of scenarios with a file in testdata.
func transcript(t *testing.T, file string, start func(*world), scenarios []scenario) {
	t.Helper()
	var got strings.Builder
	for _, s := range scenarios {
		w := newWorld(t)
		start(w)
		s.given(w)
		fmt.Fprintf(&got, "== %s\nstatus %s\n%s\n", s.name, w.planner().Status(&w.facts, w.journal).Verdict, outline(w.plan()))
	}

	path := filepath.Join("testdata", file)
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got.String(), "\n")); diff != "" {
		t.Errorf("%s (-want +got; rewrite it with -update):\n%s", path, diff)
	}
}

var dataDisk = machineconfig.Disk{Path: "/dev/sdb", Model: "M", Serial: "S2", Size: 900e9, Transport: "sata", Contents: []string{"xfs data"}}

func TestForming(t *testing.T) {
	transcript(t, "forming.txt", func(*world) {}, []scenario{
		{"blank machines, listed in reverse", func(w *world) { slices.Reverse(w.spec.ControlPlane.Nodes) }},
		{"the control plane that the endpoint names is bootstrapped", func(w *world) {
			w.spec.ClusterEndpoint, w.spec.Workers = "https://192.0.2.2:6443", nil
		}},
		{"containers have no disk to check", func(w *world) {
			w.spec.Workers = nil
			for _, m := range w.machines {
				m.System.Platform, m.Disks, m.Identity.UUID = "container", nil, ""
			}
		}},
		{"a silent control plane may hold a cluster", func(w *world) { w.silence("cp-2") }},
		{"a silent worker may belong to an earlier cluster", func(w *world) { w.silence("w-1") }},
		{"a machine of another cluster stops everything", func(w *world) { w.machines["w-0"].State = facts.Foreign }},
		{"a machine with another UUID gets no secrets", func(w *world) { w.node("cp-1").UUID = "00000000-0000-4000-8000-000000000099" }},
		{"one machine under two names", func(w *world) { w.machines["cp-2"].Identity = w.machines["cp-1"].Identity }},
		{"a selector that matches two disks", func(w *world) {
			w.spec.Install = &v1alpha1.Install{DiskSelector: &v1alpha1.DiskSelector{Type: "ssd"}}
			w.machines["cp-0"].Disks = append(w.machines["cp-0"].Disks, dataDisk)
		}},
		{"an install disk that is not there", func(w *world) { w.node("cp-1").Install = &v1alpha1.Install{Disk: "/dev/nvme0n1"} }},
		{"an install disk that holds data", func(w *world) { w.machines["cp-0"].Disks[0].Contents = []string{"xfs data"} }},
		{"Secure Boot on the machine but not in the image", func(w *world) { w.machines["cp-0"].System.SecureBoot = true }},
		{"boot media older than the contract", func(w *world) { w.machines["cp-0"].System.Talos = version.MustParse("1.11.5") }},
		{"a left-over EPHEMERAL partition may hold etcd", func(w *world) { w.machines["cp-1"].KeepsData = true }},
		{"a filter that leaves out the first control plane", func(w *world) { w.options.Nodes = []string{"w-0"} }},
	})
}

func TestLostControlPlanes(t *testing.T) {
	transcript(t, "lost.txt", func(w *world) { w.form(); w.loseControlPlanes() }, []scenario{
		{"the journal remembers the cluster", func(w *world) { w.wipe("w-0", "w-1") }},
		{"a worker remembers the cluster", func(w *world) { w.journal = journal.Journal{}; w.wipe("w-1") }},
		{"control planes that were configured again by hand", func(w *world) { w.configure("cp-0", "cp-1", "cp-2") }},
		{"a new cluster is allowed", func(w *world) { w.allow("new-cluster") }},
		{"consent does not cover a control plane that cannot be seen", func(w *world) { w.allow("new-cluster"); w.silence("cp-1") }},
		{"consent does not cover a cluster that still answers", func(w *world) { w.allow("new-cluster"); w.facts.Kubernetes.Reachable = true }},
		{"the journal is of a cluster with other secrets", func(w *world) { w.journal.Cluster = "other"; w.wipe("w-0", "w-1") }},
	})
}

func TestRunningCluster(t *testing.T) {
	drift := func(w *world) { w.machines["w-0"].Config = w.edited("w-0", "debug: false", "debug: true") }
	transcript(t, "running.txt", (*world).form, []scenario{
		{"nothing to do", func(*world) {}},
		{"a lost journal costs nothing while the machines match", func(w *world) { w.journal = journal.Journal{} }},
		{"a lost journal turns a change into a question", func(w *world) {
			w.journal, w.node("w-0").Labels = journal.Journal{}, map[string]string{"rack": "a"}
		}},
		{"a change without a reboot goes node by node", func(w *world) { w.patch(`machine: {sysctls: {vm.max_map_count: "262144"}}`) }},
		{"a filter by pool", func(w *world) {
			w.patch(`machine: {kubelet: {extraArgs: {v: "2"}}}`)
			w.options.Pools = []string{"general"}
		}},
		{"drift is not overwritten", drift},
		{"drift is overwritten where allowed", func(w *world) { drift(w); w.allow("overwrite-drift=w-0") }},
		{"consent for another node does not count", func(w *world) { drift(w); w.allow("overwrite-drift=w-1") }},
		{"somebody's staged config is drift", func(w *world) { w.machines["w-0"].Saved = w.edited("w-0", "debug: false", "debug: true") }},
		{"another token on one node stops everything", func(w *world) {
			w.machines["w-0"].Config = w.edited("w-0", "token: ", "token: x")
			w.allow("overwrite-drift")
			w.add("w-2")
		}},
		{"new nodes", func(w *world) { w.add("cp-3"); w.add("cp-4"); w.add("w-2") }},
		{"a wipe is allowed by name", func(w *world) {
			w.add("w-2")
			w.machines["w-2"].Disks[0].Contents = []string{"xfs data"}
			w.allow("wipe=w-2")
		}},
		{"no member is added while one is down", func(w *world) { w.add("cp-3"); w.silence("cp-2") }},
		{"one unconfigured node, one stale Node and one unreachable node", func(w *world) {
			w.add("w-2")
			w.silence("w-1")
			w.facts.Kubernetes.Nodes["old"] = facts.Node{Name: "old"}
		}},
		{"a renamed node", func(w *world) { w.node("w-0").Name = "w-9" }},
		{"two addresses swapped", func(w *world) { w.node("w-0").Address, w.node("w-1").Address = "192.0.2.5", "192.0.2.4" }},
		{"a blank stranger at a worker's address", func(w *world) { w.wipe("w-0"); w.machines["w-0"].Identity = facts.Identity{UUID: "other"} }},
		{"consent to a new cluster does not let a stranger into this one", func(w *world) {
			w.wipe("w-0")
			w.machines["w-0"].Identity = facts.Identity{UUID: "other"}
			w.allow("new-cluster")
		}},
		{"another service subnet", func(w *world) { w.spec.ServiceSubnets, w.options.Nodes = []string{"10.100.0.0/16"}, []string{"cp-0"} }},
		{"a worker that lost its disk", func(w *world) { w.wipe("w-0") }},
		{"a control plane that lost its disk", func(w *world) { w.wipe("cp-2") }},
		{"a new UUID on the same node", func(w *world) { w.machines["cp-1"].Identity.UUID = "other" }},
		{"another install disk", func(w *world) {
			w.machines["w-0"].Disks = append(w.machines["w-0"].Disks, dataDisk)
			w.node("w-0").Install = &v1alpha1.Install{Disk: "/dev/sdb"}
		}},
		{"device names that changed at a reboot", func(w *world) { w.machines["w-0"].SystemDisk, w.machines["w-0"].Disks[0].Path = "/dev/sdb", "/dev/sdb" }},
		{"a worker declared as a control plane", func(w *world) {
			w.spec.ControlPlane.Nodes = append(w.spec.ControlPlane.Nodes, *w.node("w-0"))
			w.spec.Workers[0].Nodes = w.spec.Workers[0].Nodes[1:]
		}},
		{"a change that needs a reboot", func(w *world) { w.node("w-0").Patches = []v1alpha1.Patch{{Inline: "machine: {env: {http_proxy: p}}"}} }},
		{"a node that left the spec", func(w *world) { w.undeclare("w-1") }},
		{"a spec behind what runs lets other changes go on", func(w *world) {
			w.node("w-0").TalosVersion, w.node("w-0").Labels = "v1.12.1", map[string]string{"rack": "a"}
		}},
		{"a Talos that Lemnos does not know", func(w *world) { w.machines["w-0"].System.Talos = version.MustParse("1.19.0") }},
		{"a node that is only observed", func(w *world) { drift(w); w.node("w-0").Manage = v1alpha1.ManageNone }},
		{"two etcd clusters", func(w *world) { w.cluster("cp-0", "cp-1"); w.cluster("cp-2"); w.add("w-2") }},
		{"no quorum", func(w *world) {
			w.silence("cp-1", "cp-2")
			w.machines["cp-0"].Etcd.Leader, w.machines["cp-0"].Etcd.Members, w.facts.Kubernetes = 0, nil, facts.Kubernetes{}
			w.patch(`machine: {sysctls: {a.b: "1"}}`)
		}},
		{"without Kubernetes, only a named control plane is repaired", func(w *world) {
			w.facts.Kubernetes, w.options.Nodes = facts.Kubernetes{Problem: "connection refused"}, []string{"cp-1", "w-0"}
			w.patch(`machine: {sysctls: {a.b: "1"}}`)
		}},
		{"a new address", func(w *world) {
			w.node("w-0").Address = "192.0.2.44"
			w.facts.Sightings[netip.MustParseAddr("192.0.2.44")] = &facts.Machine{State: facts.Unreachable}
		}},
	})
}
