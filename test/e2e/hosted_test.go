package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const tenantNamespace = "lemnos-tenant-test"

// hosted is a cluster under Kamaji, with a pool of VMs and one of a Host.
type hosted struct {
	*joined

	tenant *sandboxtest.Tenant
}

func TestAHostedControlPlane(t *testing.T) {
	t.Parallel()
	h := &hosted{joined: newJoined(t, sandboxtest.Options{Hosts: 1, VMs: 3})}
	inStages(t, []namedStage{
		{"it waits for Kamaji, and for subnets of its own", h.waits},
		{"VMs join it, and talosctl reaches each", h.comesUp},
		{"a signer that restarts in mid-join loses nothing", h.restartsItsSigner},
		{"a token gets only its own pool's names, for serving", h.signsStrictly},
		{"a kubelet gets a certificate only for its own machine", h.approvesOnlyItsOwn},
		{"workers are patched, rebooted and watched for drift", h.keepsWorkersTrue},
		{"what takes a control plane is refused", h.refuses},
		{"the control plane is upgraded before the kubelets", h.upgrades},
		{"tokens are rotated, and end with their pool", h.endsTokens},
		{"a lost control plane is not made again", h.isNotMadeAgain},
	})
	h.expectNoLeftovers(t)
}

// controlPlane returns a field of the TenantControlPlane.
func (h *hosted) controlPlane(t *testing.T, path string) string {
	t.Helper()
	return h.m.kubectl(t, 0, "-n", tenantNamespace, "get", "tenantcontrolplanes", "-o", "jsonpath={.items[*]"+path+"}")
}

func (h *hosted) waits(t *testing.T) {
	h.put(t, example(t, "hosted/cluster", "location: lab", "location: kubevirt", "{replicas: 2}", "{replicas: 1}", "v1.34.3", "v1.33.4\n  serviceSubnets: [10.96.0.0/16]"))
	contains(t, messageOf(h.m.await(t, "test", v1alpha1.ReasonKamajiMissing)), "Install Kamaji")

	h.sandbox.InstallKamaji(t)
	contains(t, messageOf(h.m.await(t, "test", v1alpha1.ReasonSubnetConflict)), "spec.serviceSubnets", "10.96.0.0/16 overlaps")
	if name := h.controlPlane(t, ".metadata.name"); name != "" || len(h.sandbox.VMs(t)) > 0 {
		t.Errorf("there is a control plane %q, and the VMs %v", name, h.sandbox.VMs(t))
	}
}

func (h *hosted) comesUp(t *testing.T) {
	h.m.patch(t, "test", `{"serviceSubnets": null}`)
	h.tenant = h.sandbox.Tenant(t, tenantNamespace, "test")
	h.awaitPool(t, "general", v1alpha1.ReasonHealthy)
	h.write(t, "kubeconfig", h.m.secret(t, v1alpha1.KubeconfigName("test"), v1alpha1.KubeconfigKey))
	h.api, h.signer = h.tenant.Client, strings.TrimSuffix(h.controlPlane(t, ".status.controlPlaneEndpoint"), ":6443")
	h.expectWorkers(t, "general", 2)

	tc := h.m.await(t, "test", v1alpha1.ReasonHealthy)
	if !holds(tc, v1alpha1.ConditionSignerReady) || tc.Status.Etcd != nil || tc.Status.KubernetesVersion != "v1.33.4" {
		t.Errorf("the status is %+v", tc.Status)
	}
	contains(t, h.controlPlane(t, ".spec.kubernetes.admissionControllers"), "NodeRestriction")
	contains(t, h.m.kubectl(t, 0, "-n", tenantNamespace, "get", "service", "test", "-o", "jsonpath={.spec.ports[*].port}"), "6443", "50001")
	contains(t, h.talos(t, "test-general-0", "get", "mc", "v1alpha1", "-o", "yaml"), "10.243.0.0/16", "10.95.0.0/16")
	contains(t, h.kubectl(t, "get", "node", "test-general-0", "-o", "jsonpath={.spec.podCIDR}"), "10.243.")
}

