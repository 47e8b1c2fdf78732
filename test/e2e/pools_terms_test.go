package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/autoscaler/autoscalertest"
	"lemnos.dev/lemnos/internal/operator/autoscaler/wire"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

var autoscaled = nodePool("burst", sources["hetzner"], "autoscaling: {min: 0, max: 5}, labels: {from: burst}")

func TestTheTermsOfPools(t *testing.T) {
	t.Parallel()
	c := newPooled(t, projectOn(t, startClouds(t, sandboxtest.Options{Hosts: 1, VMs: 8, Light: true}), 1, 0), 1, "--executor", "inline", "--set", "autoscaler.enabled=true")
	c.m.submit(t, c.project)
	inStages(t, []namedStage{
		{"a Location says who may have what", c.keepsToItsLocation},
		{"a tenant brings its own account", c.bringsAnAccount},
		{"a pool at fault holds up no other", c.isAtFault},
		{"a scale-down is called off in the middle of its drain", c.changesItsMind},
		{"a VM that fails to start is made again", c.failsToStart},
		{"a lost Roster loses no VM, also at a backend that the pool has left", c.losesItsRoster},
		{"the autoscaler scales from zero, and Git does not undo that", c.autoscales},
		{"a new management cluster finds the VMs again", c.findsThemAgain},
	})
	c.expectNoLeftovers(t)
}

func (c *pooled) keepsToItsLocation(t *testing.T) {
	terms := func(spec string) {
		c.m.kubectl(t, 0, "patch", "location", "azure", "--type", "merge", "-p", `{"spec": `+spec+`}`)
	}
	c.m.applyIn(t, 0, example(t, "pools/locations")+"---\n"+example(t, "pools/pools"), "--dry-run=server")
	c.m.await(t, "test", v1alpha1.ReasonHealthy)
	terms(`{"namespaces": ["others"], "limits": {"types": ["Standard_D4s_v5"], "machinesPerNamespace": 1}}`)
	c.m.lemnos(t, "pool", "create", "test", "azure", "--replicas", "2", "--azure", "azure", "--type", "Standard_D2s_v5")
	if c.awaitPool(t, "azure", v1alpha1.ReasonNotAllowed, "not open to the namespace"); c.sandbox.Requests(t, cloud.Azure).All > 0 {
		t.Error("the Location's credentials were used")
	}
	terms(`{"namespaces": ["` + team + `"]}`)
	c.awaitPool(t, "azure", v1alpha1.ReasonNotAllowed, "only the types")
	terms(`{"limits": {"types": null}}`)
	c.awaitPool(t, "azure", v1alpha1.ReasonQuotaExceeded, "has 1 of its 2", "allows a namespace 1 machines")
	c.m.kubectl(t, 0, "wait", "location/azure", "--for", "jsonpath={.status.machines}=1")
	c.m.lemnos(t, "pool", "scale", "test", "azure", "1", "--yes")
	c.expectPool(t, "azure", 1)
}

func (c *pooled) ownAccount(t *testing.T, namespace string) string {
	own := c.sandbox.TenantAccount(t, cloud.Hetzner)
	check(t, c.m.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: own.SecretName}, Data: own.Data()}))
	return nodePool("own", fmt.Sprintf("hetzner: {location: hetzner, serverType: cx33, account: %s}", own.JSON), "replicas: 1")
}

func (c *pooled) bringsAnAccount(t *testing.T) {
	// A Secret of that name beside the Locations' own is not the tenant's.
	c.m.applyIn(t, 0, c.ownAccount(t, system))
	c.awaitPool(t, "own", v1alpha1.ReasonReferenceMissing, "is not in the namespace "+team)
	c.m.apply(t, `{apiVersion: lemnos.dev/v1alpha1, kind: TalosCluster, metadata: {name: nosy, namespace: `+system+`}, spec: {talosVersion: v1.12.6, kubernetesVersion: v1.34.3,
  configContract: v1.12, clusterEndpoint: 127.0.0.1, secrets: {secretRef: {name: none}}, valuesFrom: [{secretRef: {name: `+
		c.m.kubectl(t, 0, "get", "location", "hetzner", "-o", "jsonpath={.spec.hetzner.account.secretRef.name}")+`}}], controlPlane: {nodes: [{name: a, address: 127.0.0.1}]}}}`)
	c.m.kubectl(t, 0, "-n", system, "wait", "tc/nosy", "--for", `jsonpath={.status.conditions[?(@.type=="Ready")].reason}=`+v1alpha1.ReasonNotAllowed)
	c.ownAccount(t, team)
	if c.expectPool(t, "own", 1); c.vms(t, "test-own-")[0].Account != cloud.Tenant {
		t.Errorf("the VMs are %+v", c.sandbox.VMs(t))
	}
}

