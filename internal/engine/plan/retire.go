package plan

import "lemnos.dev/lemnos/internal/engine/journal"

// retirement is the removal of a VM. It makes no call to the machine, which is
// deleted afterwards, and only then loses its Node.
func (v *view) retirement(s Step, n *node, consent bool) (Step, *Blocker) {
	if n.declared {
		return s, block(ReasonUnsupportedChange, n.Name, "It is a VM, which would come back from a wipe with the config that it was made with.").
			fix("Drain it, and delete it at its backend. Its pool then makes another.")
	}
	s.Cost, s.Reason = CostDataLoss, s.Reason+" It is drained, and then its VM is deleted with its disk."
	if !consent {
		return s, block(ReasonNeedsWipe, n.Name, "%s", s.Reason).fix("Allow that.").unless(AllowWipe)
	}
	return v.brief(s, n), nil
}

func (v *view) retire(s Step, n *node) Move {
	k := v.facts.Kubernetes
	if !k.Reachable {
		return wait("%s, to drain it", lacksKubernetes)
	}
	text := "drained, for its VM to be deleted"
	if node, exists := k.Nodes[s.NodeName]; !exists || node.Silent {
		text = "its Node is down, so its VM is deleted without a drain"
	} else {
		if !v.underWay(s, n) {
			if move, open := v.gatesBefore(s, n); !open {
				return move
			}
		}
		if move, drained := v.drainToLeave(s, n); !drained {
			return move
		}
	}
	return Move{Done: true, Text: text}.also(edit(n, func(record *journal.Machine) {
		record.Retired, record.Pending, record.Failed = true, journal.Pending{}, journal.Pending{}
	}))
}
