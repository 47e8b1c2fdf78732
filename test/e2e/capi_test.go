package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/clusterapi"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

// built is a TalosCluster on Cluster API, with one control plane.
type built struct {
	*lent

	// spec is the TalosCluster as it was first applied.
	spec string
}

func TestAClusterOnClusterAPI(t *testing.T) {
	t.Parallel()
	p := &project{sandbox: startClouds(t, sandboxtest.Options{Hosts: 4}), dir: t.TempDir()}
	b := &built{lent: &lent{asked: &asked{project: p, m: install(t, p.sandbox.Kubeconfig), git: map[string]string{}}, namespace: tenantNamespace}}
	if !t.Run("it waits for Cluster API", b.waits) {
		return
	}
	clusterapi.Start(t, p.sandbox.Kubeconfig, clusterapi.Options{})
	inStages(t, []namedStage{
		{"it forms, and waiting for a CNI remediates nothing", b.forms},
		{"what this path cannot do is refused", b.refuses},
		{"requests scale it, and an autoscaler is not fought", b.scales},
		{"an upgrade says that it lacks a Host, and stops for a freeze between machines", b.upgrades},
		{"a dead machine is replaced, and its Host is not freed", b.remediates},
		{"the engine reboots and backs up, and lifts only its own pause", b.usesTheEngine},
		{"deleting it resets nothing, and applying it again takes the machines over", b.isReleased},
		{"only an approved reset wipes it", b.isReset},
	})
	// Cluster API's new control plane joins, kubelet and all, while the old one still serves.
	b.expectFairPlay(t, "kubelet-newer-than-apiserver "+b.host(3))
}

func (b *built) config(t *testing.T, host int) string {
	t.Helper()
	b.write(t, "talosconfig", b.m.secret(t, v1alpha1.TalosconfigName("test"), v1alpha1.TalosconfigKey))
	return b.start(t, testtool.Path(t, "talosctl"), "--talosconfig", "talosconfig", "-e", b.host(host), "-n", b.host(host), "get", "mc", "v1alpha1", "-o", "yaml").wait(t, 0)
}

func (b *built) editPool(t *testing.T, patches ...string) {
	t.Helper()
	b.m.kubectl(t, 0, "-n", team, "patch", "tc", "test", "--type", "json", "-p", strings.ReplaceAll("["+strings.Join(patches, ",")+"]", `"path": "`, `"path": "/spec/workers/0/`))
}

func (b *built) waits(t *testing.T) {
	b.addHosts(t, 0, 1, 2)
	b.put(t, "{apiVersion: v1, kind: Secret, metadata: {name: hidden}, stringData: {patch: 'machine: {env: {TOKEN: "+hidden+"}}'}}")
	b.spec = example(t, "capi/cluster", "192.0.2.10", b.sandbox.VIP, "replicas: 3", "replicas: 1", "replicas: 2", "replicas: 1", "v1.34.3", "v1.33.4",
		"healthCheck: {}", "healthCheck: {unhealthyTimeout: 5s}",
		"  secrets:", "  cni: cilium\n  labels: {rack: b}\n  patches: [{secretRef: {name: hidden, key: patch}}]\n  secrets:")
	b.put(t, b.spec)
	contains(t, messageOf(b.m.await(t, "test", v1alpha1.ReasonClusterAPIMissing)), "no kind Cluster", "Install Cluster API")
}

