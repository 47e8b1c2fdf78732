package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
)

// relapse is how long a cleared alarm gets to come back. The kubelets' heartbeats
// are the writes that would raise it.
const relapse = 12 * time.Second

// alarms returns those that any member knows of.
func (v *view) alarms() (alarms []facts.Alarm) {
	for _, n := range v.nodes {
		for _, a := range n.machine.Etcd.Alarms {
			if !slices.Contains(alarms, a) {
				alarms = append(alarms, a)
			}
		}
	}
	return alarms
}

func (v *view) alarmed(kind string) bool {
	return slices.ContainsFunc(v.alarms(), func(a facts.Alarm) bool { return a.Kind == kind })
}

// alarm returns a blocker if etcd has raised one. It then takes no writes, so
// no drain or upgrade could be seen through.
func (v *view) alarm() *Blocker {
	switch alarms := v.alarms(); {
	case len(alarms) == 0:
		return nil
	case v.alarmed(facts.Corrupt):
		return block(ReasonEtcdAlarm, "", "etcd has raised the alarm %s: its members' data differ.", facts.Corrupt).
			fix("Restore from a backup, or from the best of the members with `lemnos restore --from-survivors`.")
	default:
		return block(ReasonEtcdAlarm, "", "etcd has raised the alarm %s, and takes no writes.", alarms[0].Kind).fix("Run `lemnos etcd defrag`.")
	}
}

// planDefrag shrinks one member after the other, and then clears the alarm that
// their size has raised.
func (b *builder) planDefrag() {
	switch {
	case !b.etcd.hasQuorum():
		b.block(b.noQuorum())
		return
	case b.alarmed(facts.Corrupt):
		b.block(b.alarm())
		return
	}

	var steps []Step
	for _, n := range b.where(func(n *node) bool { return n.declared && n.controlPlane() && n.managed() && b.options.selects(n.Node) }) {
		if blocker := b.defragGate(n); blocker != nil {
			b.block(blocker)
			continue
		}
		s := b.newStep(Defragment, n)
		s.Reason = fmt.Sprintf("Its database takes %s, of which %s is in use.", Bytes(n.machine.Etcd.Size), Bytes(n.machine.Etcd.InUse))
		if voters, _ := b.etcd.count(); voters <= 2 {
			s.warn("etcd has no member to spare, so Kubernetes stands still meanwhile.")
		}
		s.Locking = LockIfReachable
		steps = append(steps, s)
	}
	slices.SortStableFunc(steps, func(x, y Step) int { return cmp.Compare(rank(b.leads(b.node(x.Node))), rank(b.leads(b.node(y.Node)))) })
	b.addPhase(phase{"defragment", 1, steps})

	if b.alarmed(facts.NoSpace) && len(steps) > 0 {
		s := clusterStep(Disarm, "The alarm NOSPACE lasts until it is cleared.")
		s.Locking = LockIfReachable
		b.addPhase(phase{"disarm", 1, []Step{s}})
	}
}

// defragGate returns why a member must not pause now.
func (v *view) defragGate(n *node) *Blocker {
	b := cmp.Or(n.absence(), v.quorumRisk(n, false))
	if b == nil && !v.etcd.votes(n) {
		return block(ReasonEtcdNotReady, n.Name, "Its member is not seen voting%s.", because(n.machine.Services["etcd"].Message)).fix("Repair it first.")
	}
	return b
}

func (v *view) defragment(n *node) Move {
	v.need(lookPeers)
	c, local := call.Defragment{Target: call.To(n.machine)}, n.machine.Etcd
	if !v.accepted(c) {
		if v.leads(n) && v.attempt.CanYield {
			return Move{Yield: true}
		}
		if b := v.defragGate(n); b != nil {
			return v.endure(b, etcdPatience)
		}
		return Move{Call: c, Text: "defragmenting"}
	}

	// A member that has caught up is behind only by the writes between two reads.
	const inFlight = 1000
	switch leader := v.etcd.voting[v.etcd.leader]; {
	case !v.etcd.votes(n) || !n.machine.Services["etcd"].Healthy:
		return wait("its member to be healthy%s", because(n.machine.Services["etcd"].Message))
	case leader != nil && local.RaftIndex+inFlight < leader.machine.Etcd.RaftIndex:
		return wait("its member to catch up")
	}
	return Move{Done: true, Text: "its database takes " + Bytes(local.Size).String()}
}

func (v *view) disarmAlarms() Move {
	switch {
	case v.alarmed(facts.Corrupt):
		// Talos clears all alarms or none.
		return stop(v.alarm())
	case !v.etcd.hasQuorum():
		return v.endure(v.noQuorum(), etcdPatience)
	case v.alarmed(facts.NoSpace) && !v.accepted(call.Disarm{}):
		return Move{Call: call.Disarm{Target: call.To(v.survivor().machine)}, Text: "clearing the alarm"}
	case v.alarmed(facts.NoSpace):
		return v.endure(block(ReasonEtcdAlarm, "", "The alarm NOSPACE has come back, so the space is really in use.").
			fix("Raise quota-backend-bytes in cluster.etcd.extraArgs, and apply it to each control plane with --node NAME --skip drain=NAME."), lag)
	case v.elapsed("relapse") < relapse:
		return rest(relapse-v.elapsed("relapse"), "the alarm to stay away")
	}
	return Move{Done: true, Text: "etcd takes writes again"}
}
