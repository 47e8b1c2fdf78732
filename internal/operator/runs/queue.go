package runs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// admit lets a run out of the queue, or says what it waits for.
func (t *turn) admit(ctx context.Context) (*condition.State, error) {
	run := t.run
	if run.Status.ApprovedBy = t.approver(); run.Spec.ApprovalReason != "" && run.Status.ApprovedBy == "" {
		return t.awaitApproval(), nil
	}
	if state := t.awaitExecutor(); state != nil {
		t.again = whileWaiting
		return state, nil
	}
	if state, err := t.awaitWindow(ctx); state != nil || err != nil {
		return state, err
	}

	if state, err := t.awaitRollout(ctx); state != nil || err != nil {
		return state, err
	}
	var all v1alpha1.RunnerConfigList
	if err := t.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the RunnerConfigs: %w", err)
	}
	// Each shard has a cap of its own. This run's cluster counts even if it is just leaving.
	elsewhere := func(other *v1alpha1.RunnerConfig) bool {
		return clusterKey(other) != clusterKey(run) && (other.Status.Phase.Ended() || !t.Shard.Keeps(ctx, clusterKey(other)))
	}
	all.Items = slices.DeleteFunc(all.Items, func(other v1alpha1.RunnerConfig) bool { return elsewhere(&other) })
	maps.DeleteFunc(t.admitted, func(_ client.ObjectKey, other *v1alpha1.RunnerConfig) bool { return elsewhere(other) })
	if obstacle := ahead(run, all.Items, t.admitted, t.MaxRuns); obstacle != "" {
		// A fleet may have thousands of those, and the one worker serves repairs too.
		if t.again = untilTurn(run, all.Items, t.MaxRuns); run.Spec.Pack != nil {
			t.again = max(whileQueued, min(time.Since(run.CreationTimestamp.Time)/4, whileWaiting))
		}
		return condition.Waiting(v1alpha1.ReasonQueued, "%s", obstacle), t.takeOver(ctx, all.Items)
	}
	// What an executor that gave the run back has left must not be taken for news.
	if run.Status.Executor != nil || run.Status.StartedAt != nil {
		if gone, err := t.clear(ctx); err != nil || !gone {
			t.again = whileStopping
			return condition.Waiting(v1alpha1.ReasonQueued, "It waits for its last executor to go."), err
		}
	}
	now := new(metav1.Now())
	run.Status.Phase, run.Status.StartedAt, run.Status.ProgressedAt, run.Status.Executor = v1alpha1.RunRunning, cmp.Or(run.Status.StartedAt, now), now, nil
	t.admitted[client.ObjectKeyFromObject(run)] = &v1alpha1.RunnerConfig{
		ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: run.Name},
		Spec:       v1alpha1.RunnerConfigSpec{Cluster: run.Spec.Cluster, Operation: run.Spec.Operation, Delegated: run.Spec.Delegated, Pack: run.Spec.Pack},
	}
	return condition.Waiting(v1alpha1.ReasonRunning, "It is starting."), nil
}

// awaitWindow holds a run while its cluster's windows are closed, unless it has a
// node to finish that an earlier run has left half way.
func (t *turn) awaitWindow(ctx context.Context) (*condition.State, error) {
	verdict, err := t.window(ctx)
	resumes := t.run.Status.StartedAt == nil && !t.run.Spec.Operation.TakesOver() && slices.ContainsFunc(t.run.Spec.Steps, func(s v1alpha1.RunStep) bool { return s.Resumed })
	if err != nil || verdict.Open || resumes {
		return nil, err
	}
	if t.again = t.Interval; !verdict.Next.IsZero() {
		t.again = min(max(time.Until(verdict.Next), time.Millisecond), t.Interval)
	}
	return condition.Waiting(v1alpha1.ReasonOutsideWindow, "%s", verdict.Message), nil
}

// takeOver has a restore or a reset stop what is at work on its cluster, for good.
func (t *turn) takeOver(ctx context.Context, all []v1alpha1.RunnerConfig) error {
	i := slices.IndexFunc(all, func(other v1alpha1.RunnerConfig) bool {
		return other.Status.Phase == v1alpha1.RunRunning && other.UID != t.run.UID && collide(&other, t.run)
	})
	if i < 0 || !t.run.Spec.Operation.TakesOver() {
		return nil
	}
	other, why := all[i].DeepCopy(), fmt.Sprintf("The %s %s has taken over.", t.run.Spec.Origin.Kind, t.run.Spec.Origin.Name)
	origin, err := t.requestOf(ctx, other)
	if origin != nil {
		err = cancel(ctx, t.Client, origin, why)
	}
	return cmp.Or(err, Cancel(ctx, t.Client, other, why))
}

