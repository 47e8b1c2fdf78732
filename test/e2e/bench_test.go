package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// BenchmarkPlan times the whole command on a formed cluster whose Talos version
// has been edited. The hosts run on the same cores.
func BenchmarkPlan(b *testing.B) {
	for _, size := range []struct{ nodes, blackholed int }{{200, 5}, {1000, 0}} {
		b.Run(fmt.Sprintf("nodes=%d/blackholed=%d", size.nodes, size.blackholed), func(b *testing.B) {
			p := newProject(b, sandboxtest.Options{Hosts: size.nodes, Light: true}, 3, size.nodes-3)
			p.lemnos(b, 0, "apply", "--yes")
			p.edit(b, func(spec *v1alpha1.TalosClusterSpec) { spec.TalosVersion = "v1.12.7" })
			for i := range size.blackholed {
				p.sandbox.Fault(b, p.host(3+i*size.nodes/size.blackholed), "blackhole")
			}

			var peak int64
			for b.Loop() {
				r := p.start(b, binary, "plan")
				peak = max(peak, r.peakKiB())
				r.wait(b, 2+min(size.blackholed, 1))
			}
			b.ReportMetric(float64(peak)/1024, "peak-MiB")
		})
	}
}

// peakKiB follows a process's peak resident memory until it ends. The figure
// in its resource usage would include what it inherited from the sandbox.
func (r *process) peakKiB() (peak int64) {
	for ; ; time.Sleep(20 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.cmd.Process.Pid))
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		if _, err := fmt.Sscan(rest, &peak); err != nil {
			return peak
		}
	}
}
