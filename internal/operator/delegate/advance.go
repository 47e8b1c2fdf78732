package delegate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// Advance asks for the next of a run's steps that is due, and for none that the run does not list. It
// returns where those stand that have begun, and what the run waits for, which is nil once it is done.
func (t *Target) Advance(ctx context.Context, steps []v1alpha1.RunStep) (results []v1alpha1.StepResult, awaited *condition.State, err error) {
	changes, _ := t.changes(len(steps) > 0 && steps[0].Action == string(Adopt))
	for _, s := range steps {
		i, state := slices.IndexFunc(changes, func(c change) bool { return c.ID == s.ID }), t.outcome(s)
		if earlier := t.rollingBefore(s); i >= 0 && earlier != nil {
			state = earlier
		} else if i >= 0 {
			if state, err = t.ask(ctx, changes[i]); err != nil {
				return nil, nil, err
			}
		}
		result := v1alpha1.StepResult{ID: s.ID, Action: s.Action, Node: s.Node, State: string(run.Done)}
		if state != nil {
			result.State, result.Message = string(run.Running), executor.Clip(state.Message)
		}
		// After a write, what was read is stale.
		if results, awaited = append(results, result), cmp.Or(awaited, state); state != nil && (i >= 0 || gates(s)) {
			break
		}
	}
	if awaited != nil && t.IsPaused() && t.State.Cluster.Annotations[PausedAnnotation] == "" {
		awaited = condition.Stalled(v1alpha1.ReasonPaused, "Somebody has paused the Cluster %s/%s.", t.State.Cluster.Namespace, t.tc.Name)
	}
	return results, awaited, nil
}

// rollingBefore returns what is left of a rollout that comes before a step's. An earlier run may have
// asked for it, and a config that fails there must not go on to the next pool.
func (t *Target) rollingBefore(s v1alpha1.RunStep) *condition.State {
	for _, p := range t.pools {
		if s.Action != string(ReplacePool) || p.Name == poolOf(s) {
			break
		}
		if p.live.Exists() && slices.ContainsFunc(p.live.Machines, p.live.IsOutdated) {
			return p.live.Progress()
		}
	}
	return nil
}

func (t *Target) ask(ctx context.Context, c change) (*condition.State, error) {
	if t.IsPaused() || t.State.Cluster != nil && t.State.Cluster.DeletionTimestamp != nil {
		return condition.Waiting(v1alpha1.ReasonPaused, "It waits for the Cluster, which is paused or being deleted."), nil
	}
	err := c.ask(ctx)
	if state, ok := errors.AsType[*condition.State](err); ok {
		return state, nil
	}
	return condition.Waiting(v1alpha1.ReasonRunning, "Cluster API has been asked. %s", c.Reason), err
}

// gates reports whether the steps after one must wait for it.
func gates(s v1alpha1.RunStep) bool {
	return poolOf(s) == plan.ControlPlanePool || s.Action == string(ReplacePool) || s.Action == string(plan.Remove)
}

// outcome returns what is left of a step that has been asked for, or nil.
func (t *Target) outcome(s v1alpha1.RunStep) *condition.State {
	g := t.Group(poolOf(s))
	switch m, _ := t.Find(s.Node); {
	case g == nil, s.Node != "" && m == nil:
		return nil
	case s.Node != "":
		return cmp.Or(g.Progress(), condition.Waiting(v1alpha1.ReasonRunning, "Cluster API has yet to remove %s.", s.Node))
	// Its replacement comes later in the run, or has been stopped.
	case s.Action == string(Scale) && g.Pool != plan.ControlPlanePool && int32(len(g.Machines)) >= g.Size && slices.ContainsFunc(g.Machines, g.IsOutdated):
		return nil
	// Workers that wait for Hosts must not keep the cluster's turn from other runs.
	case g.IsShort() && t.request == nil && !gates(s):
		return nil
	}
	return g.Progress()
}
