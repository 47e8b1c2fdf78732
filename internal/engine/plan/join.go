package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/render"
)

// newcomer plans the step that brings in a machine which has not joined.
func (v *view) newcomer(n *node, action Action) (Step, *Blocker) {
	s := v.newStep(action, n)
	switch n.machine.State {
	case facts.Maintenance:
		return v.firstConfig(s, n, v.starting(n))
	case facts.Configured:
		s, b := v.change(s, n, v.running(n))
		s.Reason = cmp.Or(s.Reason, "It has its config, and has not joined yet.")
		if b == nil && s.Cost == CostReboot {
			b = block(ReasonUnsupportedChange, n.Name, "It has not joined yet, and its config has changed in a way that needs a reboot.").
				fix("Undo the change until it has joined, or run `lemnos node replace %s` to start it afresh.", n.Name).showing(s.Diff)
		}
		return s, b
	default:
		return resume(s, n)
	}
}

// resume plans to wait for a machine that a journalled step has silenced.
func resume(s Step, n *node) (Step, *Blocker) {
	pending := n.record.Pending
	if !pending.Open() {
		return s, n.absence()
	}
	s.Reason = "An earlier run began this step, and the machine does not answer yet."
	s.Machine, s.Versions, s.From, s.To = n.record.Identity, pending.Versions, n.record.Applied, pending.Config
	return s, nil
}

// firstConfig fills in a step for a machine in maintenance mode.
func (v *view) firstConfig(s Step, n *node, versions render.Versions) (Step, *Blocker) {
	if !v.HasSecrets() {
		return s, block(ReasonNeedsSecrets, n.Name, "It is in maintenance mode, and its config cannot be made without the cluster's secrets.").
			fix("Run with the secrets file.")
	}
	if b := cmp.Or(v.unsupported(n, versions), incompatible(n, versions), v.outrun()); b != nil {
		return s, b
	}
	config, b := v.render(n, versions)
	if b != nil {
		return s, b
	}
	if b := tooNew(n, config, cmp.Or(n.machine.System.Talos, versions.Talos)); b != nil {
		return s, b
	}
	// A container's only link is a veth, on which that selector finds no VIP.
	if n.machine.System.Container() && config.Uses([]string{"machine.network.interfaces[].deviceSelector.physical"}) != "" {
		return s, block(ReasonWrongMachine, n.Name, "It is a container, and its config selects a physical link.").
			fix("Set `runtime: container` on the node.")
	}
	if s.Disk, b = v.installDisk(n, config); b != nil {
		return s, b
	}

	s.Versions, s.To = versions, config.Hash()
	s.Reason = fmt.Sprintf("It is in maintenance mode at %s (%s).", n.machine.Address, n.machine.Identity)
	if s.Disk == nil {
		return s, nil
	}
	if s.Cost = CostReboot; len(s.Disk.Contents) > 0 {
		s.Cost = CostDataLoss
	}
	return s, wrongFlavour(n)
}

// deliver returns the move that gets a step's config onto its machine, or
// true once the machine runs that config at its own address.
func (v *view) deliver(s Step, n *node) (Move, bool) {
	m := n.machine
	switch {
	case m.State == facts.Unreachable && n.record.Pending.Call == firstConfig:
		return wait("it to install and come up at %s", n.Address), false
	case m.State == facts.Unreachable:
		return wait("it to answer at %s (%s)", n.Address, m.Problem), false
	case n.leavesMaintenance() && v.elapsed("maintenance") < time.Minute:
		return wait("it to leave maintenance mode, since it has accepted a config"), false
	case m.State == facts.Configured && m.Config == nil:
		return stop(block(ReasonNeedsSecrets, n.Name, "These credentials may not read its config.").fix("Run with the secrets file.")), false
	case m.Config.Hash() == s.To && (m.Saved == nil || m.Saved.Hash() == s.To):
		if m.Address != n.Address {
			return wait("it to move from %s to %s, which its config must set", m.Address, n.Address), false
		}
		return pass()
	}

	config, b := v.recheck(s, n)
	if b != nil {
		return stop(b), false
	}
	mode, text := call.Live, "applying the config"
	if n.waitsForConfig() {
		mode, text = call.First, "sending its config"
	}
	return v.send(s, n, call.ApplyConfig{Target: call.To(m), Config: config, Mode: mode}, text), false
}

// leavesMaintenance reports whether a machine has accepted a config, and only
// answers as in maintenance mode for a few seconds more.
func (n *node) leavesMaintenance() bool {
	return n.waitsForConfig() && (n.machine.Stage == facts.StageBooting || n.machine.Stage == "installing")
}

// promotion is how long Talos tries to make a new etcd member a voter.
const promotion = 10 * time.Minute

// join brings a machine into a cluster that exists.
func (v *view) join(s Step, n *node) Move {
	move, delivered := v.deliver(s, n)
	if move.Call != nil && n.controlPlane() && n.waitsForConfig() {
		if held, ok := v.mayAddMember(n); !ok {
			return held
		}
	}
	if !delivered {
		return move
	}

	if !n.controlPlane() {
		return v.awaitReady(s, n)
	}
	if !v.etcd.votes(n) {
		return v.awaitVote(n)
	}
	return v.finish(s, n, "votes in etcd", false)
}

// awaitVote waits for a configured control plane to become a voter.
func (v *view) awaitVote(n *node) Move {
	switch local := n.machine.Etcd; {
	case local.Learner && v.elapsed("learner") > promotion:
		return stop(block(ReasonStuckLearner, n.Name, "Its etcd member %s is still a learner. Talos tries to promote one for %s, and not again after a restart.", local.ID, promotion).
			fix("Check that it reaches its peers on port 2380, and have it join afresh with `lemnos node replace %[1]s --allow wipe=%[1]s`.", n.Name))
	case local.Learner:
		return wait("etcd to promote it from learner (member %s) to voter", local.ID)
	}
	return v.awaitMember(n)
}

