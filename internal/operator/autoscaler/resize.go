package autoscaler

import (
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/autoscaler/wire"
)

// An edit changes an autoscaled pool of a roster, or with an error changes nothing.
type edit func(*v1alpha1.Roster, *v1alpha1.RosterPool) error

func increase(delta int32) edit {
	return func(_ *v1alpha1.Roster, pool *v1alpha1.RosterPool) error {
		switch {
		case delta <= 0:
			return status.Errorf(codes.InvalidArgument, "an increase is above 0, and not %d", delta)
		case delta > pool.Autoscaling.Max-pool.Size:
			return status.Errorf(codes.FailedPrecondition, "the pool %s has the size %d, and %d more would exceed its max of %d", pool.Name, pool.Size, delta, pool.Autoscaling.Max)
		}
		pool.Size += delta
		return nil
	}
}

// decrease takes back what has been asked for and has not joined.
func decrease(delta int32) edit {
	return func(r *v1alpha1.Roster, pool *v1alpha1.RosterPool) error {
		if delta >= 0 {
			return status.Errorf(codes.InvalidArgument, "a decrease is below 0, and not %d", delta)
		}
		size, members := pool.Size+delta, slices.DeleteFunc(r.MachinesOf(pool.Name), isLeaving)
		awaited := slices.DeleteFunc(slices.Clone(members), hasJoined)
		if size < pool.Autoscaling.Min {
			return belowMin(pool)
		} else if joined := len(members) - len(awaited); int(size) < joined {
			return status.Errorf(codes.FailedPrecondition, "%d machines of the pool %s have joined, so its size cannot be %d: delete Nodes instead", joined, pool.Name, size)
		}

		// They are named here, since a plain scale-down could pick a Host that has joined.
		// Those that their backend has not been asked for go first, and of each sort the latest.
		slices.Reverse(awaited)
		wasRequested := func(m *v1alpha1.RosterMachine) bool { return m.RequestedAt != nil }
		unasked := slices.DeleteFunc(slices.Clone(awaited), wasRequested)
		awaited = slices.Concat(unasked, slices.DeleteFunc(awaited, func(m *v1alpha1.RosterMachine) bool { return !wasRequested(m) }))
		for _, m := range awaited[:max(0, min(int(-delta), len(members)-int(size)))] {
			m.Leaving = v1alpha1.LeavingAutoscaler
		}
		pool.Size = size
		return nil
	}
}

// remove sends machines away, and lowers the size by as many. One that is leaving or
// gone already has been accounted for, so a call can be repeated.
func remove(nodes []*wire.Node) edit {
	return func(r *v1alpha1.Roster, pool *v1alpha1.RosterPool) error {
		named, size := map[*v1alpha1.RosterMachine]bool{}, pool.Size
		for _, node := range nodes {
			switch m := machineOf(r, node); {
			case m == nil, named[m]:
			case m.Pool != pool.Name:
				return status.Errorf(codes.InvalidArgument, "%s is no machine of the pool %s", m.Name, pool.Name)
			case !isLeaving(m):
				named[m], size = true, size-1
			// It has no place in the size, but would be kept if that rose again.
			case m.Leaving == v1alpha1.LeavingScaledDown:
				named[m] = true
			}
		}
		if size < min(pool.Autoscaling.Min, pool.Size) {
			return belowMin(pool)
		}
		for m := range named {
			m.Leaving = v1alpha1.LeavingAutoscaler
		}
		pool.Size = size
		return nil
	}
}

func belowMin(pool *v1alpha1.RosterPool) error {
	return status.Errorf(codes.FailedPrecondition, "that would take the pool %s below its min of %d", pool.Name, pool.Autoscaling.Min)
}
