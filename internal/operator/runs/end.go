package runs

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/history"
)

// stopped is the state of a step that its run has not seen through.
const stopped = "stopped"

// end gives a run its last phase.
func (t *turn) end(phase v1alpha1.RunPhase, reason, message string) *condition.State {
	status := &t.run.Status
	status.Phase, status.FinishedAt, t.again = phase, new(metav1.Now()), 0
	for i, s := range status.Steps {
		if s.State != string(run.Done) && s.State != string(run.Failed) {
			status.Steps[i].State = stopped
		}
	}
	switch message = executor.Clip(message); phase {
	case v1alpha1.RunSucceeded:
		return condition.Ready(reason, "%s", message)
	case v1alpha1.RunFailed:
		return condition.Stalled(reason, "%s", message)
	default:
		return condition.Idle(reason, "%s", message)
	}
}

// endAs ends a run as its executor says.
func (t *turn) endAs(o *executor.Outcome) *condition.State {
	t.run.Status.BackupID = executor.Clip(o.BackupID)
	return t.end(o.Phase, o.Reason, o.Message)
}

// close deletes the credentials of a run that has ended, and logs it. Until then
// it has its finalizer.
func (t *turn) close(ctx context.Context) error {
	if !controllerutil.ContainsFinalizer(t.run, v1alpha1.Finalizer) {
		return nil
	}
	if err := t.readCluster(ctx); err != nil {
		return err
	}
	if _, err := t.clear(ctx); err != nil {
		return err
	}
	if t.run.Status.StartedAt != nil {
		if err := Log(ctx, t.Client, t.tc, t.run); err != nil {
			return err
		}
	}
	if err := t.Hold(ctx, t.run, false); err != nil {
		return err
	}
	for _, s := range t.run.Status.Steps {
		if slices.Contains(plan.Actions(), plan.Action(s.Action)) {
			t.Metrics.Steps.WithLabelValues(s.Action, s.State).Inc()
		}
	}
	return nil
}

// sweep clears up after a run that is gone, in case somebody took its finalizer off.
func (t *turn) sweep(ctx context.Context, key client.ObjectKey) error {
	left := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMapList"}}
	err := t.Cache.List(ctx, left, client.MatchingLabels{v1alpha1.RunLabel: key.Name, v1alpha1.OwnerNamespaceLabel: key.Namespace})
	t.run.Namespace, t.run.Name = key.Namespace, key.Name
	for _, progress := range left.Items {
		if t.run.Spec.Cluster = progress.Labels[v1alpha1.ClusterLabel]; err != nil || progress.Namespace != v1alpha1.TenantNamespace(t.run.Spec.Cluster) {
			continue
		}
		if err = t.readCluster(ctx); err == nil {
			_, err = t.clear(ctx)
		}
	}
	return err
}

// Log writes a run that has ended into its cluster's log, unless it is there.
func Log(ctx context.Context, c client.Client, tc *v1alpha1.TalosCluster, r *v1alpha1.RunnerConfig) error {
	return history.Append(ctx, c, tc, r.Spec.TalosVersion, entryOf(r))
}

func entryOf(r *v1alpha1.RunnerConfig) v1alpha1.LogEntry {
	entry := v1alpha1.LogEntry{
		ID: string(r.UID), Operation: string(r.Spec.Operation), Run: r.Name, Summary: r.Spec.Summary, Origin: r.Spec.Origin,
		ApprovedBy: r.Status.ApprovedBy, StartedAt: r.Status.StartedAt, FinishedAt: *r.Status.FinishedAt, Result: r.Status.Phase,
	}
	// A pack's names what it has spared.
	if state := condition.Of(r.Status.Conditions); state.Reason != v1alpha1.ReasonSucceeded || r.Spec.Pack != nil {
		entry.Message = state.Message
	}
	place := map[string]int{}
	for _, s := range r.Status.Steps {
		if s.Node == "" {
			continue
		}
		if _, listed := place[s.Node]; !listed {
			place[s.Node], entry.Nodes = len(entry.Nodes), append(entry.Nodes, v1alpha1.NodeResult{Name: s.Node})
		}
		n := &entry.Nodes[place[s.Node]]
		n.Actions, n.State, n.Message = slices.Compact(append(n.Actions, s.Action)), s.State, s.Message
	}
	slices.SortFunc(entry.Nodes, func(a, b v1alpha1.NodeResult) int { return cmp.Compare(a.Name, b.Name) })
	return entry
}
