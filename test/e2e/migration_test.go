package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// migrating is a kubeadm cluster with three old workers and three replicas of a workload, of which two must be available.
type migrating struct{ *joined }

func TestAMigrationFromKubeadmWorkers(t *testing.T) {
	t.Parallel()
	m := &migrating{newJoined(t, sandboxtest.Options{Hosts: 3, VMs: 1, KubeadmWorkers: 3})}
	kubeadm := m.sandbox.Kubeadm
	m.api, m.signer = kubeadm.Client, kubeadm.Address
	m.write(t, "kubeconfig", (&project{}).read(t, kubeadm.Kubeconfig))

	m.kubectl(t, "create", "deployment", "web", "--image", "web", "--replicas", "3")
	m.kubectl(t, "create", "pdb", "web", "--selector", "app=web", "--min-available", "2")
	m.kubectl(t, "rollout", "status", "deployment/web", "--timeout", "2m")
	fewest := m.watchAvailability(t)
	inStages(t, []namedStage{
		{"it needs a kubeconfig that it can use, and the cluster's subnets", m.needsAWayIn},
		{"one Talos worker takes the place of one Node", m.replacesOne},
		{"a second spec keeps its hands off the control plane", m.hasOneManager},
		{"a budget holds a drain, and a pause ends it", m.pauses},
		{"it resumes, and no old Node comes back or is deleted", m.resumes},
		{"no kubelet passes the control plane", m.staysBehind},
	})
	if n := fewest(); n != 2 {
		t.Errorf("the workload was down to %d pods, want 2", n)
	}
	m.expectNoLeftovers(t)
}

// watchAvailability returns the way to learn how few of the workload's pods were ever available.
func (m *migrating) watchAvailability(t *testing.T) (fewest func() int) {
	pods, options := m.api.CoreV1().Pods("default"), metav1.ListOptions{LabelSelector: "app=web"}
	all, err := pods.List(t.Context(), options)
	check(t, err)
	available := map[string]bool{}
	for _, pod := range all.Items {
		available[pod.Name] = true
	}
	options.ResourceVersion = all.ResourceVersion
	w, err := pods.Watch(t.Context(), options)
	check(t, err)

	least := make(chan int, 1)
	go func() {
		n := len(available)
		for e := range w.ResultChan() {
			if pod, ok := e.Object.(*corev1.Pod); ok {
				delete(available, pod.Name)
				if e.Type != watch.Deleted && pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
					return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
				}) {
					available[pod.Name] = true
				}
				n = min(n, len(available))
			}
		}
		least <- n
	}()
	return func() int {
		if len(least) > 0 {
			t.Error("the watch has ended early")
		}
		w.Stop()
		return <-least
	}
}

func (m *migrating) cordoned(t *testing.T) string {
	t.Helper()
	return m.kubectl(t, "get", "nodes", "--field-selector", "spec.unschedulable=true", "-o", "jsonpath={.items[*].metadata.name}")
}

func (m *migrating) awaitMigration(t *testing.T, remaining, drained int32, message string) {
	t.Helper()
	m.m.until(t, fmt.Sprint(remaining, " Nodes to remain: ", message), func(ctx context.Context) bool {
		var np v1alpha1.NodePool
		_ = m.m.Get(ctx, key("test-general"), &np)
		now := np.Status.Migration
		return now != nil && now.Remaining == remaining && now.Drained == drained && strings.Contains(now.Message, message)
	})
}

func (m *migrating) editWorkers(t *testing.T, path, value string) {
	t.Helper()
	m.m.kubectl(t, 0, "-n", team, "patch", "tc", "test", "--type", "json", "-p", fmt.Sprintf(`[{"op": "add", "path": "/spec/workers/0/%s", "value": %s}]`, path, value))
}

func (m *migrating) giveKubeconfig(t *testing.T, text string) {
	t.Helper()
	m.put(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: test-admin}, stringData: {value: %q}}", text))
}

func (m *migrating) needsAWayIn(t *testing.T) {
	m.withoutWrites(t, func() {
		m.put(t, example(t, "external/cluster", "replicas: 3", "replicas: 1", "  secrets:", "  serviceSubnets: [10.50.0.0/16]\n  secrets:"))
		contains(t, messageOf(m.m.await(t, "test", v1alpha1.ReasonReferenceMissing)), "test-admin")

		admin := m.read(t, "kubeconfig")
		m.giveKubeconfig(t, strings.Replace(admin, "    client-key-data:", "    exec: {command: touch}\n    client-key-data:", 1))
		contains(t, messageOf(m.m.await(t, "test", v1alpha1.ReasonCredentialsRefused)), "runs none")

		m.giveKubeconfig(t, admin)
		contains(t, messageOf(m.m.await(t, "test", v1alpha1.ReasonSubnetConflict)), "10.96.0.1")
	})
}

