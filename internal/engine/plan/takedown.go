package plan

import (
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/version"
)

// takeDown reboots a node, once that hurts nothing. The config is staged
// first, so that a refusal comes before any pod has moved.
func (v *view) takeDown(s Step, n *node) (Move, bool) {
	if !v.needsBoot(s, n) {
		return pass()
	}
	if move, staged := v.stage(s, n); !staged {
		return move, false
	}
	if s.Drain {
		if move, drained := v.drain(s, n, facts.ForRollout); !drained {
			return move, false
		}
	}

	// A drain can take hours, so the quorum of before it proves nothing.
	if b := v.quorumRisk(n, false); b != nil {
		return v.endure(b, etcdPatience), false
	}
	voters, healthy := v.etcd.count()
	whole := healthy == len(v.etcd.members)
	forfeit := call.ForfeitLeadership{Target: call.To(n.machine)}
	// Talos hands over to the first member in its list, whatever its health.
	if v.leads(n) && whole && voters > 2 && !v.accepted(forfeit) && v.elapsed("handover") < lag {
		return v.send(s, n, forfeit, "handing over etcd's leadership"), false
	}

	m, target := n.machine, call.To(n.machine)
	var c call.Call
	switch release, _ := version.TalosRelease(m.System.Talos); {
	case s.Action == Rollback:
		c = call.Rollback{Target: target}
	case s.Action == UpgradeTalos && !runs(m, s.Versions):
		c = call.Upgrade{
			Target: target, Installer: s.Installer, PowerCycle: s.PowerCycle, Preserve: release.NeedsPreserve(),
			Force: n.controlPlane() && (voters == 2 || !whole), Staged: !s.Drain,
		}
	default:
		c = call.Reboot{Target: target}
	}

	links := slices.DeleteFunc(m.Config.Links(), func(link string) bool { return !slices.Contains(m.Links, link) })
	return v.send(s, n, c, "asking for the "+c.Name(), func(record *journal.Machine) {
		record.Pending.Boot = journal.Boot{Call: c.Name(), ID: m.BootID, System: systemOf(m), Links: links}
	}), false
}

// mayStay reports whether a drain passes over a pod.
func (v *view) mayStay(p facts.Pod, node facts.Node) bool {
	// A pod that tolerates the cordon is evicted once; its replacement stays.
	// A kubelet that is gone will never confirm that a pod has stopped.
	// A run that evicted itself would never get to the reboot.
	return v.ownPod != "" && p.UID == v.ownPod || p.Returns && !p.Terminating && v.accepted(call.Evict{}) || p.Terminating && node.Silent
}

// drain moves the workloads off a Node. It evicts and never deletes, so a
// disruption budget holds it for as long as the budget says.
func (v *view) drain(s Step, n *node, purpose facts.Purpose) (Move, bool) {
	v.need(lookDrain)
	k := v.facts.Kubernetes
	if !k.Reachable {
		return wait("%s, to drain it", lacksKubernetes), false
	}
	node, exists := k.Nodes[s.NodeName]
	if !exists {
		return pass()
	}

	if !node.Cordoned || node.CordonedFor == facts.ForRollout && purpose == facts.ForRequest {
		cordon := call.Cordon{Node: node.Name, For: purpose}
		if purpose != facts.ForRollout {
			return Move{Call: cordon, Text: "cordoning"}, false
		}
		return v.send(s, n, cordon, "cordoning"), false
	}

	pods := slices.DeleteFunc(slices.Clone(k.Pods), func(p facts.Pod) bool { return v.mayStay(p, node) })
	running := slices.DeleteFunc(slices.Clone(pods), func(p facts.Pod) bool { return p.Terminating })

	var obstacle *Blocker
	switch {
	case len(running) > 0:
		obstacle = block(ReasonDrainBlocked, n.Name, "%s", v.unevicted(node.Name, running))
	case len(pods) > 0:
		obstacle = block(ReasonDrainBlocked, n.Name, "Pod %s%s is still terminating.", pods[0], andMore(len(pods)))
	case len(k.Volumes) > 0 && !node.Silent:
		obstacle = block(ReasonDrainBlocked, n.Name, "Volume %s%s is still attached.", k.Volumes[0], andMore(len(k.Volumes)))
	default:
		return pass()
	}

	if obstacle.Fix = "Let the workload move, and run this again; the Node stays cordoned."; purpose != facts.ForMigration {
		obstacle.Fix += fmt.Sprintf(" To go on without a drain, pass --skip drain=%s.", n.Name)
	}
	move := v.endure(obstacle, v.cluster.RolloutOf(n.Pool).DrainTimeout)
	if move.Blocker == nil && len(running) > 0 {
		move.Call = call.Evict{Pods: running}
		if v.elapsed("evict") < lag {
			move.Text = "evicting its pods"
		}
	}
	return move, false
}

// unevicted names the pod that holds up a drain, and its budget if it has one.
func (v *view) unevicted(node string, pods []facts.Pod) string {
	for _, budget := range v.facts.Kubernetes.Budgets {
		for _, pod := range pods {
			if slices.Contains(budget.Pods[node], pod.String()) {
				return fmt.Sprintf("The disruption budget %s does not allow pod %s to be evicted.", budget.Name, pod)
			}
		}
	}
	return fmt.Sprintf("Pod %s%s has yet to be evicted.", pods[0], andMore(len(pods)))
}

func andMore(total int) string {
	if total < 2 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", total-1)
}
