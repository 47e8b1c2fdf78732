package clusters

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/machines"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

// ensureChildren keeps a TalosMachine for each node and a NodePool for each pool.
func (p *pass) ensureChildren(ctx context.Context) error {
	described, err := machines.Describe(p.tc.Namespace, p.tc.Name, p.desired.Cluster, p.desired.Renderer, &p.configs)
	if err != nil {
		return p.checked(condition.Stalled(v1alpha1.ReasonInvalidSpec, "%v", err))
	}
	for i := range described {
		if m := p.assigned.Roster.Machine(described[i].Spec.Node); m != nil {
			described[i].Spec.Host, described[i].Spec.ProviderID = m.Host, m.ProviderID
		}
	}
	p.writeFiles(described)

	err = errors.Join(p.ensureMachines(ctx, described), p.mirrorPools(ctx))
	if taken, ok := errors.AsType[*condition.State](err); ok {
		p.set(v1alpha1.ConditionMachinesCreated, false, taken.Reason, "%s", taken.Message)
	} else if err == nil && p.assigned.Lacking(false) == nil {
		p.set(v1alpha1.ConditionMachinesCreated, true, v1alpha1.ReasonSucceeded, "Every node has its TalosMachine.")
	}
	return err
}

func (p *pass) ensureMachines(ctx context.Context, described []v1alpha1.TalosMachine) error {
	rows := map[string]plan.MachineStatus{}
	for _, row := range p.review.Status.Machines {
		rows[row.Name] = row
	}
	wanted := map[string]bool{}
	for _, want := range described {
		wanted[want.Name] = true
		tm, owned := &v1alpha1.TalosMachine{}, env.OwnedMeta(p.tc, want.Name)
		owned.Labels = want.Labels
		if err := p.ensure(ctx, tm, &tm.ObjectMeta, owned, func() { tm.Spec = want.Spec }); err != nil {
			return err
		}
		if err := p.reportMachine(ctx, tm, rows[want.Spec.Node]); err != nil {
			return err
		}
	}

	var all v1alpha1.TalosMachineList
	if err := p.Cache.List(ctx, &all, env.Of(p.tc)...); err != nil {
		return fmt.Errorf("list the TalosMachines: %w", err)
	}
	for i := range all.Items {
		var err error
		// One that has left the spec stays until it has left the cluster.
		switch row, member := rows[all.Items[i].Spec.Node]; {
		case wanted[all.Items[i].Name]:
		case member:
			err = p.reportMachine(ctx, &all.Items[i], row)
		default:
			err = client.IgnoreNotFound(p.Client.Delete(ctx, &all.Items[i]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) reportMachine(ctx context.Context, tm *v1alpha1.TalosMachine, row plan.MachineStatus) error {
	before := tm.DeepCopy()
	tm.Status = v1alpha1.TalosMachineStatus{
		ObservedGeneration: tm.Generation, State: string(row.State), Stage: row.Stage, TalosVersion: text(row.Talos), KubernetesVersion: text(row.Kubernetes),
		Etcd: row.Etcd, Config: row.Config, Cordoned: row.Cordoned, Conditions: tm.Status.Conditions,
	}
	state := condition.Ready(v1alpha1.ReasonHealthy, "It works.")
	if !row.Healthy {
		state = condition.Waiting(v1alpha1.ReasonUnhealthy, "%s", row.Problem)
	} else if row.Node == string(plan.AwaitingCNI) {
		state = condition.Waiting(v1alpha1.ReasonCNIPending, "Its Node waits for a CNI.")
	}
	state.Apply(&tm.Status.Conditions, tm.Generation)
	return p.PatchStatus(ctx, before, tm)
}

// ensure creates or updates a child, and writes nothing if it is as it should be.
func (p *pass) ensure(ctx context.Context, child client.Object, m *metav1.ObjectMeta, want metav1.ObjectMeta, setSpec func()) error {
	key := client.ObjectKey{Namespace: want.Namespace, Name: want.Name}
	err := p.Cache.Get(ctx, key, child)
	if apierrors.IsNotFound(err) {
		err = p.Client.Get(ctx, key, child)
	}
	if err == nil && !env.Belongs(child, p.tc) {
		return condition.Stalled(v1alpha1.ReasonNameTaken, "An object of another cluster has the name %s. Rename the node or the pool.", want.Name)
	}

	before, _ := child.DeepCopyObject().(client.Object)
	env.Own(m, want)
	switch setSpec(); {
	case apierrors.IsNotFound(err):
		err = p.Client.Create(ctx, child)
	case err == nil && !equality.Semantic.DeepEqual(before, child):
		err = p.Client.Patch(ctx, child, client.MergeFrom(before))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", want.Name, err)
	}
	return nil
}

func (r *reconciler) filesOf(tc *v1alpha1.TalosCluster) string {
	return filepath.Join(r.ResultsPath, tc.Namespace, tc.Name)
}

// writeFiles keeps the machines' manifests on disk. A full disk holds up no cluster.
func (p *pass) writeFiles(described []v1alpha1.TalosMachine) {
	if p.ResultsPath == "" {
		meta.RemoveStatusCondition(&p.tc.Status.Conditions, v1alpha1.ConditionFilesGenerated)
		return
	}
	if err := p.syncFiles(p.tc, described); err != nil {
		p.set(v1alpha1.ConditionFilesGenerated, false, v1alpha1.ReasonError, "The machine manifests could not be written: %v.", err)
	} else {
		p.set(v1alpha1.ConditionFilesGenerated, true, v1alpha1.ReasonSucceeded, "The machine manifests are in %s.", p.filesOf(p.tc))
	}
}

func (r *reconciler) syncFiles(tc *v1alpha1.TalosCluster, described []v1alpha1.TalosMachine) error {
	manifests, err := machines.Files(described)
	if err != nil {
		return err
	}
	done, err := machines.Sync(r.filesOf(tc), manifests)
	if r.Metrics.FileWrites.WithLabelValues("success").Add(float64(len(done.Write) + len(done.Remove))); err != nil {
		r.Metrics.FileWrites.WithLabelValues("error").Inc()
	} else if len(described) == 0 {
		// This fails, as it should, if somebody else has put a file there.
		_ = os.Remove(r.filesOf(tc))
	}
	return err
}
