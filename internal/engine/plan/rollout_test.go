package plan_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

// formAt forms the cluster on some versions, with the contract of that Talos.
func (w *world) formAt(talos, kubernetes string) {
	w.spec.TalosVersion, w.spec.KubernetesVersion = talos, kubernetes
	w.spec.ConfigContract = fmt.Sprint("v1.", min(version.MustParse(talos).Minor, 12))
	for _, m := range w.machines {
		m.System.Talos = version.MustParse(talos)
	}
	w.form()
}

// stopEtcd takes down the member of a machine that stays up.
func (w *world) stopEtcd(name string) {
	w.machines[name].Etcd = facts.Etcd{Data: facts.DataPresent}
	w.machines[name].Services["etcd"] = facts.Service{State: "Waiting"}
}

func (w *world) unready(name string) {
	node := w.facts.Kubernetes.Nodes[name]
	node.Ready, node.Silent, node.Message = false, true, "Kubelet stopped posting node status."
	w.facts.Kubernetes.Nodes[name] = node
}

func (w *world) request(action plan.Action, node string) {
	w.options.Request = plan.Request{Action: action, Node: node}
}

func TestTalosUpgrades(t *testing.T) {
	patch := func(w *world) { w.spec.TalosVersion = "v1.12.7" }
	only := func(w *world, names ...string) { w.options.Nodes = names }
	transcript(t, "talos.txt", func(*world) {}, []scenario{
		{"the leader goes last, then a canary, then the pool", func(w *world) {
			w.add("w-2")
			w.form()
			patch(w)
			w.spec.Rollout = &v1alpha1.Rollout{MaxUnavailable: new(intstr.FromString("70%"))}
			w.facts.Kubernetes.Budgets = []facts.Budget{{Name: "db/pg", Pods: map[string][]string{"w-1": {"db/pg-0"}}}}
		}},
		{"a new extension alone is an upgrade", func(w *world) {
			w.form()
			w.node("w-0").Image = &v1alpha1.Image{Extensions: []string{"siderolabs/iscsi-tools"}}
		}},
		{"an extension is not lost without consent", func(w *world) {
			w.form()
			w.machines["cp-1"].System.Schematic, w.machines["cp-1"].System.Extensions = fmt.Sprintf("%064d", 1), []string{"iscsi-tools"}
			w.machines["cp-1"].Config = w.edited("cp-1", "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba", fmt.Sprintf("%064d", 1))
			w.node("w-0").TalosVersion = "v1.12.7"
		}},
		{"another custom installer may lack what the node has", func(w *world) {
			w.spec.Image = &v1alpha1.Image{Installer: "registry.example/with-drivers"}
			w.form()
			w.machines["w-0"].System.Extensions = []string{"zfs"}
			w.spec.Image.Installer = "registry.example/other"
			only(w, "w-0")
		}},
		{"a change that needs a reboot rides along", func(w *world) {
			w.form()
			patch(w)
			only(w, "w-0")
			w.patch("machine: {env: {http_proxy: p}}")
		}},
		{"a config that needs the new Talos waits for it", func(w *world) {
			w.formAt("v1.10.9", "v1.33.4")
			w.spec.TalosVersion = "v1.11.6"
			only(w, "w-0")
			w.patch("apiVersion: v1alpha1\nkind: ZswapConfig\nmaxPoolPercent: 10")
		}},
		{"a config that the node's Talos cannot read", func(w *world) {
			w.formAt("v1.10.9", "v1.33.4")
			only(w, "w-0")
			w.patch("apiVersion: v1alpha1\nkind: ZswapConfig\nmaxPoolPercent: 10")
		}},
		{"only the sick control plane may go down", func(w *world) { w.form(); patch(w); w.stopEtcd("cp-2") }},
		{"two members mean an outage", func(w *world) { w.undeclare("cp-2"); w.form(); patch(w); only(w, "cp-1") }},
		{"a single node is not drained", func(w *world) {
			w.spec.ControlPlane.Nodes, w.spec.Workers[0].Nodes = w.spec.ControlPlane.Nodes[:1], nil
			w.form()
			patch(w)
		}},
		{"a node that is not Ready", func(w *world) { w.form(); patch(w); w.unready("w-0"); only(w, "w-0", "w-1") }},
		{"the upgrade that cures it", func(w *world) {
			w.form()
			patch(w)
			w.unready("w-0")
			only(w, "w-0")
			w.options.Skip = []plan.Skip{{Check: "node-ready", Node: "w-0"}}
		}},
		{"an etcd alarm", func(w *world) {
			w.form()
			patch(w)
			w.machines["cp-1"].Etcd.Alarms = []facts.Alarm{{Member: 2, Kind: facts.NoSpace}}
		}},
		{"the wrong flavour", func(w *world) { w.form(); patch(w); only(w, "w-0"); w.machines["w-0"].System.SecureBoot = true }},
		{"no way back across an etcd minor", func(w *world) {
			w.formAt("v1.10.9", "v1.33.4")
			for _, m := range w.machines {
				m.System.Talos = version.MustParse("1.11.6")
			}
			only(w, "cp-1")
			w.allow("downgrade")
		}},
		{"a gate that is shut", func(w *world) {
			w.form()
			patch(w)
			only(w, "w-0")
			w.spec.Rollout = &v1alpha1.Rollout{Gates: []v1alpha1.Gate{{Name: "gpu", NodeCondition: &v1alpha1.NodeCondition{Type: "GPUReady"}}}}
		}},
	})
}

