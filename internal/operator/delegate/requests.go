package delegate

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/hosts"
	"lemnos.dev/lemnos/internal/request"
)

// keptFor is how long the Hosts of a scale-up wait for their Machines.
const keptFor = 10 * time.Minute

// Takes reports whether a request is Cluster API's to carry out. The others are the engine's.
func Takes(in *request.Intent) bool { return in.FollowsSpec() }

// Refusal says why a request cannot be made of such a cluster, and what to do instead, if it cannot.
func Refusal(r v1alpha1.Request, in *request.Intent) string {
	const prefix = "The cluster is built on Cluster API, "
	upgrade, _ := r.(*v1alpha1.UpgradePolicy)
	switch o := in.Operation; {
	case o == v1alpha1.OperationRotate:
		return prefix + "whose Talos providers cannot take machines through a rotation. Make a new cluster, and move the workloads there."
	case o == v1alpha1.OperationReplace || o == v1alpha1.OperationForget:
		return prefix + "which keeps the record of its machines. Delete the node's Machine, and it is replaced."
	case o == v1alpha1.OperationRestoreConfigs || o == v1alpha1.OperationRollback:
		return prefix + "which changes no machine in place. Put the earlier spec back, and the machines are replaced."
	case in.Bundle != nil && Takes(in):
		return prefix + "which plans its own rollouts. Make an UpgradePolicy."
	case (upgrade != nil || in.Overlay != nil) && len(in.Parts[0].Nodes) > 0:
		return prefix + "where a pool's machines share one template. Name pools, and no nodes."
	case upgrade != nil && (upgrade.Spec.Strategy == v1alpha1.UpgradeParallel || len(upgrade.Spec.Gates) > 0 || upgrade.Spec.Settle != ""):
		return prefix + "which sets its own pace. Leave out strategy, gates and settle, and use the pools' updateStrategy."
	}
	return ""
}

// Missing returns what a request names that the cluster does not have, if anything. It is for before the request has begun.
func (t *Target) Missing() string {
	pools, nodes := t.declared.Intent.Parts[0].Pools, []string(nil)
	if o, ok := t.request.(*v1alpha1.NodeOperation); ok {
		if nodes = o.Spec.Nodes; o.Spec.Pool != "" {
			pools = []string{o.Spec.Pool}
		}
	}
	for _, name := range pools {
		if p := t.pool(name); p == nil || !p.live.Exists() {
			return fmt.Sprintf("the cluster has no pool %q", name)
		}
	}
	for _, name := range nodes {
		if m, _ := t.Find(name); m == nil {
			return fmt.Sprintf("the cluster has no node %q", name)
		}
	}
	return ""
}

// resizes change a count once, however often they are planned. It holds until the spec's own is next edited.
func (t *Target) resizes(o *v1alpha1.NodeOperation) (all []change, blockers []plan.Blocker) {
	refuse := func(detail, fix string) {
		blockers = append(blockers, plan.Blocker{Reason: plan.ReasonUnsupportedChange, Detail: detail, Fix: fix})
	}
	scalable := func(p *pool) bool {
		if p != nil && p.isAutoscaled() {
			refuse(fmt.Sprintf("The size of the pool %s is the autoscaler's to set.", p.Name), "Edit its autoscaling.")
		}
		return p != nil && p.live.Exists() && !p.isAutoscaled()
	}
	if p := t.pool(o.Spec.Pool); scalable(p) && p.live.Annotations[resizedAnnotation] != request.Key(o) {
		all = append(all, change{
			Step: step(Scale, p.Name, "up", plan.CostNone, "The pool %s gets %d more machines, which Cluster API names.", p.Name, len(o.Spec.NewNodes)),
			ask:  func(ctx context.Context) error { return t.grow(ctx, p, o) },
		})
	}
	for _, name := range o.Spec.Nodes {
		switch m, g := t.Find(name); {
		case m == nil || m.IsLeaving():
		case g.Pool == plan.ControlPlanePool:
			refuse("The control plane's provider chooses which of its machines leaves.", "Lower controlPlane.replicas.")
		case scalable(t.pool(g.Pool)) && g.Annotations[resizedAnnotation] != string(m.UID):
			s := step(plan.Remove, g.Pool, name, plan.CostDataLoss, "It is drained and wiped, and the pool %s has one machine fewer.", g.Pool)
			s.Node = name
			all = append(all, change{Step: s, approval: fmt.Sprintf("It wipes %s.", name), ask: func(ctx context.Context) error { return t.shrink(ctx, t.pool(g.Pool), m) }})
		}
	}
	return all, blockers
}

// grow keeps the Hosts at the new nodes' addresses for the pool, so that its next Machines take just those.
func (t *Target) grow(ctx context.Context, p *pool, o *v1alpha1.NodeOperation) error {
	t.env.Claiming.Lock()
	defer t.env.Claiming.Unlock()
	shelf, err := t.shelf(ctx)
	if err != nil {
		return err
	}
	free := slices.DeleteFunc(slices.Concat(shelf.Unclaimed(p.settings.HostSelector), shelf.Claimed()), func(host *v1alpha1.Host) bool {
		c := host.Status.Claim
		return c == nil && host.Status.Phase != v1alpha1.HostAvailable || c != nil && (c.Machine != "" || c.Pool != p.Name)
	})
	var chosen []*v1alpha1.Host
	for _, n := range o.Spec.NewNodes {
		i := slices.IndexFunc(free, func(host *v1alpha1.Host) bool { return hosts.Is(host, n) })
		if i < 0 {
			return condition.Waiting(v1alpha1.ReasonWaitingForHosts, "No available Host of the pool %s is the server at %s. Add one.", p.Name, n.Address)
		}
		chosen, free = append(chosen, free[i]), slices.Delete(free, i, i+1)
	}
	for _, host := range chosen {
		if err := shelf.Claim(ctx, host, p.Name, "", new(metav1.NewTime(time.Now().Add(keptFor)))); err != nil {
			return err
		}
	}
	return t.write(ctx, p, wish{size: new(p.live.Size + int32(len(chosen))), by: request.Key(o)})
}

// shrink waits until just the machine that it marks would go.
func (t *Target) shrink(ctx context.Context, p *pool, m *capi.Machine) error {
	if progress := p.live.Progress(); progress != nil && !p.live.IsShort() {
		return progress
	}
	for _, other := range p.live.Machines {
		if _, marked := other.Annotations[clusterv1.DeleteMachineAnnotation]; marked && other.UID != m.UID {
			return condition.Stalled(v1alpha1.ReasonRefused, "The Machine %s is marked to go first. Take off its annotation %s.", other.Name, clusterv1.DeleteMachineAnnotation)
		}
	}
	if err := edit(ctx, t.env.Client, m.Machine, func(m *clusterv1.Machine) {
		metav1.SetMetaDataAnnotation(&m.ObjectMeta, clusterv1.DeleteMachineAnnotation, "yes")
	}); err != nil {
		return err
	}
	return t.write(ctx, p, wish{size: new(p.live.Size - 1), by: string(m.UID)})
}
