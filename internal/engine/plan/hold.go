package plan

import (
	"cmp"
	"slices"

	"lemnos.dev/lemnos/internal/engine/journal"
)

func held(n *node, cause string) *Blocker {
	return block(ReasonHeld, n.Name, "Its last change failed, which holds the rollout: %s.", cause).
		fix("Repair the node, change what the spec asks of it, or allow a retry.").unless(AllowRetry)
}

// hold returns why a node keeps the rollout from going on.
func (r *rollout) hold(n *node) *Blocker {
	p, cause := n.record.Pending, r.failure(n)
	if n.absence() != nil && (disturbed(p) || n.record.Failed.Open()) {
		return block(ReasonHeld, n.Name, "It has not come back from its last change, which holds the rollout%s.", because(cause)).
			fix("Bring it back, or give up on it with `lemnos node replace %[1]s` or `lemnos node forget %[1]s`.", n.Name)
	}
	if cause == "" || r.options.allows(AllowRetry, n.Name) {
		return nil
	}
	// An edit that still names a link which is gone has cured nothing.
	desired, _ := r.render(n, r.wanted(n))
	if n.failedGoal() == r.goal(n) || desired != nil && n.rebooted() && slices.ContainsFunc(n.missingLinks(), func(link string) bool {
		return slices.Contains(desired.Links(), link)
	}) {
		return held(n, cause)
	}
	return nil
}

// failedGoal is what the spec asked of a node when its trouble began.
func (n *node) failedGoal() string { return cmp.Or(n.record.Failed.Goal, n.record.Pending.Goal) }

// departedHold reports whether a failed node that has left the spec holds the
// rollout. Deleting a line is no consent to go on, but a removal is.
func (r *rollout) departedHold(removals []Step) bool {
	failed := r.where(func(n *node) bool {
		p := n.record.Pending
		return !n.declared && !n.renamed &&
			(n.record.Failed.Open() || Action(p.Action).rolling() && disturbed(p) && cmp.Or(p.Failure, r.outcome(n), r.lacks(n)) != "")
	})
	for _, n := range failed {
		if slices.ContainsFunc(removals, func(s Step) bool { return s.Node == n.Name }) {
			r.note(n.Name, "Its last change failed, so the rollout is planned once it is removed.")
		} else {
			r.block(n.departed(cmp.Or(n.record.Failed.Failure, r.failure(n))))
		}
	}
	return len(failed) > 0
}

func (n *node) departed(cause string) *Blocker {
	return block(ReasonHeld, n.Name, "It has left the spec, but its last change failed, which holds the rollout%s.", because(cause)).
		fix("Remove it with --allow wipe=%[1]s, give up on it with `lemnos node forget %[1]s`, or declare it again.", n.Name)
}

// halt stops a step that has yet to disturb its node, once another node has
// failed. A gate or a drain can last for hours after the step began.
func (v *view) halt(s Step, n *node) (Move, bool) {
	if s.Repair {
		return pass()
	}
	var failed []string
	for name, record := range v.journal.Machines {
		if name != n.Name && name != n.former && (record.Pending.Failure != "" || record.Failed.Open()) {
			failed = append(failed, name)
		}
	}
	switch {
	case len(failed) == 0:
		return pass()
	case n.begun(s) && disturbed(n.record.Pending) && v.elapsed("halt") < bootGrace:
		return wait("the %s that was asked for", n.record.Pending.Call), false
	}
	slices.Sort(failed)
	return stop(block(ReasonHeld, n.Name, "It was not changed, because the failure of %s holds the rollout.", list(failed)).
		fix("Deal with that failure, and run this again. Until then, `lemnos node uncordon %s` lifts a cordon that was left.", n.Name)), false
}

// setAside returns the record that keeps a node's failed step while a reboot, a
// rollback or a removal takes its place. None of them is consent to go on.
func (v *view) setAside(s Step, n *node) func(*journal.Machine) {
	cause, p := v.failure(n), n.record.Pending
	// A node that is rolled back from its upgrade is held for having gone back.
	undoes := s.Action == Rollback && (p.Action == string(UpgradeTalos) || p.Action == string(Rollback))
	return func(record *journal.Machine) {
		switch {
		case v.options.allows(AllowRetry, n.Name):
			record.Failed = journal.Pending{}
		case !s.Action.standsIn() || cause == "" || undoes || record.Failed.Open():
		default:
			record.Failed = p
			record.Failed.Failure = cause
		}
	}
}

// standsIn reports whether an action leaves what the spec asks of a node aside.
func (a Action) standsIn() bool { return a == Reboot || a == Rollback || a == Remove }

// remaining returns the failed step that was set aside, if it still counts as
// failed now that a step is done.
func (v *view) remaining(s Step, n *node) journal.Pending {
	before := *n
	before.record.Pending = n.record.Failed
	if !n.record.Failed.Open() || !s.Action.standsIn() && s.Action != Finish || v.failure(&before) == "" {
		return journal.Pending{}
	}
	return n.record.Failed
}
