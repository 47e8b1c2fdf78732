package plan

import (
	"cmp"
	"fmt"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// Request asks for one operation, in place of all that the spec asks for. It
// goes through the same gates.
type Request struct {
	// Action is, with a Node, Reboot, Rollback, Drain, Uncordon, Replace or Forget.
	// Without, it is Backup, Salvage, BackupConfigs, Defragment, Restore, RestoreConfigs, Rotate or Reset.
	Action Action `json:"action"`
	Node   string `json:"node,omitempty"`
	// Key is what Rotate replaces.
	Key secrets.Key `json:"key,omitempty"`
	// SystemDisk and DataDisks widen what Reset wipes.
	SystemDisk bool `json:"systemDisk,omitempty"`
	DataDisks  bool `json:"dataDisks,omitempty"`
}

// ReadsOnly reports whether a request changes neither the cluster nor its journal.
func (r Request) ReadsOnly() bool {
	return r.Action == Backup || r.Action == Salvage || r.Action == BackupConfigs
}

// Following returns the planner for what follows a completed plan, or nil if
// nothing does: a request is carried out once.
func (p *Planner) Following(done *Plan) *Planner {
	request := p.options.Request
	if request.Action == "" || done.Partial {
		return p
	}
	next := *p
	switch {
	case len(done.Blockers) > 0:
		return nil
	case request.Action == Replace:
		next.options.Request, next.options.Nodes, next.requested = Request{}, []string{request.Node}, true
	case request.Action == Restore:
		next.options.Request = Request{Action: SyncManifests}
	default:
		return nil
	}
	return &next
}

// planRecovery plans the requests that do not wait for a step in flight: they
// either change nothing, or are for a cluster that is past saving.
func (b *builder) planRecovery() bool {
	switch b.options.Request.Action {
	case Backup:
		b.planBackup()
	case BackupConfigs:
		b.planConfigBackup()
	case Salvage:
		b.planSalvage()
	case Restore:
		b.planRestore()
	case SyncManifests:
		b.planAfterRestore()
	case Reset:
		b.planReset()
	default:
		return false
	}
	return true
}

func (b *builder) planRequest() {
	switch action := b.options.Request.Action; {
	case action == Defragment:
		b.planDefrag()
	case action == Rotate:
		b.planRotation()
	case action == RestoreConfigs && b.unrotated() != nil:
		b.block(b.unrotated())
	case action == RestoreConfigs:
		b.planConfigRestore()
	default:
		b.planNodeRequest()
	}
}

func (b *builder) planNodeRequest() {
	request := b.options.Request
	n := b.node(request.Node)
	if n == nil {
		// Another run has removed it while this one waited.
		return
	}
	s := b.newStep(request.Action, n)
	s.Reason, s.Locking = "It was asked for.", LockIfReachable
	node, registered := b.facts.Kubernetes.Nodes[s.NodeName]

	var blocker *Blocker
	switch request.Action {
	case Forget:
		if !n.owned {
			return
		}
		s.Reason = "Its record is dropped. Neither the machine, etcd nor its Node is touched."
		if node.CordonedFor != "" {
			s.Warnings = []string{"Its Node stays cordoned; `kubectl uncordon` lifts that."}
		}
	case Drain, Uncordon:
		switch blocker = b.outage(); {
		case blocker != nil:
		case !registered:
			blocker = block(ReasonUnreachable, n.Name, "It has no Node.").fix("Apply first, so that it joins.")
		case request.Action == Drain:
			s.Cost, s.Reason = CostRestart, "Its pods are evicted, and it stays cordoned until `lemnos node uncordon`."
			s = b.brief(s, n)
		case !node.Cordoned && node.CordonedFor == "":
			return
		}
	case Replace:
		s, blocker = b.replacement(n)
	default:
		s, blocker = b.bootRequest(s, n)
	}

	if b.block(blocker); blocker == nil {
		b.addPhase(phase{"request", 1, []Step{s}})
	}
}

// replacement plans the next half of a replacement: the removal, or the rest of
// a join whose machine is installing.
func (b *builder) replacement(n *node) (Step, *Blocker) {
	if outage := b.outage(); outage != nil {
		return Step{}, outage
	}
	join, p := b.newStep(Join, n), n.record.Pending
	silent := n.machine.State == facts.Unreachable && b.facts.Time.Sub(p.Sent) < join.Timeout()
	if n.declared && n.stranger == nil && p.Call == firstConfig && (silent || n.leavesMaintenance()) {
		return resume(join, n)
	}
	s, blocker := b.removal(n, true)
	return s, cmp.Or(blocker, b.quorumRisk(n, true))
}

// bootRequest plans a reboot or a rollback.
func (b *builder) bootRequest(s Step, n *node) (Step, *Blocker) {
	switch {
	case n.absence() != nil:
		return s, n.absence()
	case !n.configured() || !n.reboots() || !n.managed():
		return s, block(ReasonUnsupportedChange, n.Name, "Lemnos reboots only a configured machine that it fully manages.").fix("Restart it yourself.")
	case b.holdsNewTokens(n):
		return s, block(ReasonRotationUnfinished, n.Name, "It would boot with new tokens, which the control planes may not take yet.").
			fix("Run `lemnos rotate %s` again, which reboots it in its turn.", secrets.Tokens)
	}
	if unsupported := b.unsupported(n, b.running(n)); unsupported != nil {
		return s, unsupported
	}

	s.Cost, s.Versions = CostReboot, b.running(n)
	s.Repair, s.Retry = true, b.failed(n)
	if n.stored() != n.machine.Config.Hash() {
		s.Warnings = append(s.Warnings, "It has a staged config, which takes effect with this boot.")
	}
	// A boot that has been asked for may itself be why the Kubernetes API is away.
	if s = b.brief(s, n); n.begun(s) && n.record.Pending.Boot.ID != "" && !s.Retry {
		return s, nil
	}
	if s.Drain && !b.facts.Kubernetes.Reachable {
		return s, block(ReasonKubernetesUnavailable, n.Name, "It cannot be drained, because the Kubernetes API does not answer.").
			fix("Wait for it, or pass --skip drain=%s.", n.Name)
	}
	if s.Action == Rollback {
		var blocker *Blocker
		if s.Reason, blocker = b.rollback(n); blocker != nil {
			return s, blocker
		}
	}
	return s, b.obstacle(s, n)
}

// rollback says where a rollback leads, or why it must not be made. Talos does
// not tell what its other boot slot holds, so only the journal can.
func (v *view) rollback(n *node) (string, *Blocker) {
	running, other := systemOf(n.machine), n.otherSlot()
	reason, worst := "It goes back to "+describe(other)+".", other.Talos
	if worst.IsZero() {
		release, _ := version.TalosRelease(running.Talos)
		reason, worst = "It goes back to whatever its other boot slot holds.", release.OldestHost
		if b := downgradeBlocker(n, running.Talos, worst); b != nil && b.Reason == ReasonEtcdDowngrade {
			return "", block(ReasonEtcdDowngrade, n.Name, "Lemnos has not seen what its other boot slot holds, and that may be an etcd too old for its data.").
				fix("Set talosVersion to the release that you want, and apply with --allow downgrade.")
		}
	} else {
		versions := v.running(n)
		versions.Talos = worst
		b := downgradeBlocker(n, running.Talos, worst)
		if b = cmp.Or(b, incompatible(n, versions), tooNew(n, n.machine.Config, worst)); b != nil {
			return "", b
		}
	}

	if worst.Compare(running.Talos) < 0 && !v.options.allows(AllowDowngrade, n.Name) {
		return "", block(ReasonSpecBehind, n.Name, "%s That lowers its version from %s.", reason, running.Talos).fix("Allow the downgrade.").unless(AllowDowngrade)
	}
	// Two images from outside an Image Factory may differ in anything.
	if lost, _ := n.lostTo(cmp.Or(other.Schematic, "unknown")); len(lost) > 0 && (other.Schematic != running.Schematic || other.Schematic == plainSchematic) {
		if reason += fmt.Sprintf(" That image may lack %s, which the node has now.", list(lost)); !v.options.allows(AllowDropExtension, n.Name) {
			return "", block(ReasonDropsExtension, n.Name, "%s", reason).fix("Allow the loss.").unless(AllowDropExtension)
		}
	}
	return reason + " It is then held there until the spec changes or a retry is allowed.", nil
}

// otherSlot returns what a node's other boot slot holds, if the journal shows
// it. That includes an upgrade which has booted and was never seen to work.
func (n *node) otherSlot() journal.System {
	seen := *n
	rememberBoot(n, &seen.record)
	switch {
	case !seen.record.Installed:
		// An upgrade that failed may or may not have written the slot.
	case seen.fellBack():
		return seen.record.Target
	case matches(systemOf(n.machine), versionsOf(seen.record.Target)):
		return seen.record.Previous
	}
	return journal.System{}
}

func (v *view) drainOnRequest(s Step, n *node) Move {
	if move, drained := v.drain(s, n, facts.ForRequest); !drained {
		return move
	}
	return Move{Done: true, Text: fmt.Sprintf("the Node %s is drained", s.NodeName)}
}

func (v *view) uncordonOnRequest(s Step) Move {
	switch node := v.facts.Kubernetes.Nodes[s.NodeName]; {
	case !v.facts.Kubernetes.Reachable:
		return wait(lacksKubernetes)
	case node.Cordoned || node.CordonedFor != "":
		return Move{Call: call.Uncordon{Node: node.Name}, Text: "uncordoning"}
	}
	return Move{Done: true, Text: fmt.Sprintf("the Node %s is schedulable", s.NodeName)}
}

// Concluding returns the ID of the step with which a request is fulfilled, if
// planning it again afterwards would not show that. A reboot leaves no trace.
func (p *Planner) Concluding(planned *Plan) string {
	if len(planned.Steps) == 0 || planned.Partial || len(planned.Blockers) > 0 {
		return ""
	}
	last := planned.Steps[len(planned.Steps)-1]
	if request := p.options.Request; request.Node != "" || request.Action == Restore || request.Action == Rotate || last.Action == Remove && p.options.Only != nil {
		return last.ID
	}
	return ""
}
