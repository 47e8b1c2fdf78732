package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// One cluster, on real etcd and Kubernetes, has a pool on each backend.
func TestPoolsOnEveryBackend(t *testing.T) {
	t.Parallel()
	c := newPooled(t, projectOn(t, startClouds(t, sandboxtest.Options{Hosts: 5, VMs: 13}), 1, 0), 1)
	inStages(t, []namedStage{
		{"a pool waits for its cluster", c.waitsForItsCluster},
		{"each grows to three, through lost replies, a crash and a move", c.grows},
		{"each replaces a dead machine", c.replacesTheDead},
		{"each shrinks to one, and drains first", c.shrinks},
		{"each rolls to a new version", c.rolls},
		{"a pool goes only after approval, and before its cluster", c.isDeleted},
	})
	c.expectNoLeftovers(t)
}

func (c *pooled) waitsForItsCluster(t *testing.T) {
	for _, name := range backends {
		c.m.applyIn(t, 0, nodePool(name, sources[name], "replicas: 1, labels: {from: "+name+"}, taints: {spare: 'yes:PreferNoSchedule'}"))
		c.awaitPool(t, name, v1alpha1.ReasonReferenceMissing, "no TalosCluster test")
		c.m.lemnos(t, "pool", "scale", "test", name, "0", "--yes")
	}
	c.m.submit(t, c.project)
	c.m.await(t, "test", v1alpha1.ReasonHealthy)
	for _, name := range backends {
		c.expectPool(t, name, 0)
	}
}

func (c *pooled) grows(t *testing.T) {
	c.sandbox.Fault(t, "hetzner", "lose-reply", "create")
	c.sandbox.Fault(t, "azure", "lose-reply", "create")
	for _, name := range backends {
		c.m.kubectl(t, 0, "-n", team, "scale", "np/test-"+name, "--replicas", "3")
	}
	eventually(t, "the first VM", func() bool { return len(c.sandbox.VMs(t)) > 0 })
	c.sandbox.KillPod(t, system, c.m.leader(t))
	for _, command := range []string{"merge", "merge", "split", "split"} {
		c.m.lemnos(t, "pool", command, "test")
	}
	for _, name := range backends {
		for _, node := range c.expectPool(t, name, 3) {
			scheme := map[string]string{"hosts": "lemnos://host-", "hetzner": "hcloud://", "azure": "azure:///subscriptions/", "kubevirt": "kubevirt://" + node.Name}[name]
			taint := corev1.Taint{Key: "spare", Value: "yes", Effect: corev1.TaintEffectPreferNoSchedule}
			if !strings.HasPrefix(node.Spec.ProviderID, scheme) || node.Labels["from"] != name || !slices.Contains(node.Spec.Taints, taint) {
				t.Errorf("%s: %v %+v", node.Name, node.Labels, node.Spec)
			}
		}
	}
	// A VM takes its config from its user data, and none was touched by the move.
	if sent := c.callsOf(t, "ApplyConfiguration"); len(sent) > 5 || len(c.callsOf(t, "Reset")) > 0 {
		t.Errorf("configs went to %v, and Reset to %v", sent, c.callsOf(t, "Reset"))
	}

	c.m.await(t, "test", v1alpha1.ReasonHealthy)
	c.withoutWrites(t, func() {
		c.m.lemnos(t, "pool", "merge", "test")
		c.m.await(t, "test", v1alpha1.ReasonHealthy)
		contains(t, c.m.lemnos(t, "pool", "split", "test"), "hetzner now stands alone")
		c.m.await(t, "test", v1alpha1.ReasonHealthy)
	})
}

