//go:build soak

package e2e

import (
	"context"
	"math"
	"testing"
	"time"
)

// A leak of one goroutine, or of 20 KiB, for each run would exceed these in a soak of full length.
const goroutineSlack, heapSlackMiB = 5, 2

// weight is what the main manager holds at rest.
type weight struct {
	pid                               int
	goroutines, heapMiB, anonymousMiB float64
}

// weigh takes the least of many readings, since a routine look may be under way in any one. The live heap is
// known only as of the last collection, so it reads on until its own garbage has caused three.
func (s *soak) weigh(t *testing.T) weight {
	w := weight{pid: s.sandbox.PodPID(t, system, s.m.leader(t)), goroutines: math.Inf(1), heapMiB: math.Inf(1)}
	const collections = "go_gc_duration_seconds_count"
	began, first := time.Now(), seriesIn(t, s.m.fetch(t, "8080", "/metrics"), collections)
	s.m.until(t, "the manager to collect its garbage", func(context.Context) bool {
		page := s.m.fetch(t, "8080", "/metrics")
		w.goroutines = min(w.goroutines, seriesIn(t, page, "go_goroutines"))
		w.heapMiB = min(w.heapMiB, seriesIn(t, page, "go_gc_heap_live_bytes")/(1<<20))
		return seriesIn(t, page, collections) >= first+3 && time.Since(began) > 10*time.Second
	})
	w.anonymousMiB = anonymousMiB(w.pid)
	s.note(t, "the main manager has %.0f goroutines, %.1f MiB of live heap and %.1f MiB of anonymous memory", w.goroutines, w.heapMiB, w.anonymousMiB)
	return w
}

// expectNoGrowth leaves the anonymous memory aside, since that depends on when Go last gave pages back.
func (s *soak) expectNoGrowth(t *testing.T, early, late weight) {
	switch {
	case early.pid != late.pid:
		t.Error("the main manager has restarted by itself, so its growth is unknown")
	case late.goroutines > early.goroutines+goroutineSlack, late.heapMiB > early.heapMiB+heapSlackMiB:
		t.Errorf("the main manager has grown from %+v to %+v", early, late)
	}
}
