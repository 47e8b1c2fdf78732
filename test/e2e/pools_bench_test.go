package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// BenchmarkScaleOut times a pool from 0 to 200 machines, until it reports them all healthy.
// Both clouds allow that many creates in a burst, so the floor is one boot.
func BenchmarkScaleOut(b *testing.B) {
	const machines, boot = 200, time.Minute
	for _, name := range []cloud.Name{cloud.Hetzner, cloud.Azure} {
		b.Run(string(name), func(b *testing.B) {
			var took time.Duration
			for range b.N {
				c := newPooled(b, projectOn(b, startClouds(b, sandboxtest.Options{Hosts: 1, VMs: machines, Light: true, VMBootTime: boot}), 1, 0), 1)
				c.m.submit(b, c.project)
				c.m.applyIn(b, 0, nodePool("big", sources[string(name)], "replicas: 0"))
				c.awaitPool(b, "big", v1alpha1.ReasonHealthy)
				c.m.await(b, "test", v1alpha1.ReasonHealthy)

				began := time.Now()
				c.editPool(b, "big", fmt.Sprintf(`{"replicas": %d}`, machines))
				c.m.until(b, "them all", func(context.Context) bool {
					return c.awaitPool(b, "big", v1alpha1.ReasonHealthy).Status.ReadyReplicas == machines
				})
				took += time.Since(began)

				asked := c.sandbox.Requests(b, name)
				b.ReportMetric(float64(asked.All), "requests")
				b.ReportMetric(float64(asked.Throttled), "throttled")
				b.ReportMetric(anonymousMiB(c.sandbox.PodPID(b, system, c.m.leader(b))), "manager-MiB")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took.Seconds()/float64(b.N)/boot.Seconds(), "×floor")
		})
	}
}

func anonymousMiB(pid int) (mib float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	_, _ = fmt.Sscan(rest, &mib)
	return mib / 1024
}
