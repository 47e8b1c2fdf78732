package runs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/history"
)

// admit lets a run out of the queue, or says what it waits for.
func (t *turn) admit(ctx context.Context) (*condition.State, error) {
	run := t.run
	if run.Spec.Approval != "" && !IsApproved(run) {
		return condition.Stalled(v1alpha1.ReasonAwaitingApproval, "%s To go ahead, review spec.steps and run: kubectl -n %s annotate runnerconfig %s %s=true %s=YOUR_USER_NAME",
			run.Spec.Approval, run.Namespace, run.Name, v1alpha1.ApprovedAnnotation, v1alpha1.ApprovedByAnnotation), nil
	}
	if IsApproved(run) {
		run.Status.ApprovedBy = cmp.Or(run.Annotations[v1alpha1.ApprovedByAnnotation], history.LastWriter(run, `"f:`+v1alpha1.ApprovedAnnotation+`"`))
	}
	if state := t.awaitExecutor(); state != nil {
		t.again = whileWaiting
		return state, nil
	}

	var all v1alpha1.RunnerConfigList
	if err := t.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the RunnerConfigs: %w", err)
	}
	if obstacle := ahead(run, all.Items, t.admitted, t.MaxRuns); obstacle != "" {
		t.again = whileQueued
		return condition.Waiting(v1alpha1.ReasonQueued, "%s", obstacle), nil
	}
	// What an executor that gave the run back has left must not be taken for news.
	if run.Status.Executor != nil {
		if gone, err := t.clear(ctx); err != nil || !gone {
			t.again = whileStopping
			return condition.Waiting(v1alpha1.ReasonQueued, "It waits for its last executor to go."), err
		}
	}
	run.Status.Phase, run.Status.StartedAt, run.Status.Executor = v1alpha1.RunRunning, new(metav1.Now()), nil
	t.admitted[client.ObjectKeyFromObject(run)] = &v1alpha1.RunnerConfig{
		ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: run.Name},
		Spec:       v1alpha1.RunnerConfigSpec{Cluster: run.Spec.Cluster, Operation: run.Spec.Operation},
	}
	return condition.Waiting(v1alpha1.ReasonRunning, "Its executor is starting."), nil
}

// awaitExecutor holds a run that its executor is known not to be able to carry out.
func (t *turn) awaitExecutor() *condition.State {
	declared := t.run.Status.Executor
	if t.Inline {
		declared = new(executor.Declare())
	}
	if declared == nil || declared.Image != t.image() {
		return nil
	}
	lacks := executor.Lacks(declared.Capabilities, t.run.Spec.Needs)
	switch {
	case len(lacks) > 0:
		return tooOld(declared, "it does not know "+strings.Join(lacks, ", "))
	case t.Inline:
		return nil
	}
	return tooOld(declared, "it cannot read all of the spec")
}

func tooOld(declared *v1alpha1.ExecutorStatus, why string) *condition.State {
	return condition.Stalled(v1alpha1.ReasonExecutorTooOld, "The executor %s cannot carry it out: %s. Name a later image in the cluster's spec.executor.image, or upgrade Lemnos.",
		cmp.Or(declared.Image, "in the manager"), why)
}

// ahead says what a run is queued behind, if anything. Runs go in the order of
// their age, one at a time on a cluster but for snapshots, and most in all.
func ahead(run *v1alpha1.RunnerConfig, all []v1alpha1.RunnerConfig, admitted map[client.ObjectKey]*v1alpha1.RunnerConfig, most int) string {
	running := maps.Clone(admitted)
	var queued []*v1alpha1.RunnerConfig
	for i := range all {
		switch other := &all[i]; {
		case other.Status.Phase == v1alpha1.RunRunning:
			running[client.ObjectKeyFromObject(other)] = other
		case condition.Of(other.Status.Conditions).Reason == v1alpha1.ReasonQueued && Compare(other, run) < 0 && admitted[client.ObjectKeyFromObject(other)] == nil:
			queued = append(queued, other)
		}
	}
	delete(running, client.ObjectKeyFromObject(run))

	behind := func(r *v1alpha1.RunnerConfig) *v1alpha1.RunnerConfig {
		for _, other := range running {
			if other.Namespace == r.Namespace && other.Spec.Cluster == r.Spec.Cluster && disrupts(other) && disrupts(r) {
				return other
			}
		}
		return nil
	}
	// Those that are older take their places first, unless their own cluster holds them up.
	slices.SortFunc(queued, Compare)
	for _, older := range queued {
		if behind(older) == nil {
			running[client.ObjectKeyFromObject(older)] = older
		}
	}
	switch other := behind(run); {
	case other != nil:
		return fmt.Sprintf("It waits for the cluster's run %s.", other.Name)
	case len(running) >= most:
		return fmt.Sprintf("It waits for a place: the manager has at most %d runs at once.", most)
	}
	return ""
}

func disrupts(run *v1alpha1.RunnerConfig) bool {
	return run.Spec.Operation != v1alpha1.OperationSnapshot
}
