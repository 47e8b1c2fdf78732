package plan_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

var (
	noon       = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	ourSecrets = sync.OnceValues(func() (*secrets.Bundle, error) { return secrets.Generate(noon, version.MustParse("1.12.0")) })
)

// world is a spec with the facts and journal to plan it from. It starts as
// three control planes and two workers in maintenance mode.
type world struct {
	t       *testing.T
	spec    v1alpha1.TalosClusterSpec
	inputs  cluster.Inputs
	options plan.Options
	facts   facts.Facts
	journal journal.Journal
	// machines are keyed by the name that they had in the first spec.
	machines map[string]*facts.Machine
	attempts map[string]plan.Attempt
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, attempts: map[string]plan.Attempt{}, machines: map[string]*facts.Machine{}, facts: facts.Facts{Time: noon, Sightings: map[netip.Addr]*facts.Machine{}}}
	w.spec = v1alpha1.TalosClusterSpec{
		KubernetesVersion: "v1.34.3", ConfigContract: "v1.12", ClusterEndpoint: "https://192.0.2.100:6443",
		MachineSettings: v1alpha1.MachineSettings{TalosVersion: "v1.12.6", Install: &v1alpha1.Install{Disk: "/dev/sda"}},
		Workers:         []v1alpha1.Pool{{Name: "general"}},
	}
	for _, name := range []string{"cp-0", "cp-1", "cp-2", "w-0", "w-1"} {
		w.add(name)
	}
	return w
}

// add declares a node, and puts a blank machine at its address.
func (w *world) add(name string) {
	n := len(w.machines) + 1
	m := &facts.Machine{Address: netip.AddrFrom4([4]byte{192, 0, 2, byte(n)})}
	m.Identity = facts.Identity{UUID: fmt.Sprintf("00000000-0000-4000-8000-%012d", n), MACs: []string{fmt.Sprintf("02:00:00:00:00:%02d", n)}}
	w.machines[name], w.facts.Sightings[m.Address] = m, m
	w.wipe(name)

	nodes := &w.spec.Workers[0].Nodes
	if strings.HasPrefix(name, "cp") {
		nodes = &w.spec.ControlPlane.Nodes
	}
	*nodes = append(*nodes, v1alpha1.Node{Name: name, Address: m.Address.String()})
}

func (w *world) node(name string) *v1alpha1.Node {
	for _, nodes := range [][]v1alpha1.Node{w.spec.ControlPlane.Nodes, w.spec.Workers[0].Nodes} {
		if i := slices.IndexFunc(nodes, func(n v1alpha1.Node) bool { return n.Name == name }); i >= 0 {
			return &nodes[i]
		}
	}
	w.t.Fatalf("no node %s", name)
	return nil
}

func (w *world) undeclare(name string) {
	is := func(n v1alpha1.Node) bool { return n.Name == name }
	w.spec.ControlPlane.Nodes = slices.DeleteFunc(w.spec.ControlPlane.Nodes, is)
	w.spec.Workers[0].Nodes = slices.DeleteFunc(w.spec.Workers[0].Nodes, is)
}

func (w *world) patch(text string) {
	w.spec.Patches = append(w.spec.Patches, v1alpha1.Patch{Inline: text})
}

func (w *world) allow(text string) {
	allowance, err := plan.ParseAllowance(text)
	w.check(err)
	w.options.Allow = append(w.options.Allow, allowance)
}

func (w *world) wipe(names ...string) {
	for _, name := range names {
		m := w.machines[name]
		*m = facts.Machine{
			Address: m.Address, State: facts.Maintenance, Identity: m.Identity,
			System: facts.System{Talos: version.MustParse("1.12.6"), Platform: "metal"},
			Disks:  []machineconfig.Disk{{Path: "/dev/sda", Model: "M", Serial: "S1", Size: 100e9, Transport: "sata"}},
		}
	}
}

func (w *world) silence(names ...string) {
	for _, name := range names {
		m := w.machines[name]
		w.facts.Sightings[m.Address] = &facts.Machine{Address: m.Address, State: facts.Unreachable, Problem: "connection refused"}
	}
}

// configure gives machines the spec's config, as if it had just been installed.
func (w *world) configure(names ...string) {
	configs := w.configs()
	for _, name := range names {
		m := w.machines[name]
		config, err := configs.Config(name, render.Versions{})
		w.check(err)
		m.State, m.Config, m.SystemDisk, m.Hostname, m.NodeName, m.BootID = facts.Configured, config, "/dev/sda", name, name, "boot-1"
		m.Stage, m.Services = facts.StageRunning, map[string]facts.Service{"kubelet": {Healthy: true}, "etcd": {Healthy: true}}
		if m.ControlPlane = strings.HasPrefix(name, "cp"); m.ControlPlane && m.Etcd.ID == 0 {
			m.Etcd.Data = facts.DataAbsent
		}
	}
}

// cluster makes one etcd cluster of configured control planes, led by the first.
func (w *world) cluster(names ...string) {
	var members []facts.Member
	for _, name := range names {
		m := w.machines[name]
		members = append(members, facts.Member{ID: facts.MemberID(m.Address.As4()[3]), Name: name, Peers: []netip.Addr{m.Address}})
	}
	for i, name := range names {
		w.machines[name].Etcd = facts.Etcd{Data: facts.DataPresent, ID: members[i].ID, Leader: members[0].ID, Members: members}
	}
}

