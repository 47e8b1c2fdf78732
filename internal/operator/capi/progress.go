package capi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/roster"
)

// HoldAnnotation keeps a Machine that is being deleted from being drained.
const HoldAnnotation = clusterv1.PreDrainDeleteHookAnnotationPrefix + "/lemnos"

// backupPatience is how long a backup waits for a rollout. One that is stuck needs backups most.
const backupPatience = 30 * time.Minute

func (g *Group) count(test func(Machine) bool) (n int32) {
	for _, m := range g.Machines {
		if test(m) {
			n++
		}
	}
	return n
}

func (g *Group) first(test func(Machine) bool) *Machine {
	if i := slices.IndexFunc(g.Machines, test); i >= 0 {
		return &g.Machines[i]
	}
	return nil
}

// IsOutdated reports whether a machine is to be replaced.
func (g *Group) IsOutdated(m Machine) bool {
	return m.Template() != "" && m.Template() != g.Template || m.Spec.Version != g.Kubernetes
}

// MayDip reports whether the group removes a machine before it has its replacement.
func (g *Group) MayDip() bool {
	if g.Deployment == nil {
		return false
	}
	most := g.Deployment.Spec.Rollout.Strategy.RollingUpdate.MaxUnavailable
	return most != nil && most.String() != "0"
}

// isStuck reports whether a machine gets no further without a person.
func (m Machine) isStuck() bool { return condition.Of(m.Infra.Status.Conditions).IsStalled() }

func (m Machine) isHeld() bool { return has(m.Annotations, HoldAnnotation) }

// Progress returns what Cluster API has yet to do for a group, or nil if that is nothing.
func (g *Group) Progress() *condition.State {
	outdated, starved := g.count(g.IsOutdated), g.first(Machine.IsStarved)
	waiting := func(format string, args ...any) *condition.State {
		if outdated > 0 && g.Exists() {
			return condition.Waiting(v1alpha1.ReasonRollingOut, "The pool %s has yet to replace %d of its machines. %s", g.Pool, outdated, fmt.Sprintf(format, args...))
		}
		return condition.Waiting(v1alpha1.ReasonWaitingForMachines, "The pool %s is to have %d machines. %s", g.Pool, g.Size, fmt.Sprintf(format, args...))
	}
	if m := g.first(Machine.isStuck); m != nil {
		state := condition.Of(m.Infra.Status.Conditions)
		return condition.Stalled(state.Reason, "%s: %s", m.Name, state.Message)
	}
	if m := g.first(Machine.IsLeaving); m != nil {
		return waiting("%s is being removed. %s", m.Name, messageOf(m, clusterv1.MachineDeletingCondition))
	}
	if m := g.first(func(m Machine) bool { return !m.HasJoined() && !m.IsStarved() }); m != nil {
		return waiting("%s is being made. %s", m.Name, condition.Of(m.Infra.Status.Conditions).Message)
	}
	switch {
	case starved != nil && outdated > 0:
		return condition.Waiting(v1alpha1.ReasonWaitingForHosts, "The rollout of the pool %s lacks a spare Host. %s Add one or, for workers, set updateStrategy.maxSurge to 0.",
			g.Pool, condition.Of(starved.Infra.Status.Conditions).Message)
	case starved != nil:
		return condition.Waiting(v1alpha1.ReasonWaitingForHosts, "The pool %s lacks %d Hosts. %s", g.Pool, g.count(Machine.IsStarved), condition.Of(starved.Infra.Status.Conditions).Message)
	case outdated > 0 || int32(len(g.Machines)) != g.Size || !g.Exists() || g.Deployment != nil && g.Deployment.Status.ObservedGeneration != g.Generation:
		return waiting("Cluster API has yet to take its next step.")
	}
	return nil
}

func messageOf(m *Machine, kind string) string {
	if c := meta.FindStatusCondition(m.Status.Conditions, kind); c != nil {
		return c.Message
	}
	return ""
}

// IsShort reports whether all that is left to do for a group is to find Hosts for further machines.
func (g *Group) IsShort() bool {
	progress := g.Progress()
	return progress != nil && progress.Reason == v1alpha1.ReasonWaitingForHosts && g.count(g.IsOutdated) == 0 && int32(len(g.Machines)) == g.Size
}