func (m *migrating) replacesOne(t *testing.T) {
	m.m.patch(t, "test", `{"serviceSubnets": null}`)
	m.expectWorkers(t, "general", 1)
	m.expectServingOnly(t, m.worker(t, "test-general-0"))
	m.awaitMigration(t, 2, 1, "old-1 is drained once the pool has one more machine")

	// A mixed cluster is a healthy one.
	if tc := m.m.await(t, "test", v1alpha1.ReasonHealthy); !holds(tc, v1alpha1.ConditionSignerReady) || m.cordoned(t) != "old-0" {
		t.Errorf("%q are cordoned, and the status is %+v", m.cordoned(t), tc.Status)
	}
}

func (m *migrating) hasOneManager(t *testing.T) {
	grants := func() string {
		return m.kubectl(t, "-n", "kube-system", "get", "secret", "lemnos-signer", "-o", "jsonpath={.metadata.resourceVersion}")
	}
	before := grants()
	m.withoutWrites(t, func() {
		second := m.put(t, example(t, "external/cluster", "name: prod\n", "name: second\n"))
		contains(t, messageOf(m.m.await(t, "second", v1alpha1.ReasonSecretsRefused)), "journal of Talos workers")
		m.requests.drop(t, second)
	})
	if grants() != before {
		t.Error("the signer's Secret has been written")
	}
}

func (m *migrating) pauses(t *testing.T) {
	m.kubectl(t, "run", "held", "--image", "web", "--overrides", `{"spec": {"nodeName": "old-1"}}`)
	m.kubectl(t, "wait", "pod/held", "--for", "condition=Ready")
	m.kubectl(t, "create", "pdb", "held", "--selector", "run=held", "--min-available", "1")
	m.editWorkers(t, "replicas", "3")
	m.m.until(t, "the budget to hold the drain", func(context.Context) bool {
		return strings.Contains(fmt.Sprint(m.m.runs(t, "test")), "disruption budget default/held does not")
	})

	m.editWorkers(t, "replaces/paused", "true")
	m.awaitMigration(t, 2, 1, "paused")
	m.expectWorkers(t, "general", 3)
	m.m.await(t, "test", v1alpha1.ReasonHealthy)
	m.kubectl(t, "delete", "pdb", "held")
	time.Sleep(3 * time.Second) // A drain that went on would evict the pod by now.
	if m.kubectl(t, "get", "pod", "held"); m.cordoned(t) != "old-0 old-1" {
		t.Errorf("%q are cordoned", m.cordoned(t))
	}
}

func (m *migrating) resumes(t *testing.T) {
	m.editWorkers(t, "replaces/paused", "false")
	m.awaitMigration(t, 0, 3, "Every Node is drained")
	m.kubectl(t, "rollout", "status", "deployment/web", "--timeout", "2m")
	if on := m.kubectl(t, "get", "pods", "-o", "jsonpath={.items[*].spec.nodeName}"); strings.Contains(on, "old-") {
		t.Errorf("there are pods on %s", on)
	}

	// What somebody lets back in is drained again, and a machine that is off is not yet gone.
	m.sandbox.Kubeadm.Workers[0].PowerOff()
	m.kubectl(t, "uncordon", "old-2")
	m.m.patch(t, "test", `{"drift": "correct"}`)
	eventually(t, "the cordon to be back", func() bool { return m.cordoned(t) == "old-0 old-1 old-2" })
	m.m.await(t, "test", v1alpha1.ReasonHealthy)

	m.kubectl(t, "delete", "node", "old-0")
	m.m.patch(t, "test", `{"drift": null}`)
	m.awaitMigration(t, 0, 2, "Every Node is drained")
	if resets := m.callsOf(t, "Reset"); len(resets) > 0 {
		t.Errorf("Reset went to %v", resets)
	}
}

func (m *migrating) staysBehind(t *testing.T) {
	m.withoutWrites(t, func() {
		m.m.patch(t, "test", `{"kubernetesVersion": "v1.34.4"}`)
		contains(t, messageOf(m.m.await(t, "test", string(plan.ReasonVersionSkew))), "Upgrade the control plane to v1.34.4 first")
	})
}
