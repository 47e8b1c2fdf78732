package pools

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/operator/history"
	"lemnos.dev/lemnos/internal/roster"
)

// grace is how long a VM that has not joined outlasts its pool, which may only be moving
// in Git, and how long one that has failed to start is shown before it is made again.
const grace = 5 * time.Minute

// release forgets the machines that are gone, and decides which to delete.
func (t *turn) release(ctx context.Context) error {
	if err := t.bury(ctx); err != nil {
		return err
	}
	for _, m := range t.machines() {
		if m.Discarded || m.RequestedAt == nil || !t.missesRotation(m) && (t.busy || !t.isSpent(ctx, m)) {
			continue
		}
		// Of one that somebody else has deleted, parts may be left.
		if m.Discarded, t.pace.discardedAt = true, t.now; m.State == v1alpha1.MachineGone {
			m.State = ""
		}
		if m.Leaving != v1alpha1.LeavingUnhealthy && (m.Leaving != v1alpha1.LeavingLost || !m.Joined) || !roster.Boots(m) {
			continue
		}
		// No run tells of these.
		entry := v1alpha1.LogEntry{
			ID: fmt.Sprintf("replace/%s/%d", m.Name, m.RequestedAt.Unix()), Operation: "replace", FinishedAt: metav1.Now(), Result: v1alpha1.RunSucceeded,
			Summary: map[v1alpha1.Departure]string{v1alpha1.LeavingUnhealthy: "A VM has failed its health check.", v1alpha1.LeavingLost: "A VM was deleted at its backend."}[m.Leaving],
			Origin:  v1alpha1.Origin{Kind: v1alpha1.NodePoolKind, Name: v1alpha1.NodePoolName(t.tc.Name, m.Pool)},
			Nodes:   []v1alpha1.NodeResult{{Name: m.Name, State: "done", Actions: []string{"delete"}}},
		}
		if err := history.Append(ctx, t.Client, t.tc, "", entry); err != nil {
			return err
		}
	}
	return nil
}

// missesRotation reports whether a VM would join with keys that are being replaced. No run knows of it.
func (t *turn) missesRotation(m *v1alpha1.RosterMachine) bool {
	_, registered := t.nodeOf(m)
	return t.keys.Rotation != nil && roster.Boots(m) && m.Config != "" && !m.Joined && t.live && !registered && t.mayAct()
}

// wasLeaving reports whether a machine was so before the runs were read.
func (t *turn) wasLeaving(m *v1alpha1.RosterMachine) bool {
	was := t.first.Machine(m.Name)
	return was != nil && was.Leaving != ""
}

// isSpent reports whether a machine's VM can be deleted, or its Host released.
func (t *turn) isSpent(ctx context.Context, m *v1alpha1.RosterMachine) bool {
	record, owned := t.journal.Machines[m.Name]
	switch {
	case t.declared.ResetAt != nil:
		return t.wasReset(m)
	// One that was claimed before the journal could be read may stand in for the real machine.
	case m.Host != "" && owned && t.live:
		return record.Address != addressOf(m) && !record.Identity.Same(facts.Identity{UUID: m.UUID, MACs: []string{m.MAC}})
	case !t.mayAct():
		return false
	case t.live && record.Retired:
		return true
	case !owned && hasFailedToStart(m) && t.groupOf(m) != nil:
		return t.now.Sub(m.RequestedAt.Time) > grace || m.Revision != t.groupOf(m).Revision()
	case m.Leaving == "" || !t.wasLeaving(m):
		return false
	case roster.Boots(m):
		return t.isWorkerSpent(ctx, m, owned)
	}
	return !owned && t.isOutside(ctx, m)
}

// wasReset reports whether a VM has gone with its cluster.
func (t *turn) wasReset(m *v1alpha1.RosterMachine) bool {
	return m.Site != roster.HostsSite && !t.journal.Formed && !t.live && m.RequestedAt.Before(t.declared.ResetAt) && !slices.Contains(t.declared.Spared, m.Name)
}

