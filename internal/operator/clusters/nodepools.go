package clusters

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/assemble"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
)

// holdPools keeps each NodePool that stands alone from being deleted before its machines
// have gone, and the cluster from being deleted before those.
func (p *pass) holdPools(ctx context.Context) (err error) {
	if p.pools, err = desired.NodePools(ctx, p.Client, p.tc); err != nil {
		return err
	}
	p.tc.Status.NodePools = nil
	for i := range p.pools {
		np := &p.pools[i]
		// Where the spec has taken the pool in, its machines stay.
		if inline := assemble.IsInline(p.tc, np.Spec.Name); np.DeletionTimestamp == nil || inline {
			err = errors.Join(err, p.Hold(ctx, np, !inline))
		}
		p.tc.Status.NodePools = append(p.tc.Status.NodePools, np.Name)
	}
	return err
}

// mirrorPools keeps a NodePool for each entry of the spec's own workers.
func (p *pass) mirrorPools(ctx context.Context) error {
	wanted := map[string]bool{}
	for i, pool := range p.tc.Spec.Workers {
		// The name may be a template.
		name := p.declared.Cluster.Pools[i]
		np, owned := &v1alpha1.NodePool{}, env.OwnedMeta(p.tc, v1alpha1.NodePoolName(p.tc.Name, name))
		owned.Labels[v1alpha1.PoolLabel], wanted[owned.Name] = name, true
		if err := p.mirror(ctx, np, owned, pool); err != nil {
			return err
		}
	}

	var all v1alpha1.NodePoolList
	if err := p.Cache.List(ctx, &all, env.Of(p.tc)...); err != nil {
		return fmt.Errorf("list the NodePools: %w", err)
	}
	for i := range all.Items {
		// It may have been split off since the cache saw it.
		if np := &all.Items[i]; !wanted[np.Name] && metav1.IsControlledBy(np, p.tc) {
			if err := p.Client.Delete(ctx, np, client.Preconditions{ResourceVersion: &np.ResourceVersion}); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
				return fmt.Errorf("delete the NodePool %s: %w", np.Name, err)
			}
		}
	}
	return nil
}

// mirror never takes back a NodePool that stands alone, however lately it has been split off.
func (p *pass) mirror(ctx context.Context, np *v1alpha1.NodePool, owned metav1.ObjectMeta, pool v1alpha1.Pool) error {
	err := p.Client.Get(ctx, client.ObjectKey{Namespace: owned.Namespace, Name: owned.Name}, np)
	switch {
	case err == nil && np.Spec.Cluster != p.tc.Name:
		return condition.Stalled(v1alpha1.ReasonNameTaken, "An object of another cluster has the name %s. Rename the pool.", owned.Name)
	case err == nil && np.StandsAlone():
		return nil
	}
	before := np.DeepCopy()
	env.Own(&np.ObjectMeta, owned)
	switch np.Spec = (v1alpha1.NodePoolSpec{Cluster: p.tc.Name, Pool: *pool.DeepCopy()}); {
	case apierrors.IsNotFound(err):
		err = p.Client.Create(ctx, np)
	case err == nil && !equality.Semantic.DeepEqual(before, np):
		err = p.Client.Update(ctx, np)
	}
	if err != nil {
		return fmt.Errorf("write the NodePool %s: %w", owned.Name, err)
	}
	p.mirrors = append(p.mirrors, *np)
	return nil
}

// reportPools writes each NodePool's status, and lets go of one that is deleted and empty.
func (p *pass) reportPools(ctx context.Context, cluster *condition.State) (err error) {
	for _, np := range slices.Concat(p.pools, p.mirrors) {
		before, name := np.DeepCopy(), np.Spec.Name
		if !np.StandsAlone() {
			name = np.Labels[v1alpha1.PoolLabel]
		}
		np.Status.ObservedGeneration = np.Generation
		p.measurePool(&np.Status, &np.Spec.Pool, name)
		if np.DeletionTimestamp != nil && p.isEmpty(name) {
			err = errors.Join(err, p.Hold(ctx, before, false))
			continue
		}
		p.poolState(&np, name, cluster).Apply(&np.Status.Conditions, np.Generation)
		err = errors.Join(err, p.PatchStatus(ctx, before, &np))
	}
	return err
}

func (p *pass) measurePool(status *v1alpha1.NodePoolStatus, pool *v1alpha1.Pool, name string) {
	if status.ReadyReplicas = 0; p.review == nil || p.declared.IsFrozen(name) {
		return
	}
	if status.Replicas = 0; p.review.Shared {
		status.Migration = p.migrationOf(name)
	}
	for _, m := range p.review.Status.Machines {
		if m.Pool != name {
			continue
		}
		if status.Replicas++; m.Healthy {
			status.ReadyReplicas++
		}
	}
	status.Size, status.UpdatedReplicas = int32(len(pool.Nodes)), 0
	if progress := p.assigned.Of(name); progress != nil {
		status.Size, status.UpdatedReplicas = int32(progress.Size), int32(progress.Updated)
	}
}

// isEmpty reports whether a pool is known to have no machine left.
func (p *pass) isEmpty(pool string) bool {
	if p.declared == nil {
		return false
	}
	r, j := p.assigned.Roster, p.copy.Current
	if r == nil {
		// No machine is made before the secrets are.
		return p.keys.Bundle == nil && p.tc.Status.CAFingerprint == ""
	} else if p.review != nil {
		j = p.review.Journal
	}
	for _, record := range j.Machines {
		if record.Pool == pool {
			return false
		}
	}
	return r.Pool(pool) == nil && len(r.MachinesOf(pool)) == 0
}

func (p *pass) poolState(np *v1alpha1.NodePool, name string, cluster *condition.State) *condition.State {
	status, progress := np.Status, p.assigned.Of(name)
	switch {
	case np.StandsAlone() && assemble.IsInline(p.tc, name):
		return condition.Stalled(v1alpha1.ReasonNameTaken, "The cluster's spec.workers has the pool too, and has the say. Take it out there, or delete this object; neither touches a machine.")
	case np.DeletionTimestamp != nil && cluster.Reason == v1alpha1.ReasonAwaitingApproval:
		return cluster
	case np.DeletionTimestamp != nil:
		return condition.Waiting(v1alpha1.ReasonWaitingForMachines, "It is deleted once its machines are gone. %s", cluster.Message)
	case p.declared != nil && p.declared.IsFrozen(name):
		return p.declared.Faults[name]
	case p.review == nil || !p.review.Journal.Formed:
		return condition.Waiting(string(plan.ReasonNotFormed), "It waits for its cluster. %s", cluster.Message)
	case progress != nil && progress.Reason != "":
		return stateOf(progress)
	case status.Size > 0 && meta.IsStatusConditionTrue(p.tc.Status.Conditions, v1alpha1.ConditionCNIPending):
		return condition.Waiting(v1alpha1.ReasonCNIPending, "Its Nodes become Ready once a CNI is installed.")
	case status.Replicas != status.Size || status.ReadyReplicas != status.Size:
		return condition.Waiting(v1alpha1.ReasonUnhealthy, "It should have %d machines, and has %d, of which %d work.", status.Size, status.Replicas, status.ReadyReplicas)
	case slices.ContainsFunc(p.review.Plan.Steps, func(s plan.Step) bool { return p.poolOf(s.Node) == name }):
		return condition.Waiting(cluster.Reason, "Its machines are being updated. %s", cluster.Message)
	}
	return condition.Ready(v1alpha1.ReasonHealthy, "Every machine works.")
}

func (p *pass) poolOf(node string) string {
	n, _ := p.desired.Cluster.Node(node)
	return n.Pool
}
