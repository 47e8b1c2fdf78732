package sim

import (
	"context"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func newOperator(name, id string) *laptop {
	l := newLaptop()
	l.operator = &plan.Operator{Manager: journal.Manager{Name: name, ID: id}, Fresh: true}
	return l
}

func TestTwoManagersNeverTakeTurns(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		person, old, rebuilt, rival := r.laptop, newOperator("a/prod", "1"), newOperator("a/prod", "2"), newOperator("b/prod", "3")
		manages := func(l *laptop, flags ...string) {
			r.t.Helper()
			r.laptop = l
			if r.converge(flags...); l.operator != nil {
				l.operator.Fresh = false
			}
			r.spec.Labels = map[string]string{"not": "yet"}
			for _, other := range []*laptop{person, old, rebuilt, rival} {
				if other != l {
					r.laptop = other
					r.blocked(plan.ReasonManagedElsewhere, "manage")
				}
			}
			r.spec.Labels = nil
		}
		manages(old)
		manages(rebuilt)
		r.laptop = rival
		r.blocked(plan.ReasonManagedElsewhere, "a/prod")
		rival.operator.Insists = true
		manages(rival)
		manages(person, "take-over")
		if sent := r.calls("ApplyConfiguration"); len(sent) != 2 {
			r.t.Errorf("configs went to %v", sent)
		}
	})
}

func TestRepairsAndRecoveryAreOpenUnderAnOperator(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		operator := newOperator("a/prod", "1")
		r.laptop = operator
		r.converge()
		operator.operator.Fresh = false

		r.laptop = newLaptop()
		r.converge("reboot w-0")
		r.converge("replace w-0", "allow wipe")
		r.backUp()
		r.loseControlPlanes()
		r.laptop = operator
		r.blocked(plan.ReasonClusterExisted, "bootstrapped before")

		r.laptop = newLaptop()
		r.converge("restore")
		r.blocked(plan.ReasonManagedElsewhere, "a/prod")
		r.laptop = operator
		r.converge()
		r.expectRestored()
	})
}

func TestTheCommandLineLeavesCountedMachinesAlone(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		pool := &r.spec.Workers[0]
		pool.Nodes, pool.Replicas, pool.MachineTemplate = nil, new(int32(1)), &v1alpha1.MachineTemplate{}
		r.converge("allow wipe")
		r.expectCalls("Reset")
		r.converge("reset", "allow wipe")
		r.expectCalls("Reset", "w-0", "cp-0")
	})
}

func TestARunDoesNotEvictItself(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.deploy("executor", "w-0", 1, 0)
		r.kube(func(ctx context.Context, api kubernetes.Interface) error {
			pods, err := api.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})
			if err == nil {
				r.laptop.ownPod = string(pods.Items[0].UID)
			}
			return err
		})
		r.killAt("before reboot", "reboot w-0")
		if !slices.Contains(r.pods(), r.laptop.ownPod) {
			r.t.Error("its pod is gone before the reboot")
		}
	})
}

func TestAStandingConsentHoldsButNeverFormsAnEmptyCluster(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		r.spec.Allow = []string{"wipe=w-0", "new-cluster"}
		r.undeclare("w-0")
		r.converge()
		r.expectCalls("Reset", "w-0")
		r.loseControlPlanes()
		r.blocked(plan.ReasonClusterExisted, "bootstrapped before")
	})
}

func TestAnOperatorDoesNotBringBackWhatAResetWipes(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1}, func(r *rig) {
		person, operator := r.laptop, newOperator("a/prod", "1")
		r.laptop = operator
		r.converge()
		operator.operator.Fresh = false

		r.laptop = person
		r.killAt("after reset", "reset", "allow wipe")
		r.settle()
		r.laptop = operator
		r.blocked(plan.ReasonManagedElsewhere, "the command line")
		r.expectBlank("w-0")
		r.laptop = person
		r.converge("reset", "allow wipe")
	})
}
