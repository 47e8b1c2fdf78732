package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// Each cluster has the name of its backend. That of Hosts is among their own tests.
func TestControlPlanesOnVMs(t *testing.T) {
	t.Parallel()
	c := newPooled(t, &project{dir: t.TempDir(), sandbox: startClouds(t, sandboxtest.Options{VMs: 8, Light: true})}, 0, "--executor", "inline")
	inStages(t, []namedStage{
		{"a cluster forms on each backend", c.formOnVMs},
		{"a control plane that is deleted is made again, and joins after approval", c.loseAControlPlane},
		{"control planes leave etcd before their VMs go", c.fewerControlPlanes},
		{"workers keep an empty cluster from being formed, and a reset deletes every VM", c.resetVMs},
	})
	c.expectNoLeftovers(t)
}

func (c *pooled) onVMs(name string, controlPlanes int) string {
	vip := fmt.Sprintf("%s.%d", c.sandbox.VIP[:strings.LastIndex(c.sandbox.VIP, ".")], 240+slices.Index(backends, name))
	return fmt.Sprintf(`{apiVersion: lemnos.dev/v1alpha1, kind: TalosCluster, metadata: {name: %s}, spec: {
  talosVersion: v1.12.6, kubernetesVersion: v1.34.3, configContract: v1.12, clusterEndpoint: %s, secrets: {generate: true},
  controlPlane: {vip: %[2]s, replicas: %[3]d, machineTemplate: {spec: {%[4]s}}}, workers: [{name: w, replicas: 1, machineTemplate: {spec: {%[4]s}}}]}}`, name, vip, controlPlanes, sources[name])
}

func (c *pooled) formOnVMs(t *testing.T) {
	sizes := map[string]int{"azure": 1, "hetzner": 3, "kubevirt": 1}
	for name, size := range sizes {
		c.m.applyIn(t, 0, c.onVMs(name, size))
	}
	for name, size := range sizes {
		if tc := c.m.await(t, name, v1alpha1.ReasonHealthy); int(tc.Status.Etcd.Voters) != size || int(tc.Status.ReadyMachines) != size+1 {
			t.Errorf("%s: %+v", name, tc.Status)
		}
	}
	for _, vm := range c.sandbox.VMs(t) {
		if strings.Contains(vm.Name, "-cp-") != (len(vm.UserData) == 0) {
			t.Errorf("%s has %d bytes of user data", vm.Name, len(vm.UserData))
		}
	}
}

func (c *pooled) loseAControlPlane(t *testing.T) {
	c.sandbox.Fault(t, c.vms(t, "hetzner-cp-1")[0].Address, "delete-vm")
	contains(t, c.approve(t, "hetzner"), "remove hetzner-cp-1", "join hetzner-cp-1")
	if tc := c.m.await(t, "hetzner", v1alpha1.ReasonHealthy); tc.Status.Etcd.Voters != 3 || len(c.vms(t, "hetzner-cp-")) != 3 {
		t.Errorf("status: %+v", tc.Status)
	}
}

func (c *pooled) fewerControlPlanes(t *testing.T) {
	c.m.patch(t, "hetzner", `{"controlPlane": {"replicas": 1}}`)
	if c.m.await(t, "hetzner", v1alpha1.ReasonAwaitingApproval); len(c.vms(t, "hetzner-cp-")) != 3 {
		t.Error("a VM has gone before the approval")
	}
	c.approve(t, "hetzner")
	if tc := c.m.await(t, "hetzner", v1alpha1.ReasonHealthy); tc.Status.Etcd.Voters != 1 || len(c.vms(t, "hetzner-cp-")) != 1 {
		t.Errorf("there are %+v, and the status is %+v", c.vms(t, "hetzner-"), tc.Status)
	}
}

func (c *pooled) resetVMs(t *testing.T) {
	// With the journal's copy gone too, the worker is all that is left of the cluster.
	bootstraps := len(c.callsOf(t, "Bootstrap"))
	c.m.kubectl(t, 0, "-n", team, "delete", "tc", "azure")
	c.sandbox.Fault(t, c.vms(t, "azure-cp-0")[0].Address, "delete-vm")
	c.m.kubectl(t, 0, "-n", v1alpha1.TenantNamespace("azure"), "delete", "cm", "journal")
	c.m.kubectl(t, 0, "-n", team, "delete", "roster", "azure")
	c.m.applyIn(t, 0, c.onVMs("azure", 1))
	contains(t, messageOf(c.m.await(t, "azure", string(plan.ReasonClusterExisted))), "the VM azure-w-0")

	a := &asked{project: c.project, m: c.m, git: map[string]string{}}
	name := a.put(t, example(t, "requests/reset", "cluster: prod", "cluster: kubevirt"))
	a.await(t, name, v1alpha1.ReasonAwaitingApproval)
	contains(t, c.m.lemnos(t, "approve", name, "--yes"), "deletes its VMs")
	a.succeeds(t, name)
	c.m.until(t, "its VMs to go", func(context.Context) bool {
		return !slices.ContainsFunc(c.sandbox.VMs(t), func(vm cloud.VM) bool { return vm.Backend == cloud.KubeVirt })
	})
	if len(c.callsOf(t, "Bootstrap")) != bootstraps || len(c.sandbox.VMs(t)) != 4 {
		t.Errorf("Bootstrap went to %v, and the VMs are %+v", c.callsOf(t, "Bootstrap"), c.sandbox.VMs(t))
	}
}
