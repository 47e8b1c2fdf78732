package plan

import (
	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// Preflight returns the call that asks each node whether it would accept its
// edited config, so that none gets a change that another rejects. It is nil
// unless several nodes are edited.
func (p *Planner) Preflight(plan *Plan, f *facts.Facts, j journal.Journal) call.Each {
	v := p.view(f, j, p.names(j, false))
	var checks call.Each
	for _, s := range plan.Steps {
		// Asking would keep a config that is on trial from undoing itself.
		if n := v.node(s.Node); s.Edits && s.Action.rolling() && n.configured() && !n.record.Pending.Tried {
			if config, b := v.render(n, s.Versions); b == nil {
				checks = append(checks, call.ApplyConfig{Target: call.To(n.machine), Config: config, Mode: call.Check})
			}
		}
	}
	if len(checks) < 2 {
		return nil
	}
	return checks
}