func TestKubernetesUpgrades(t *testing.T) {
	transcript(t, "kubernetes.txt", func(w *world) { w.formAt("v1.12.6", "v1.33.4"); w.spec.KubernetesVersion = "v1.34.3" }, []scenario{
		{"component by component, then kubelets", func(*world) {}},
		{"an API in use that the next minor removes", func(w *world) {
			w.facts.Kubernetes.RemovedAPIs = []facts.RemovedAPI{{Name: "things.v1beta1.example.k8s.io", In: version.MustParse("1.34.0")}}
		}},
		{"a control plane that cannot come along", func(w *world) { w.silence("cp-2") }},
		{"kubelets do not go ahead of the API servers", func(w *world) { w.options.Pools = []string{"general"} }},
		{"a spec that is a minor behind", func(w *world) { w.spec.KubernetesVersion = "v1.32.4"; w.allow("downgrade") }},
	})
}

func TestRemovalsAndRequests(t *testing.T) {
	transcript(t, "removals.txt", (*world).form, []scenario{
		{"a worker and the leader, with consent", func(w *world) { w.undeclare("w-1"); w.undeclare("cp-0"); w.undeclare("cp-1"); w.allow("wipe") }},
		{"a dead one goes before its successor joins", func(w *world) { w.undeclare("cp-2"); w.silence("cp-2"); w.add("cp-3"); w.allow("wipe=cp-2") }},
		{"a live one goes after", func(w *world) { w.undeclare("cp-2"); w.add("cp-3"); w.allow("wipe=cp-2") }},
		{"the sick member can be removed", func(w *world) { w.stopEtcd("cp-2"); w.undeclare("cp-2"); w.allow("wipe") }},
		{"a healthy one beside it cannot", func(w *world) { w.stopEtcd("cp-2"); w.undeclare("cp-1"); w.allow("wipe") }},
		{"members with other names than their machines", func(w *world) {
			for i := range w.machines["cp-0"].Etcd.Members {
				w.machines["cp-0"].Etcd.Members[i].Name = fmt.Sprint("other-", i)
			}
			w.allow("wipe")
		}},
		{"a machine with a new UUID is not replaced", func(w *world) { w.machines["cp-1"].Identity.UUID = "other"; w.request(plan.Replace, "cp-1") }},
		{"it is forgotten", func(w *world) { w.machines["cp-1"].Identity.UUID = "other"; w.request(plan.Forget, "cp-1") }},
		{"a worker is renamed with consent", func(w *world) { w.node("w-0").Name = "w-9"; w.allow("rename=w-9") }},
		{"a reboot", func(w *world) { w.request(plan.Reboot, "cp-1") }},
		{"no reboot that costs quorum", func(w *world) { w.stopEtcd("cp-1"); w.request(plan.Reboot, "cp-2") }},
		{"no rollback into an unknown etcd", func(w *world) { w.request(plan.Rollback, "cp-1"); w.allow("downgrade") }},
		{"a worker's rollback needs consent", func(w *world) { w.request(plan.Rollback, "w-0") }},
	})
}

// Every state on the way between two supported pairs is supported.
func TestEveryUpgradePathStaysSupported(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	between := func(lowest, highest int) int { return lowest + random.IntN(highest-lowest+1) }
	pair := func(talosFrom, kubernetesFrom int) (talos, kubernetes version.Version) {
		talos = version.Version{Major: 1, Minor: between(talosFrom, 14), Patch: 3}
		release, _ := version.TalosRelease(talos)
		minor := between(max(kubernetesFrom, release.OldestKubernetes.Minor), release.NewestKubernetes.Minor)
		return talos, version.Version{Major: 1, Minor: minor, Patch: 2}
	}
	for range 60 {
		talos, kubernetes := pair(8, 0)
		toTalos, toKubernetes := pair(talos.Minor, kubernetes.Minor)
		w := newWorld(t)
		w.spec.ControlPlane.Nodes, w.spec.Workers[0].Nodes = w.spec.ControlPlane.Nodes[:1], w.spec.Workers[0].Nodes[:1]
		w.formAt(talos.String(), kubernetes.String())
		w.spec.TalosVersion, w.spec.KubernetesVersion = toTalos.String(), toKubernetes.String()

		start := render.Versions{Talos: talos, APIServer: kubernetes, Kubelet: kubernetes}
		state, p := map[string]render.Versions{"cp-0": start, "w-0": start}, w.plan()
		for _, s := range p.Steps {
			if s.Node == "" {
				continue
			}
			was, is := state[s.Node], s.Versions
			state[s.Node] = is
			release, _ := version.TalosRelease(is.Talos)
			api := state["cp-0"].APIServer
			if is.Talos.Minor > was.Talos.Minor+1 || !release.Supports(is.Kubelet) || is.Kubelet.Compare(api) > 0 ||
				s.Node == "cp-0" && (is.APIServer.Minor > was.APIServer.Minor+1 || !release.Supports(api)) {
				t.Fatalf("%s leads to %+v in:\n%s", s.ID, state, outline(p))
			}
		}
		for name, end := range state {
			if end.Talos != toTalos || end.Kubelet != toKubernetes || len(p.Blockers) > 0 {
				t.Fatalf("%s ends on %+v:\n%s", name, end, outline(p))
			}
		}
	}
}