func (b *built) forms(t *testing.T) {
	if tc := b.m.await(t, "test", v1alpha1.ReasonCNIPending); tc.Status.Phase != v1alpha1.ClusterRunning || !holds(tc, v1alpha1.ConditionCNIPending) {
		t.Errorf("the status is %+v", tc.Status)
	}
	before := b.names(t, "")
	objects := b.in(t, "get", "clusters,lemnosclusters,taloscontrolplanes,machinedeployments,talosconfigtemplates,talosconfigs,lemnosmachinetemplates,lemnosmachines,machinehealthchecks", "-o", "yaml")
	if contains(t, objects, "name: none", "net.ipv4.conf.all.rp_filter", "rack: b", "kind: MachineHealthCheck"); strings.Contains(objects, hidden) {
		t.Error("a secret patch shows in an object")
	}
	contains(t, b.config(t, b.hostOf(b.machines(t, "test-general")[0])), hidden, "rp_filter", "rack: b")

	time.Sleep(8 * time.Second) // That is past the health check's timeout.
	b.write(t, "kubeconfig", b.m.secret(t, v1alpha1.KubeconfigName("test"), v1alpha1.KubeconfigKey))
	b.write(t, "cni.yaml", `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cilium, namespace: kube-system}, spec: {selector: {matchLabels: {k8s-app: cilium}},
  template: {metadata: {labels: {k8s-app: cilium}}, spec: {hostNetwork: true, tolerations: [{operator: Exists}], containers: [{name: agent, image: cilium}]}}}}`)
	b.kubectl(t, "apply", "-f", "cni.yaml")
	if b.m.await(t, "test", v1alpha1.ReasonHealthy); !slices.Equal(b.names(t, ""), before) || len(b.callsOf(t, "Reset")) > 0 {
		t.Errorf("the Machines were %v, and are %v", before, b.names(t, ""))
	}
}

func (b *built) refuses(t *testing.T) {
	worker := b.names(t, "test-general")[0]
	b.withoutWrites(t, func() {
		for i, r := range []struct{ kind, spec, reason, message string }{
			{"PKIRotation", "rotate: talos-ca", v1alpha1.ReasonRefused, "Make a new cluster"},
			{"NodeOperation", "operation: replace, nodes: [" + worker + "]", v1alpha1.ReasonRefused, "Delete the node's Machine"},
			{"UpgradePolicy", "talosVersion: v1.12.7, nodes: [" + worker + "]", v1alpha1.ReasonRefused, "Name pools"},
			{"UpgradePolicy", "kubernetesVersion: v1.35.0", string(plan.ReasonVersionSkew), "one minor at a time"},
			{"UpgradePolicy", "talosVersion: v1.12.5", string(plan.ReasonSpecBehind), "Nothing is downgraded"},
			{"NodeOperation", "operation: decommission, nodes: [" + b.names(t, "test-cp")[0] + "]", string(plan.ReasonUnsupportedChange), "controlPlane.replicas"},
			{"NodeOperation", "operation: decommission, nodes: [nobody]", v1alpha1.ReasonReferenceMissing, "nobody"},
		} {
			b.failsWith(t, b.put(t, manifest(r.kind, fmt.Sprint("refused-", i), r.spec)), r.reason, r.message)
		}
		for edit, want := range map[string]string{
			`{"role": "management"}`:            "clusterctl move",
			`{"podSubnets": ["10.200.0.0/16"]}`: "cannot change",
			`{"controlPlane": {"patches": [{"template": true, "inline": "machine: {env: {ME: '{{ .Node.Name }}'}}"}]}}`: "share one template",
		} {
			b.m.patch(t, "test", edit)
			contains(t, messageOf(b.m.await(t, "test", v1alpha1.ReasonInvalidSpec)), want)
			b.m.patch(t, "test", `{"role": null, "podSubnets": null, "controlPlane": {"patches": null}}`)
		}
		contains(t, b.m.kubectl(t, 1, "-n", team, "patch", "tc", "test", "--type", "merge", "-p", `{"spec": {"capi": null}}`), "cannot move")
		b.m.await(t, "test", v1alpha1.ReasonHealthy)
	})
}

