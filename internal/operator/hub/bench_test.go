package hub

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/spool"
	"lemnos.dev/lemnos/internal/agent/uplink"
	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/signing"
)

// BenchmarkDrift measures from an edit in a cluster to its DriftSignal on management.
func BenchmarkDrift(b *testing.B) {
	r := newRig(b, 5*time.Minute)
	prod := r.addTenant(b, v1alpha1.TalosClusterStatus{Phase: v1alpha1.ClusterRunning})
	digest := r.addPack(b, prod.tc, "web").Spec.Digest
	prod.apply(b, digest)
	r.start(b)
	r.awaitAgent(b, "prod", "PacksVerified=Verified")
	var worst time.Duration
	for b.Loop() {
		for range 10 {
			began := time.Now()
			prod.edit(b, "{data: {colour: red}}")
			r.awaitSignal(b, "prod.web", "changed")
			worst = max(worst, time.Since(began))
			prod.apply(b, digest)
			r.awaitSignal(b, "prod.web", "no signal")
		}
	}
	if b.ReportMetric(worst.Seconds(), "worst-s"); worst > 5*time.Second {
		b.Errorf("drift took %v to be signalled", worst)
	}
}

// BenchmarkFleet has 1,000 of the agent's own stream clients, each of a cluster with one pack.
func BenchmarkFleet(b *testing.B) {
	const agents = 1000
	r := newRig(b, 5*time.Minute)
	// The chart always sets one, and this is what the manual advises for such a fleet.
	b.Setenv("GOMEMLIMIT", "200MiB")
	r.start(b)
	var (
		running sync.WaitGroup
		// A stream counts once it has been sent a document in the present round.
		round, served atomic.Int64
		uplinks       []*uplink.Uplink
	)
	round.Store(1)
	for i := range agents {
		tc := r.addEnrolled(b, fmt.Sprint("c", i))
		r.addPack(b, tc, "web")
		e, seen := r.enrolment(b, identityOf(tc), time.Hour), int64(0)
		s, err := spool.Open(b.TempDir())
		must(b, err)
		must(b, s.Add("Started", "", ""))
		u := uplink.New(uplink.Options{
			Enrolment: func() (protocol.Enrolment, error) { return e, nil }, Hello: hello(0).GetHello, Spool: s, Log: slog.New(slog.DiscardHandler),
			Receive: func(signing.Document) {
				if now := round.Load(); seen != now {
					seen = now
					served.Add(1)
				}
			},
		})
		u.Report(&wire.Report{Packs: []*wire.PackDrift{{Name: "web", Judged: true}}, NodeVersions: []string{"3 with kubelet v1.34.3 on Talos (v1.12.6)"}})
		uplinks = append(uplinks, u)
	}
	ctx, stop := context.WithCancel(b.Context())
	defer running.Wait()
	defer stop()
	for _, u := range uplinks {
		running.Go(func() { u.Run(ctx) })
	}
	// settle returns how long it took until all were served, and the hub's peak memory in MiB a heartbeat later.
	settle := func(since time.Time) (time.Duration, float64) {
		for served.Load() < agents*round.Load() {
			if time.Sleep(50 * time.Millisecond); time.Since(since) > 5*time.Minute {
				b.Fatalf("%d streams are missing", agents*round.Load()-served.Load())
			}
		}
		took := time.Since(since)
		time.Sleep(protocol.Heartbeat)
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.process.Process.Pid))
		must(b, err)
		var peak float64
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(rest, &peak)
		must(b, err)
		return took, peak / 1024
	}
	_, peak := settle(time.Now())
	var worst time.Duration
	for b.Loop() {
		killed := time.Now()
		r.kill()
		round.Add(1)
		r.start(b)
		took, again := settle(killed)
		worst, peak = max(worst, took), max(peak, again)
	}
	b.ReportMetric(peak, "peak-MiB")
	if b.ReportMetric(worst.Seconds(), "reconnect-s"); worst > 30*time.Second || peak > 256 {
		b.Errorf("the hub took %.0f MiB, and all were back after %v", peak, worst)
	}
}
