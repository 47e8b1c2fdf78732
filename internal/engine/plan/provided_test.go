package plan_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/version"
)

// provide puts the two workers under a hosted control plane of Kubernetes 1.33.
func (w *world) provide() {
	bundle, err := ourSecrets()
	w.check(err)
	w.spec.ControlPlane, w.spec.KubernetesVersion = v1alpha1.ControlPlane{Hosted: &v1alpha1.HostedControlPlane{}}, "v1.33.4"
	w.inputs.ControlPlane = &cluster.Provided{Endpoint: w.spec.ClusterEndpoint, CA: bundle.KubernetesCA()}
	w.form()
	w.facts.Kubernetes.APIServer = version.MustParse("1.33.4")
}

func (w *world) external() {
	w.spec.ControlPlane = v1alpha1.ControlPlane{External: &v1alpha1.ExternalControlPlane{KubeconfigSecretRef: v1alpha1.KeyRef{Name: "admin"}}}
	w.spec.PodSubnets, w.spec.ServiceSubnets = []string{"10.243.0.0/16"}, []string{"10.95.0.0/16"}
}

// addOld adds three Nodes that the pool replaces.
func (w *world) addOld() {
	old := map[string]string{"pool": "old"}
	w.spec.Workers[0].Replaces = &v1alpha1.Replaces{LabelSelector: metav1.LabelSelector{MatchLabels: old}}
	for i := range 3 {
		name := fmt.Sprint("old-", i)
		w.facts.Kubernetes.Nodes[name] = facts.Node{Name: name, Ready: true, Labels: old, Kubelet: w.facts.Kubernetes.APIServer}
	}
}

func (w *world) editNode(name string, edit func(*facts.Node)) {
	node := w.facts.Kubernetes.Nodes[name]
	edit(&node)
	w.facts.Kubernetes.Nodes[name] = node
}

func TestAProvidedControlPlane(t *testing.T) {
	transcript(t, "provided.txt", (*world).provide, []scenario{
		{"nothing to do", func(*world) {}},
		{"a hosted one is upgraded before the kubelets", func(w *world) { w.spec.KubernetesVersion = "v1.34.3" }},
		{"but not for one node", func(w *world) { w.spec.KubernetesVersion, w.options.Nodes = "v1.34.3", []string{"w-0"} }},
		{"and one minor at a time", func(w *world) { w.spec.KubernetesVersion = "v1.35.0" }},
		{"kubelets wait for an external one", func(w *world) { w.external(); w.spec.KubernetesVersion = "v1.34.3" }},
		{"one that is ahead stays there", func(w *world) { w.facts.Kubernetes.APIServer = version.MustParse("1.34.3") }},
		{"one that is silent holds every change", func(w *world) {
			w.patch(`machine: {sysctls: {vm.max_map_count: "262144"}}`)
			w.facts.Kubernetes = facts.Kubernetes{Problem: "connection refused"}
		}},
		{"its etcd is out of reach", func(w *world) { w.options.Request = plan.Request{Action: plan.Defragment} }},
		{"a control plane that runs Talos is never removed for it", func(w *world) { w.machines["w-1"].ControlPlane = true }},
	})
}

func TestMigration(t *testing.T) {
	drained := func(w *world, name string) {
		w.journal.Replace(name, journal.Replaced{Pool: "general", Drained: true})
		w.editNode(name, func(n *facts.Node) { n.Cordoned, n.CordonedFor = true, facts.ForMigration })
	}
	transcript(t, "migration.txt", func(w *world) { w.provide(); w.addOld() }, []scenario{
		{"two workers take the place of two Nodes", func(*world) {}},
		{"a Node that is down goes first", func(w *world) { w.editNode("old-2", func(n *facts.Node) { n.Ready = false }) }},
		{"a worker without its Talos API takes no place", func(w *world) { w.silence("w-1") }},
		{"nor does one that is cordoned", func(w *world) { w.editNode("w-1", func(n *facts.Node) { n.Cordoned = true }) }},
		{"a Node that is gone still counts", func(w *world) { drained(w, "old-0"); delete(w.facts.Kubernetes.Nodes, "old-0") }},
		{"one that was let back in is drained again", func(w *world) {
			drained(w, "old-0")
			drained(w, "old-1")
			w.editNode("old-1", func(n *facts.Node) { n.Cordoned, n.CordonedFor = false, "" })
		}},
		{"but not while its replacement is down", func(w *world) {
			drained(w, "old-0")
			drained(w, "old-1")
			w.editNode("old-1", func(n *facts.Node) { n.Cordoned, n.CordonedFor = false, "" })
			w.editNode("w-1", func(n *facts.Node) { n.Ready = false })
		}},
		{"control planes and Talos Nodes are never selected", func(w *world) {
			w.editNode("old-0", func(n *facts.Node) {
				n.Labels = map[string]string{"pool": "old", "node-role.kubernetes.io/control-plane": ""}
			})
			w.editNode("old-1", func(n *facts.Node) { n.Talos = true })
		}},
		{"paused", func(w *world) { w.spec.Workers[0].Replaces.Paused = true }},
	})
}

func TestAMigrationLooksAgainBeforeItCordons(t *testing.T) {
	w := newWorld(t)
	w.provide()
	w.addOld()
	first, second := w.step("migrate/old-0"), w.step("migrate/old-1")
	w.expectNext(first, "call: cordon")

	w.editNode("w-1", func(n *facts.Node) { n.Ready = false })
	if got := w.next(second); got == "call: cordon" || w.journal.Replaced["old-1"].Pool != "" {
		t.Errorf("with one working machine for two Nodes: %s", got)
	}
	w.editNode("w-0", func(n *facts.Node) { n.Ready = false })
	if got := w.next(first); strings.HasPrefix(got, "call") {
		t.Errorf("with none for the Node that it has begun on: %s", got)
	}
}
