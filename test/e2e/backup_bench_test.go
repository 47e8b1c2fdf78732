package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/store/storetest"
	"lemnos.dev/lemnos/internal/testtool"
)

// BenchmarkBackup times an encrypted backup of a real etcd against talosctl's plain
// snapshot to the same disk. They take turns, and the servers run on the same cores.
func BenchmarkBackup(b *testing.B) {
	server, p := storetest.StartSeaweed(b), newProject(b, sandboxtest.Options{Hosts: 1}, 1, 0)
	p.lemnos(b, 0, "apply", "--yes")
	p.write(b, "talosconfig", p.start(b, binary, "talosconfig").wait(b, 0))
	create := []string{"backup", "create", "--age", p.newKey(b, "key"), "--store"}

	type cost struct {
		wall, cpu time.Duration
		peakKiB   int64
	}
	measure := func(b *testing.B, total *cost, program string, args ...string) {
		b.Helper()
		defer func() { check(b, os.RemoveAll(filepath.Join(p.dir, "out"))) }()
		began, r := time.Now(), p.startWith(b, append(server.Env(), "HOME="+p.dir), program, args...)
		total.peakKiB = max(total.peakKiB, r.peakKiB())
		r.wait(b, 0)
		total.wall += time.Since(began)
		total.cpu += r.cmd.ProcessState.UserTime() + r.cmd.ProcessState.SystemTime()
	}

	for _, size := range []int{256, 1024} {
		p.sandbox.Fault(b, p.host(0), "fill-etcd", strconv.Itoa(size))
		for _, store := range []struct{ name, location string }{{"directory", "out"}, {"s3", backupStore}} {
			b.Run(fmt.Sprintf("MiB=%d/store=%s", size, store.name), func(b *testing.B) {
				var ours, theirs cost
				for b.Loop() {
					measure(b, &theirs, testtool.Path(b, "talosctl"), "--talosconfig", "talosconfig", "etcd", "snapshot", "out")
					measure(b, &ours, binary, append(create, store.location)...)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(ours.wall.Seconds()/theirs.wall.Seconds(), "ratio")
				b.ReportMetric(float64(ours.peakKiB)/1024, "peak-MiB")
				for name, c := range map[string]cost{"lemnos": ours, "talosctl": theirs} {
					b.ReportMetric(c.wall.Seconds()/float64(b.N), name+"-s")
					b.ReportMetric(c.cpu.Seconds()/float64(b.N), name+"-cpu-s")
				}
			})
		}
	}
}