func (b *built) scales(t *testing.T) {
	first, spare := b.machines(t, "test-general")[0], b.awaitHosts(t, v1alpha1.HostAvailable, 1)[0]
	b.expectCalls(t, "ApplyConfiguration", []int{spare}, func() {
		b.succeeds(t, b.put(t, example(t, "requests/scale-up", "192.0.2.29", b.host(spare))))
	})
	b.awaitMachines(t, "test-general", 2)
	b.m.await(t, "test", v1alpha1.ReasonHealthy)

	b.expectCalls(t, "Reset", []int{b.hostOf(first)}, func() {
		name, shown := b.approve(t, manifest("NodeOperation", "out", "operation: decommission, nodes: ["+first.Name+"]"))
		contains(t, shown, first.Name, "wiped")
		b.succeeds(t, name)
	})
	b.awaitMachines(t, "test-general", 1)

	b.editPool(t, `{"op": "remove", "path": "replicas"}`, `{"op": "add", "path": "autoscaling", "value": {"min": 1, "max": 3}}`)
	b.m.await(t, "test", v1alpha1.ReasonHealthy)
	contains(t, b.in(t, "get", "machinedeployment/test-general", "-o", "jsonpath={.metadata.annotations}"), `node-group-max-size":"3"`)
	b.in(t, "scale", "machinedeployment/test-general", "--replicas", "2")
	b.awaitMachines(t, "test-general", 2)
	b.editPool(t, `{"op": "add", "path": "autoscaling/max", "value": 4}`)
	b.m.await(t, "test", v1alpha1.ReasonHealthy)
	b.editPool(t, `{"op": "remove", "path": "autoscaling"}`, `{"op": "add", "path": "replicas", "value": 2}`)
	if b.m.await(t, "test", v1alpha1.ReasonHealthy); len(b.callsOf(t, "Reset")) != 1 {
		t.Errorf("Reset went to %v", b.callsOf(t, "Reset"))
	}
}

func (b *built) upgrades(t *testing.T) {
	old := b.names(t, "test-general")
	upgrade := b.put(t, manifest("UpgradePolicy", "both", "talosVersion: v1.12.7, kubernetesVersion: v1.34.3"))
	contains(t, b.await(t, upgrade, v1alpha1.ReasonWaitingForHosts).Message, "pool controlplane lacks a spare Host")
	b.addHosts(t, 3)

	b.m.until(t, "a third worker to have a Host", func(context.Context) bool {
		return strings.Count(b.in(t, "get", "lemnosmachines", "-l", v1alpha1.PoolLabel+"=general", "-o", "jsonpath={.items[*].spec.host}"), "host-") == 3
	})
	freeze := b.put(t, manifest("ClusterMaintenance", "freeze", "blockOutsideWindows: true"))
	b.m.until(t, "the pause", func(context.Context) bool { return b.isPaused(t) })
	b.await(t, upgrade, v1alpha1.ReasonOutsideWindow)
	kubelets := b.kubectl(t, "get", "nodes", "--field-selector", "spec.unschedulable=false", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}")
	if b.awaitHosts(t, v1alpha1.HostClaimed, 3); strings.Count(kubelets, "v1.34.3") != 2 || strings.Count(kubelets, "v1.33.4") != 1 {
		t.Errorf("it is paused with the kubelets %s", kubelets)
	}

	b.drop(t, freeze)
	b.succeeds(t, upgrade)
	for _, m := range b.awaitMachines(t, "test-", 3) {
		// Two of the Hosts have been in the cluster before, and had the old Talos on their disks.
		if info := m.Status.NodeInfo; slices.Contains(old, m.Name) || info.KubeletVersion != "v1.34.3" || !strings.Contains(info.OSImage, "v1.12.7") {
			t.Errorf("%s runs %s on %s", m.Name, info.KubeletVersion, info.OSImage)
		}
	}
	if jobs := b.in(t, "get", "events", "--field-selector", "involvedObject.kind=Job", "-o", "name"); jobs != "" {
		t.Errorf("there were Jobs: %s", jobs)
	}

	b.withoutWrites(t, func() {
		contains(t, messageOf(b.m.await(t, "test", string(plan.ReasonSpecBehind))), "Nothing is downgraded")
		b.m.patch(t, "test", `{"talosVersion": "v1.12.7", "kubernetesVersion": "v1.34.3"}`)
		b.m.await(t, "test", v1alpha1.ReasonHealthy)
	})
	if templates := b.in(t, "get", "lemnosmachinetemplates,talosconfigtemplates", "-o", "name"); strings.Count(templates, "\n") != 3 {
		t.Errorf("the templates are\n%s", templates)
	}
}

