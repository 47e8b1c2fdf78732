package e2e

import (
	"context"
	"flag"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

var (
	fleetSize     = flag.Int("fleet-clusters", 100, "how many clusters BenchmarkFleet grows to")
	fleetBoot     = flag.Duration("fleet-boot", 30*time.Second, "how long each of their machines takes to boot")
	fleetInterval = flag.Duration("fleet-interval", time.Minute, "the manager's reconcileInterval while the fleet is idle; more than 30s")
)

// chartDefaults are those that the figures depend on.
type chartDefaults struct {
	MaxRuns           int             `json:"maxRuns"`
	ReconcileInterval metav1.Duration `json:"reconcileInterval"`
}

// measuredFleet has a method for each stage of the benchmark.
type measuredFleet struct {
	*fleet
	chartDefaults
}

// BenchmarkFleet grows one fleet and measures it in stages, each of which needs those
// before it. It fails on memory and on needless writes, and only reports times. It takes -benchtime 1x.
func BenchmarkFleet(b *testing.B) {
	f := &measuredFleet{fleet: newFleet(b, *fleetSize, *fleetBoot)}
	values, err := os.ReadFile("../../charts/lemnos/values.yaml")
	check(b, err)
	check(b, yaml.Unmarshal(values, &f.chartDefaults))

	stage := func(name string, measure func(*testing.B)) {
		if !b.Run(name, func(b *testing.B) {
			if b.N > 1 {
				b.Fatal("a stage cannot be repeated; give -benchtime 1x")
			}
			b.ReportMetric(0, "ns/op")
			measure(b)
		}) {
			b.FailNow()
		}
	}
	stage("first", f.growTo(min(10, *fleetSize)))
	if f.size < *fleetSize {
		stage("others", f.growTo(*fleetSize))
	}
	stage("killed", f.killed)
	stage("idle", f.idle)
	stage("blackholed", f.blackholed)
	if violations := f.sandbox.Report(b).Violations; len(violations) > 0 {
		b.Errorf("the referee saw %+v", violations)
	}
}

func (f *measuredFleet) growTo(size int) func(*testing.B) {
	return func(b *testing.B) {
		b.Helper()
		f.grow(b, size)
	}
}

// grow times new clusters until all are ready. The floor is ⌈clusters ÷ maxRuns⌉ × 3 boots,
// since control planes join etcd one at a time. The workers boot beside the second.
func (f *measuredFleet) grow(b *testing.B, size int) {
	b.Helper()
	floor := math.Ceil(float64(size-f.size)/float64(f.MaxRuns)) * fleetControlPlanes * fleetBoot.Seconds()
	pid, before, passes, began := f.pid(b), f.spent(b), f.passes(b), time.Now()
	reportPeak(b, peakMiB(pid, func() {
		for f.size < size {
			f.add(b)
		}
		f.await(b, f.clusters(), true)
	}))
	b.ReportMetric(time.Since(began).Seconds(), "s")
	b.ReportMetric(time.Since(began).Seconds()/floor, "×floor")

	f.rest(b)
	after := f.spent(b)
	b.ReportMetric(f.passes(b)-passes, "passes")
	b.ReportMetric(after.manager-before.manager, "manager-cpu-s")
	b.ReportMetric(after.executors-before.executors, "executors-cpu-s")
	b.ReportMetric(after.hosts-before.hosts, "hosts-cpu-s")
	b.ReportMetric(after.kubernetes-before.kubernetes, "kubernetes-cpu-s")
	b.ReportMetric(anonymousMiB(pid), "idle-MiB")
	b.ReportMetric(f.metric(b, "go_goroutines"), "goroutines")
}

// killed times the statuses from a SIGKILL, with every spec edited right after it.
func (f *measuredFleet) killed(b *testing.B) {
	b.Helper()
	began := time.Now()
	f.sandbox.KillPod(b, system, f.m.leader(b))
	renewed := f.m.lease(b).RenewTime
	f.edit(b)
	f.m.until(b, "it to lead again", func(context.Context) bool { return !f.m.lease(b).RenewTime.Equal(renewed) })
	reportPeak(b, peakMiB(f.pid(b), func() {
		f.await(b, f.clusters(), true)
		b.ReportMetric(time.Since(began).Seconds(), "current-s")
		b.ReportMetric(f.spent(b).manager, "manager-cpu-s")
		f.rest(b)
	}))
	b.ReportMetric(f.passes(b), "passes")
}

// idle watches a fleet in which nothing happens, until each cluster has had a routine look.
//
// The interval is shortened for it. The first half minute gives the cost of waiting, and
// what is spent above that rate is the cost of a round, which the chart's interval spreads.
func (f *measuredFleet) idle(b *testing.B) {
	b.Helper()
	const lull = 30 * time.Second
	f.setInterval(b, *fleetInterval)
	writes, inside, calls, passes := f.apiWrites(b), f.ownObjects(b), len(f.sandbox.Report(b).Writes()), f.passes(b)
	pid, before, began := f.pid(b), f.spent(b).manager, time.Now()
	var waiting float64
	reportPeak(b, peakMiB(pid, func() {
		time.Sleep(lull)
		waiting = (f.spent(b).manager - before) / time.Since(began).Seconds()
		time.Sleep(*fleetInterval - lull)
		f.rest(b)
	}))
	spent, window := f.spent(b).manager-before, time.Since(began).Seconds()

	b.ReportMetric((f.passes(b)-passes)/float64(f.size), "looks/cluster")
	b.ReportMetric(100*spent/window, "%core")
	b.ReportMetric(100*(waiting+(spent-waiting*window)/f.ReconcileInterval.Seconds()), "%core-at-default")
	b.ReportMetric(anonymousMiB(pid), "idle-MiB")
	if made := f.sandbox.Report(b).Writes()[calls:]; len(made) > 0 {
		b.Errorf("the machines were sent %+v", made)
	}
	for what, n := range f.apiWrites(b) {
		if n -= writes[what]; n > 0 {
			b.Errorf("the management cluster has served %v × %s", n, what)
		}
	}
	if now := f.ownObjects(b); now != inside {
		b.Errorf("a cluster had\n%s\nand now has\n%s", inside, now)
	}
	f.setInterval(b, f.ReconcileInterval.Duration)
}

// blackholed edits every cluster, and times the statuses of four in five: with the fifth
// well, as it falls silent, and once the manager knows that.
func (f *measuredFleet) blackholed(b *testing.B) {
	b.Helper()
	var well, silent []int
	for i := range f.size {
		if i%5 == 0 {
			silent = append(silent, i)
		} else {
			well = append(well, i)
		}
	}
	median := func(rounds int, fifthIsReady bool) float64 {
		took := make([]float64, rounds)
		for i := range took {
			began := time.Now()
			f.edit(b)
			f.await(b, well, true)
			took[i] = time.Since(began).Seconds()
			f.await(b, silent, fifthIsReady)
		}
		slices.Sort(took)
		return took[rounds/2]
	}
	reportPeak(b, peakMiB(f.pid(b), func() {
		alone := median(3, true)
		for _, i := range silent {
			for _, host := range f.hosts(i) {
				f.sandbox.Fault(b, host.Address, "blackhole")
			}
		}
		b.ReportMetric(alone, "well-s")
		b.ReportMetric(median(1, false)/alone, "×at-first")
		b.ReportMetric(median(3, false)/alone, "×thereafter")
	}))
}
