//go:build soak

package e2e

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const fullSoak = 30 * time.Minute

var (
	soakLength = flag.Duration("soak-length", fullSoak, "how long TestSoak lasts, from when its clusters have formed until the last healing")
	soakSeed   = flag.Uint64("soak-seed", 0, "decides what it draws, but not what each act meets; 0 picks one")
)

// TestSoak gives two managers random edits and faults, and expects them to end in order.
//
// A process that restarts forgets what it has leaked, and a manager restarts when the API
// server is away for longer than it may hold its Lease. So after the first third only the
// shard's manager and the Jobs are killed. The main manager warms up, and is then weighed
// at rest, and again at the end with the same clusters.
func TestSoak(t *testing.T) {
	seed := cmp.Or(*soakSeed, rand.Uint64N(1e9)+1)
	t.Logf("-soak-seed %d -soak-length %s", seed, *soakLength)
	s := newSoak(t, seed)
	s.settle(t)

	all := s.acts()
	sparing := slices.DeleteFunc(slices.Clone(all), func(a soakAct) bool { return a.endsMainManager })
	began := time.Now()
	s.play(t, all, began.Add(*soakLength/3))
	s.play(t, sparing, began.Add(*soakLength*2/5))
	s.settle(t)
	early := s.weigh(t)
	s.play(t, sparing, began.Add(*soakLength))
	s.settle(t)
	s.expectNoGrowth(t, early, s.weigh(t))

	for _, c := range s.clusters {
		s.expectLastSpec(t, c)
	}
	report := s.sandbox.Report(t)
	if len(report.Violations) > 0 {
		t.Errorf("the referee reports %+v", report.Violations)
	}
	for _, a := range all {
		if t.Logf("%4d × %s", s.done[a.name], a.name); s.done[a.name] == 0 && *soakLength >= fullSoak {
			t.Errorf("there was no %s", a.name)
		}
	}
	t.Logf("%d violations in %d write calls; %d retry consents; requests: %v", len(report.Violations), len(report.Writes()), s.retries, s.requestEnds)
	s.logRuns(t)
}

// play deals acts from a shuffled deck, a few seconds apart. One that finds nothing to act on is passed over.
func (s *soak) play(t *testing.T, acts []soakAct, until time.Time) {
	var deck []soakAct
	for time.Now().Before(until) {
		if len(deck) == 0 {
			for _, a := range acts {
				deck = append(deck, slices.Repeat([]soakAct{a}, a.cards)...)
			}
			s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		a := deck[0]
		deck = deck[1:]
		s.heal(t, time.Now())
		s.followRuns(t)
		if what := a.do(t); what != "" {
			s.done[a.name]++
			s.note(t, "%s: %s", a.name, what)
			time.Sleep(s.between(2*time.Second, 6*time.Second))
		}
	}
}