func (b *built) remediates(t *testing.T) {
	dead := b.machines(t, "test-general")[0]
	b.expectCalls(t, "Reset", nil, func() {
		b.sandbox.Fault(t, b.host(b.hostOf(dead)), "power-off")
		b.in(t, "wait", "--for=delete", "machine/"+dead.Name, "--timeout", "4m")
		b.awaitMachines(t, "test-general", 2)
	})
	b.m.await(t, "test", v1alpha1.ReasonHealthy)
	b.awaitHosts(t, v1alpha1.HostClaimed, 4)
	b.m.kubectl(t, 0, "delete", "host", fmt.Sprint("host-", b.hostOf(dead)))
}

func (b *built) usesTheEngine(t *testing.T) {
	before, worker := b.names(t, ""), b.machines(t, "test-general")[0]
	b.expectCalls(t, "Reboot", []int{b.hostOf(worker)}, func() {
		b.succeeds(t, b.put(t, manifest("NodeOperation", "reboot", "operation: reboot, nodes: ["+worker.Name+"]")))
	})
	b.m.until(t, "the pause to end", func(context.Context) bool { return !b.isPaused(t) })
	b.makeVolume(t)
	b.succeeds(t, b.put(t, manifest("EtcdMaintenance", "backup", "operation: backup, encryption: none, volume: {claimName: backups}")))

	b.pause(t, true)
	freeze := b.put(t, manifest("ClusterMaintenance", "freeze", "blockOutsideWindows: true"))
	b.m.until(t, "the brakes", func(context.Context) bool {
		return b.in(t, "get", "lemnoscluster/test", "-o", "jsonpath={.spec.hostLimits}") != ""
	})
	b.drop(t, freeze)
	b.m.until(t, "the brakes to go", func(context.Context) bool {
		return b.in(t, "get", "lemnoscluster/test", "-o", "jsonpath={.spec.hostLimits}") == ""
	})
	if b.m.await(t, "test", v1alpha1.ReasonPaused); !b.isPaused(t) {
		t.Error("somebody else's pause is lifted")
	}
	b.pause(t, false)
	if b.m.await(t, "test", v1alpha1.ReasonHealthy); !slices.Equal(b.names(t, ""), before) {
		t.Errorf("the Machines were %v, and are %v", before, b.names(t, ""))
	}
}

func (b *built) isReleased(t *testing.T) {
	nodes := b.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[*].metadata.uid}")
	b.withoutWrites(t, func() {
		b.drop(t, "TalosCluster/test")
		b.m.until(t, "the objects to go", func(context.Context) bool {
			return b.in(t, "get", "clusters,lemnosclusters,taloscontrolplanes,machinedeployments,machines,lemnosmachines,lemnosmachinetemplates,talosconfigtemplates,machinehealthchecks", "-o", "name") == ""
		})
		b.awaitHosts(t, v1alpha1.HostClaimed, 3)

		b.put(t, b.spec)
		contains(t, messageOf(b.m.await(t, "test", string(plan.ReasonClusterExisted))), "made from another spec")
		b.m.patch(t, "test", `{"talosVersion": "v1.12.7", "kubernetesVersion": "v1.34.3"}`)
		contains(t, messageOf(b.m.await(t, "test", string(plan.ReasonClusterExisted))), "has 2 machines")
		b.editPool(t, `{"op": "add", "path": "replicas", "value": 2}`)
		b.m.await(t, "test", v1alpha1.ReasonHealthy)
	})
	if b.awaitMachines(t, "test-", 3); b.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[*].metadata.uid}") != nodes {
		t.Error("the Nodes are others")
	}
}

func (b *built) isReset(t *testing.T) {
	name, _ := b.approve(t, example(t, "requests/reset"))
	b.succeeds(t, name)
	b.in(t, "wait", "--for=delete", "cluster/test", "--timeout", "3m")
	b.awaitHosts(t, v1alpha1.HostAvailable, 3)
	contains(t, messageOf(b.m.await(t, "test", v1alpha1.ReasonSuspended)), "destroyed")
}
