package clusters

import (
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// failed makes a run one that has just ended for a reason.
func failed(run *v1alpha1.RunnerConfig, reason string) *v1alpha1.RunnerConfig {
	run.Status = v1alpha1.RunnerConfigStatus{Phase: v1alpha1.RunFailed, StartedAt: new(metav1.Now()), FinishedAt: new(metav1.Now())}
	condition.Stalled(reason, "it failed").Apply(&run.Status.Conditions, 1)
	return run
}

func runOf(digest string) *v1alpha1.RunnerConfig {
	return &v1alpha1.RunnerConfig{Spec: v1alpha1.RunnerConfigSpec{Digest: digest}}
}

func TestRunsThatFailComeLessAndLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		last := failed(runOf("a"), v1alpha1.ReasonRunFailed)
		for _, seconds := range []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
			p, next := &pass{latest: last}, runOf("a")
			if state := p.backOff(next); state == nil || state.IsStalled() || p.again != time.Duration(seconds)*time.Second {
				t.Fatalf("it waits for %s, and should for %d s", p.again, seconds)
			}
			if time.Sleep(p.again); p.backOff(next) != nil {
				t.Fatal("it is still held back")
			}
			last = failed(next, v1alpha1.ReasonRunFailed)
		}
		if edited := runOf("b"); (&pass{latest: last}).backOff(edited) != nil || edited.Spec.Attempt != 0 {
			t.Error("an edit has to wait too")
		}
	})
}

func TestARefusedConfigWaitsForAnEdit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &pass{latest: failed(runOf("a"), v1alpha1.ReasonConfigRefused)}
		time.Sleep(24 * time.Hour)
		if state := p.backOff(runOf("a")); state == nil || !state.IsStalled() || p.backOff(runOf("b")) != nil {
			t.Errorf("the same spec gets %v, and another %v", state, p.backOff(runOf("b")))
		}
	})
}
