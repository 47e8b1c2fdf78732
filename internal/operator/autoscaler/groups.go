package autoscaler

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/autoscaler/wire"
)

// pendingPrefix and its name stand for a machine that has no provider ID yet.
const pendingPrefix = "lemnos-pending://"

func groups(r *v1alpha1.Roster) (all []*wire.Group) {
	for i := range r.Pools {
		if pool := &r.Pools[i]; pool.Autoscaling != nil {
			all = append(all, group(pool))
		}
	}
	return all
}

func group(pool *v1alpha1.RosterPool) *wire.Group {
	bounds := pool.Autoscaling
	return &wire.Group{Id: pool.Name, MinSize: bounds.Min, MaxSize: bounds.Max, Debug: fmt.Sprintf("%s (%d-%d)", pool.Name, bounds.Min, bounds.Max)}
}

// autoscaled returns the pool of a group, to be changed in place.
func autoscaled(r *v1alpha1.Roster, id string) (*v1alpha1.RosterPool, error) {
	if pool := r.Pool(id); pool != nil && pool.Autoscaling != nil {
		return pool, nil
	}
	return nil, status.Errorf(codes.NotFound, "the cluster has no autoscaled pool %.63q", id)
}

// machineOf returns a Node's machine, or nil. A name counts only until the Node has a provider ID.
func machineOf(r *v1alpha1.Roster, node *wire.Node) *v1alpha1.RosterMachine {
	id := node.GetProviderId()
	if id == "" {
		return r.Machine(node.GetName())
	}
	for i := range r.Machines {
		if m := &r.Machines[i]; id == m.ProviderID || id == pendingPrefix+m.Name {
			return m
		}
	}
	return nil
}

// groupOf returns a group without an ID for a Node that is not the autoscaler's.
func groupOf(r *v1alpha1.Roster, node *wire.Node) *wire.Group {
	if m := machineOf(r, node); m != nil {
		if pool, err := autoscaled(r, m.Pool); err == nil {
			return group(pool)
		}
	}
	return &wire.Group{}
}

func isLeaving(m *v1alpha1.RosterMachine) bool { return m.Leaving != "" || m.Discarded }
func hasJoined(m *v1alpha1.RosterMachine) bool { return m.Joined || m.Worked }

func instances(r *v1alpha1.Roster, pool *v1alpha1.RosterPool) (all []*wire.Instance) {
	for _, m := range r.MachinesOf(pool.Name) {
		s := &wire.Status{State: wire.State_STATE_RUNNING}
		if isLeaving(m) {
			s.State = wire.State_STATE_DELETING
		} else if !hasJoined(m) {
			s.State, s.Failure = wire.State_STATE_CREATING, failure(pool, m)
		}
		all = append(all, &wire.Instance{Id: cmp.Or(m.ProviderID, pendingPrefix+m.Name), Status: s})
	}
	return all
}

// failure says why a machine could not be made. The autoscaler then gives it up, and turns to another pool.
func failure(pool *v1alpha1.RosterPool, m *v1alpha1.RosterMachine) *wire.Failure {
	problem := m.Problem
	if problem == nil && m.State == "" {
		problem = pool.Problem
	}
	// The first passes by itself, and the second holds up no new machine.
	if problem == nil || problem.Reason == v1alpha1.ReasonRateLimited || problem.Reason == v1alpha1.ReasonTooManyUnhealthy {
		return nil
	}
	f := &wire.Failure{Code: problem.Reason, Message: problem.Message, Class: wire.Class_CLASS_OTHER}
	if slices.Contains([]string{v1alpha1.ReasonNoCapacity, v1alpha1.ReasonQuotaExceeded}, problem.Reason) {
		f.Class = wire.Class_CLASS_OUT_OF_RESOURCES
	}
	return f
}
