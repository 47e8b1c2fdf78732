package sim

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/secrets"
)

func (r *rig) expectToken(of *secrets.Bundle, exists bool) {
	r.t.Helper()
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		_, err := api.CoreV1().Secrets("kube-system").Get(ctx, "bootstrap-token-"+of.BootstrapTokenID(), metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if (err == nil) != exists {
			r.t.Errorf("the bootstrap token of the %v exists: %t", of, err == nil)
		}
		return nil
	})
}

// runFor applies until some time is up, as --timeout does.
func (r *rig) runFor(d time.Duration, flags ...string) outcome {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), d)
	defer cancel()
	return r.run(ctx, flags...)
}

func TestEachRotationHasItsEffectAndNoOther(t *testing.T) {
	t.Parallel()
	for _, key := range secrets.Keys() {
		t.Run(string(key), func(t *testing.T) {
			t.Parallel()
			formed(t, shape{controlPlanes: 3, workers: 2, spares: 1}, func(r *rig) {
				r.deploy("web", "", 2, 1)
				old, before := r.secrets, r.pods()
				r.converge("rotate " + string(key))
				r.expectOnly(old)
				r.expectAsDeclared()
				r.expectToken(old, key != secrets.Tokens)

				kept := slices.DeleteFunc(r.pods(), func(uid string) bool { return !slices.Contains(before, uid) })
				switch reboots := len(r.calls("Reboot")); {
				case key == secrets.Tokens && reboots != 5, key != secrets.Tokens && reboots != 0:
					r.t.Errorf("%d reboots", reboots)
				case key == secrets.TalosCA && len(kept) != len(before), (key == secrets.KubernetesCA || key == secrets.ServiceAccount) && len(kept) > 0:
					r.t.Errorf("%d of %d pods are left", len(kept), len(before))
				}

				// The new secrets let a machine in.
				r.declare("w-9")
				r.converge()
				r.expectAsDeclared()
			})
		})
	}
}

func TestARotationKilledAtEveryWriteResumes(t *testing.T) {
	t.Parallel()
	for _, key := range secrets.Keys() {
		t.Run(string(key), func(t *testing.T) {
			t.Parallel()
			var old *secrets.Bundle
			flags := []string{"rotate " + string(key)}
			eachKill(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) []string {
				r.adopt()
				old = r.secrets
				return flags
			}, func(r *rig) {
				staged := r.staged
				if staged != nil {
					r.blocked(plan.ReasonRotationUnfinished, "not ended")
				}
				// One that was killed after its last write is not made twice.
				if staged != nil || r.secrets == old {
					r.converge(flags...)
				}
				if staged != nil && r.secrets != staged.To {
					r.t.Error("the keys that were saved are not the ones in use")
				}
				r.expectOnly(old)
				r.expectAsDeclared()
			}, "stage-keys", "promote-keys", "drop-keys", "apply-config")
		})
	}
}

func TestARotationWaitsForANodeThatIsOff(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"after stage-keys", "after promote-keys"} {
		t.Run(point, func(t *testing.T) {
			formed(t, shape{controlPlanes: 1, workers: 2}, func(r *rig) {
				old := r.secrets
				r.killAt(point, "rotate talos-ca")
				r.fault("w-0", "power-off")
				if o := r.runFor(40*time.Minute, "rotate talos-ca"); len(o.blockers) != 1 || o.blockers[0].Node != "w-0" {
					r.t.Fatalf("%v %+v", o.err, o.blockers)
				}
				credential, err := old.TalosClient(time.Now(), time.Hour, "os:admin")
				if r.check(err); !r.admits("cp-0", "50000", credential, "") {
					r.t.Fatal("the old CA was dropped")
				}

				r.fault("w-0", "heal")
				r.converge("rotate talos-ca")
				r.settle()
				r.expectOnly(old)
				r.expectAsDeclared()
			})
		})
	}
}

func TestARotationNamesAKubeletThatTheAPIServerCannotCall(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1}, func(r *rig) {
		old := r.secrets
		sent := 0
		r.runUntil(func(point string) bool {
			if point == "after apply-config-live" {
				sent++
			}
			return sent == 3
		}, "rotate kubernetes-ca")
		r.fault("cp-0", "kubelet-refuses")
		r.blocked(plan.ReasonRotationUnproven, "cannot call its kubelet", "rotate kubernetes-ca")
		if status := r.status(); status.Verdict != plan.Healthy || r.staged == nil {
			r.t.Fatalf("locked out: %+v", status)
		}

		r.fault("cp-0", "heal")
		r.converge("rotate kubernetes-ca")
		r.expectOnly(old)
	})
}

