package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/provider"
	"lemnos.dev/lemnos/internal/sandbox/clusterapi"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

// alone is the provider as clusterctl installs it, with no manager and no TalosCluster.
type alone struct {
	*lent

	release *project
	core    *clusterapi.Running
}

func TestTheProviderAlone(t *testing.T) {
	t.Parallel()
	a := &alone{lent: &lent{asked: &asked{project: &project{sandbox: startClouds(t, sandboxtest.Options{Hosts: 4}), dir: t.TempDir()}}, namespace: team}}
	out := t.TempDir()
	(&project{dir: "../.."}).startWith(t, os.Environ(), "go", "run", "./hack/provider", "-out", out, "-image", "registry.example.com/lemnosd", "-tag", "v0.1.0").wait(t, 0)
	a.release = &project{dir: filepath.Join(out, "infrastructure-lemnos", "v0.1.0")}
	a.m, a.core = a.install(t, a.sandbox.Kubeconfig)
	second, secondCore := a.install(t, startClouds(t, sandboxtest.Options{Hosts: 1, Light: true}).Kubeconfig)

	inStages(t, []namedStage{
		{"the template forms a cluster, once there are Hosts", a.forms},
		{"what is missing or taken is said, and changes nothing", a.saysWhatIsMissing},
		{"a move wipes nothing", func(t *testing.T) { a.moves(t, second, secondCore) }},
		{"a deleted Machine is wiped, but not while its Cluster is paused", a.wipes},
		{"what is undrained or still in etcd is not wiped, nor is a deleted Cluster", a.sparesTheRest},
	})
	a.expectFairPlay(t)
}

func (a *alone) install(t *testing.T, kubeconfig string) (*management, *clusterapi.Running) {
	m := connect(t, kubeconfig)
	m.apply(t, a.release.read(t, "infrastructure-components.yaml"))
	m.apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+team+"}}")
	m.kubectl(t, 0, "-n", system, "rollout", "status", "deployment/lemnos-provider", "--timeout", "3m")
	return m, clusterapi.Start(t, kubeconfig, clusterapi.Options{})
}

func (a *alone) forms(t *testing.T) {
	values := map[string]string{
		"CLUSTER_NAME": "test", "CONTROL_PLANE_VIP": a.sandbox.VIP, "KUBERNETES_VERSION": "v1.34.3", "TALOS_VERSION": "v1.12.6", "CONTROL_PLANE_MACHINE_COUNT": "1", "WORKER_MACHINE_COUNT": "1",
	}
	a.m.applyIn(t, 0, os.Expand(a.release.read(t, "cluster-template.yaml"), func(variable string) string {
		name, fallback, _ := strings.Cut(variable, ":=")
		return values[name] + fallback
	}))
	contains(t, a.awaitInfra(t, "test-", v1alpha1.ReasonWaitingForHosts), "No available Host")

	a.addHosts(t, 0, 1)
	for _, m := range a.awaitMachines(t, "test-", 2) {
		addresses := m.Status.Addresses
		if len(addresses) != 2 || addresses[0] != (clusterv1.MachineAddress{Type: clusterv1.MachineHostName, Address: m.Name}) || m.Status.FailureDomain != fmt.Sprint("zone-", a.hostOf(m)) {
			t.Errorf("%s has %v in %q", m.Name, addresses, m.Status.FailureDomain)
		}
	}
	a.write(t, "kubeconfig", a.m.secret(t, "test-kubeconfig", "value"))
	a.kubectl(t, "wait", "nodes", "--all", "--for", "condition=Ready", "--timeout", "2m")
	a.in(t, "wait", "lemnosmachinetemplate/test", "--for", "jsonpath={.status.capacity.memory}")
}

// handWritten adds a Machine whose bootstrap data is in the Secret of its name.
func (a *alone) handWritten(t *testing.T, name, machine, infra string) {
	t.Helper()
	a.m.applyIn(t, 0, fmt.Sprintf(`{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: LemnosMachine, metadata: {name: %s}, spec: {%s}}
---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, metadata: {name: %[1]s}, spec: {clusterName: test, bootstrap: {dataSecretName: %[1]s},
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LemnosMachine, name: %[1]s}, %[3]s}}`, name, infra, machine))
}

func (a *alone) giveData(t *testing.T, name, text string) {
	t.Helper()
	a.m.applyIn(t, 0, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {value: %q}}", name, text))
}

