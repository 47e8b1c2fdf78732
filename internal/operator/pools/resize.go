package pools

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/operator/windows"
	"lemnos.dev/lemnos/internal/roster"
)

// resize decides which machines leave, and names the new ones.
func (t *turn) resize(ctx context.Context) error {
	for _, m := range t.machines() {
		t.noteLoss(ctx, m)
		if t.groupOf(m) == nil && !m.Discarded && (m.Leaving == "" || m.Leaving == v1alpha1.LeavingScaledDown) {
			m.Leaving = v1alpha1.LeavingPoolDeleted
		}
	}
	verdict, err := windows.Check(ctx, t.Cache, t.tc.Namespace, t.tc.Name, t.now)
	if err != nil {
		return err
	}
	judges := t.isSteady() && !t.awaitsCNI()
	if !judges || t.pace.judgingSince.IsZero() {
		t.pace.judgingSince = t.now
	}
	for i := range t.declared.Groups {
		g := &t.declared.Groups[i]
		pool := t.roster.Pool(g.Name)
		if pool.Problem != nil && pool.Problem.Reason == v1alpha1.ReasonTooManyUnhealthy {
			pool.Problem = nil
		}
		// A node that a run reboots is down too.
		if judges && !t.busy {
			if problem := g.CheckHealth(t.roster, t.pace.judgingSince, t.now); problem != nil {
				pool.Problem = problem
			}
		}
		missing := g.Resize(t.roster, judges && verdict.Open)
		if t.roster.Site(roster.SiteOf(g.Source)).Surveyed && t.declared.Reset == "" {
			g.Add(t.roster, missing, func(name string) bool { return t.isTaken(g, name) })
		}
		t.describe(ctx, g, pool)
	}
	return nil
}

func (t *turn) awaitsCNI() bool {
	for _, node := range t.nodes {
		if node.Ready {
			return false
		}
	}
	return len(t.nodes) > 0 || meta.IsStatusConditionTrue(t.tc.Status.Conditions, v1alpha1.ConditionCNIPending)
}

// isTaken keeps a new VM from passing for a machine or a Node that is still known.
func (t *turn) isTaken(g *roster.Group, name string) bool {
	_, named := t.declared.Cluster.Node(name)
	_, owned := t.journal.Machines[name]
	_, registered := t.nodes[name]
	return named || owned || registered && backend.IsVM(g.Source)
}

// noteLoss is for a machine that somebody else has deleted. A backend may be looking
// in the wrong account, so a VM is not believed gone while it shows signs of life.
func (t *turn) noteLoss(ctx context.Context, m *v1alpha1.RosterMachine) {
	switch {
	case m.Discarded:
	case m.State == v1alpha1.MachineDeleting && m.Site == roster.HostsSite:
		if m.Pool != roster.ControlPlane || t.sparesControlPlane() {
			m.Leaving = v1alpha1.LeavingLost
		}
	case m.State != v1alpha1.MachineGone:
	case roster.Boots(m) && t.isDown(m):
		if m.Leaving, m.Problem = v1alpha1.LeavingLost, nil; !m.Joined && !t.wasLeaving(m) {
			t.pace.put("pool/"+m.Pool, hold{until: time.Now().Add(time.Minute)})
			t.Events.Eventf(t.tc, nil, corev1.EventTypeWarning, "VMVanished", "Reconcile", "The VM %s has gone before it joined. Another is made in a minute.", m.Name)
		}
	case roster.Boots(m) && t.live, m.Site != roster.HostsSite && !roster.Boots(m) && t.look(ctx, m).State == facts.Configured:
		m.Problem = &v1alpha1.Problem{Reason: v1alpha1.ReasonWaitingForMachines, Message: "Its backend does not have it, but it has yet to be seen down."}
	// The engine puts a blank machine in the place of the old one, or restores onto it.
	case !roster.Boots(m):
		*m = v1alpha1.RosterMachine{Name: m.Name, Pool: m.Pool, Site: m.Site, Joined: m.Joined, Leaving: m.Leaving}
	}
}

// sparesControlPlane lets them leave one at a time, each after the last is replaced, and the only one never.
func (t *turn) sparesControlPlane() bool {
	all := t.roster.MachinesOf(roster.ControlPlane)
	g := roster.Find(t.declared.Groups, roster.ControlPlane)
	return len(all) > 1 && g != nil && len(all) == g.Size(t.roster) &&
		!slices.ContainsFunc(all, func(m *v1alpha1.RosterMachine) bool {
			return m.Leaving != "" || m.Address == "" || t.journal.Formed && !m.Joined
		})
}

// describe tells the autoscaler what a new Node would be like.
func (t *turn) describe(ctx context.Context, g *roster.Group, pool *v1alpha1.RosterPool) {
	if g.Autoscaling == nil {
		pool.Template = nil
		return
	}
	if key := "capacity/" + g.Name; pool.Template == nil || pool.Template.Revision != g.Revision() {
		site := t.open[roster.SiteOf(g.Source)]
		if site == nil || t.pace.isHeld(key, g.Revision()) {
			return
		}
		capacity, err := site.Capacity(ctx, g.Source)
		if t.pace.note(key, g.Revision(), err); err != nil {
			pool.Template, pool.Problem = nil, problemOf(g.Source, err)
			return
		}
		pool.Template, pool.Problem = &v1alpha1.NodeTemplate{Revision: g.Revision(), Capacity: capacity}, nil
	}
	pool.Template.Arch, pool.Template.Labels, pool.Template.Taints = g.Sample.Image.Arch, g.Sample.Settings.Labels, g.Sample.Settings.Taints
}
