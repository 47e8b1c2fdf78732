package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

// racks is two counted clusters on five Hosts. Each has a Host of its own for its
// control plane, and they share three for workers.
type racks struct {
	*project

	m *management
	// exported holds the Secret of "red", as Git would.
	exported string
}

func TestCountedMachinesComeFromHosts(t *testing.T) {
	t.Parallel()
	r := &racks{project: &project{dir: t.TempDir(), sandbox: sandboxtest.Start(t, sandboxtest.Options{Hosts: 5, Light: true, Management: true, Lemnosd: daemon})}}
	r.m = install(t, r.sandbox.Kubeconfig, "--executor", "inline", "--set", "maxRuns=1")
	for _, stage := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a Host's hardware is discovered", r.discovers},
		{"two clusters never share a Host", r.compete},
		{"a Host is released once its machine is reset", r.scalesDown},
		{"generated secrets are never made again", r.loseTheirSecrets},
		{"a new management cluster finds the machines again", r.areFoundAgain},
	} {
		if !t.Run(stage.name, stage.run) {
			return
		}
	}
	if violations := r.sandbox.Report(t).Violations; len(violations) > 0 || len(slices.Compact(r.callsOf(t, "Bootstrap"))) != 2 {
		t.Errorf("Bootstrap went to %v, and the referee reports %+v", r.callsOf(t, "Bootstrap"), violations)
	}
}

func (r *racks) addHost(t *testing.T, name string, i int) {
	t.Helper()
	r.m.apply(t, fmt.Sprintf("{apiVersion: lemnos.dev/v1alpha1, kind: Host, metadata: {name: %s, labels: {rack: %s}}, spec: {address: %s}}",
		name, []string{"red", "blue", "shared"}[min(i, 2)], r.host(i)))
}

func (r *racks) cluster(name string, controlPlane, workers int, secrets string) string {
	return fmt.Sprintf(`---
apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: %s, namespace: %s}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: %s
  install: {disk: /dev/sda}
  secrets: %s
  controlPlane: {replicas: 1, machineTemplate: {spec: {hosts: {selector: {matchLabels: {rack: %[1]s}}}}}}
  workers: [{name: general, replicas: %[5]d, machineTemplate: {spec: {hosts: {selector: {matchLabels: {rack: shared}}}}}}]
`, name, team, r.host(controlPlane), secrets, workers)
}

func (r *racks) awaitHost(t *testing.T, name string, phase v1alpha1.HostPhase) (host *v1alpha1.Host) {
	t.Helper()
	r.m.until(t, name+" to be "+string(phase), func(ctx context.Context) bool {
		host = &v1alpha1.Host{}
		return r.m.Get(ctx, client.ObjectKey{Name: name}, host) == nil && host.Status.Phase == phase
	})
	return host
}

// claims returns the machine of each Host that has one.
func (r *racks) claims(t *testing.T) map[string]string {
	t.Helper()
	var all v1alpha1.HostList
	check(t, r.m.List(t.Context(), &all))
	machines := map[string]string{}
	for _, host := range all.Items {
		if c := host.Status.Claim; c != nil {
			machines[host.Name] = c.Machine
		}
	}
	return machines
}

func (r *racks) nodes(t *testing.T, cluster string) string {
	t.Helper()
	r.write(t, "kubeconfig", r.m.secret(t, v1alpha1.KubeconfigName(cluster), v1alpha1.KubeconfigKey))
	return r.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[*].metadata.name}")
}

func (r *racks) discovers(t *testing.T) {
	r.withoutWrites(t, func() {
		for i := range 5 {
			r.addHost(t, fmt.Sprint("host-", i), i)
		}
		r.addHost(t, "twin", 4)
		for i, want := range r.sandbox.Hosts {
			h := r.awaitHost(t, fmt.Sprint("host-", i), v1alpha1.HostAvailable).Status.Hardware
			if h.UUID != want.UUID || h.MACs[0] != want.MAC || h.CPUs == 0 || h.MemoryMiB != 8192 || h.Disks[0].Path != "/dev/sda" {
				t.Errorf("hardware: %+v", h)
			}
		}
		r.awaitHost(t, "twin", v1alpha1.HostDuplicate)
	})
}

