package clusters

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/version"
)

const maxBlockers = 20

// standing returns the state of a cluster in which there is no step to take.
func (p *pass) standing() *condition.State {
	blockers, health := p.review.Plan.Blockers, p.review.Status
	if i := slices.IndexFunc(blockers, runs.Lasts); i >= 0 {
		return condition.Stalled(string(blockers[i].Reason), "%s", p.explain(blockers[i]))
	}
	switch {
	case len(blockers) > 0:
		return condition.Waiting(string(blockers[0].Reason), "%s", p.explain(blockers[0]))
	case p.provided.pending != nil:
		return p.provided.pending
	case p.assigned.Unsettled() != nil:
		return stateOf(p.assigned.Unsettled())
	case health.Verdict == plan.AwaitingCNI:
		return condition.Waiting(v1alpha1.ReasonCNIPending, "%s", health.Summary)
	case health.Verdict != plan.Healthy:
		return condition.Waiting(v1alpha1.ReasonUnhealthy, "%s", health.Summary)
	case p.again > 0:
		return condition.Waiting(v1alpha1.ReasonQueued, "The cluster's machines have changed, so it is planned again.")
	}
	return condition.Ready(v1alpha1.ReasonHealthy, "Every machine works, and matches the spec.")
}

func (p *pass) explain(b plan.Blocker) string {
	text := executor.Explain(b)
	what, _, _ := strings.Cut(b.Allow, "=")
	switch spent := p.tc.Status.Spent; {
	case b.Allow == "":
		return text
	case slices.Contains(spent, b.Allow) || slices.Contains(spent, what):
		return text + " The entry in spec.allow has had its run. To allow it again, take it out, and then put it back."
	}
	return text + fmt.Sprintf(" To allow it, add %q to spec.allow.", b.Allow)
}

// report writes a pass into the status. What it did not get to measure is not ready.
func (p *pass) report(state *condition.State) {
	status := &p.tc.Status
	status.ObservedGeneration, status.Blockers = p.tc.Generation, nil
	status.ControlPlaneReady, status.WorkersReady, status.Etcd = false, false, nil
	if p.valid {
		p.set(v1alpha1.ConditionTopologyValid, true, v1alpha1.ReasonSucceeded, "The spec gives every node a valid config.")
	}
	if p.review != nil {
		p.measure()
	}
	for _, kind := range []string{v1alpha1.ConditionTopologyValid, v1alpha1.ConditionMachinesCreated, v1alpha1.ConditionCNIPending} {
		if c := meta.FindStatusCondition(status.Conditions, kind); c == nil || c.ObservedGeneration != p.tc.Generation {
			meta.SetStatusCondition(&status.Conditions, metav1.Condition{
				Type: kind, Status: metav1.ConditionUnknown, Reason: state.Reason, Message: "See the condition Ready.", ObservedGeneration: p.tc.Generation,
			})
		}
	}
	status.Phase = p.phase(state)
	p.Report(p.tc, &status.Conditions, state)
}

func (p *pass) measure() {
	status, health := &p.tc.Status, p.review.Status
	var talos, kubernetes version.Version
	status.ControlPlaneReady, status.WorkersReady, status.ReadyMachines = serves(health.Verdict) && !p.assigned.LacksControlPlanes(), true, 0
	for _, m := range health.Machines {
		switch {
		case m.Healthy:
			status.ReadyMachines++
		case m.Pool == plan.ControlPlanePool:
			status.ControlPlaneReady = false
		default:
			status.WorkersReady = false
		}
		if m.State == facts.Configured {
			talos, kubernetes = lowest(talos, m.Talos), lowest(kubernetes, m.Kubernetes)
		}
	}
	if !serves(health.Verdict) || p.assigned.Lacking(true) != nil {
		status.WorkersReady = false
	}
	if l := p.desired.Link; l != nil {
		kubernetes = lowest(kubernetes, l.Version)
	} else if p.review.Journal.Formed && health.Verdict != plan.Unknown {
		status.Etcd = &v1alpha1.EtcdStatus{Voters: int32(health.Etcd.Voters), Margin: int32(health.Etcd.Margin)}
	}
	status.MachineCount, status.TalosVersion, status.KubernetesVersion = int32(len(health.Machines)), text(talos), text(kubernetes)

	if slices.ContainsFunc(health.Machines, func(m plan.MachineStatus) bool { return m.Node == string(plan.AwaitingCNI) }) && p.desired.Cluster.CNI != v1alpha1.CNIFlannel || health.Verdict == plan.AwaitingCNI {
		p.set(v1alpha1.ConditionCNIPending, true, v1alpha1.ReasonCNIPending, "The Nodes become Ready once a CNI is installed.")
	} else {
		p.set(v1alpha1.ConditionCNIPending, false, v1alpha1.ReasonSucceeded, "No Node waits for a CNI from elsewhere.")
	}
	// What a run is in the middle of looks like a blocker to anybody else.
	if p.guest != "" || p.active != nil && p.active.Status.Phase == v1alpha1.RunRunning {
		return
	}
	for _, b := range p.review.Plan.Blockers[:min(len(p.review.Plan.Blockers), maxBlockers)] {
		status.Blockers = append(status.Blockers, v1alpha1.Blocker{Reason: string(b.Reason), Node: b.Node, Detail: executor.Clip(b.Detail), Fix: b.Fix, Allow: b.Allow})
	}
}

func (p *pass) phase(state *condition.State) v1alpha1.ClusterPhase {
	was, forms := p.tc.Status.Phase, p.isForming()
	// Nothing is wrong with a cluster that only differs from its spec.
	waitsForPerson := runs.WaitsForPerson(state) || state.Reason == string(plan.ReasonDrift) || state.Reason == string(plan.ReasonSpecBehind)
	switch {
	case state.IsStalled() && !waitsForPerson && (p.assigned.Unsettled() == nil || p.assigned.Unsettled().Reason != state.Reason):
		return v1alpha1.ClusterFailed
	case p.review == nil && forms:
		return v1alpha1.ClusterProvisioning
	case p.review == nil && was != "" && was != v1alpha1.ClusterFailed:
		return was
	case p.review == nil:
		return v1alpha1.ClusterPending
	case p.active != nil && !state.IsStalled() && (was == v1alpha1.ClusterProvisioning || forms):
		return v1alpha1.ClusterProvisioning
	// With one control plane, a reboot is an outage.
	case serves(p.review.Status.Verdict), !p.idle && was == v1alpha1.ClusterRunning:
		return v1alpha1.ClusterRunning
	case p.review.Journal.Formed:
		return v1alpha1.ClusterFailed
	}
	return v1alpha1.ClusterPending
}

func (p *pass) isForming() bool {
	return p.active != nil && slices.ContainsFunc(p.active.Spec.Steps, executor.Forms)
}

func serves(v plan.Verdict) bool {
	return v == plan.Healthy || v == plan.Degraded || v == plan.AwaitingCNI
}

func lowest(a, b version.Version) version.Version {
	if a.IsZero() || !b.IsZero() && b.Compare(a) < 0 {
		return b
	}
	return a
}

func text(v version.Version) string {
	if v.IsZero() {
		return ""
	}
	return v.String()
}