// awaitExecutor holds a run that its executor is known not to be able to carry out.
func (t *turn) awaitExecutor() *condition.State {
	declared := t.run.Status.Executor
	if t.run.Spec.Delegated {
		return nil
	} else if t.Inline {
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

// ahead says what a run is queued behind, if anything. Runs go in their
// order, one at a time on a cluster but for backups, and most in all.
func ahead(run *v1alpha1.RunnerConfig, all []v1alpha1.RunnerConfig, admitted map[client.ObjectKey]*v1alpha1.RunnerConfig, most int) string {
	running := maps.Clone(admitted)
	var queued []*v1alpha1.RunnerConfig
	for i := range all {
		switch other := &all[i]; {
		case other.Status.Phase == v1alpha1.RunRunning:
			running[client.ObjectKeyFromObject(other)] = other
		case condition.Of(other.Status.Conditions).Reason == v1alpha1.ReasonQueued && order(other, run) < 0 && admitted[client.ObjectKeyFromObject(other)] == nil:
			queued = append(queued, other)
		}
	}
	delete(running, client.ObjectKeyFromObject(run))

	behind := func(r *v1alpha1.RunnerConfig) *v1alpha1.RunnerConfig {
		for _, other := range running {
			if collide(other, r) {
				return other
			}
		}
		return nil
	}
	// Those that come earlier take their places first, unless their own cluster holds them up.
	slices.SortFunc(queued, order)
	for _, older := range queued {
		if behind(older) == nil {
			running[client.ObjectKeyFromObject(older)] = older
		}
	}
	other := behind(run)
	maps.DeleteFunc(running, func(_ client.ObjectKey, r *v1alpha1.RunnerConfig) bool { return !competes(r, run) })
	switch {
	case other != nil:
		return fmt.Sprintf("It waits for the cluster's run %s.", other.Name)
	case len(running) >= most && !run.Spec.Delegated && (run.Spec.Pack == nil || !run.Spec.Pack.FirstCNI):
		return fmt.Sprintf("It waits for a place: the manager has at most %d runs at once.", most)
	}
	return ""
}

// untilTurn is how soon a queued run is looked at again: the further back, the later.
func untilTurn(run *v1alpha1.RunnerConfig, all []v1alpha1.RunnerConfig, most int) time.Duration {
	earlier := 0
	for i := range all {
		if other := &all[i]; condition.Of(other.Status.Conditions).Reason == v1alpha1.ReasonQueued && competes(other, run) && order(other, run) < 0 {
			earlier++
		}
	}
	waves := earlier / most
	return min(time.Duration(1+3*waves)*whileQueued, whileWaiting)
}

// competes reports whether two runs count against one cap. Packs have their own, so that none
// holds up a repair. Cluster API's runs have no executor, and a queue has its own limits.
func competes(other, run *v1alpha1.RunnerConfig) bool {
	return !other.Spec.Delegated && queueOf(other) == "" && (other.Spec.Pack == nil) == (run.Spec.Pack == nil)
}

// order puts restores and resets first, and otherwise the oldest.
func order(a, b *v1alpha1.RunnerConfig) int {
	switch first, second := a.Spec.Operation.TakesOver(), b.Spec.Operation.TakesOver(); {
	case first == second:
		return Compare(a, b)
	case first:
		return -1
	}
	return 1
}

func collide(a, b *v1alpha1.RunnerConfig) bool {
	switch first, second := a.Spec.Operation, b.Spec.Operation; {
	case a.Namespace != b.Namespace || a.Spec.Cluster != b.Spec.Cluster:
		return false
	case a.Spec.Pack != nil && b.Spec.Pack != nil:
		return a.Spec.Pack.Name == b.Spec.Pack.Name
	// A restore would take away what the pack's run has applied, and that would record it all the same.
	case first.IsPack() || second.IsPack():
		return first.TakesOver() || second.TakesOver()
	default:
		return first.Disrupts() && second.Disrupts()
	}
}
