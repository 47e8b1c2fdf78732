package sim

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/run"
)

var faultKinds = []string{"lose-reply", "hang", "fail", "power-off", "blackhole", "stop-etcd", "upgrade-fallback", "install-fails", "budget"}

var writeMethods = []string{
	"ApplyConfiguration", "ApplyConfiguration", "Bootstrap", "Upgrade", "Upgrade", "Reboot", "Reset", "ImagePull",
	"EtcdLeaveCluster", "EtcdRemoveMemberByID", "EtcdForfeitLeadership", "EtcdSnapshot", "EtcdRecover", "EtcdDefragment",
}

// weather is the faults of one seed.
type weather struct {
	// formed is set if the cluster existed before the faults began.
	formed bool
	// readOnly is set if Kubernetes cannot be counted on to take a workload.
	readOnly bool
	// lost is the node whose disk the edit has blanked.
	lost string
	// fallback is the node that its next upgrade leaves on the old Talos, by the fault fallbackBy.
	fallback, fallbackBy string
	budget               bool
	// traps are the faults that wait for a call.
	traps []trap

	mu      sync.Mutex
	outages []*outage
	// calm is when the last call that stops an etcd member has surely done so.
	calm time.Time
}

type trap struct {
	fault, node, method string
	// before counts the calls that had been served when it was set.
	before int
}

// outage is a fault that takes a machine or its etcd down for a time.
type outage struct {
	fault, node string
	from        time.Time
	length      time.Duration
	on, over    bool
}

// forecast picks up to three faults.
func (s *simulation) forecast() {
	w, names := &s.weather, slices.Sorted(maps.Keys(s.hosts))
	for range 1 + s.random.IntN(3) {
		switch fault, node := pick(s.random, faultKinds...), pick(s.random, names...); fault {
		case "lose-reply", "hang", "fail":
			method := pick(s.random, writeMethods...)
			w.traps = append(w.traps, trap{fault, node, method, len(s.sandbox.Report(s.t).Calls)})
			s.fault(node, fault, method)
		case "upgrade-fallback", "install-fails":
			// Healing one fault on a machine heals them all, so this one goes alone.
			if w.fallback == "" && len(w.outages) == 0 && !slices.Contains(s.calls("Upgrade"), node) {
				w.fallback, w.fallbackBy = node, fault
				s.fault(node, fault)
			}
		case "budget":
			if w.formed && !w.readOnly && !w.budget && node != w.lost && slices.Contains(slices.Collect(maps.Keys(s.nodes())), node) {
				w.budget = true
				s.deploy("db", node, 1, 1)
			}
		default:
			if node != w.fallback && (fault != "stop-etcd" || node[0] == 'c') {
				w.outages = append(w.outages, &outage{
					fault: fault, node: node, from: time.Now().Add(time.Duration(s.random.IntN(90)) * time.Second),
					length: pick(s.random, 5*time.Second, 40*time.Second, 40*time.Second, 3*time.Minute, 10*time.Hour),
				})
			}
		}
	}
	s.intercept = func(e *engine.Engine) {
		e.Observer, e.Caller = stormyObserver{e.Observer, s}, watchedCaller{e.Caller, w}
	}
}

// stormyObserver begins and ends outages just before a look. One that began
// between a look and the call that rests on it, or before that call had taken
// effect, could cost quorum through no fault of any caller.
type stormyObserver struct {
	run.Observer

	s *simulation
}

func (o stormyObserver) Observe(ctx context.Context, scope facts.Scope) *facts.Facts {
	w, now := &o.s.weather, time.Now()
	var due []*outage
	w.mu.Lock()
	for _, out := range w.outages {
		switch {
		case !out.on && !now.Before(out.from) && (out.node[0] == 'w' || now.After(w.calm)):
			out.on, out.from, due = true, now, append(due, out)
		case out.on && !out.over && now.Sub(out.from) > out.length:
			out.over, due = true, append(due, out)
		}
	}
	w.mu.Unlock()

	for _, out := range due {
		if out.over {
			o.s.fault(out.node, "heal")
		} else {
			o.s.seen.add("fault " + out.fault)
			o.s.fault(out.node, out.fault)
		}
	}
	return o.Observer.Observe(ctx, scope)
}

type watchedCaller struct {
	run.Caller

	w *weather
}

func (c watchedCaller) Do(ctx context.Context, request call.Call) error {
	switch request.(type) {
	case call.Upgrade, call.Reboot, call.Rollback, call.Reset, call.Each:
		c.w.mu.Lock()
		c.w.calm = time.Now().Add(5 * time.Second)
		c.w.mu.Unlock()
	}
	return c.Caller.Do(ctx, request)
}

// heal counts the faults that struck, and ends them all.
func (s *simulation) heal() {
	w, calls := &s.weather, s.sandbox.Report(s.t).Calls
	for _, t := range w.traps {
		for _, c := range calls[t.before:] {
			if c.Method == t.method && c.Host == s.hosts[t.node] {
				s.seen.add("fault " + t.fault)
				break
			}
		}
	}
	if w.fallback != "" && slices.Contains(s.calls("Upgrade"), w.fallback) {
		s.seen.add("fault " + w.fallbackBy)
	}

	s.intercept = nil
	for _, name := range slices.Sorted(maps.Keys(s.hosts)) {
		s.fault(name, "heal")
	}
	if w.budget {
		if slices.ContainsFunc(s.log, func(line string) bool { return strings.Contains(line, "budget default/db") }) {
			s.seen.add("fault budget")
		}
		s.settle()
		s.dropBudget()
	}
}
