package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

var (
	realKubeconfig = flag.String("mgmt-kubeconfig", "", "run the operator's suite on the management cluster of this `FILE`")
	realInventory  = flag.String("inventory", "", "and on the machines in this `FILE`, which it erases")
)

// inventory is four machines in maintenance mode. A sandbox.json is one.
type inventory struct {
	Hosts []sandboxtest.Host `json:"hosts"`
	VIP   string             `json:"vip"`
	Image string             `json:"image"`
	Disk  string             `json:"disk"`
	From  string             `json:"talosVersion"`
	To    string             `json:"upgradeTo"`
}

// life is a cluster under the operator.
type life struct {
	*project
	inventory

	m *management
	// simulated is set if the sandbox's referee and faults are at hand.
	simulated bool
}

func newLife(t *testing.T) *life {
	l := &life{inventory: inventory{Image: "registry.lemnos.dev/lemnosd", Disk: "/dev/sda", From: "v1.12.6", To: "v1.12.7"}, simulated: *realKubeconfig == ""}
	sandbox := &sandboxtest.Sandbox{Kubeconfig: *realKubeconfig}
	if l.simulated {
		sandbox = sandboxtest.Start(t, sandboxtest.Options{Hosts: 4, Light: true, Management: true, Lemnosd: daemon})
	} else {
		text, err := os.ReadFile(*realInventory)
		check(t, err)
		if check(t, yaml.Unmarshal(text, &l.inventory)); len(l.Hosts) < 4 || l.VIP == "" {
			t.Fatalf("%s must list four hosts and a vip", *realInventory)
		}
		sandbox.Hosts, sandbox.VIP = l.Hosts, l.VIP
	}
	l.project = projectOn(t, sandbox, 3, 1, "--talos", l.From)
	l.write(t, "private.yaml", "machine: {sysctls: {vm.max_map_count: '262144'}}")
	l.edit(t, func(spec *v1alpha1.TalosClusterSpec) {
		spec.Install.Disk, spec.Patches = l.Disk, []v1alpha1.Patch{{File: "private.yaml"}}
	})
	l.m = install(t, sandbox.Kubeconfig, "--image", l.Image, "--replicas", "2", "--results-path", "/results", "--set", "credentialTTL=2m")
	if !l.simulated {
		l.m.patience = time.Hour
	}
	return l
}

func TestTheOperatorKeepsAClusterTrue(t *testing.T) {
	t.Parallel()
	l := newLife(t)
	type stage struct {
		name string
		run  func(*testing.T)
	}
	stages := []stage{
		{"kubectl apply forms it", l.forms},
		{"an upgrade outlives its executor and its manager", l.upgrades},
		{"its history says who asked", l.remembers},
		{"the command line and the operator never take turns", l.hasOneManager},
		{"deleting it releases the cluster, and applying it again plans nothing", l.isReleased},
	}
	if l.simulated {
		stages = append(stages, stage{"the manager serves its metrics and keeps its files", l.isObservable},
			stage{"a watch notices a machine that goes", l.isWatched}, stage{"a new management cluster adopts it", l.isAdoptedElsewhere})
	} else {
		stages = append(stages, stage{"its machines are given back", l.isGivenBack})
	}
	for _, s := range stages {
		if !t.Run(s.name, s.run) {
			return
		}
	}
	if l.simulated {
		l.expectFairPlay(t)
	}
}

// bootIDs asks each machine itself.
func (l *life) bootIDs(t *testing.T) (ids []string) {
	t.Helper()
	for i := range 4 {
		ids = append(ids, l.talosctl(t, l.host(i), "read", "/proc/sys/kernel/random/boot_id"))
	}
	return ids
}

// untouched expects no machine to be changed while do runs.
func (l *life) untouched(t *testing.T, do func()) {
	t.Helper()
	if l.simulated {
		l.withoutWrites(t, do)
		return
	}
	before := l.bootIDs(t)
	if do(); !slices.Equal(before, l.bootIDs(t)) {
		t.Error("a machine has rebooted")
	}
}

// kill ends a pod's process without warning, or as nearly so as an API server can.
func (l *life) kill(t *testing.T, namespace, pod string) {
	t.Helper()
	if l.simulated {
		l.sandbox.KillPod(t, namespace, pod)
	} else {
		l.m.kubectl(t, 0, "-n", namespace, "delete", "pod", pod, "--force", "--grace-period=0")
	}
}

