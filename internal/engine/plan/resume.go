package plan

import "slices"

// resume returns the steps that see out what earlier runs left on nodes, taken
// out of their phases where the plan already has them. It returns false if a
// failed node holds the rollout.
func (r *rollout) resume(removals []Step) (steps []Step, free bool) {
	free = !r.departedHold(removals)
	var sound []*node
	for _, n := range r.where((*node).interrupted) {
		if t := r.trackOf[n.nodeName()]; t != nil && t.broken {
			free = false
			continue
		}
		b := r.hold(n)
		switch {
		case b != nil || n.absence() != nil:
		case r.failed(n) || r.curable(n) || n.record.Failed.Open():
			var s Step
			if s, b = r.resumeStep(n); b == nil {
				steps = append(steps, s)
			}
		default:
			sound = append(sound, n)
		}
		r.block(b)
		// Whether a failure that was set aside still holds shows only afterwards.
		free = free && b == nil && !n.record.Failed.Open()
	}

	for _, n := range sound {
		switch p := n.record.Pending; {
		case free || p.Tried && n.machine.Config.Hash() == p.Config:
			s, _ := r.resumeStep(n)
			steps = append(steps, s)
		case disturbed(p):
			// Its call is seen out, and not made again.
			steps = append(steps, r.finishStep(n))
		default:
			r.note(n.Name, "An earlier run began its %s, which waits while the rollout is held. Its Node may be cordoned.", p.Action)
		}
	}
	return steps, free
}

// interrupted reports whether a node that stays has a step to see out. A
// removal that had only drained can still be called off.
func (n *node) interrupted() bool {
	p := n.record.Pending
	return n.declared && !n.waitsForConfig() && (Action(p.Action).rolling() || p.Action == string(Remove) && !p.Leaving)
}

func (v *view) failed(n *node) bool { return v.failure(n) != "" || n.record.Pending.Failure != "" }

// curable reports whether what the spec now asks of a node may be the cure for
// what it asked before, and so does not wait for the node to be well.
func (v *view) curable(n *node) bool {
	return disturbed(n.record.Pending) && n.failedGoal() != v.goal(n) && v.lacks(n) != ""
}

func (r *rollout) resumeStep(n *node) (Step, *Blocker) {
	p, failed, cure := n.record.Pending, r.failed(n), r.curable(n)
	s, planned := r.take(n, func(s Step) bool {
		if s.Repair || cure && (s.Action == UpdateConfig || s.Action == UpgradeTalos) {
			return true
		}
		return !n.record.Failed.Open() && continues(s, n, failed)
	})
	if !planned {
		s = r.finishStep(n)
	} else if cure {
		if b := r.obstacle(s, n); b != nil && b.Reason == ReasonNodeNotReady {
			return s, b
		}
	}
	s.Resumed, s.Locking, s.Retry = true, LockIfReachable, failed || planned && cure && n.rebooted()
	s.Repair = s.Repair || planned && disturbed(p) && (failed || cure)
	return s, nil
}

// continues reports whether a step is the journalled one, or a live change of
// config that takes its place.
func continues(s Step, n *node, failed bool) bool {
	p := n.record.Pending
	return s.ID == p.Step && (failed || !n.rebooted()) || disturbed(p) && !n.rebooted() && s.Action == UpdateConfig && s.Cost != CostReboot
}

// resumePhases orders resumed steps. If some node has failed, no sound one is
// disturbed until that node is well.
func (r *rollout) resumePhases(steps []Step) (phases [][]phase) {
	troubled := slices.ContainsFunc(steps, func(s Step) bool { return s.Retry || s.Repair })
	groups := map[string][]Step{}
	for _, s := range steps {
		name := "finish"
		if troubled && !s.Repair && s.Action != Finish {
			name = "resume"
		}
		if r.node(s.Node).controlPlane() {
			name += "/" + ControlPlanePool
		}
		groups[name] = append(groups[name], s)
	}
	for _, name := range []string{"finish", "resume"} {
		controlPlanes := name + "/" + ControlPlanePool
		phases = append(phases, []phase{{controlPlanes, 1, groups[controlPlanes]}}, []phase{{name, len(steps), groups[name]}})
	}
	return phases
}

// namedRepairs returns the steps that a held rollout still takes: a change of
// config, or the repair of an API server, on a node that is asked for by name.
func (r *rollout) namedRepairs(steps []Step) (repairs []Step) {
	for _, s := range steps {
		if s.Action != UpdateConfig && !s.Repair || !slices.Contains(r.options.Nodes, s.Node) {
			continue
		}
		if record := r.node(s.Node).record; !disturbed(record.Pending) && !record.Failed.Open() {
			s.Repair = true
			repairs = append(repairs, s)
		}
	}
	return repairs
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