func (r *racks) compete(t *testing.T) {
	// A worker that does not become Ready keeps red's run going, however long blue's keys take to make.
	r.sandbox.Fault(t, r.host(3), "unready-on", "v1.12.6")
	r.m.apply(t, r.cluster("red", 0, 2, "{generate: true}"))
	run := r.m.await(t, "red", v1alpha1.ReasonRunning).Status.Run
	// Hosts that belong to somebody else are no reason to doubt that blue is new.
	r.m.apply(t, r.cluster("blue", 1, 2, "{generate: true}"))
	queued := r.m.await(t, "blue", v1alpha1.ReasonQueued).Status.Run
	r.m.awaitRun(t, queued, "to wait for a place", func(run *v1alpha1.RunnerConfig) bool {
		return len(run.Status.Conditions) > 0 && strings.Contains(run.Status.Conditions[0].Message, "at most 1 runs")
	})

	// An executor in the manager dies with it.
	r.m.awaitStep(t, run, 4)
	terms := *r.m.lease(t).LeaseTransitions
	r.sandbox.KillPod(t, system, r.m.leader(t))
	r.sandbox.Fault(t, r.host(3), "heal")
	r.m.await(t, "red", v1alpha1.ReasonHealthy)
	if lease := r.m.lease(t); *lease.LeaseTransitions != terms {
		t.Errorf("the restarted manager had to win its own Lease: %+v", lease)
	}
	blue := r.m.await(t, "blue", v1alpha1.ReasonWaitingForHosts)
	if holds(blue, v1alpha1.ConditionMachinesCreated) || !blue.Status.ControlPlaneReady || blue.Status.WorkersReady {
		t.Errorf("blue: %+v", blue.Status)
	}
	if red, blue := r.nodes(t, "red"), r.nodes(t, "blue"); red != "red-cp-0 red-general-0 red-general-1" || blue != "blue-cp-0 blue-general-0" || len(r.claims(t)) != 5 {
		t.Errorf("red has %s and blue %s, by the claims %v", red, blue, r.claims(t))
	}
}

func (r *racks) scalesDown(t *testing.T) {
	r.m.apply(t, r.cluster("red", 0, 1, "{generate: true}"))
	r.m.await(t, "red", v1alpha1.ReasonHealthy)
	r.m.await(t, "blue", v1alpha1.ReasonHealthy)
	if got := r.nodes(t, "red") + " " + r.nodes(t, "blue"); got != "red-cp-0 red-general-0 blue-cp-0 blue-general-0 blue-general-1" {
		t.Errorf("the Nodes are %s", got)
	}
	if resets := r.callsOf(t, "Reset"); !slices.Equal(resets, []string{r.host(3)}) || r.claims(t)["host-3"] != "blue-general-1" {
		t.Errorf("Reset went to %v, and the claims are %v", resets, r.claims(t))
	}

	// Deleting a Host asks before its machine is wiped.
	var run string
	r.withoutWrites(t, func() {
		r.m.kubectl(t, 0, "delete", "host", "host-3", "--wait=false")
		run = r.m.await(t, "blue", v1alpha1.ReasonAwaitingApproval).Status.Run
	})
	r.m.kubectl(t, 0, "-n", team, "annotate", "run", run, v1alpha1.ApprovedAnnotation+"=true")
	r.m.kubectl(t, 0, "wait", "--for=delete", "host/host-3", "--timeout", "3m")
	r.m.await(t, "blue", v1alpha1.ReasonWaitingForHosts)
	contains(t, r.m.lemnos(t, "log", "blue"), "remove", "kubectl-annotate")
	r.m.kubectl(t, 0, "-n", team, "delete", "tc", "blue")

	// A released cluster keeps each Host until that is blank.
	r.sandbox.Fault(t, r.host(4), "lose-disk")
	if r.awaitHost(t, "host-4", v1alpha1.HostAvailable); r.claims(t)["host-1"] != "blue-cp-0" {
		t.Errorf("the claims are %v", r.claims(t))
	}
}