func (l *life) forms(t *testing.T) {
	l.m.submit(t, l.project)
	if tc := l.m.await(t, "test", v1alpha1.ReasonRunning); tc.Status.Phase != v1alpha1.ClusterProvisioning || tc.Status.ControlPlaneReady {
		t.Errorf("while it forms: %+v", tc.Status)
	}
	tc := l.m.await(t, "test", v1alpha1.ReasonHealthy)
	s := tc.Status
	if s.Phase != v1alpha1.ClusterRunning || !s.ControlPlaneReady || !s.WorkersReady || s.MachineCount != 4 || s.TalosVersion != l.From || s.KubernetesVersion != tc.Spec.KubernetesVersion {
		t.Errorf("status: %+v", s)
	}
	for _, kind := range []string{v1alpha1.ConditionTopologyValid, v1alpha1.ConditionMachinesCreated, v1alpha1.ConditionFilesGenerated, v1alpha1.ConditionSecretsInSync} {
		if !holds(tc, kind) {
			t.Errorf("%s is not true: %+v", kind, s.Conditions)
		}
	}
	contains(t, l.m.kubectl(t, 0, "-n", team, "get", "tm", "-l", "lemnos.dev/cluster=test,lemnos.dev/role=worker,lemnos.dev/pool=general"), "test-general-0", l.host(3), "True")
	contains(t, l.m.kubectl(t, 0, "-n", team, "get", "np", "test-general"), "True")

	// The two Secrets work as they are.
	l.write(t, "theirs.kubeconfig", l.m.secret(t, "test-kubeconfig", "value"))
	l.write(t, "theirs.talosconfig", l.m.secret(t, "test-talosconfig", "talosconfig"))
	contains(t, l.start(t, testtool.Path(t, "kubectl"), "--kubeconfig", "theirs.kubeconfig", "get", "nodes").wait(t, 0), "test-cp-2", "test-general-0")
	contains(t, l.start(t, testtool.Path(t, "talosctl"), "--talosconfig", "theirs.talosconfig", "get", "mc", "-o", "yaml").wait(t, 0), "262144")

	// It has done just what `lemnos apply` would have.
	contains(t, l.lemnos(t, 0, "plan"), "No changes", "The operator manages this cluster")
	l.m.awaitNoRunObjects(t)
}

func (l *life) upgrades(t *testing.T) {
	before := l.bootIDs(t)
	l.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.TalosVersion = l.To })
	l.m.submit(t, l.project)
	run := l.m.await(t, "test", v1alpha1.ReasonRunning).Status.Run

	l.m.awaitStep(t, run, 2)
	pod := l.m.executor(t, run)
	l.kill(t, pod.Namespace, pod.Name)
	l.m.awaitStep(t, run, 3)
	contains(t, l.lemnos(t, 3, "apply", "--yes", "--take-over", "--lock-wait", "1s"), string(plan.ReasonLocked), run)
	first := l.m.leader(t)
	l.kill(t, system, first)
	// Its successor could as well be itself, started again.
	l.m.kubectl(t, 0, "-n", system, "delete", "pod", first, "--ignore-not-found", "--wait=false")
	l.m.until(t, "another leader", func(context.Context) bool { return l.m.leader(t) != first })

	if tc := l.m.await(t, "test", v1alpha1.ReasonHealthy); tc.Status.TalosVersion != l.To {
		t.Errorf("status: %+v", tc.Status)
	}
	for i, id := range l.bootIDs(t) {
		contains(t, l.talosctl(t, l.host(i), "get", "version"), l.To)
		if id == before[i] {
			t.Errorf("%s has not rebooted", l.host(i))
		}
	}
	if l.simulated && len(l.callsOf(t, "Upgrade")) != 4 {
		t.Errorf("Upgrade went to %v", l.callsOf(t, "Upgrade"))
	}
	if runs := l.m.runs(t, "test"); len(runs) != 2 || slices.ContainsFunc(runs, func(r v1alpha1.RunnerConfig) bool { return r.Status.Phase != v1alpha1.RunSucceeded }) {
		t.Errorf("there are %d runs, and not both have succeeded", len(runs))
	}
	if strings.Contains(l.kubectl(t, "get", "nodes"), "SchedulingDisabled") {
		t.Error("a Node is left cordoned")
	}
	l.m.awaitNoRunObjects(t)
}

func (l *life) remembers(t *testing.T) {
	var log v1alpha1.ClusterLog
	check(t, l.m.Get(t.Context(), key("test"), &log))
	if len(log.Revisions) != 2 || log.Revisions[0].TalosVersion != l.From || log.Revisions[1].TalosVersion != l.To {
		t.Fatalf("revisions: %+v", log.Revisions)
	}
	entry := log.Revisions[1].Entries[0]
	if entry.Origin.By != "kubectl-client-side-apply" || len(entry.Nodes) != 4 || slices.ContainsFunc(entry.Nodes, func(n v1alpha1.NodeResult) bool { return n.State != "done" }) {
		t.Errorf("the upgrade: %+v", entry)
	}
	contains(t, l.m.lemnos(t, "log", "test"), l.From, l.To, "bootstrap", "upgrade-talos", "test-general-0")
	contains(t, l.m.lemnos(t, "why", "tm/test-cp-1"), entry.Run, "TalosCluster", "kubectl-client-side-apply")
	contains(t, l.m.kubectl(t, 0, "-n", team, "get", "events"), "Healthy")
}

