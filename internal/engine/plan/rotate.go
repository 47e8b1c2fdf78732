package plan

import (
	"cmp"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/secrets"
)

// planRotation plans the stages that are left. Each edits the configs that the
// nodes have, so a rotation carries no other change along.
func (b *builder) planRotation() {
	r := b.rotation
	if b.block(b.rotationBlockers()...); len(b.plan.Blockers) > 0 {
		return
	}
	if b.journal.Rotation.ID != r.id {
		b.addKeyStep(SaveKeys, "", "The new keys are saved beside the secrets, encrypted as those are, before any node gets them.")
	}
	b.planLeftovers()

	promoted := b.secrets.Equal(r.To)
	for _, stage := range r.stages[b.completed():] {
		if !promoted && stage != StageTrust && stage != StagePrepare {
			b.addKeyStep(PromoteKeys, "", "The secrets file gets the new keys.")
			promoted = true
		}
		b.planStage(stage)
		b.addKeyStep(EndStage, stage, fmt.Sprintf("Every node must be through the stage %q before the rotation goes on.", stage))
	}
	if !promoted {
		b.addKeyStep(PromoteKeys, "", "The secrets file gets the new keys.")
	}
	b.addKeyStep(DropKeys, "", "The old keys are deleted.")
}

func (b *builder) addKeyStep(action Action, stage Stage, reason string) {
	s := clusterStep(action, reason)
	if s.Stage, s.Locking = stage, b.rotationLocking(); stage != "" {
		s.ID = stepID(action, string(stage))
	}
	b.addPhase(phase{s.ID, 1, []Step{s}})
}

// rotationLocking lets a rotation that has begun be finished while Kubernetes
// is down, which may be its own doing.
func (v *view) rotationLocking() Locking {
	if v.journal.Rotation.ID == v.rotation.id {
		return LockIfReachable
	}
	return LockAlways
}

// rotated returns the nodes that hold the cluster's keys and take part.
func (v *view) rotated() []*node {
	return v.where(func(n *node) bool { return !n.waitsForConfig() && !n.renamed && !v.leftOut(n.Name) })
}

func (b *builder) rotationBlockers() (blockers []*Blocker) {
	r, begun := b.rotation, b.journal.Rotation.ID == b.rotation.id
	switch {
	case r.Key != b.options.Request.Key || b.lacksRotation() && !b.options.allows(AllowRetry, ""):
		return []*Blocker{b.unrotated()}
	case !begun && b.outage() != nil:
		return []*Blocker{b.outage()}
	case b.completed() == len(r.stages):
		return nil
	}

	for _, n := range b.rotated() {
		blockers = append(blockers, b.unrotatable(n, begun))
	}
	for _, node := range b.unmanagedNodes() {
		// Only a control plane holds the service account key, and the other Nodes
		// of a provided one have never had the tokens.
		if _, ours := b.journal.Machines[node.Name]; !b.leftOut(node.Name) && r.Key != secrets.ServiceAccount && (ours || !b.cluster.IsProvided()) {
			blockers = append(blockers, block(ReasonUnsupportedChange, node.Name, "This Node is not in the spec, so it would be left with keys that no longer work.").
				fix("Declare it, or pass --skip %s=%s.", cluster.CheckEveryNode, node.Name))
		}
	}
	return slices.DeleteFunc(blockers, func(b *Blocker) bool { return b == nil })
}

func (b *builder) unrotatable(n *node, begun bool) *Blocker {
	leaveOut := fmt.Sprintf("To leave it with keys that will no longer work, pass --skip %s=%s.", cluster.CheckEveryNode, n.Name)
	switch p, key := n.record.Pending, b.rotation.Key; {
	case !n.controlPlane() && key == secrets.ServiceAccount:
		return nil
	case n.stranger != nil:
		return n.stranger
	case !n.declared:
		return block(ReasonNeedsWipe, n.Name, "It has left the spec, and is still part of the cluster.").fix("Remove it with `lemnos apply` first. %s", leaveOut)
	case !n.managed() || key == secrets.Tokens && !n.reboots():
		return block(ReasonUnsupportedChange, n.Name, "This rotation needs more than Lemnos may do on this node.").fix("Let Lemnos manage it fully. %s", leaveOut)
	case b.failure(n) != "" && !b.options.allows(AllowRetry, n.Name):
		return held(n, b.failure(n))
	case begun || !n.configured():
		return nil
	case p.Open() && !b.lacksRotation() || n.stored() != n.machine.Config.Hash():
		return block(ReasonRebootPending, n.Name, "An earlier change to it is unfinished.").fix("Finish that with `lemnos apply` first.")
	}
	// A config that the rotation has touched counts as Lemnos's own from then on.
	if _, blocker := b.change(Step{}, n, b.running(n)); blocker != nil && blocker.Reason == ReasonDrift && !b.lacksRotation() {
		return blocker.fix("Bring the change into the spec, or allow the next apply to overwrite it.")
	}
	return b.unsupported(n, b.running(n))
}