func TestAWorkerThatRebootsInTheMiddleOfNewTokensIsNotLockedOut(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"after apply-config-staged", "after promote-keys", "after uncordon"} {
		t.Run(point, func(t *testing.T) {
			formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
				old := r.secrets
				r.killAt(point, "rotate tokens")
				r.fault("w-0", "power-cycle")
				r.settle()
				r.converge("rotate tokens")
				r.expectOnly(old)
				r.expectAsDeclared()
			})
		})
	}
}

func TestMachinesComeAndGoInTheMiddleOfARotation(t *testing.T) {
	t.Parallel()
	for _, key := range secrets.Keys() {
		t.Run(string(key), func(t *testing.T) {
			formed(t, shape{controlPlanes: 3, workers: 1}, func(r *rig) {
				old := r.secrets
				r.killAt("after promote-keys", "rotate "+string(key))
				r.fault("cp-1", "lose-disk")
				r.fault("w-0", "power-off")
				r.settle()
				r.undeclare("w-0")
				r.patch(needsReboot)

				r.blocked(plan.ReasonRotationUnfinished, "no config or version changes", "allow wipe=w-0")
				r.expectCalls("Reboot")
				r.converge("rotate " + string(key))
				r.expectOnly(old)
				r.converge()
				r.expectAsDeclared()
			})
		})
	}
}

func TestALaptopWithoutTheNewKeysChangesNothingUnlessItStartsOver(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		old := r.secrets
		r.killAt("after apply-config-live", "rotate talos-ca")
		r.laptop, r.staged = newLaptop(), nil
		r.blocked(plan.ReasonRotationUnfinished, "keys that are not here", "allow overwrite-drift")
		r.blocked(plan.ReasonRotationUnfinished, "keys that are not here", "rotate talos-ca")

		r.converge("rotate talos-ca", "allow retry")
		r.expectOnly(old)
		r.expectAsDeclared()
	})
}

func TestARotationStrandsNoNodeUnasked(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.undeclare("w-0")
		r.blocked(plan.ReasonNeedsWipe, "left the spec", "rotate talos-ca")
		r.converge("forget w-0")
		r.blocked(plan.ReasonUnsupportedChange, "not in the spec", "rotate talos-ca")
		if r.staged != nil {
			r.t.Fatal("keys were saved for a rotation that cannot begin")
		}

		old := r.secrets
		r.converge("rotate talos-ca", "skip every-node=w-0")
		r.expectOnly(old)
	})
}

func TestABudgetHoldsTheRestartOfAPod(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.deploy("db", "w-0", 1, 1)
		o := r.runFor(5*time.Minute, "rotate service-account")
		if len(o.blockers) != 1 || !strings.Contains(o.blockers[0].Detail, "budget default/db") {
			r.t.Fatalf("%v %+v", o.err, o.blockers)
		}
		before := r.pods()
		r.dropBudget()
		r.converge("rotate service-account")
		if replaced := slices.DeleteFunc(r.pods(), func(uid string) bool { return slices.Contains(before, uid) }); len(replaced) != 1 {
			r.t.Errorf("the resumed run restarted %d pods", len(replaced))
		}
	})
}

func TestAWorkerIsNotRebootedIntoTokensThatNobodyTakesYet(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.killAt("after promote-keys", "rotate tokens")
		r.blocked(plan.ReasonRotationUnfinished, "new tokens", "reboot w-0")
		r.expectCalls("Reboot")
	})
}

func TestAnotherStagedConfigIsNotTakenForTheNewTokens(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.node("w-0").Manage = v1alpha1.ManageConfig
		r.node("w-0").Patches = []v1alpha1.Patch{{Inline: needsReboot}}
		r.run(r.t.Context())
		r.node("w-0").Manage = v1alpha1.ManageFull
		r.fault("w-0", "power-off")
		if o := r.runFor(10*time.Minute, "rotate tokens"); len(o.blockers) != 1 || o.blockers[0].Node != "w-0" {
			r.t.Fatalf("%v %+v", o.err, o.blockers)
		}
		r.expectCalls("Reboot")
	})
}
