package roster

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// IsCondemned reports whether a Host has failed its health check, and waits for a substitute.
func IsCondemned(m *v1alpha1.RosterMachine) bool {
	return m.Problem != nil && m.Problem.Reason == v1alpha1.ReasonUnhealthy
}

// CheckHealth gives up on the machines that have been down for too long, or says why
// it holds still. The roster must have just been brought up to date with the Nodes, and
// no time before since counts against a machine.
func (g *Group) CheckHealth(r *v1alpha1.Roster, since, now time.Time) *v1alpha1.Problem {
	check := g.HealthCheck
	if check == nil {
		return nil
	}
	// The spec has been checked.
	startup, _ := time.ParseDuration(cmp.Or(check.NodeStartupTimeout, "20m"))
	patience, _ := time.ParseDuration(cmp.Or(check.UnhealthyTimeout, "5m"))

	longer := func(than time.Duration, from *metav1.Time) bool {
		return from != nil && min(now.Sub(from.Time), now.Sub(since)) > than
	}

	var overdue []*v1alpha1.RosterMachine
	unhealthy := 0
	for _, m := range r.MachinesOf(g.Name) {
		late := Boots(m) && !m.Worked && longer(startup, m.RequestedAt)
		switch {
		case m.Leaving == v1alpha1.LeavingUnhealthy && Boots(m):
			unhealthy++
		case m.Leaving != "" || m.Discarded:
		case late, longer(patience, m.UnreadySince):
			unhealthy, overdue = unhealthy+1, append(overdue, m)
		// Those that failed a moment later belong to the same outage.
		case m.UnreadySince != nil:
			unhealthy++
		}
	}
	if most := share(check.MaxUnhealthy, "40%", g.Size(r), true); unhealthy > most {
		return &v1alpha1.Problem{
			Reason:  v1alpha1.ReasonTooManyUnhealthy,
			Message: fmt.Sprintf("%d machines are unhealthy, and healthCheck.maxUnhealthy is %d, so none is replaced. Look for a common cause.", unhealthy, most),
		}
	}
	for _, m := range overdue {
		if Boots(m) {
			m.Leaving = v1alpha1.LeavingUnhealthy
		} else {
			m.Problem = &v1alpha1.Problem{Reason: v1alpha1.ReasonUnhealthy, Message: "Its Node stays down, so it is removed once another Host has taken its place."}
		}
	}
	return nil
}