func (c *pooled) isAtFault(t *testing.T) {
	c.withoutWrites(t, func() {
		c.editPool(t, "own", `{"replicas": 0, "patches": [{"inline": "machine: {kubelet: {skipNodeRegistration: true}}"}]}`)
		c.awaitPool(t, "own", v1alpha1.ReasonInvalidSpec, "spec.patches[0]", "may not change machine.kubelet.skipNodeRegistration")
	})
	c.editPool(t, "azure", `{"labels": {"goes": "on"}}`)
	eventually(t, "the other pool's edit", func() bool { return c.nodes(t, "azure")["test-azure-0"].Labels["goes"] == "on" })
	c.editPool(t, "own", `{"replicas": 1, "patches": null}`)
	if _, kept := c.expectPool(t, "own", 1)["test-own-0"]; !kept {
		t.Error("its machine was replaced")
	}
}

func (c *pooled) changesItsMind(t *testing.T) {
	before := c.nodes(t, "own")["test-own-0"].UID
	c.write(t, "held.yaml", `{apiVersion: v1, kind: Pod, metadata: {name: held, labels: {run: held}}, spec: {nodeName: test-own-0, containers: [{name: web, image: web}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: held}, spec: {minAvailable: 1, selector: {matchLabels: {run: held}}}}`)
	c.kubectl(t, "create", "--validate=false", "-f", "held.yaml")
	c.editPool(t, "own", `{"replicas": 0}`)
	eventually(t, "the drain", func() bool { return c.nodes(t, "own")["test-own-0"].Spec.Unschedulable })
	c.editPool(t, "own", `{"replicas": 1}`)
	eventually(t, "the cordon to be lifted", func() bool { return isReady(c.nodes(t, "own")["test-own-0"]) })
	if c.kubectl(t, "delete", "--wait=false", "-f", "held.yaml"); c.expectPool(t, "own", 1)["test-own-0"].UID != before {
		t.Error("its machine was replaced")
	}
}

func (c *pooled) failsToStart(t *testing.T) {
	c.sandbox.Fault(t, "azure", "no-capacity")
	c.m.applyIn(t, 0, nodePool("moved", sources["azure"], "replicas: 1"))
	c.m.kubectl(t, 0, "patch", "location", "azure", "--type", "merge", "-p", `{"spec": {"limits": null}}`)
	c.awaitPool(t, "moved", v1alpha1.ReasonNoCapacity, "test-moved-0")
	c.sandbox.Fault(t, "azure", "heal")
	c.m.applyIn(t, 0, nodePool("moved", sources["hetzner"], "replicas: 1"))
	if c.expectPool(t, "moved", 1); c.vms(t, "test-moved-")[0].Backend != cloud.Hetzner {
		t.Errorf("the VMs are %+v", c.vms(t, "test-moved-"))
	}
}

func (c *pooled) losesItsRoster(t *testing.T) {
	c.m.applyIn(t, 0, nodePool("moved", sources["kubevirt"], "replicas: 1"))
	c.withoutWrites(t, func() {
		if np := c.awaitPool(t, "moved", v1alpha1.ReasonHealthy); np.Status.UpdatedReplicas == 1 {
			t.Errorf("status: %+v", np.Status)
		}
		c.m.kubectl(t, 0, "-n", team, "delete", "roster", "test")
		c.m.kubectl(t, 0, "-n", team, "wait", "--for=create", "roster/test")
	})
	c.editPool(t, "moved", `{"replicas": 0}`)
	c.expectPool(t, "moved", 0)
	c.m.kubectl(t, 0, "-n", team, "delete", "np", "test-moved")
}