// HalfWay says what would be left half done if Cluster API stopped now, if anything.
func (s *State) HalfWay() string {
	for _, g := range s.Groups {
		switch m, hosts := g.first(func(m Machine) bool {
			return !m.isStuck() && (m.IsLeaving() && !m.isHeld() || m.HasHost() && !m.HasJoined())
		}), g.count(Machine.HasHost); {
		case m != nil:
			return "the machine " + m.Name
		// Waiting would not end.
		case g.first(Machine.isStuck) != nil:
		case hosts < g.Size && g.first(Machine.IsStarved) == nil:
			return "the next machine of the pool " + g.Pool
		case hosts > g.Size && g.count(g.IsOutdated) > 0 && !g.MayDip():
			return "the removal of a machine that the pool " + g.Pool + " has replaced"
		}
	}
	return ""
}

// inProgress says what Cluster API is at, or is about to be at, if anything.
func (s *State) inProgress() string {
	i := slices.IndexFunc(s.Groups, func(g *Group) bool {
		return g.count(g.IsOutdated) > 0 && g.first(Machine.IsStarved) == nil && g.first(Machine.isStuck) == nil
	})
	if what := s.HalfWay(); what != "" || i < 0 || s.IsPaused() {
		return what
	}
	return "the rollout of the pool " + s.Groups[i].Pool
}

// Await returns why an operation of the engine, asked for at some time, must wait for Cluster API, or nil.
func Await(ctx context.Context, c client.Client, tc *v1alpha1.TalosCluster, o v1alpha1.Operation, since time.Time) (*condition.State, error) {
	if !tc.Spec.UsesCAPI() || o.TakesOver() || o.IsPack() || !o.Disrupts() && time.Since(since) > backupPatience {
		return nil, nil
	}
	s, err := Read(ctx, c, tc)
	if err != nil || s.inProgress() == "" || s.IsPaused() && !o.Disrupts() {
		return nil, err
	}
	return condition.Waiting(v1alpha1.ReasonRollingOut, "It waits for Cluster API, which is at work on %s.", s.inProgress()), nil
}

// Assignment gives the engine the machines that may have a config, as nodes.
func (s *State) Assignment() roster.Assignment {
	a := roster.Assignment{Roster: &v1alpha1.Roster{}, Nodes: map[string][]v1alpha1.Node{}}
	for _, g := range s.Groups {
		a.Roster.Pools = append(a.Roster.Pools, v1alpha1.RosterPool{Name: g.Pool, Size: g.Size})
		for _, m := range g.Machines {
			r := m.Infra.Spec.Record
			if r == nil || r.Stage == infrav1.StageClaimed {
				continue
			}
			n := v1alpha1.Node{Name: m.NodeName(), Address: r.Address, UUID: r.UUID}
			// Boards share UUIDs.
			if len(r.MACs) > 0 {
				n.UUID, n.MAC = "", r.MACs[0]
			}
			a.Nodes[g.Pool] = append(a.Nodes[g.Pool], n)
			a.Roster.Machines = append(a.Roster.Machines, v1alpha1.RosterMachine{Name: n.Name, Pool: g.Pool, Site: roster.HostsSite, Host: m.Infra.Spec.Host, ProviderID: m.Infra.Spec.ProviderID})
		}
		progress := cmp.Or(g.Progress(), &condition.State{})
		a.Progress = append(a.Progress, roster.Progress{
			Pool: g.Pool, Size: int(g.Size), Short: max(int(g.Size)-len(a.Nodes[g.Pool]), 0), Reason: progress.Reason, Message: progress.Message, Stalled: progress.IsStalled(),
			Updated: int(g.count(func(m Machine) bool { return m.HasJoined() && !m.IsLeaving() && !g.IsOutdated(m) })),
		})
	}
	return a
}

// AreAllReady reports whether the group has Nodes, and each of them is Ready.
func (g *Group) AreAllReady() bool {
	ready := g.count(func(m Machine) bool {
		return meta.IsStatusConditionTrue(m.Status.Conditions, clusterv1.MachineNodeReadyCondition)
	})
	return ready > 0 && ready == g.count(Machine.HasJoined)
}
