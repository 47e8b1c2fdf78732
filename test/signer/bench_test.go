package signer_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// BenchmarkSigner has a new signer process serve 1,000 workers, each with one
// attempt on a new connection. Its CPU is that of the whole process, start included.
func BenchmarkSigner(b *testing.B) {
	const count, cpuBudget, memoryBudget = 1000, 2 * time.Millisecond, 64 << 10
	for _, atOnce := range []int{1, count} {
		b.Run(fmt.Sprintf("%d at once", atOnce), func(b *testing.B) {
			v := newVolume(b)
			workers := v.workers(b, count)
			var cpu time.Duration
			var peakKiB int
			for b.Loop() {
				p := v.serve(b)
				check(b, p.answers("/readyz", http.StatusOK, "ok"))
				done := make(chan error, 1)
				go func() { done <- signAll(p, workers, atOnce) }()
				for ; len(done) == 0; time.Sleep(5 * time.Millisecond) {
					peakKiB = max(peakKiB, anonymousKiB(b, p))
				}
				check(b, <-done)
				check(b, p.reports(fmt.Sprintf(`issued_total{pool="blue"} %d`, count)))
				p.kill()
				cpu += p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
			}
			each := cpu / time.Duration(b.N*count)
			b.ReportMetric(each.Seconds()*1000, "server-cpu-ms/worker")
			b.ReportMetric(float64(peakKiB)/1024, "peak-anon-MiB")
			if each > cpuBudget || peakKiB >= memoryBudget {
				b.Errorf("%s a worker and %d KiB, against a budget of %s and %d KiB", each, peakKiB, cpuBudget, memoryBudget)
			}
		})
	}
}

func signAll(p *process, workers []worker, atOnce int) error {
	var all errgroup.Group
	all.SetLimit(atOnce)
	for _, w := range workers {
		all.Go(func() error { return w.signedBy(p.Workers) })
	}
	return all.Wait()
}

func anonymousKiB(b *testing.B, p *process) (n int) {
	b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	check(b, err)
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	_, err = fmt.Sscan(rest, &n)
	check(b, err)
	return n
}