// form makes the world a healthy cluster that Lemnos owns.
func (w *world) form() {
	w.facts.Kubernetes = facts.Kubernetes{Reachable: true, Nodes: map[string]facts.Node{}}
	var controlPlanes []string
	for _, n := range slices.Concat(w.spec.ControlPlane.Nodes, w.spec.Workers[0].Nodes) {
		w.configure(n.Name)
		m := w.machines[n.Name]
		if m.ControlPlane {
			controlPlanes, m.StaticPods = append(controlPlanes, n.Name), []facts.StaticPod{{Name: "kube-apiserver", Image: m.Config.Image(machineconfig.APIServer), Revision: "1"}}
		}
		w.facts.Kubernetes.Nodes[n.Name] = facts.Node{Name: n.Name, Ready: true, StaticPods: m.StaticPods, Kubelet: m.Config.Version(machineconfig.Kubelet)}
	}
	w.cluster(controlPlanes...)
	w.planner().Adopt(&w.facts, w.journal)(&w.journal)
}

// loseControlPlanes takes away the disks of all three.
func (w *world) loseControlPlanes() {
	w.wipe("cp-0", "cp-1", "cp-2")
	w.facts.Kubernetes = facts.Kubernetes{Problem: "connection refused"}
}

// edited returns a machine's config with some text replaced.
func (w *world) edited(name, old, replacement string) *machineconfig.Config {
	text := string(w.machines[name].Config.Bytes())
	if !strings.Contains(text, old) {
		w.t.Fatalf("the config of %s has no %q", name, old)
	}
	config, err := machineconfig.Parse([]byte(strings.Replace(text, old, replacement, 1)))
	w.check(err)
	return config
}

type rendered struct {
	*render.Renderer

	cluster *cluster.Cluster
	known   map[string]*machineconfig.Config
}

func (r rendered) Config(node string, versions render.Versions) (*machineconfig.Config, error) {
	key := fmt.Sprint(node, versions)
	if r.known[key] != nil {
		return r.known[key], nil
	}
	config, err := r.Node(node, versions)
	if err == nil {
		r.known[key], err = machineconfig.Parse(config.Bytes)
	}
	return r.known[key], err
}

func (w *world) configs() rendered {
	c, problems := cluster.Resolve(&v1alpha1.TalosCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: "lemnos.dev/v1alpha1", Kind: "TalosCluster"},
		ObjectMeta: metav1.ObjectMeta{Name: "test"}, Spec: w.spec,
	}, w.inputs)
	w.check(problems.Err())
	bundle, err := ourSecrets()
	w.check(err)
	renderer, err := render.New(c, bundle)
	w.check(err)
	return rendered{renderer, c, map[string]*machineconfig.Config{}}
}

func (w *world) planner() *plan.Planner {
	configs := w.configs()
	return plan.New(plan.Spec{Cluster: configs.cluster, Configs: configs, ClusterID: "id"}, w.options)
}

func (w *world) plan() *plan.Plan { return w.planner().Make(&w.facts, w.journal) }

func (w *world) step(id string) plan.Step {
	w.t.Helper()
	p := w.plan()
	i := slices.IndexFunc(p.Steps, func(s plan.Step) bool { return s.ID == id })
	if i < 0 {
		w.t.Fatalf("no step %s in:\n%s", id, outline(p))
	}
	return p.Steps[i]
}

// next makes a step's next move as far as the journal goes, and describes it.
func (w *world) next(s plan.Step) string {
	move := plan.Move{Again: true}
	for planner := w.planner(); move.Again; {
		move = planner.Next(s, &w.facts, w.journal, w.attempts[s.ID])
		if move.Call != nil {
			move.Attempt.Accepted = append(move.Attempt.Accepted, move.Call.Name())
		}
		w.attempts[s.ID] = move.Attempt
		if move.Record != nil {
			w.journal = w.journal.Clone()
			move.Record(&w.journal)
		}
	}
	switch {
	case move.Blocker != nil:
		return "blocked: " + string(move.Blocker.Reason)
	case move.Call != nil:
		return "call: " + move.Call.Name()
	case move.Done:
		return "done: " + move.Text
	}
	return move.Text
}

func (w *world) expectNext(s plan.Step, prefix string) {
	w.t.Helper()
	if got := w.next(s); !strings.HasPrefix(got, prefix) {
		w.t.Fatalf("%s: %s\nwant: %s", s.ID, got, prefix)
	}
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// outline gives a plan as one line for each step, blocker and note.
func outline(p *plan.Plan) string {
	var b strings.Builder
	for _, s := range p.Steps {
		fmt.Fprintf(&b, "step %s [%s, lock %s, in %s]", s.ID, s.Cost, s.Locking, s.Group)
		if len(s.After) > 0 {
			fmt.Fprintf(&b, " after %s", strings.Join(s.After, ", "))
		}
		fmt.Fprintf(&b, "\n    %s\n", s.Reason)
		for _, warning := range s.Warnings {
			fmt.Fprintf(&b, "    ! %s\n", warning)
		}
		if s.Disk != nil {
			fmt.Fprintf(&b, "    installs to %s\n", s.Disk)
		}
		for _, c := range s.Diff {
			fmt.Fprintf(&b, "    %s\n", strings.Join(strings.Fields(fmt.Sprint(c.Op, " ", c.Path, " ", c.Old, " ", c.New)), " "))
		}
	}
	for _, blocker := range p.Blockers {
		fmt.Fprintf(&b, "%s\n    %s\n    %s\n", strings.Join(strings.Fields(fmt.Sprint("blocker ", blocker.Reason, " ", blocker.Node, " ", blocker.Allow)), " "), blocker.Detail, blocker.Fix)
	}
	for _, note := range p.Notes {
		fmt.Fprintf(&b, "note %s\n    %s\n", note.Node, note.Text)
	}
	return b.String()
}
