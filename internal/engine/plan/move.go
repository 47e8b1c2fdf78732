package plan

import (
	"fmt"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// Move is what to do next for a step. The runner first stores Record, if there
// is one, and then does the one other thing that is set. With nothing else
// set it waits, and asks again.
type Move struct {
	Record func(*journal.Journal)
	Call   call.Call
	// Blocker ends the step unfinished.
	Blocker *Blocker
	Done    bool
	// Text says what is being done, or waited for.
	Text string
}

func wait(format string, args ...any) Move {
	return Move{Text: "waiting for " + fmt.Sprintf(format, args...)}
}

func stop(b *Blocker) Move { return Move{Blocker: b} }

// StepScope says what Next needs observed for a step.
func (p *Planner) StepScope(s Step, j journal.Journal) facts.Scope {
	scope := facts.Scope{Addresses: p.addresses(j, p.stepNames(s, j)), Kubernetes: true}
	// The name of a Node is known beforehand only for a name without dots.
	if n := (node{Node: p.declared[s.Node], machine: &facts.Machine{}}); n.nodeName() == s.Node {
		scope.Node = s.Node
	}
	return scope
}

// stepNames lists the nodes whose state decides a step.
func (p *Planner) stepNames(s Step, j journal.Journal) []string {
	switch {
	case s.Action == Configure || s.Action == Bootstrap:
		return p.names(j, false)
	case p.declared[s.Node].Role == cluster.ControlPlane:
		return p.names(j, true)
	}
	return []string{s.Node}
}

// Next decides the next move of a step from facts that cover its StepScope.
// Began is when the runner took the step up.
func (p *Planner) Next(s Step, f *facts.Facts, j journal.Journal, began time.Time) Move {
	return p.view(f, j, p.stepNames(s, j)).next(s, began)
}

func (v *view) next(s Step, began time.Time) Move {
	if blockers := v.standstill(); len(blockers) > 0 {
		return stop(blockers[0])
	}
	n := v.node(s.Node)
	if n.stranger != nil {
		return stop(n.stranger)
	}
	if n.machine.Identity.Conflicts(s.Machine) {
		return stop(stale(s, "another machine (%s) answers for it", n.machine.Identity))
	}

	switch s.Action {
	case Configure:
		return v.configure(s, n)
	case Bootstrap:
		return v.bootstrap(s, n, began)
	case Join:
		return v.join(s, n)
	case AwaitReady:
		return v.awaitReady(s, n)
	case UpdateConfig:
		return v.update(s, n)
	}
	return stop(stale(s, "this release does not know the action %q", s.Action))
}

func stale(s Step, format string, args ...any) *Blocker {
	return block(ReasonPlanStale, s.Node, "Since the plan was made, %s.", fmt.Sprintf(format, args...)).fix("Plan again.")
}

// send returns the move that journals a call and then makes it.
func (v *view) send(s Step, n *node, c call.Call, text string) Move {
	m, now := n.machine, v.facts.Time
	return Move{Call: c, Text: text, Record: func(j *journal.Journal) {
		j.Cluster = v.digest
		j.Edit(n.Name, func(record *journal.Machine) {
			if m.State == facts.Maintenance {
				*record = journal.Machine{Member: record.Member}
			}
			// The config of a step that never finished is still ours, not drift.
			if m.Config != nil && m.Config.Hash() == record.Pending.Config {
				record.Applied = record.Pending.Config
			}
			record.Identity, record.ControlPlane = m.Identity, n.controlPlane()
			record.Address = n.Address
			record.Pending = journal.Pending{
				Action: string(s.Action), Versions: s.Versions, Config: s.To,
				Call: c.Name(), Sent: now, Restarts: s.Cost == CostRestart,
			}
		})
	}}
}

// finish returns the move that records a node as it is and ends the step.
func (v *view) finish(n *node, text string, joined bool) Move {
	return Move{Done: true, Text: text, Record: func(j *journal.Journal) {
		j.Cluster = v.digest
		j.Edit(n.Name, func(record *journal.Machine) {
			v.remember(n, record)
			record.Joined, record.Pending = record.Joined || joined, journal.Pending{}
		})
	}}
}

// remember records a configured machine whose config is known to be ours.
func (v *view) remember(n *node, record *journal.Machine) {
	m := n.machine
	record.Identity, record.Address, record.ControlPlane = m.Identity, m.Address, n.controlPlane()
	record.Applied = m.Config.Hash()
	if v.etcd.votes(n) {
		record.Member = m.Etcd.ID
	}
	if m.Config != nil && (record.Pending.Call == firstConfig || misplaced(n, m.Config) == nil) {
		record.InstallTarget = m.Config.InstallTarget()
	}
}

var firstConfig = call.ApplyConfig{Mode: call.First}.Name()

// also adds to what a move records.
func (m Move) also(record func(*journal.Journal)) Move {
	records := slices.DeleteFunc([]func(*journal.Journal){record, m.Record}, func(r func(*journal.Journal)) bool { return r == nil })
	m.Record = func(j *journal.Journal) {
		for _, r := range records {
			r(j)
		}
	}
	return m
}

// Failed returns the record of a step that began and did not come good. It
// holds a rollout; a machine that is only slow to join holds nothing.
func Failed(s Step, cause string) func(*journal.Journal) {
	return func(j *journal.Journal) {
		if record := j.Machines[s.Node]; record.Pending.Open() && s.Action == UpdateConfig {
			j.Edit(s.Node, func(record *journal.Machine) { record.Pending.Failure = cause })
		}
	}
}
