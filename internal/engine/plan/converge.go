package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

const (
	// lag is how long Talos may take to act on a config that it has accepted.
	// Until then, the old process or route would pass for the new one.
	lag = 5 * time.Second
	// stability is how long a new Talos must have run before it counts.
	stability = 10 * time.Second
)

// converge takes a joined node through a change. Each stage passes the node on
// only when it sees nothing left to do, so any of them can be entered afresh.
func (v *view) converge(s Step, n *node) Move {
	for _, stage := range []func(Step, *node) (Move, bool){v.aftermath, v.begin, v.takeDown, v.reconfigure, v.recover, v.prove, v.release} {
		if move, passed := stage(s, n); !passed {
			return move
		}
	}

	text := "the config is in effect"
	switch {
	case s.Action == StageConfig:
		text = "the config is saved for its next boot"
	case s.Action == Rekey:
		text = fmt.Sprintf("is through the stage %q", s.Stage)
	case s.Action == UpgradeKubernetes:
		text = fmt.Sprintf("runs %s %s", s.Component, componentVersion(s.Versions, s.Component))
	case n.rebooted():
		text = fmt.Sprintf("is back, on Talos %s", n.machine.System.Talos)
	case s.Action == Finish:
		text = "is back in service"
	}
	return v.finish(s, n, text, true)
}

// pass is what a stage returns when it has nothing left to do.
func pass() (Move, bool) { return Move{}, true }

// begun reports whether the journal shows a step under way on a node.
func (n *node) begun(s Step) bool {
	return n.record.Pending.Step == s.ID && n.record.Pending.Config == s.To
}

// underWay reports whether a step has had an effect that may itself keep its
// gates shut. One whose Node was uncordoned since must pass them again.
func (v *view) underWay(s Step, n *node) bool {
	p, k := n.record.Pending, v.facts.Kubernetes
	return n.begun(s) && (disturbed(p) || p.Leaving && !s.Drain || !k.Reachable || s.Drain && k.Nodes[s.NodeName].Cordoned)
}

// needsBoot reports whether a step has yet to reboot its node.
func (v *view) needsBoot(s Step, n *node) bool {
	switch s.Action {
	case Reboot, Rollback:
		return !n.begun(s) || !n.rebooted()
	case UpgradeTalos:
		if !runs(n.machine, s.Versions) {
			return true
		}
	case UpdateConfig, UpgradeKubernetes, Rekey:
	default:
		return false
	}
	if s.To == "" || s.Cost != CostReboot {
		return false
	}
	desired := n.rekeyed
	if desired == nil {
		desired, _ = v.render(n, s.Versions)
	}
	return desired != nil && len(machineconfig.ImpactOf(n.machine.Config, desired).Reboot) > 0
}

// begin holds a step at its gates, and fetches its image while the node still
// serves: a bad image must fail before anything is cordoned or restarted.
func (v *view) begin(s Step, n *node) (Move, bool) {
	boots := v.needsBoot(s, n)
	if !boots && (s.To == "" || s.To == n.machine.Config.Hash()) {
		return pass()
	}
	if move, free := v.halt(s, n); !free {
		return move, false
	}
	if !v.underWay(s, n) {
		if move, open := v.gatesBefore(s, n); !open {
			return move, false
		}
	}
	if image := v.imageOf(s, n); image.Reference != "" && !n.begun(s) && !v.accepted(call.Pull{}) {
		return Move{Call: call.Pull{Target: call.To(n.machine), Images: []call.Image{image}}, Text: "pulling " + image.Reference}, false
	}
	return pass()
}

// imageOf returns the image that a step fetches for itself, if any. A repair
// comes before the step that pulls a version's images onto every node.
func (v *view) imageOf(s Step, n *node) call.Image {
	if s.Action == UpgradeKubernetes && s.Repair && s.Component != machineconfig.Proxy {
		if config, _ := v.render(n, s.Versions); config != nil {
			return componentImage(config, s.Component)
		}
	}
	return call.Image{Reference: s.Installer, System: true}
}

// reconfigure delivers a config that needs no reboot.
func (v *view) reconfigure(s Step, n *node) (Move, bool) {
	if s.Action == StageConfig {
		return v.stage(s, n)
	}
	if s.To == "" || v.keeps(s, n) {
		return pass()
	}

	m := n.machine
	config, b := v.recheck(s, n)
	if b != nil {
		return stop(b), false
	}
	if n.tries(s) {
		if lack := v.trialLacks(n); lack != "" {
			return wait("%s, or else for the config to undo itself", lack), false
		}
	} else if move, ready := v.beforeLive(s, n); !ready {
		return move, false
	}

	mode, text := call.Live, "applying the config"
	if s.Try && m.Config.Hash() != s.To {
		mode, text = call.Try, "trying the config"
	}
	return v.send(s, n, call.ApplyConfig{Target: call.To(m), Config: config, Mode: mode}, text, func(record *journal.Machine) {
		p := &record.Pending
		p.Restarts, p.Tried = p.Restarts || s.Cost == CostRestart, p.Tried || mode == call.Try
	}, moving(s, n)), false
}

// moving records which component a step moves, and from where.
func moving(s Step, n *node) func(*journal.Machine) {
	return func(record *journal.Machine) {
		if p := &record.Pending; s.Component != "" && s.disturbs() && p.Moved.Component != string(s.Component) {
			p.Moved = journal.Moved{Component: string(s.Component), From: n.machine.Config.Version(s.Component)}
		}
	}
}