// planLeftovers closes the steps whose failure would hold every other node.
func (b *builder) planLeftovers() {
	var steps []Step
	for _, n := range b.rotated() {
		if n.record.Pending.Failure != "" || n.record.Failed.Open() {
			s := b.finishStep(n)
			s.Retry = true
			steps = append(steps, s)
		}
	}
	b.addPhase(phase{"finish", 1, steps})
}

func (b *builder) planStage(stage Stage) {
	if stage == StageRevoke {
		b.addKeyStep(RevokeToken, "", "The old bootstrap token is deleted, which Talos does not do.")
		return
	}

	var controlPlanes, workers []Step
	nodes := b.rotated()
	// The others go ahead while one that is off is waited for.
	slices.SortStableFunc(nodes, func(x, y *node) int { return cmp.Compare(rank(!x.configured()), rank(!y.configured())) })
	for _, n := range nodes {
		if s, takesPart := b.stepOfStage(stage, n); takesPart && n.controlPlane() {
			controlPlanes = append(controlPlanes, s)
		} else if takesPart {
			workers = append(workers, s)
		}
	}

	r, name := &rollout{builder: b}, string(stage)
	switch {
	case stage == StageDaemons || stage == StagePods:
		r.phases = []phase{{name, 1, slices.Concat(controlPlanes, workers)}}
	case stage == StagePrepare || b.rotation.Key == secrets.TalosCA:
		// A worker learns whom to trust from a control plane.
		r.phases = []phase{{name + "/" + ControlPlanePool, 1, controlPlanes}, {name + "/workers", maxJoining, workers}}
	case stage == StageDrop:
		// A kubelet asks for a new certificate only when its own node drops the old
		// CA, and until then needs API servers that have not.
		r.roll(name, workers)
		r.roll(name, controlPlanes)
	default:
		r.roll(name, slices.Concat(controlPlanes, workers))
	}
	for _, p := range r.phases {
		b.addPhase(p)
	}
}

func (b *builder) stepOfStage(stage Stage, n *node) (s Step, takesPart bool) {
	key := b.rotation.Key
	s = b.newStep(Rekey, n)
	s.Stage, s.Locking, s.Versions = stage, b.rotationLocking(), b.running(n)
	if !n.configured() {
		s.Machine = n.record.Identity
	}
	if key != secrets.TalosCA {
		s.Cost = CostRestart
	}

	switch takesPart = true; stage {
	case StageTrust:
		s.Reason = "It trusts the new CA beside the old."
	case StageIssue:
		if s.Reason = "Its certificates come from the new CA."; key == secrets.KubernetesCA && n.controlPlane() {
			s.warn("Talos gives pods only the issuing CA, so a pod that has read the old one cannot reach this API server until it is restarted.")
		}
	case StageDrop:
		s.Reason = "It stops trusting the old CA, and so every credential from that."
	case StagePrepare:
		s.Reason, s.Cost, takesPart = "The new tokens are saved for its next boot.", CostNone, !n.controlPlane()
	case StageDaemons, StagePods:
		s = b.restartStep(s, n)
	case StageCutover:
		if s.Reason, s.Cost = "It gets the new tokens, which Talos reads only at boot.", CostReboot; key == secrets.ServiceAccount {
			s.Reason, s.Cost, takesPart = "It signs and checks service account tokens with the new key.", CostRestart, n.controlPlane()
			s.warn("Talos holds only one such key, so every pod's token stops working until that pod is restarted. So do tokens in Secrets or outside the cluster, which you must issue again.")
		}
	default:
	}
	if s.ID = stepID(s.Action, string(stage)+"/"+n.Name); !n.configured() && s.Action == Rekey {
		s.warn("It does not answer, and the rotation waits here until it does.")
	}
	return s, takesPart
}

func (b *builder) restartStep(s Step, n *node) Step {
	which, held := "other pods that hold a service account token", "that token"
	if s.Stage == StageDaemons {
		which = "DaemonSet pods that hold a service account token"
	}
	if b.rotation.Key == secrets.KubernetesCA {
		held = "the old CA"
	}
	s.Action, s.Machine = RestartPods, n.record.Identity
	s.Reason = fmt.Sprintf("Its %s are evicted, within their disruption budgets, since they go on using %s.", which, held)
	return s
}