// provider connects as the cluster's autoscaler does.
func (c *pooled) provider(t *testing.T) wire.CloudProviderClient {
	var (
		secret corev1.Secret
		pod    corev1.Pod
	)
	c.m.until(t, "the autoscaler's Secret", func(ctx context.Context) bool { return c.m.Get(ctx, key("test-autoscaler"), &secret) == nil })
	check(t, c.m.Get(t.Context(), client.ObjectKey{Namespace: system, Name: c.m.leader(t)}, &pod))
	conn, err := autoscalertest.Dial(&secret, pod.Status.PodIP+":8086")
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return wire.NewCloudProviderClient(conn)
}

func (c *pooled) autoscales(t *testing.T) {
	c.m.applyIn(t, 0, autoscaled)
	c.expectPool(t, "burst", 0)
	provider, group := c.provider(t), &wire.GroupQuery{Id: "burst"}
	var template corev1.Node
	eventually(t, "a template", func() bool {
		reply, err := provider.NodeGroupTemplateNodeInfo(t.Context(), group)
		return err == nil && template.Unmarshal(reply.NodeBytes) == nil
	})
	if template.Labels["from"] != "burst" || template.Status.Capacity.Cpu().Value() != 2 {
		t.Errorf("the template is %+v", template)
	}

	c.sandbox.Fault(t, "hetzner", "no-capacity")
	_, err := provider.NodeGroupIncreaseSize(t.Context(), &wire.Resize{Id: "burst", Delta: 3})
	check(t, err)
	eventually(t, "the autoscaler to hear of the shortage", func() bool {
		reply, err := provider.NodeGroupNodes(t.Context(), group)
		return err == nil && len(reply.Instances) == 3 && reply.Instances[0].GetStatus().GetFailure().GetClass() == wire.Class_CLASS_OUT_OF_RESOURCES
	})
	c.sandbox.Fault(t, "hetzner", "heal")
	c.m.applyIn(t, 0, autoscaled)
	nodes := c.expectPool(t, "burst", 3)

	// It names the Node that it has drained, and no window holds that up.
	c.m.applyIn(t, 0, manifest("ClusterMaintenance", "freeze", "blockOutsideWindows: true"))
	c.kubectl(t, "patch", "node", "test-burst-1", "--type", "merge", "-p", `{"spec": {"unschedulable": true, "taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]}}`)
	_, err = provider.NodeGroupDeleteNodes(t.Context(), &wire.Deletion{Id: "burst", Nodes: []*wire.Node{{Name: "test-burst-1", ProviderId: nodes["test-burst-1"].Spec.ProviderID}}})
	check(t, err)
	if _, kept := c.expectPool(t, "burst", 2)["test-burst-1"]; kept {
		t.Error("another Node has gone")
	}
}

func (c *pooled) findsThemAgain(t *testing.T) {
	c.sandbox.Management.Stop()
	before := fmt.Sprint(c.sandbox.VMs(t))
	c.withoutWrites(t, func() {
		c.m = install(t, sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{Lemnosd: daemon}).Kubeconfig, "--executor", "inline")
		// The cluster comes first, then its pools, and their Locations last.
		c.m.submit(t, c.project)
		c.m.await(t, "test", v1alpha1.ReasonHealthy)
		c.m.applyIn(t, 0, strings.Join([]string{autoscaled, c.ownAccount(t, team), nodePool("azure", sources["azure"], "replicas: 1, labels: {goes: 'on'}")}, "\n---\n"))
		c.awaitPool(t, "burst", v1alpha1.ReasonReferenceMissing, "no Location hetzner")
		c.supply(t, 1)
		for name, size := range map[string]int{"azure": 1, "own": 1, "burst": 2} {
			c.expectPool(t, name, size)
		}
		c.m.await(t, "test", v1alpha1.ReasonHealthy)
	})
	if after := fmt.Sprint(c.sandbox.VMs(t)); after != before || len(c.m.runs(t, "test")) > 0 {
		t.Errorf("the VMs have changed, or there are runs: %d", len(c.m.runs(t, "test")))
	}
}
