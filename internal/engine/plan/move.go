package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// Move is what to do next for a step. The runner first stores Record, if there
// is one, and then does the one of Call, Blocker, Done, Yield and Again that is
// set. With none set it waits, and asks again.
type Move struct {
	Record func(*journal.Journal)
	Call   call.Call
	// Blocker ends the step unfinished.
	Blocker *Blocker
	Done    bool
	// Yield lets the other steps of the group go first.
	Yield bool
	// Again asks for another look at once.
	Again bool
	// Lock asks for the cluster's lock before Done counts, as a call would, and
	// Unlock gives it back.
	Lock, Unlock bool

	// Text says what is being done, or waited for.
	Text string
	// Obstacle is what a wait is for, if that is up to the user or the workload.
	// It is the step's blocker should the run's time end first.
	Obstacle *Blocker
	// Patient exempts a wait from the step's timeout.
	Patient bool
	// Rest, if set, is how long it is before another look can end the wait.
	Rest time.Duration

	// Attempt is to be passed to the next call of Next.
	Attempt Attempt
}

// Attempt is what one run remembers about one step. Losing it repeats a pull
// or starts a wait afresh, and nothing worse.
type Attempt struct {
	// Accepted lists the calls that succeeded, by name. The runner adds to it.
	Accepted []string
	// CanYield is set by the runner while other steps of the group are queued.
	CanYield bool

	// begun is unset for the first move, whose look leaves nothing out.
	begun bool
	look  look
	// timers holds when each wait that is still going on began.
	timers map[string]time.Time
}

// look is a set of things to observe besides a step's own machine and Node.
// Most of a step is spent waiting for that one machine, which needs none.
type look uint8

const (
	lookPeers look = 1 << iota
	lookDrain
	lookGates
	// lookNodes finds a Node that is not called what its step expects. It costs
	// much in a large cluster, so a step does not begin with it.
	lookNodes
	// lookProof opens new connections to see which keys a node has in effect.
	lookProof
	lookAll = lookPeers | lookDrain | lookGates
)

func (a Attempt) covers() look {
	if !a.begun {
		return lookAll
	}
	return a.look
}

// need declares that a decision rests on more than the step's own machine. If
// that was not observed, Next drops the decision and asks for another look.
func (v *view) need(l look) { v.needed |= l }

// elapsed returns how long a wait has gone on. It starts over after any move
// that does not ask.
func (v *view) elapsed(timer string) time.Duration {
	return v.facts.Time.Sub(v.atFirst(timer, v.facts.Time))
}

// atFirst returns what some clock showed when a wait began.
func (v *view) atFirst(timer string, now time.Time) time.Time {
	began, running := v.attempt.timers[timer]
	if !running {
		began = now
	}
	v.timers[timer] = began
	return began
}

func (v *view) accepted(c call.Call) bool { return slices.Contains(v.attempt.Accepted, c.Name()) }

func wait(format string, args ...any) Move {
	return Move{Text: "waiting for " + fmt.Sprintf(format, args...)}
}

// rest is a wait that nothing but time will end.
func rest(d time.Duration, format string, args ...any) Move {
	move := wait(format, args...)
	move.Rest = d
	return move
}

func stop(b *Blocker) Move { return Move{Blocker: b} }

// endure waits for an obstacle to go, and stops at it once patience, unless
// that is zero, has run out.
func (v *view) endure(obstacle *Blocker, patience time.Duration) Move {
	if v.elapsed(string(obstacle.Reason)) > patience && patience > 0 {
		return stop(obstacle)
	}
	return Move{Text: "waiting: " + obstacle.Detail, Obstacle: obstacle, Patient: true}
}

// also adds to what a move records, ahead of the rest.
func (m Move) also(record func(*journal.Journal)) Move {
	then := m.Record
	m.Record = func(j *journal.Journal) {
		if record(j); then != nil {
			then(j)
		}
	}
	return m
}

// Next decides the next move of a step, from facts that cover its StepScope.
func (p *Planner) Next(s Step, f *facts.Facts, j journal.Journal, a Attempt) Move {
	v := p.view(f, j, p.stepNames(s, j, a.covers()))
	v.attempt, v.partial = a, true

	move := v.next(s)
	if v.needed&^a.covers() != 0 {
		maps.Copy(v.timers, a.timers)
		move = Move{Again: true}
		// Keep what was looked at, so that needs cannot take turns for ever.
		v.needed |= a.look
	}
	a.begun, a.look, a.timers = true, v.needed, v.timers
	move.Attempt = a
	return move
}

func (v *view) next(s Step) Move {
	if blockers := v.standstill(); len(blockers) > 0 {
		return stop(blockers[0])
	}

	if s.Node == "" {
		return v.nextOnCluster(s)
	}
	switch n := v.node(s.Node); s.Action {
	case Forget:
		return Move{Done: true, Text: "forgotten", Record: func(j *journal.Journal) { delete(j.Machines, s.Node) }}
	case Remove:
		return v.remove(s, n)
	case Drain:
		return v.drainOnRequest(s, n)
	case Uncordon:
		return v.uncordonOnRequest(s)
	case RestartPods:
		return v.restartPods(s, n)
	default:
		return v.nextOn(s, n)
	}
}

// nextOnCluster decides for the steps that are about no one machine.
func (v *view) nextOnCluster(s Step) Move {
	switch s.Action {
	case PullImages:
		return v.pullImages(s)
	case UpgradeControlPlane:
		return v.upgradeControlPlane(s)
	case Migrate:
		return v.migrate(s)
	case InstallPack:
		return v.installPack(s)
	case Backup:
		return v.backUp()
	case BackupConfigs:
		return v.backUpConfigs()
	case Disarm:
		return v.disarmAlarms()
	case AwaitMachines:
		return v.awaitMachines()
	case ClearEtcd:
		return v.clearEtcd(s)
	case Tidy:
		return v.tidy()
	case EndRestore:
		return v.endRestore()
	case SaveKeys:
		return v.storeKeys(call.StageKeys, "saving the new keys", "the new keys are saved")
	case PromoteKeys:
		return v.storeKeys(call.PromoteKeys, "writing the secrets", "the secrets file has the new keys")
	case DropKeys:
		return v.storeKeys(call.DropKeys, "deleting the old keys", "the rotation is complete")
	case EndStage:
		return v.endStage(s)
	case RevokeToken:
		return v.revokeToken()
	case EndReset:
		return v.endReset()
	default:
		return v.syncManifests(s)
	}
}

// nextOn decides for the steps that need their machine to be the planned one.
func (v *view) nextOn(s Step, n *node) Move {
	switch {
	case n.stranger != nil:
		return stop(n.stranger)
	case n.machine.Identity.Conflicts(s.Machine):
		return stop(stale(s, "another machine (%s) answers for it", n.machine.Identity))
	}
	switch s.Action {
	case Configure:
		return v.configure(s, n)
	case Bootstrap:
		return v.bootstrap(s, n)
	case Join:
		return v.join(s, n)
	case AwaitReady:
		return v.awaitReady(s, n)
	case Salvage:
		return v.salvage(n)
	case Defragment:
		return v.defragment(n)
	case Recover:
		return v.recoverEtcd(s, n)
	case Rejoin:
		return v.rejoin(s, n)
	case Rekey:
		return v.rekey(s, n)
	case Reset:
		return v.reset(s, n)
	default:
		return v.converge(s, n)
	}
}

func stale(s Step, format string, args ...any) *Blocker {
	return block(ReasonPlanStale, s.Node, "Since the plan was made, %s.", fmt.Sprintf(format, args...)).fix("Plan again.")
}