// tries reports whether a node runs a step's config on trial.
func (n *node) tries(s Step) bool {
	return n.record.Pending.Tried && n.record.Pending.Config == s.To && n.machine.Config.Hash() == s.To
}

// keeps reports whether a node runs a step's config and would boot with it too.
func (v *view) keeps(s Step, n *node) bool {
	m := n.machine
	// Where the saved config cannot be read back, only a reply shows it.
	saved := m.Saved.Hash() == s.To || m.Saved == nil && v.accepted(call.ApplyConfig{Mode: call.Live})
	return m.Config.Hash() == s.To && (saved || n.stored() == s.To && !n.tries(s))
}

// beforeLive holds the gates that must still be open at the moment of a live change.
func (v *view) beforeLive(s Step, n *node) (Move, bool) {
	if s.Rename && s.Drain {
		if move, drained := v.drain(s, n, facts.ForRollout); !drained {
			return move, false
		}
	}
	if s.Try {
		if b := v.quorumRisk(n, false); b != nil {
			return v.endure(b, etcdPatience), false
		}
	}
	if b := v.skew(s, n); b != nil {
		return v.endure(b, etcdPatience), false
	}
	return pass()
}

// trialLacks returns what a node with a config on trial has yet to show.
func (v *view) trialLacks(n *node) string {
	switch {
	case v.elapsed("trial") < lag:
		return "the network to change"
	case n.machine.Address != n.Address:
		return "an answer at " + n.Address.String()
	case n.controlPlane() && n.record.Member != 0 && !v.etcd.votes(n):
		return "its etcd member to reach the others"
	}
	return ""
}

// stage saves a step's config for the next boot.
func (v *view) stage(s Step, n *node) (Move, bool) {
	staged := call.ApplyConfig{Target: call.To(n.machine), Mode: call.Staged}
	// Where a staged config cannot be read back, only a reply shows it.
	if s.To == "" || n.machine.Saved.Hash() == s.To || n.machine.Saved == nil && (n.machine.Config.Hash() == s.To || v.accepted(staged)) {
		return pass()
	}
	var b *Blocker
	if staged.Config, b = v.recheck(s, n); b != nil {
		return stop(b), false
	}
	return v.send(s, n, staged, "saving the config for the next boot", func(record *journal.Machine) {
		// A power cut may have made the one before take effect.
		if live := n.machine.Config.Hash(); live == record.Staged {
			record.Applied = live
		}
		record.Staged = s.To
	}), false
}

// recover waits until a node that was disturbed works again.
func (v *view) recover(s Step, n *node) (Move, bool) {
	p := n.record.Pending
	if !p.Restarts && !n.rebooted() {
		return pass()
	}
	// A new version shows in the image, so only an edit has a blind spot.
	if p.Restarts && !n.rebooted() && s.Action != UpgradeKubernetes && v.elapsed("restart") < lag {
		return rest(lag-v.elapsed("restart"), "the restart to begin"), false
	}
	var unproven time.Duration
	if p.Boot.Call == (call.Upgrade{}).Name() {
		unproven = stability - v.elapsed("boot "+n.machine.BootID)
	}

	if lack := cmp.Or(v.lacks(n), v.versionLacks(n)); lack != "" && !s.skips(cluster.CheckNodeReady) {
		return wait("%s", lack), false
	}
	if unproven > 0 {
		return rest(unproven, "Talos %s to stay up", n.machine.System.Talos), false
	}
	return pass()
}

// versionLacks returns a component that does not yet run as the config says.
func (v *view) versionLacks(n *node) string {
	config := n.machine.Config
	for _, pod := range n.machine.StaticPods {
		if image := config.Image(machineconfig.Component(pod.Name)); image != "" && pod.Image != image {
			return fmt.Sprintf("Talos to start %s", image)
		}
	}
	wanted, has := config.Version(machineconfig.Kubelet), v.facts.Kubernetes.Nodes[n.nodeName()].Kubelet
	if n.record.Pending.Action == string(UpgradeKubernetes) && !has.IsZero() && has != wanted {
		return fmt.Sprintf("the kubelet to report %s (%s)", wanted, config.Image(machineconfig.Kubelet))
	}
	return ""
}

// release gives a node back to the cluster, and lets it settle there.
func (v *view) release(s Step, n *node) (Move, bool) {
	p, k := n.record.Pending, v.facts.Kubernetes
	if (p.Drains || p.OldNode != "") && !k.Reachable {
		return wait("%s, to uncordon it", lacksKubernetes), false
	}
	if _, left := k.Nodes[p.OldNode]; left && p.OldNode != n.nodeName() {
		return Move{Call: call.DeleteNode{Node: p.OldNode}, Text: "deleting the Node " + p.OldNode}, false
	}
	if k.Nodes[n.nodeName()].CordonedFor == facts.ForRollout {
		return Move{Call: call.Uncordon{Node: n.nodeName()}, Text: "uncordoning"}, false
	}

	settle := v.cluster.RolloutOf(n.Pool).Settle
	if (p.Restarts || n.rebooted()) && !s.skips(cluster.CheckSettle) && v.elapsed("settle") < settle {
		move := wait("it to stay healthy for %s", settle)
		move.Patient = true
		return move, false
	}
	return pass()
}

// missingLinks returns the links that a node's config names and a boot took away.
func (n *node) missingLinks() []string {
	named := n.machine.Config.Links()
	return slices.DeleteFunc(slices.Clone(n.record.Pending.Boot.Links), func(link string) bool {
		return slices.Contains(n.machine.Links, link) || !slices.Contains(named, link)
	})
}