func (h *hosted) restartsItsSigner(t *testing.T) {
	unblock := h.tenant.BlockPort(50001)
	h.put(t, nodePool("metal", sources["hosts"], "replicas: 1, install: {disk: /dev/sda}"))
	// Its kubelet needs no signer, so it is now half way in.
	eventually(t, "the Host's Node", func() bool { return len(h.nodes(t, "metal")) == 1 })
	pods := h.m.kubectl(t, 0, "-n", tenantNamespace, "get", "pods", "-l", "kamaji.clastix.io/name", "-o", "name")
	resume := h.tenant.StopSidecars()
	unblock()
	eventually(t, "the signer to be down", func() bool { return !h.signerAnswers(t) })
	resume()

	h.expectWorkers(t, "metal", 1)
	h.m.await(t, "test", v1alpha1.ReasonHealthy)
	if sent := h.callsOf(t, "ApplyConfiguration"); len(sent) != 1 || len(h.callsOf(t, "Reset"))+len(h.callsOf(t, "Reboot")) > 0 {
		t.Errorf("configs went to %v, Reset to %v and Reboot to %v", sent, h.callsOf(t, "Reset"), h.callsOf(t, "Reboot"))
	}
	if now := h.m.kubectl(t, 0, "-n", tenantNamespace, "get", "pods", "-l", "kamaji.clastix.io/name", "-o", "name"); now != pods {
		t.Errorf("the control plane's pods were %s, and are %s", pods, now)
	}
}

func (h *hosted) keepsWorkersTrue(t *testing.T) {
	h.m.patch(t, "test", `{"patches": [{"inline": "machine: {sysctls: {vm.max_map_count: '262144'}}"}], "drift": "correct"}`)
	h.m.await(t, "test", v1alpha1.ReasonHealthy)
	config := func(node string) string { return h.talos(t, node, "get", "mc", "v1alpha1", "-o", "yaml") }
	contains(t, config("test-general-1"), "262144")
	contains(t, config("test-metal-0"), "262144")

	h.talos(t, "test-general-1", "patch", "mc", "--patch", "machine: {sysctls: {vm.swappiness: '1'}}")
	eventually(t, "a correction", func() bool { return !strings.Contains(config("test-general-1"), "swappiness") })
	h.m.await(t, "test", v1alpha1.ReasonHealthy)

	h.requests.expectCalls(t, "Reboot", []int{0}, func() {
		h.requests.succeeds(t, h.put(t, manifest("NodeOperation", "reboot", "operation: reboot, nodes: [test-metal-0]")))
	})
}

func (h *hosted) refuses(t *testing.T) {
	h.withoutWrites(t, func() {
		for i, r := range []struct{ kind, spec, why string }{
			{"EtcdMaintenance", "operation: defrag", "no way to its etcd"},
			{"EtcdMaintenance", "operation: backup", "no way to its etcd"},
			{"PKIRotation", "rotate: kubernetes-ca", "does not hold its keys"},
			{"ClusterReset", "", "cannot destroy it"},
		} {
			h.requests.failsWith(t, h.put(t, manifest(r.kind, fmt.Sprint("refused-", i), r.spec)), string(plan.ReasonNoControlPlane), "is hosted", r.why)
		}
	})
	contains(t, h.m.kubectl(t, 1, "-n", team, "patch", "tc", "test", "--type", "merge", "-p",
		`{"spec": {"controlPlane": {"hosted": null, "external": {"kubeconfigSecretRef": {"name": "other"}}}}}`), "cannot move")
	h.m.patch(t, "test", `{"podSubnets": ["10.200.0.0/16"]}`)
	contains(t, messageOf(h.m.await(t, "test", v1alpha1.ReasonSubnetConflict)), "10.243.0.0/16, which cannot change")
	h.m.patch(t, "test", `{"podSubnets": null}`)
	h.m.await(t, "test", v1alpha1.ReasonHealthy)
}