// awaitMember waits for a control plane to add itself to etcd. One that lost
// power just after doing so finds its address taken by its own learner, which
// never started. Talos clears only a member with its name, and this has none.
func (v *view) awaitMember(n *node) Move {
	service := n.machine.Services["etcd"]
	waiting := wait("it to join etcd%s", because(service.Message))
	// In any later state, etcd has been told to be that learner.
	adding := n.machine.Etcd.Data == facts.DataAbsent && (service.State == "Preparing" || service.State == "Failed")
	if !adding || v.elapsed("adding") < time.Minute {
		return waiting
	}
	v.need(lookPeers)
	for _, m := range v.etcd.members {
		if m.Learner && m.Name == "" && slices.Contains(m.Peers, n.Address) && !v.claimed(m, n) && v.elapsed("unstarted "+m.ID.String()) > time.Minute {
			return Move{
				Call: call.RemoveMember{Target: call.To(v.survivor().machine), Member: m.ID},
				Text: fmt.Sprintf("removing the learner %s, which has its address and never started", m.ID),
			}
		}
	}
	return waiting
}

// mayAddMember keeps to one change of membership at a time.
func (v *view) mayAddMember(n *node) (Move, bool) {
	v.need(lookPeers)
	joining := v.where(func(other *node) bool {
		return other != n && other.record.Pending.Action == string(Join) && !other.waitsForConfig() && !v.etcd.votes(other)
	})
	if len(joining) > 0 {
		return wait("%s to join first", namesOf(joining)), false
	}
	if b := v.admission(n); b != nil {
		return v.endure(b, etcdPatience), false
	}
	return pass()
}

// awaitReady ends once a new node works.
func (v *view) awaitReady(s Step, n *node) Move {
	if n.waitsForConfig() || n.configured() && n.machine.Config.Hash() != s.To {
		return stop(stale(s, "its config has changed"))
	}

	// With a hostname from DHCP or from Talos, the plan could not know the name.
	if n.nodeName() != n.Name {
		v.need(lookNodes)
	}

	// A kubelet registers only when it starts, so one that outlived its
	// cluster would never appear in the new one.
	_, registered := v.facts.Kubernetes.Nodes[n.nodeName()]
	if v.journal.Bootstrap.Anew && v.facts.Kubernetes.Reachable && !registered && !n.controlPlane() &&
		n.machine.Services["kubelet"].Healthy && !n.record.Pending.Open() {
		return v.send(s, n, call.RestartKubelet{Target: call.To(n.machine)}, "restarting the kubelet")
	}

	if lack := v.lacks(n); lack != "" {
		return wait("%s", lack)
	}
	// A machine that was wiped in the middle of a step takes over its old Node.
	if v.facts.Kubernetes.Nodes[n.nodeName()].CordonedFor == facts.ForRollout {
		return Move{Call: call.Uncordon{Node: n.nodeName()}, Text: "uncordoning"}
	}
	if !v.facts.Kubernetes.Nodes[n.nodeName()].Ready {
		return v.finish(s, n, "joined; its Node waits for a CNI", true)
	}
	return v.finish(s, n, "its Node is Ready", true)
}

const lacksKubernetes = "the Kubernetes API"

// lacks returns the first thing that a working node has and this one does not.
//
// Talos's own `ready` is no use here. It is true in every stage but two, and
// stays false for good on a machine with no default route or no CNI.
func (v *view) lacks(n *node) string {
	m, k := n.machine, v.facts.Kubernetes
	if !n.configured() {
		return "an answer on the Talos API" + because(m.Problem)
	}

	services := []string{"kubelet"}
	if n.controlPlane() {
		services = []string{"etcd", "kubelet"}
	}
	for _, name := range services {
		if service := m.Services[name]; !service.Healthy {
			return "a healthy " + name + because(service.Message)
		}
	}
	switch {
	case n.controlPlane() && !v.etcd.votes(n):
		return "a vote in etcd"
	case m.Stage != facts.StageRunning:
		return "the end of stage " + m.Stage + because(m.Unmet["services"])
	case !k.Reachable:
		return lacksKubernetes
	}

	node, registered := k.Nodes[n.nodeName()]
	switch {
	case !registered:
		return "its Node to register"
	case node.BootID != "" && m.BootID != "" && node.BootID != m.BootID:
		// Until then, the Node says what it said before the reboot.
		return "its kubelet to report from this boot"
	case !v.up(node):
		return "its Node to be Ready" + because(node.Message)
	case n.controlPlane() && m.Config != nil && len(m.StaticPods) == 0:
		return "its control plane pods"
	}
	for _, pod := range m.StaticPods {
		// A pod's old revision is reported as ready well after it has stopped.
		if !slices.Contains(node.StaticPods, pod) {
			return fmt.Sprintf("a ready %s (%s)", pod.Name, pod.Image)
		}
	}
	return ""
}

// bringsCNI reports whether a CNI is there, or on its way. If not, that is somebody
// else's job, and Nodes that wait for one are as they should be. The config
// decides, since a patch can switch the CNI off too.
func (v *view) bringsCNI() bool {
	if c := v.cluster; c.IsProvided() {
		return c.Provider == cluster.External || c.CNI == v1alpha1.CNIFlannel
	}
	first := v.cluster.Nodes[0]
	config, err := v.configs.Config(first.Name, render.Declared(v.cluster, first))
	return err != nil || config.BringsCNI()
}
