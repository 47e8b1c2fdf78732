package packs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
)

const (
	// As for a machine, more than maxTries corrections within triesLast would be a fight.
	maxTries, triesLast = 3, time.Hour
	// settle is how long a signal gets to go after a run.
	settle = 10 * time.Second
)

// standing is for a pack that is installed. It does about drift what the cluster's policy says.
func (it *item) standing(ctx context.Context, correction v1alpha1.RunnerConfigSpec) (*condition.State, error) {
	status, signal := &it.pi.Status, &v1alpha1.DriftSignal{}
	status.Corrections = slices.DeleteFunc(status.Corrections, func(at metav1.Time) bool { return time.Since(at.Time) > triesLast })
	installed := condition.Ready(packsv1.ReasonInstalled, "%s %s is installed.", it.pi.Spec.Name, it.wish.pack.Spec.Version)
	if err := it.Client.Get(ctx, client.ObjectKeyFromObject(it.pi), signal); err != nil || signal.Spec.Pack != it.pi.Spec.Name {
		return installed, client.IgnoreNotFound(err)
	}
	if last := it.latest; last != nil && last.Status.Phase == v1alpha1.RunSucceeded && !signal.CreationTimestamp.After(last.Status.FinishedAt.Time) {
		if time.Since(last.Status.FinishedAt.Time) < settle {
			it.within(settle / 2)
			return installed, nil
		}
		// Its agent may be away. One that still sees drift brings another.
		return installed, client.IgnoreNotFound(it.Client.Delete(ctx, signal))
	}

	byHand := fmt.Sprintf("To undo it, annotate the PackInstalled %s with a new value of %s.", it.pi.Name, packsv1.ReapplyAnnotation)
	switch {
	case it.tc.Spec.Drift != v1alpha1.DriftCorrect:
		return installed, it.mark(ctx, signal, v1alpha1.DriftReported, byHand)
	case len(status.Corrections) >= maxTries:
		return installed, it.mark(ctx, signal, v1alpha1.DriftNeedsPerson, fmt.Sprintf("It has been corrected %d times, and differs again. Find what changes it. %s", maxTries, byHand))
	}
	if err := it.mark(ctx, signal, v1alpha1.DriftCorrecting, "The next run undoes it."); err != nil || it.obstacle != nil {
		return cmp.Or(it.obstacle, installed), err
	}
	state, err := it.apply(ctx, correction)
	if it.active != nil {
		status.Corrections = append(status.Corrections, metav1.Now())
	}
	return state, err
}

func (it *item) mark(ctx context.Context, signal *v1alpha1.DriftSignal, state v1alpha1.DriftState, message string) error {
	if signal.Spec.State == state && signal.Spec.Message == message {
		return nil
	}
	before := signal.DeepCopy()
	signal.Spec.State, signal.Spec.Message = state, message
	return client.IgnoreNotFound(it.Client.Patch(ctx, signal, client.MergeFrom(before)))
}
