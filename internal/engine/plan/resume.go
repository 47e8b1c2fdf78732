package plan

import "slices"

// resume returns the steps that see out what earlier runs left on nodes, taken
// out of their phases where the plan already has them. It returns false if a
// failed node holds the rollout.
func (r *rollout) resume() (steps []Step, free bool) {
	free = true
	for _, n := range r.where(func(n *node) bool {
		// A removal that had only drained can still be called off.
		p := n.record.Pending
		return n.declared && !n.waitsForConfig() && (Action(p.Action).rolling() || p.Action == string(Remove) && !p.Leaving)
	}) {
		b := r.hold(n)
		if b == nil && n.absence() == nil {
			var s Step
			if s, b = r.resumeStep(n); b == nil {
				steps = append(steps, s)
			}
		}
		r.block(b)
		free = free && b == nil
	}
	return steps, free
}

// hold returns why a node keeps the rollout from going on.
func (r *rollout) hold(n *node) *Blocker {
	p, cause := n.record.Pending, r.failure(n)
	if n.absence() != nil && disturbed(p) {
		return block(ReasonHeld, n.Name, "It has not come back from its last change, which holds the rollout%s.", because(cause)).
			fix("Bring it back, or give up on it with `lemnos node replace %[1]s` or `lemnos node forget %[1]s`.", n.Name)
	}
	if cause == "" || r.options.allows(AllowRetry, n.Name) {
		return nil
	}
	// An edit that still names a link which is gone has cured nothing.
	desired, _ := r.render(n, r.wanted(n))
	if p.Goal == r.goal(n) || desired != nil && n.rebooted() && slices.ContainsFunc(n.missingLinks(), func(link string) bool {
		return slices.Contains(desired.Links(), link)
	}) {
		return held(n, cause)
	}
	return nil
}

func (r *rollout) resumeStep(n *node) (Step, *Blocker) {
	p := n.record.Pending
	failed := r.failure(n) != "" || p.Failure != ""
	// What the spec now asks may be the cure for what it asked before, so it
	// does not wait for the node to be well.
	cure := disturbed(p) && p.Goal != r.goal(n) && r.lacks(n) != ""

	s, planned := r.take(n, func(s Step) bool {
		return s.ID == p.Step && (failed || !n.rebooted()) || cure && (s.Action == UpdateConfig || s.Action == UpgradeTalos) ||
			disturbed(p) && !n.rebooted() && s.Action == UpdateConfig && s.Cost != CostReboot
	})
	if !planned {
		s = r.finishStep(n)
	} else if cure {
		if b := r.obstacle(s, n); b != nil && b.Reason == ReasonNodeNotReady {
			return s, b
		}
	}
	s.Resumed, s.Locking, s.Retry = true, LockIfReachable, failed || planned && cure && n.rebooted()
	return s, nil
}

// take removes a node's first step from its phase, if it passes a test.
func (r *rollout) take(n *node, test func(Step) bool) (Step, bool) {
	for i, phase := range r.phases {
		if j := slices.IndexFunc(phase.steps, func(s Step) bool { return s.Node == n.Name }); j >= 0 {
			s := phase.steps[j]
			if !test(s) {
				break
			}
			r.phases[i].steps = slices.Delete(phase.steps, j, j+1)
			return s, true
		}
	}
	return Step{}, false
}

func (v *view) finishStep(n *node) Step {
	s := v.newStep(Finish, n)
	s.Machine, s.Resumed, s.Locking = n.record.Identity, true, LockIfReachable
	s.Reason = "An earlier run left its " + n.record.Pending.Action + " unfinished."
	return s
}