func (l *life) hasOneManager(t *testing.T) {
	labelled := func() bool { return l.kubectl(t, "get", "nodes", "-l", "from=laptop", "-o", "name") != "" }
	undo := l.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.Labels = map[string]string{"from": "laptop"} })
	l.untouched(t, func() {
		contains(t, l.lemnos(t, 3, "apply", "--yes"), string(plan.ReasonManagedElsewhere), "--take-over")
		contains(t, l.lemnos(t, 3, "rotate", "talos-ca", "--yes", "--no-encrypt"), string(plan.ReasonManagedElsewhere))
		l.lemnos(t, 0, "backup", "create", "--store", "backups", "--no-encrypt")
	})

	l.lemnos(t, 0, "apply", "--yes", "--take-over")
	l.untouched(t, func() {
		contains(t, messageOf(l.m.await(t, "test", string(plan.ReasonManagedElsewhere))), "the command line", v1alpha1.TakeOverAnnotation)
		l.lemnos(t, 0, "apply", "--yes")
	})
	eventually(t, "the laptop's label", labelled)

	// What is rotated meanwhile comes to the operator through Git.
	l.lemnos(t, 0, "rotate", "talos-ca", "--yes", "--no-encrypt")
	undo()
	l.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.CAFingerprint = "" })
	l.m.submit(t, l.project)
	l.m.kubectl(t, 0, "-n", team, "annotate", "tc", "test", v1alpha1.TakeOverAnnotation+"=1")
	l.m.await(t, "test", v1alpha1.ReasonHealthy)
	eventually(t, "the label to go", func() bool { return !labelled() })
	l.write(t, "theirs.talosconfig", l.m.secret(t, "test-talosconfig", "talosconfig"))
	l.start(t, testtool.Path(t, "talosctl"), "--talosconfig", "theirs.talosconfig", "version").wait(t, 0)
	l.lemnos(t, 3, "apply", "--yes")
}

func (l *life) isReleased(t *testing.T) {
	l.untouched(t, func() {
		l.m.kubectl(t, 0, "-n", team, "delete", "tc", "test", "--timeout", "2m")
		if left := l.m.kubectl(t, 0, "-n", team, "get", "tm", "-o", "name"); left != "" {
			t.Errorf("left: %s", left)
		}
		if l.simulated {
			if _, err := os.Stat(l.results(t)); !os.IsNotExist(err) {
				t.Errorf("its files are left: %v", err)
			}
		}
		l.m.kubectl(t, 0, "get", "namespace", "lemnos-tenant-test")
		l.m.kubectl(t, 0, "-n", team, "get", "secret/test-lemnos-secrets", "clusterlog/test")
		contains(t, l.lemnos(t, 0, "apply", "--yes"), "No changes")
		l.m.until(t, "its runs to be collected", func(context.Context) bool { return len(l.m.runs(t, "test")) == 0 })

		l.m.submit(t, l.project)
		l.m.await(t, "test", v1alpha1.ReasonHealthy)
	})
	if runs := l.m.runs(t, "test"); len(runs) > 0 {
		t.Errorf("it has planned %s", runs[0].Spec.Summary)
	}
	l.lemnos(t, 3, "apply", "--yes")

	// The kubeconfig renews itself, also while the spec is broken.
	issued := l.m.secret(t, "test-kubeconfig", "value")
	l.m.patch(t, "test", `{"dnsDomain": "not a domain"}`)
	l.m.await(t, "test", v1alpha1.ReasonInvalidSpec)
	l.m.kubectl(t, 0, "-n", team, "annotate", "--overwrite", "secret", "test-kubeconfig", "lemnos.dev/renew-after=2020-01-01T00:00:00Z")
	l.m.kubectl(t, 0, "-n", team, "annotate", "tc", "test", "poke=1")
	l.m.until(t, "a new kubeconfig", func(context.Context) bool { return l.m.secret(t, "test-kubeconfig", "value") != issued })
	l.write(t, "theirs.kubeconfig", l.m.secret(t, "test-kubeconfig", "value"))
	l.start(t, testtool.Path(t, "kubectl"), "--kubeconfig", "theirs.kubeconfig", "get", "nodes").wait(t, 0)
	l.m.patch(t, "test", `{"dnsDomain": null}`)
	l.m.await(t, "test", v1alpha1.ReasonHealthy)
}

func (l *life) isGivenBack(t *testing.T) {
	l.m.kubectl(t, 0, "delete", "namespace", team, v1alpha1.TenantNamespace("test"), "--timeout", "3m")
	l.lemnos(t, 0, "reset", "--yes", "--allow", "wipe")
}

func (l *life) isAdoptedElsewhere(t *testing.T) {
	l.sandbox.Management.Stop()
	l.withoutWrites(t, func() {
		l.m = install(t, sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{Lemnosd: daemon}).Kubeconfig)
		l.m.submit(t, l.project)
		l.m.await(t, "test", v1alpha1.ReasonHealthy)
	})
	var log v1alpha1.ClusterLog
	check(t, l.m.Get(t.Context(), client.ObjectKey{Namespace: team, Name: "test"}, &log))
	if text, _ := json.Marshal(log.Revisions); len(l.m.runs(t, "test")) > 0 || !strings.Contains(string(text), `"operation":"adopt"`) {
		t.Errorf("the log: %s", text)
	}
}
