package clusters

import (
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	engine "lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/roster"
)

// stateOf is for a pool that has something left to do.
func stateOf(p *roster.Progress) *condition.State {
	if p.Stalled || slices.Contains([]string{v1alpha1.ReasonCredentialsRefused, v1alpha1.ReasonImageMissing, v1alpha1.ReasonNotAllowed, v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonNameTaken}, p.Reason) {
		return condition.Stalled(p.Reason, "%s", p.Message)
	}
	return condition.Waiting(p.Reason, "%s", p.Message)
}

// holdForming says why the counted machines stand in the way of a new cluster, if they do.
// The engine knows of no VM that has not joined, and so cannot take one as a witness.
func (p *pass) holdForming() *condition.State {
	r := p.assigned.Roster
	if p.assigned.LacksControlPlanes() {
		return stateOf(p.assigned.Lacking(false))
	} else if slices.Contains(p.allow, string(plan.AllowNewCluster)) {
		return nil
	}
	if i := slices.IndexFunc(r.Sites, func(s v1alpha1.Site) bool { return !s.Surveyed }); i >= 0 {
		text := "The cluster is formed once its backends have shown that it has no workers yet."
		if problem := r.Sites[i].Problem; problem != nil {
			return stateOf(&roster.Progress{Reason: problem.Reason, Message: text + " " + problem.Message})
		}
		return condition.Waiting(v1alpha1.ReasonWaitingForMachines, "%s", text)
	}
	for i := range r.Machines {
		if m := &r.Machines[i]; roster.Boots(m) && m.State != "" && !m.Discarded {
			return condition.Stalled(string(plan.ReasonClusterExisted), "No control plane holds etcd data, but the VM %s is a worker of this cluster, so it existed before. "+
				"Restore it from a backup or, to start an empty cluster, add %q to spec.allow.", m.Name, plan.AllowNewCluster)
		}
	}
	return nil
}

// scalesDown reports whether a step removes a worker as its pool's spec asks. That is
// consent to wipe it or to delete its VM, but not to give up on a silent Host.
func (p *pass) scalesDown(s v1alpha1.RunStep) bool {
	m := p.assigned.Roster.Machine(s.Node)
	if s.Action != string(plan.Remove) || m == nil || m.Pool == roster.ControlPlane || roster.Find(p.declared.Groups, m.Pool) == nil {
		return false
	}
	asked := []v1alpha1.Departure{v1alpha1.LeavingScaledDown, v1alpha1.LeavingAutoscaler, v1alpha1.LeavingReplaced, v1alpha1.LeavingUnhealthy}
	return slices.Contains(asked, m.Leaving) && (roster.Boots(m) || m.Host != "" && (s.UUID != "" || len(s.MACs) > 0))
}

// keepsVM reports whether a run has yet to drain a VM that no longer leaves. Its digest does not show that.
func (p *pass) keepsVM(run *v1alpha1.RunnerConfig) bool {
	return slices.ContainsFunc(run.Spec.Steps, func(s v1alpha1.RunStep) bool {
		m := p.assigned.Roster.Machine(s.Node)
		done := slices.ContainsFunc(run.Status.Steps, func(result v1alpha1.StepResult) bool { return result.ID == s.ID && result.State == string(engine.Done) })
		return s.Action == string(plan.Remove) && !done && m != nil && roster.Boots(m) && m.Joined && m.Leaving == "" && !m.Discarded
	})
}
