package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// sources has a machineTemplate's spec for each backend, which is also the name of its pool.
var sources = map[string]string{
	"hosts":    "hosts: {}",
	"kubevirt": "kubevirt: {location: kubevirt, cpus: 2, memory: 4Gi, blockSize: {logical: 512, physical: 4096}}",
	"hetzner":  "hetzner: {location: hetzner, serverType: cx23}",
	"azure":    "azure: {location: azure, size: Standard_D2s_v5}",
}

var backends = []string{"azure", "hetzner", "hosts", "kubevirt"}

// pooled is a management cluster with the sandbox's Locations, and Hosts.
type pooled struct {
	*project

	m *management
}

// newPooled makes a Host of each of the sandbox's hosts from the first that is spare.
func newPooled(t testing.TB, p *project, spare int, flags ...string) *pooled {
	t.Helper()
	c := &pooled{project: p, m: install(t, p.sandbox.Kubeconfig, flags...)}
	c.supply(t, spare)
	return c
}

func (c *pooled) supply(t testing.TB, spare int) {
	t.Helper()
	c.m.kubectl(t, 0, "apply", "-f", c.sandbox.Locations)
	for i := spare; i < len(c.sandbox.Hosts); i++ {
		c.m.apply(t, fmt.Sprintf("{apiVersion: lemnos.dev/v1alpha1, kind: Host, metadata: {name: host-%d}, spec: {address: %s}}", i, c.host(i)))
	}
}

func startClouds(t testing.TB, options sandboxtest.Options) *sandboxtest.Sandbox {
	t.Helper()
	options.Management, options.Lemnosd = true, daemon
	return sandboxtest.Start(t, options)
}

func nodePool(name, source, spec string) string {
	return fmt.Sprintf("{apiVersion: lemnos.dev/v1alpha1, kind: NodePool, metadata: {name: test-%s}, spec: {cluster: test, name: %[1]s, machineTemplate: {spec: {%s}}, %s}}", name, source, spec)
}

func (c *pooled) editPool(t testing.TB, name, spec string) {
	t.Helper()
	c.m.kubectl(t, 0, "-n", team, "patch", "np", "test-"+name, "--type", "merge", "-p", `{"spec": `+spec+`}`)
}

// awaitPool returns a pool once its current spec has come to a reason.
func (c *pooled) awaitPool(t testing.TB, name, reason string, parts ...string) (np v1alpha1.NodePool) {
	t.Helper()
	c.m.until(t, fmt.Sprint("the pool ", name, " to be ", reason, parts), func(ctx context.Context) bool {
		np = v1alpha1.NodePool{}
		if c.m.Get(ctx, key("test-"+name), &np) != nil || np.Status.ObservedGeneration != np.Generation {
			return false
		}
		state := condition.Of(np.Status.Conditions)
		return state.Reason == reason && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(state.Message, part) })
	})
	return np
}

// nodes returns those of a pool, by name.
func (c *pooled) nodes(t testing.TB, pool string) map[string]corev1.Node {
	t.Helper()
	var all corev1.NodeList
	check(t, json.Unmarshal([]byte(c.kubectl(t, "get", "nodes", "-o", "json")), &all))
	nodes := map[string]corev1.Node{}
	for _, node := range all.Items {
		if strings.HasPrefix(node.Name, "test-"+pool+"-") {
			nodes[node.Name] = node
		}
	}
	return nodes
}

func isReady(node corev1.Node) bool {
	return !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func addressOf(node corev1.Node) string { return node.Status.Addresses[0].Address }

// vms returns those whose names begin in some way.
func (c *pooled) vms(t testing.TB, prefix string) []cloud.VM {
	t.Helper()
	return slices.DeleteFunc(c.sandbox.VMs(t), func(vm cloud.VM) bool { return !strings.HasPrefix(vm.Name, prefix) })
}

// expectPool waits for a pool to be healthy, and expects just so many Ready Nodes and VMs.
func (c *pooled) expectPool(t testing.TB, name string, size int) map[string]corev1.Node {
	t.Helper()
	c.m.until(t, fmt.Sprint(name, " to have ", size), func(context.Context) bool {
		return c.awaitPool(t, name, v1alpha1.ReasonHealthy).Status.ReadyReplicas == int32(size)
	})
	nodes, vms := c.nodes(t, name), len(c.vms(t, "test-"+name+"-"))
	if len(nodes) != size || vms != size && name != "hosts" {
		t.Errorf("%s has %d Nodes and %d VMs, want %d", name, len(nodes), vms, size)
	}
	for _, node := range nodes {
		if !isReady(node) || node.Spec.ProviderID == "" {
			t.Errorf("%s: %+v %+v", node.Name, node.Spec, node.Status.Conditions)
		}
	}
	return nodes
}

// approve waits for a cluster to ask, and returns the plan that was shown.
func (c *pooled) approve(t testing.TB, cluster string) string {
	t.Helper()
	c.m.await(t, cluster, v1alpha1.ReasonAwaitingApproval)
	return c.m.lemnos(t, "approve", "tc/"+cluster, "--yes")
}

func (c *pooled) expectNoLeftovers(t *testing.T) {
	t.Helper()
	eventually(t, "nothing to be left over", func() bool { return len(c.sandbox.Leftovers(t)) == 0 })
	if violations := c.sandbox.Report(t).Violations; len(violations) > 0 {
		t.Errorf("the referee reports %+v", violations)
	}
}
