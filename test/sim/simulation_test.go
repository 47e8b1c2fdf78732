package sim

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/engine/plan"
)

var (
	seeds     = flag.Int("seeds", 40, "how many seeds to simulate")
	firstSeed = flag.Uint64("seed", 1, "the first seed; with -seeds 1, replays it")
)

// tally counts what the seeds came across.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(kind string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[kind]++
}

// TestSimulation takes a random cluster through a random edit under random
// faults, for each seed.
func TestSimulation(t *testing.T) {
	seen := &tally{counts: map[string]int{}}
	var failed atomic.Bool
	t.Run("seed", func(t *testing.T) {
		for i := range *seeds {
			seed := *firstSeed + uint64(i)
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				// One failing seed is enough to work on.
				if failed.Load() {
					return
				}
				t.Cleanup(func() {
					if t.Failed() {
						failed.Store(true)
						t.Logf("to replay: go test ./test/sim -run TestSimulation -seeds 1 -seed %d", seed)
					}
				})
				simulate(t, seed, seen)
			})
		}
	})
	// Fewer seeds cannot be expected to meet everything.
	if *seeds < 500 || t.Failed() {
		return
	}

	for _, kind := range slices.Sorted(maps.Keys(seen.counts)) {
		t.Logf("%6d %s", seen.counts[kind], kind)
	}
	kinds := []string{"no fault", "kill", "another laptop", "blocked"}
	for _, fault := range faultKinds {
		kinds = append(kinds, "fault "+fault)
	}
	// Its clusters have Talos control planes and no pack. test/e2e takes these steps, without random faults.
	beyond := []plan.Action{plan.UpgradeControlPlane, plan.Migrate, plan.InstallPack}
	for _, action := range plan.Actions() {
		if !slices.Contains(beyond, action) {
			kinds = append(kinds, "step "+string(action))
		}
	}
	for _, kind := range kinds {
		if seen.counts[kind] == 0 {
			t.Errorf("no seed came across: %s", kind)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		seen := &tally{counts: map[string]int{}}
		if diff := cmp.Diff(simulate(t, seed, seen), simulate(t, seed, seen)); diff != "" {
			t.Errorf("seed %d:\n%s", seed, diff)
		}
	}
}

// simulate runs one seed, and returns every write call that a machine served.
func simulate(t *testing.T, seed uint64, seen *tally) (trace []string) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	s := randomShape(random)
	s.seed = seed

	scenario(t, s, func(r *rig) {
		sim := &simulation{rig: r, random: random, seen: seen}
		r.logf("SHAPE %+v", s)
		switch random.IntN(10) {
		case 0:
			// The faults strike while the cluster forms.
		case 1:
			sim.count(r.converge())
			sim.edit()
		default:
			r.adopt()
			sim.edit()
		}
		if random.IntN(8) == 0 {
			seen.add("no fault")
			sim.count(r.converge(sim.flags...))
		} else {
			sim.endure()
			sim.recover()
		}
		sim.conclude()

		for _, call := range r.sandbox.Report(t).Writes() {
			trace = append(trace, fmt.Sprint(call.Time.UTC().Format("15:04:05.000000"), " ", r.nameOf(call), " ", call.Method))
		}
	})
	return trace
}

// simulation is the state of one seed.
type simulation struct {
	*rig

	random *rand.Rand
	seen   *tally
	// flags are those of the runs, and after what is left to do once they succeed.
	flags []string
	after []func()
	// finished is set once a run has converged.
	finished bool
	weather  weather
}

func (s *simulation) count(o outcome) {
	for _, step := range o.done {
		s.seen.add("step " + string(step.Action))
	}
}

// endure runs under faults, killed up to three times. The last run must end
// converged, or at a blocker that says why.
func (s *simulation) endure() {
	s.forecast()
	for kills := s.random.IntN(4); ; kills-- {
		fatal := nth(s.random.IntN(50))
		if kills == 0 {
			fatal = func(string) bool { return false }
		}
		at, o := s.runUntil(fatal, s.flags...)
		s.count(o)
		// The referee excuses these wipes only once it sees what they were for.
		if action := s.options(s.flags).Request.Action; action != plan.Restore && action != plan.Reset {
			s.expectFairPlay()
		}
		if at == "" {
			s.judge(o)
			return
		}

		s.seen.add("kill")
		// The only record of a cluster that is still forming is the laptop's.
		if s.random.IntN(3) == 0 && s.weather.formed {
			s.seen.add("another laptop")
			s.laptop = newLaptop()
		}
	}
}

func (s *simulation) judge(o outcome) {
	if o.err != nil {
		s.t.Fatalf("the run ended with an error rather than a blocker: %v", o.err)
	}
	for _, b := range o.blockers {
		if b.Detail == "" || b.Fix == "" {
			s.t.Fatalf("a blocker does not name its cause: %+v", b)
		}
	}
	if s.finished = o.converged(); !s.finished {
		s.seen.add("blocked")
	} else if node := s.weather.fallback; node != "" && slices.Contains(s.calls("Upgrade"), node) {
		s.t.Fatalf("%s fell back, and the rollout went on as if it had not", node)
	}
}

// recover heals every fault, after which the cluster must converge.
func (s *simulation) recover() {
	s.heal()
	s.settle()
	// What a run has finished must need no other, which conclude checks.
	if s.finished {
		return
	}
	flags := append(slices.Clone(s.flags), "allow retry")
	o := s.run(s.t.Context(), flags...)
	// Only a wipe cures a learner whose etcd an outage has restarted.
	for _, b := range o.blockers {
		if b.Reason == plan.ReasonStuckLearner && slices.ContainsFunc(s.weather.outages, func(out *outage) bool { return out.on }) {
			s.seen.add("stuck learner")
			s.count(s.run(s.t.Context(), "replace "+b.Node, "allow wipe="+b.Node))
			o = s.run(s.t.Context(), flags...)
		}
	}
	if s.count(o); !o.converged() {
		s.t.Fatalf("not converged once healed: %v %+v", o.err, o.blockers)
	}
}

func (s *simulation) conclude() {
	for _, step := range s.after {
		step()
	}
	// Carrying out a request plans nothing else.
	if len(s.after) > 0 || s.options(s.flags).Request.Action != "" {
		s.count(s.converge("allow retry"))
	}
	time.Sleep(30 * time.Second)
	s.expectAsDeclared()
}