func (a *alone) saysWhatIsMissing(t *testing.T) {
	worker := a.machines(t, "test-workers")[0]
	data := func(name string) string {
		return strings.ReplaceAll(a.m.secret(t, *worker.Spec.Bootstrap.DataSecretName, "value"), worker.Name, name)
	}
	// The last server is a cluster of its own.
	other := &project{sandbox: a.sandbox, dir: t.TempDir()}
	other.lemnos(t, 0, "init", "other", "--dir", ".", "--no-encrypt", "--endpoint", "https://"+a.host(3)+":6443", "--control-plane", a.host(3))
	other.lemnos(t, 0, "render", "--out", "configs")
	foreign := other.read(t, "configs/other-cp-0.yaml")
	other.start(t, testtool.Path(t, "talosctl"), "apply-config", "--insecure", "-n", a.host(3), "-f", "configs/other-cp-0.yaml").wait(t, 0)
	a.addHosts(t, 2, 3)
	a.awaitHosts(t, v1alpha1.HostInUse, 1)

	a.withoutWrites(t, func() {
		a.handWritten(t, "unfed", "", "")
		contains(t, a.awaitInfra(t, "unfed", provider.ReasonWaitingForBootstrapData), "no Secret unfed")
		a.giveData(t, "unfed", "#cloud-config\nruncmd: [s3cr3t]")
		if message := a.awaitInfra(t, "unfed", provider.ReasonInvalidBootstrapData); strings.Contains(message, "s3cr3t") {
			t.Error(message)
		}

		for name, c := range map[string]struct{ machine, infra, data, reason, message string }{
			"stranger": {"", "", foreign, provider.ReasonInvalidBootstrapData, "another Talos CA"},
			"far":      {"failureDomain: zone-9", "", data("far"), v1alpha1.ReasonWaitingForHosts, "in the zone zone-9"},
			"picky":    {"", "hostSelector: {matchLabels: {gpu: 'yes'}}", data("picky"), v1alpha1.ReasonWaitingForHosts, "matches its selector"},
			"greedy":   {"", fmt.Sprint("host: host-", a.hostOf(worker)), data("greedy"), provider.ReasonHostTaken, "belongs to another machine"},
			"thief":    {"", "host: host-3", data("thief"), provider.ReasonHostTaken, "another cluster"},
		} {
			a.giveData(t, name, c.data)
			a.handWritten(t, name, c.machine, c.infra)
			contains(t, a.awaitInfra(t, name, c.reason), c.message)
		}
		a.awaitHosts(t, v1alpha1.HostClaimed, 2)
		a.in(t, "delete", "machines", "unfed", "stranger", "far", "picky", "greedy", "thief")
	})

	a.giveData(t, "extra", data("extra"))
	a.handWritten(t, "extra", "failureDomain: zone-2", "")
	if m := a.awaitMachines(t, "extra", 1)[0]; a.hostOf(m) != 2 {
		t.Errorf("it has %v", m.Status.Addresses)
	}
}

func (a *alone) moves(t *testing.T, to *management, core *clusterapi.Running) {
	a.withoutWrites(t, func() {
		a.core.Move(t, team, core)
		if left := a.names(t, ""); len(left) > 0 {
			t.Errorf("%v are left", left)
		}
		a.awaitHosts(t, v1alpha1.HostClaimed, 3)
		a.m, a.core = to, core
		a.awaitMachines(t, "", 3)
		a.awaitHosts(t, v1alpha1.HostClaimed, 3)
	})
}

func (a *alone) wipes(t *testing.T) {
	a.withoutWrites(t, func() {
		a.pause(t, true)
		a.in(t, "wait", "lemnosmachine/extra", "--for", "condition=Paused")
		a.in(t, "delete", "machine/extra", "--wait=false")
		time.Sleep(3 * time.Second) // A provider that went on would reset it by now.
	})
	a.expectCalls(t, "Reset", []int{2}, func() {
		a.pause(t, false)
		a.in(t, "wait", "--for=delete", "machine/extra", "--timeout", "3m")
	})
	a.awaitHosts(t, v1alpha1.HostAvailable, 1)
	if nodes := a.kubectl(t, "get", "nodes", "-o", "name"); strings.Contains(nodes, "extra") {
		t.Errorf("there are %s", nodes)
	}
}

func (a *alone) sparesTheRest(t *testing.T) {
	a.in(t, "annotate", "taloscontrolplane/test-cp", clusterv1.PausedAnnotation+"=")
	spared := func(why string) {
		a.m.until(t, "the word that "+why, func(context.Context) bool {
			return strings.Contains(a.m.kubectl(t, 0, "get", "events", "-A", "--field-selector", "reason=NotWiped"), why)
		})
	}
	a.in(t, "annotate", "machineset", "--all", clusterv1.PausedAnnotation+"=")
	a.withoutWrites(t, func() {
		worker := a.names(t, "test-workers")[0]
		a.in(t, "delete", "lemnosmachine", worker, "--wait=false")
		contains(t, a.awaitInfra(t, worker, provider.ReasonDeleting), "Delete the Machine")
		a.in(t, "delete", "machine", worker, "--wait=false")
		spared("has not drained its Node")

		a.in(t, "annotate", "machine", a.names(t, "test-cp")[0], clusterv1.ExcludeNodeDrainingAnnotation+"=")
		a.in(t, "delete", "machine", a.names(t, "test-cp")[0], "--timeout", "3m")
		spared("etcd still lists it")
		a.in(t, "delete", "cluster/test", "--wait=false")
		a.in(t, "annotate", "taloscontrolplane/test-cp", clusterv1.PausedAnnotation+"-")
		a.in(t, "annotate", "machineset", "--all", clusterv1.PausedAnnotation+"-")
		a.in(t, "wait", "--for=delete", "cluster/test", "--timeout", "3m")
	})
	a.awaitHosts(t, v1alpha1.HostClaimed, 2)
	a.kubectl(t, "wait", "nodes", "--all", "--for", "condition=Ready")
}