func (r *racks) loseTheirSecrets(t *testing.T) {
	if tc := r.m.await(t, "red", v1alpha1.ReasonHealthy); reasonOf(tc, v1alpha1.ConditionSecretsInSync) != v1alpha1.ReasonNotExported {
		t.Errorf("conditions: %+v", tc.Status.Conditions)
	}
	r.m.lemnos(t, "secrets", "export", "red", "--no-encrypt", "--out", r.dir+"/red.yaml")
	r.exported = r.start(t, testtool.Path(t, "kubectl"), "create", "secret", "generic", "from-git", "-n", team, "--from-file", "secrets.yaml=red.yaml", "--dry-run=client", "-o", "yaml").wait(t, 0)

	r.withoutWrites(t, func() {
		r.m.kubectl(t, 0, "-n", team, "delete", "secret", v1alpha1.SecretsName("red"))
		// Not even a new object of that name gets new ones.
		r.m.kubectl(t, 0, "-n", team, "delete", "tc", "red")
		r.m.apply(t, r.cluster("red", 0, 1, "{generate: true}"))
		if tc := r.m.await(t, "red", v1alpha1.ReasonSecretsMissing); tc.Status.Phase != v1alpha1.ClusterFailed {
			t.Errorf("status: %+v", tc.Status)
		}
		r.m.kubectl(t, 1, "-n", team, "get", "secret", v1alpha1.SecretsName("red"))

		// Another cluster's are refused, and its own bring it back.
		r.m.apply(t, r.cluster("red", 0, 1, "{secretRef: {name: "+v1alpha1.SecretsName("blue")+"}}"))
		r.m.await(t, "red", v1alpha1.ReasonSecretsRefused)
		r.m.apply(t, r.exported+r.cluster("red", 0, 1, "{secretRef: {name: from-git}}"))
		if tc := r.m.await(t, "red", v1alpha1.ReasonHealthy); !holds(tc, v1alpha1.ConditionSecretsInSync) {
			t.Errorf("conditions: %+v", tc.Status.Conditions)
		}
	})
}

func (r *racks) areFoundAgain(t *testing.T) {
	r.sandbox.Management.Stop()
	r.withoutWrites(t, func() {
		r.m = install(t, sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{Lemnosd: daemon}).Kubeconfig)
		// The cluster is applied before its Hosts, and then a spare comes first.
		r.m.apply(t, r.cluster("red", 0, 1, "{generate: true}"))
		contains(t, messageOf(r.m.await(t, "red", v1alpha1.ReasonSecretsRefused)), "no blank Host for each control plane")
		r.m.apply(t, fmt.Sprintf("{apiVersion: lemnos.dev/v1alpha1, kind: Host, metadata: {name: spare, labels: {rack: red}}, spec: {address: %s}}", r.host(3)))
		r.m.until(t, "it to find its endpoint served", func(context.Context) bool {
			return strings.Contains(messageOf(r.m.await(t, "red", v1alpha1.ReasonSecretsRefused)), "serves its endpoint")
		})
		r.m.apply(t, r.exported+r.cluster("red", 0, 1, "{secretRef: {name: from-git}}"))
		contains(t, messageOf(r.m.await(t, "red", v1alpha1.ReasonWaitingForHosts)), "red-cp-0 is at "+r.host(0))
		r.m.kubectl(t, 0, "delete", "host", "spare", "--timeout", "1m")

		// A blank Host is there, and that of its worker is not yet.
		r.addHost(t, "host-0", 0)
		r.addHost(t, "host-3", 3)
		r.awaitHost(t, "host-3", v1alpha1.HostAvailable)
		r.m.until(t, "it to miss its worker", func(context.Context) bool {
			return strings.Contains(messageOf(r.m.await(t, "red", v1alpha1.ReasonWaitingForHosts)), "red-general-0 is at "+r.host(2))
		})
		r.addHost(t, "host-2", 2)
		r.m.await(t, "red", v1alpha1.ReasonHealthy)
	})
	if claims := r.claims(t); len(claims) != 2 || claims["host-2"] != "red-general-0" || len(r.m.runs(t, "red")) > 0 {
		t.Errorf("the claims are %v, with %d runs", claims, len(r.m.runs(t, "red")))
	}
}
