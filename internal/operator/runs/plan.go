package runs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// SpecOf returns as much of a run as follows from its plan.
func SpecOf(tc *v1alpha1.TalosCluster, c *cluster.Cluster, p *plan.Plan, machines []plan.MachineStatus) v1alpha1.RunnerConfigSpec {
	spec := v1alpha1.RunnerConfigSpec{
		Cluster: tc.Name, Summary: Summary(p), TalosVersion: c.Talos.String(),
		Needs: executor.Needs(p, machines), StepCount: int32(len(p.Steps)), Steps: executor.Describe(p),
	}
	// Steps that are too many to list cannot be held to the list.
	spec.Exact = (Imports(tc) || HasManual(c) && !slices.ContainsFunc(spec.Steps, executor.Forms)) && len(spec.Steps) == len(p.Steps)
	return spec
}

// HasManual reports whether any of a cluster's rollouts waits for approval.
func HasManual(c *cluster.Cluster) bool {
	return c.Rollout.Manual || slices.ContainsFunc(slices.Collect(maps.Values(c.PoolRollouts)), func(r cluster.Rollout) bool { return r.Manual })
}

// Imports reports whether a running cluster has yet to be seen to match its spec.
func Imports(tc *v1alpha1.TalosCluster) bool {
	return tc.Spec.Mode == v1alpha1.ModeImport && !tc.Status.Adopted
}

// Destruction says why some steps must not run unasked, if they destroy anything.
func Destruction(steps []v1alpha1.RunStep) string {
	switch steps = slices.DeleteFunc(slices.Clone(steps), func(s v1alpha1.RunStep) bool { return !executor.Destroys(s) }); len(steps) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("It wipes or gives up on %s.", steps[0].Node)
	}
	return fmt.Sprintf("It wipes or gives up on %s and %d more.", steps[0].Node, len(steps)-1)
}

// rolls lists the steps that change or disturb what runs.
var rolls = []plan.Action{
	plan.UpdateConfig, plan.StageConfig, plan.UpgradeTalos, plan.UpgradeKubernetes, plan.SyncManifests, plan.Remove, plan.Reboot, plan.Rollback, plan.Drain, plan.Rekey,
	plan.UpgradeControlPlane, plan.Migrate,
}

// Manual says why a plan must not run unasked, if its rollout's approval is manual.
func Manual(c *cluster.Cluster, p *plan.Plan, machines []plan.MachineStatus) string {
	pools := map[string]string{}
	for _, m := range machines {
		pools[m.Name] = m.Pool
	}
	if slices.ContainsFunc(p.Steps, func(s plan.Step) bool {
		return slices.Contains(rolls, s.Action) && c.RolloutOf(cmp.Or(s.Pool, pools[s.Node])).Manual
	}) {
		return "It changes running nodes, and their rollout's approval is manual."
	}
	return ""
}

// Summary counts a plan's steps by their action, in order.
func Summary(p *plan.Plan) string {
	var order []plan.Action
	counts := map[plan.Action]int{}
	for _, s := range p.Steps {
		if counts[s.Action]++; counts[s.Action] == 1 {
			order = append(order, s.Action)
		}
	}
	parts := make([]string, len(order))
	for i, action := range order {
		parts[i] = strings.TrimSuffix(fmt.Sprintf("%s ×%d", action, counts[action]), " ×1")
	}
	return strings.Join(parts, ", ")
}

// passing are the blockers that time may lift.
var passing = []plan.Reason{
	plan.ReasonUnreachable, plan.ReasonKubernetesUnavailable, plan.ReasonEtcdNotReady, plan.ReasonNodeNotReady,
	plan.ReasonWouldLoseQuorum, plan.ReasonGateShut, plan.ReasonLocked,
}

// Lasts reports whether it takes a person to lift a blocker.
func Lasts(b plan.Blocker) bool { return !slices.Contains(passing, b.Reason) }

// WaitsForPerson reports whether a run or a request that has not ended leaves the queue to others.
func WaitsForPerson(state *condition.State) bool {
	return state.Reason == v1alpha1.ReasonAwaitingApproval || state.Reason == v1alpha1.ReasonExecutorTooOld
}
