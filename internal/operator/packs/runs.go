package packs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/runs"
)

// keptRuns is how many of a pack's runs stay when they have ended. The ClusterLog has the rest.
const keptRuns = 2

func (it *item) sortRuns(ctx context.Context) error {
	ended := 0
	for i := range it.runs {
		switch run := &it.runs[i]; {
		case !metav1.IsControlledBy(run, it.pi):
		case !run.Status.Phase.Ended():
			it.active = run
		case ended < keptRuns:
			it.latest, ended = cmp.Or(it.latest, run), ended+1
		default:
			if err := it.Client.Delete(ctx, run); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("delete the RunnerConfig %s: %w", run.Name, err)
			}
		}
	}
	return nil
}

// runSpec has a digest that changes with whatever is a reason to start over.
func (it *item) runSpec(operation v1alpha1.Operation, want v1alpha1.PackRun, summary string, packGeneration int64, reapply string) v1alpha1.RunnerConfigSpec {
	steps, origin := executor.PackSteps(operation), v1alpha1.Origin{Kind: packsv1.PackDeliveryKind, Name: it.pi.Spec.Delivery, Generation: cmp.Or(it.wish, &wish{}).generation}
	if origin.Name == "" {
		origin.Kind, origin.Name = v1alpha1.TalosClusterKind, it.tc.Name
	}
	if want.Delete {
		steps[0].Cost = string(plan.CostRestart)
	}
	return v1alpha1.RunnerConfigSpec{
		Cluster: it.tc.Name, Operation: operation, Summary: summary, Origin: origin, Pack: &want, Steps: steps, StepCount: int32(len(steps)),
		Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%s %+v %d %q", operation, want, packGeneration, reapply))),
	}
}

func (it *item) stop(ctx context.Context, why string) error {
	if it.active == nil {
		return nil
	}
	return runs.Cancel(ctx, it.Client, it.active, why)
}

// follow stops the active run if it has been overtaken, and reports on it.
func (it *item) follow(ctx context.Context, want v1alpha1.RunnerConfigSpec) (*condition.State, error) {
	if it.active.Spec.Digest != want.Digest {
		return condition.Waiting(v1alpha1.ReasonCancelled, "The run %s is stopping.", it.active.Name), it.stop(ctx, "Something else is asked for now.")
	}
	state := condition.Of(it.active.Status.Conditions)
	return condition.Waiting(cmp.Or(state.Reason, v1alpha1.ReasonQueued), "The run %s is to %s. %s", it.active.Name, want.Summary, state.Message), nil
}

// start makes a run, unless its like has just ended.
func (it *item) start(ctx context.Context, spec v1alpha1.RunnerConfigSpec) (*condition.State, error) {
	// Trying on would undo whatever a person does to rescue the version that worked.
	if last := it.latest; last != nil && last.Spec.Digest == spec.Digest && last.Status.Phase == v1alpha1.RunFailed && last.Status.Done > 0 && len(it.record.Revisions) > 0 {
		ended := condition.Of(last.Status.Conditions)
		return condition.Stalled(ended.Reason, "%s To go back, run lemnos pack rollback. To try again, annotate the PackInstalled %s with a new value of %s.",
			ended.Message, it.pi.Name, packsv1.ReapplyAnnotation), nil
	}
	if last := it.latest; last != nil && last.Spec.Digest == spec.Digest && time.Since(last.Status.FinishedAt.Time) < 2*executor.MostBackoff {
		spec.Attempt = last.Spec.Attempt + 1
		ended, pause := condition.Of(last.Status.Conditions), executor.Backoff(int(spec.Attempt)+3)
		switch {
		case ended.Reason == packsv1.ReasonArtifactRefused:
			pause = executor.MostBackoff
		case ended.IsReady():
			pause = executor.LeastBackoff
		}
		if left := time.Until(last.Status.FinishedAt.Add(pause)); left > 0 {
			if it.within(left); ended.IsReady() {
				return condition.Waiting(v1alpha1.ReasonQueued, "It is to be applied again."), nil
			}
			return condition.Stalled(ended.Reason, "%s The run %s is tried again later, or at once if you delete it.", ended.Message, last.Name), nil
		}
	}
	run := &v1alpha1.RunnerConfig{ObjectMeta: env.Meta(it.tc, it.tc.Namespace, ""), Spec: spec}
	// Its Job has its name, which must fit a label.
	run.GenerateName, run.Finalizers = it.tc.Name+"-pack-", []string{v1alpha1.Finalizer}
	run.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(it.pi, packsv1.GroupVersion.WithKind(packsv1.PackInstalledKind))}
	if err := it.Client.Create(ctx, run); err != nil {
		return nil, fmt.Errorf("create a RunnerConfig: %w", err)
	}
	it.active = run
	return it.follow(ctx, spec)
}