func (c *pooled) replacesTheDead(t *testing.T) {
	// Without a health check, a Node stays for as long as its VM does.
	before := c.nodes(t, "hetzner")
	c.sandbox.Fault(t, addressOf(before["test-hetzner-2"]), "delete-vm")
	for _, name := range backends {
		c.sandbox.Fault(t, addressOf(c.nodes(t, name)["test-"+name+"-1"]), "blackhole")
	}
	eventually(t, "the deleted VM's successor", func() bool {
		node := c.nodes(t, "hetzner")["test-hetzner-2"]
		return isReady(node) && node.UID != before["test-hetzner-2"].UID
	})
	dead := map[string]corev1.Node{}
	for _, name := range backends {
		eventually(t, "the silent Node of "+name, func() bool {
			dead[name] = c.nodes(t, name)["test-"+name+"-1"]
			return !isReady(dead[name])
		})
		if dead[name].UID == "" {
			t.Fatalf("the silent Node of %s is gone", name)
		}
		c.editPool(t, name, `{"healthCheck": {"unhealthyTimeout": "1s", "maxUnhealthy": 0}}`)
		c.awaitPool(t, name, v1alpha1.ReasonTooManyUnhealthy)
		c.editPool(t, name, `{"healthCheck": {"maxUnhealthy": null}}`)
	}
	contains(t, c.approve(t, "test"), "remove test-hosts-1", "neither drained nor wiped")
	// That plan may have had a VM too, which has since been replaced. It is then asked again.
	c.m.until(t, "the dead Host to be given up", func(ctx context.Context) bool {
		var tc v1alpha1.TalosCluster
		if c.m.Get(ctx, key("test"), &tc) == nil && reasonOf(&tc, v1alpha1.ConditionReady) == v1alpha1.ReasonAwaitingApproval {
			run := &v1alpha1.RunnerConfig{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: tc.Status.Run}}
			// It may have ended meanwhile.
			_ = c.m.Patch(ctx, run, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "true"}}}`, v1alpha1.ApprovedAnnotation)))
		}
		return c.nodes(t, "hosts")["test-hosts-1"].UID != dead["hosts"].UID
	})
	for _, name := range backends {
		if c.expectPool(t, name, 3)["test-"+name+"-1"].UID == dead[name].UID {
			t.Errorf("%s still has its dead Node", name)
		}
	}
	contains(t, c.m.lemnos(t, "log", "test"), "failed its health check", "deleted at its backend")
}

func (c *pooled) shrinks(t *testing.T) {
	c.kubectl(t, "run", "held", "--image", "web", "--overrides", `{"spec": {"nodeName": "test-azure-2"}}`)
	c.kubectl(t, "wait", "pod/held", "--for", "condition=Ready")
	c.kubectl(t, "create", "pdb", "held", "--selector", "run=held", "--min-available", "1")
	for _, name := range backends {
		c.m.lemnos(t, "pool", "scale", "test", name, "1", "--yes")
	}
	c.m.until(t, "the budget to hold the drain", func(context.Context) bool {
		return strings.Contains(fmt.Sprint(c.m.runs(t, "test")), "disruption budget default/held does not")
	})
	if len(c.vms(t, "test-azure-2")) != 1 {
		t.Error("the VM has not outlasted its pod")
	}
	c.kubectl(t, "delete", "pdb", "held")
	for _, name := range backends {
		c.expectPool(t, name, 1)
	}
}

func (c *pooled) rolls(t *testing.T) {
	c.editPool(t, "hetzner", `{"talosVersion": "v1.12.8", "updateStrategy": {"type": "replace"}}`)
	c.awaitPool(t, "hetzner", v1alpha1.ReasonImageMissing, "v1.12.8/hcloud-amd64.raw.xz", "add {talosVersion: v1.12.8, schematicID: 3765")
	for _, name := range backends {
		c.editPool(t, name, `{"talosVersion": "v1.12.7", "updateStrategy": {"type": "replace"}}`)
	}
	expect := func(name, talos string) {
		if nodes := slices.Collect(maps.Values(c.expectPool(t, name, 1))); !strings.Contains(nodes[0].Status.NodeInfo.OSImage, talos) {
			t.Errorf("%s runs %s", nodes[0].Name, nodes[0].Status.NodeInfo.OSImage)
		}
	}
	for _, name := range backends {
		expect(name, "v1.12.7")
	}
	// The new Host has been in the cluster before, and still has the old Talos on its disk.
	upgraded := []string{addressOf(c.nodes(t, "hosts")["test-hosts-1"])}
	if !slices.Equal(c.callsOf(t, "Upgrade"), upgraded) {
		t.Errorf("Upgrade went to %v, want %v", c.callsOf(t, "Upgrade"), upgraded)
	}

	// In place, a VM needs no image.
	c.editPool(t, "azure", `{"talosVersion": "v1.12.8", "updateStrategy": null}`)
	if expect("azure", "v1.12.8"); len(c.callsOf(t, "Upgrade")) != 2 {
		t.Errorf("Upgrade went to %v", c.callsOf(t, "Upgrade"))
	}
}

func (c *pooled) isDeleted(t *testing.T) {
	contains(t, c.m.kubectl(t, 1, "-n", team, "delete", "tc", "test"), "test-azure", "test-kubevirt")
	c.withoutWrites(t, func() {
		for _, name := range backends {
			c.m.lemnos(t, "pool", "delete", "test", name, "--yes")
		}
		c.m.until(t, "one run to remove them all", func(context.Context) bool {
			run := c.m.await(t, "test", v1alpha1.ReasonAwaitingApproval).Status.Run
			return c.m.awaitRun(t, run, "to exist", func(*v1alpha1.RunnerConfig) bool { return true }).Spec.StepCount == 4
		})
	})
	if vms := c.sandbox.VMs(t); len(vms) != 3 {
		t.Fatalf("before the approval there are %+v", vms)
	}
	contains(t, c.approve(t, "test"), "its VM is deleted")
	c.m.kubectl(t, 0, "-n", team, "wait", "--for=delete", "np", "--all", "--timeout", "3m")
	if nodes := c.kubectl(t, "get", "nodes", "-o", "name"); len(c.sandbox.VMs(t)) > 0 || strings.Count(nodes, "\n") != 1 {
		t.Errorf("there are still %+v, and %s", c.sandbox.VMs(t), nodes)
	}
	c.m.until(t, "the cluster to let go", func(context.Context) bool {
		return len(c.m.await(t, "test", v1alpha1.ReasonHealthy).Status.NodePools) == 0
	})
	c.m.kubectl(t, 0, "-n", team, "delete", "tc", "test")
}
