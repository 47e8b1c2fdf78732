package pools

import (
	"cmp"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/roster"
)

const (
	// soon is the least time between two looks.
	soon = time.Second
	// nodesEvery is the most between two looks at the Nodes of a pool with a health check.
	nodesEvery = 10 * time.Second
	// listsEvery is how often at most a site is listed while some machine there is not as it should
	// be. A cloud's allowance is shared, and on Hetzner is one request a second.
	listsEvery = 15 * time.Second
)

// pace spares a cluster's backends. It is in memory, and losing it costs a few calls.
type pace struct {
	// listed is by site, and holds by site or pool.
	listed map[string]time.Time
	holds  map[string]hold
	// judgingSince is when the health checks last held still, and discardedAt when a machine was last given up.
	judgingSince, discardedAt time.Time
}

// hold keeps a call that has failed from being made again at once, unless what it was made with has changed.
type hold struct {
	until    time.Time
	failures int
	basis    string
}

func (p *pace) isHeld(key, basis string) bool {
	h := p.holds[key]
	return time.Now().Before(h.until) && (h.basis == "" || h.basis == basis)
}

// note takes the result of a call.
func (p *pace) note(key, basis string, err error) {
	if err == nil {
		delete(p.holds, key)
		return
	}
	h := hold{failures: p.holds[key].failures + 1, basis: basis}
	h.until = time.Now().Add(min(executor.Backoff(h.failures+1), time.Minute))
	if limit, ok := errors.AsType[*backend.RateLimitError](err); ok {
		h = hold{until: time.Now().Add(min(max(limit.Wait, soon), time.Hour))}
	}
	p.put(key, h)
}

func (p *pace) put(key string, h hold) {
	if p.holds == nil {
		p.holds = map[string]hold{}
	}
	p.holds[key] = h
}

func (p *pace) noteListed(site string) {
	if p.listed == nil {
		p.listed = map[string]time.Time{}
	}
	p.listed[site] = time.Now()
}

// listPeriod returns how old a site's list may be.
func (t *turn) listPeriod(site *v1alpha1.Site) time.Duration {
	if site.ID == roster.HostsSite || !site.Surveyed || site.Problem != nil {
		return 0
	}
	period, total := min(t.Interval, max(t.concern(), listsEvery)), 0
	for _, m := range t.machines() {
		if m.Site != site.ID || m.RequestedAt == nil {
			continue
		}
		switch total++; {
		case m.Discarded:
			period = min(period, t.Poll(t.pace.discardedAt))
		case m.Address == "":
			period = min(period, t.Poll(m.RequestedAt.Time))
		case !roster.Works(m), m.State == v1alpha1.MachineCreating:
			period = min(period, max(t.Poll(cmp.Or(m.UnreadySince, m.RequestedAt).Time), listsEvery))
		}
	}
	// A page has 50 machines.
	return max(period, time.Duration(total/25)*soon)
}

// concern is how often to look while the cluster says that some machine does not work.
func (t *turn) concern() time.Duration {
	status := t.tc.Status
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil && status.ReadyMachines < status.MachineCount {
		return t.Poll(ready.LastTransitionTime.Time)
	}
	return t.Interval
}

// next returns when the following turn is due, should nothing happen until then.
func (t *turn) next() time.Duration {
	next := t.concern()
	if t.moved {
		return soon / 10
	}
	for i := range t.declared.Groups {
		g := &t.declared.Groups[i]
		if g.HealthCheck != nil {
			next = min(next, nodesEvery)
		}
		if len(roster.Members(t.roster, g.Name)) != g.Size(t.roster) {
			next = min(next, listsEvery)
		}
	}
	for _, m := range t.machines() {
		switch g := t.groupOf(m); {
		case m.Discarded:
			next = min(next, t.Poll(t.pace.discardedAt)/2)
		case m.Leaving != "" && !t.wasLeaving(m):
			next = min(next, soon)
		case m.RequestedAt != nil && !m.Worked:
			next = min(next, max(time.Since(m.RequestedAt.Time)/30, soon), time.Minute)
		case m.Leaving != "", !roster.Works(m), g != nil && g.Replaces() && g.IsOutdated(m):
			next = min(next, nodesEvery)
		}
	}
	for _, h := range t.pace.holds {
		if wait := time.Until(h.until); wait > 0 {
			next = min(next, wait)
		}
	}
	return next
}
