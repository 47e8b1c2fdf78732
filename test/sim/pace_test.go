package sim

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// Virtual time makes this a count rather than a measurement: the ratio is the
// same on every computer.
func TestARolloutStaysNearItsFloor(t *testing.T) {
	t.Parallel()
	const (
		workers, atOnce = 50, 10
		reboot          = 2 * time.Minute
		// The canary, then the rest in as few waves as are allowed.
		floor = (1 + (workers-1+atOnce-1)/atOnce) * reboot
	)
	formed(t, shape{controlPlanes: 1, workers: workers, rebootTime: reboot}, func(r *rig) {
		r.deploy("web", "", workers, workers/2)
		r.spec.Workers[0].TalosVersion = nextPatch
		r.spec.Workers[0].Rollout = &v1alpha1.Rollout{MaxUnavailable: new(intstr.FromInt(atOnce))}

		began := time.Now()
		r.converge()
		took := time.Since(began)
		ratio := float64(took) / float64(floor)
		t.Logf("%d workers, %d at once, %s a reboot: %s against a floor of %s, ratio %.3f", workers, atOnce, reboot, took.Round(time.Second), floor, ratio)
		if ratio < 1 || ratio > 1.15 {
			r.t.Errorf("the ratio is %.3f", ratio)
		}
	})
}