func (h *hosted) upgrades(t *testing.T) {
	freeze := h.put(t, manifest("ClusterMaintenance", "freeze", "blockOutsideWindows: true"))
	h.m.patch(t, "test", `{"kubernetesVersion": "v1.34.3"}`)
	h.m.await(t, "test", v1alpha1.ReasonOutsideWindow)
	// The tenant's word alone moves nothing.
	h.kubectl(t, "-n", "kube-system", "patch", "cm", "lemnos-control-plane", "-p", `{"data": {"wanted": "v1.34.3"}}`)
	h.editPool(t, "metal", `{"talosVersion": "v1.12.7"}`)
	h.m.patch(t, "test", `{"drift": null}`)
	h.m.await(t, "test", v1alpha1.ReasonOutsideWindow)
	if asked := h.controlPlane(t, ".spec.kubernetes.version"); asked != "v1.33.4" {
		t.Errorf("Kamaji is asked for %s during a freeze", asked)
	}
	h.requests.drop(t, freeze)

	h.m.until(t, "the upgrade", func(context.Context) bool {
		return h.m.await(t, "test", v1alpha1.ReasonHealthy).Status.KubernetesVersion == "v1.34.3"
	})
	contains(t, h.kubectl(t, "get", "--raw", "/version"), "v1.34.3")
	nodes, err := h.api.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	check(t, err)
	for _, node := range nodes.Items {
		if runs := node.Status.NodeInfo; runs.KubeletVersion != "v1.34.3" || strings.Contains(runs.OSImage, "v1.12.7") != (node.Name == "test-metal-0") {
			t.Errorf("%s runs %s on %s", node.Name, runs.KubeletVersion, runs.OSImage)
		}
	}
}

func (h *hosted) endsTokens(t *testing.T) {
	vm, metal := h.worker(t, "test-general-0"), h.worker(t, "test-metal-0")
	bootstrapTokens := func() string {
		return h.kubectl(t, "-n", "kube-system", "get", "secrets", "--field-selector", "type="+string(corev1.SecretTypeBootstrapToken), "-o", "name")
	}
	before := bootstrapTokens()
	h.requests.succeeds(t, h.put(t, manifest("PKIRotation", "new-tokens", "rotate: tokens")))
	for _, old := range []worker{vm, metal} {
		eventually(t, "the old token of "+old.name+" to end", func() bool { return h.isUnknown(t, old) })
		h.expectServingOnly(t, h.worker(t, old.name))
	}
	if now := bootstrapTokens(); now == before || strings.Count(now, "\n") != 1 {
		t.Errorf("the bootstrap tokens were %s, and are %s", before, now)
	}

	metal = h.worker(t, "test-metal-0")
	h.m.lemnos(t, "pool", "delete", "test", "metal", "--yes")
	contains(t, h.approve(t, "test"), "remove test-metal-0")
	h.m.kubectl(t, 0, "-n", team, "wait", "--for=delete", "np/test-metal", "--timeout", "3m")
	eventually(t, "the pool's token to end", func() bool { return h.isUnknown(t, metal) })

	// Whoever kept that token gets nothing of a later pool with the name.
	h.put(t, nodePool("metal", sources["hosts"], "replicas: 1, install: {disk: /dev/sda}, talosVersion: v1.12.7"))
	h.expectWorkers(t, "metal", 1)
	if !h.isUnknown(t, metal) {
		t.Error("the token of the deleted pool works again")
	}
	h.m.await(t, "test", v1alpha1.ReasonHealthy)
}

func (h *hosted) isNotMadeAgain(t *testing.T) {
	h.withoutWrites(t, func() {
		h.m.kubectl(t, 0, "-n", tenantNamespace, "delete", "tenantcontrolplane", "test")
		h.m.patch(t, "test", `{"drift": "correct"}`)
		contains(t, messageOf(h.m.await(t, "test", v1alpha1.ReasonOtherControlPlane)), "is gone")
	})
	if name := h.controlPlane(t, ".metadata.name"); name != "" || len(h.sandbox.VMs(t)) != 2 {
		t.Errorf("there is a control plane %q, and the VMs %v", name, h.sandbox.VMs(t))
	}
}