// hasFailedToStart goes by a backend's word that a VM which never ran cannot be placed.
func hasFailedToStart(m *v1alpha1.RosterMachine) bool {
	return m.Problem != nil && m.State == v1alpha1.MachineCreating && !m.Started && !m.Joined && m.Leaving == ""
}

// isOutside is for a Host or a control plane that is leaving, and that the journal does not have.
func (t *turn) isOutside(ctx context.Context, m *v1alpha1.RosterMachine) bool {
	if m.Site == roster.HostsSite {
		return t.live || !t.journal.Formed
	}
	// A control plane that the journal lacks may still be a member.
	state := t.look(ctx, m).State
	return state == facts.Maintenance || state != facts.Configured && (t.isDown(m) || m.Address == "" && !m.Worked)
}

// isWorkerSpent is for a VM that is leaving, and that no run has drained.
func (t *turn) isWorkerSpent(ctx context.Context, m *v1alpha1.RosterMachine, owned bool) bool {
	node, _ := t.nodeOf(m)
	switch {
	case !t.isSteady():
		return false
	// That takes an approval, unless it has never been part of the cluster.
	case m.Leaving == v1alpha1.LeavingPoolDeleted:
		return !owned && !m.Joined && t.isDown(m) && (m.Problem != nil || m.State == v1alpha1.MachineGone || t.now.Sub(m.RequestedAt.Time) > grace)
	// Silence alone skips no window and no approval.
	case m.Leaving == v1alpha1.LeavingScaledDown, m.Leaving == v1alpha1.LeavingReplaced:
		return !owned && t.isDown(m)
	case t.isDown(m):
		return true
	}
	return m.Leaving == v1alpha1.LeavingAutoscaler && (node.Cordoned || node.Condemned) && t.inside.IsDrained(ctx, node.Name)
}

// isGone reports whether nothing of a machine is left but its records, and those can go now.
func (t *turn) isGone(m *v1alpha1.RosterMachine) bool {
	record, owned := t.journal.Machines[m.Name]
	switch wasReset := t.declared.ResetAt != nil && m.Site != roster.HostsSite; {
	case m.RequestedAt == nil:
		return wasReset || m.Leaving != "" && (!owned || roster.Boots(m))
	case !m.Discarded || m.State != v1alpha1.MachineGone:
		return false
	case wasReset || !roster.Boots(m):
		return true
	}
	// A run may have it among its nodes.
	return t.live && (!t.busy || !owned || record.Retired)
}

// bury deletes the Nodes of the VMs that are gone, and then forgets those.
func (t *turn) bury(ctx context.Context) error {
	var gone []string
	for _, m := range t.machines() {
		if !t.isGone(m) {
			continue
		}
		if node, registered := t.nodeOf(m); registered && roster.Boots(m) && m.State == v1alpha1.MachineGone {
			if err := t.inside.DeleteNode(ctx, node.Name); err != nil {
				return fmt.Errorf("delete the Node %s: %w", node.Name, err)
			}
			delete(t.nodes, node.Name)
			t.Events.Eventf(t.tc, nil, corev1.EventTypeNormal, "NodeDeleted", "Reconcile", "The VM %s is gone, and so its Node is deleted.", m.Name)
		}
		gone = append(gone, m.Name)
	}

	if slices.ContainsFunc(gone, func(name string) bool { return t.journal.Machines[name].VM }) && t.live {
		err := t.record(ctx, func(j *journal.Journal) {
			for _, name := range gone {
				if j.Machines[name].VM {
					delete(j.Machines, name)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	t.moved = len(gone) > 0
	t.roster.Machines = slices.DeleteFunc(t.roster.Machines, func(m v1alpha1.RosterMachine) bool { return slices.Contains(gone, m.Name) })
	return nil
}
