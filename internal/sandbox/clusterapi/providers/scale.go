package providers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// scale adds or removes one Machine, or with the right number bootstraps etcd. Adding
// waits for nothing, and a Machine counts until it is gone.
func (cp *controlPlane) scale(ctx context.Context) error {
	outdated, err := cp.outdated(ctx)
	if err != nil {
		return err
	}
	status := &cp.object.Status
	have, want, surge := len(cp.machines), int(cp.object.Spec.Replicas), 0
	rolling := len(outdated) > 0
	if rolling {
		surge = 1
		if limit := cp.object.Spec.RolloutStrategy.RollingUpdate.MaxSurge; limit != nil {
			surge = limit.IntValue()
		}
		status.Conditions.markFalse(machinesUpToDate, "RollingUpdateInProgress", fmt.Sprintf("%d of %d Machines are outdated", len(outdated), have))
	} else if status.Conditions.index(machinesUpToDate) >= 0 {
		status.Conditions.markTrue(machinesUpToDate)
	}

	progress := fmt.Sprintf("%d Machines for %d replicas", have, want)
	switch {
	case have < want+surge:
		status.Conditions.markFalse(resized, "ScalingUp", progress)
		err := cp.addMachine(ctx)
		status.Conditions.mark(machinesCreated, "MachineGenerationFailed", err)
		return err
	case have > want || rolling:
		if obstacle := cp.obstacleToRemoval(ctx); obstacle != "" {
			status.Conditions.markFalse(resized, "ScalingDown", progress+": "+obstacle)
			return nil
		}
		status.Conditions.markFalse(resized, "ScalingDown", progress)
		return cp.removeMachine(ctx, outdated)
	}
	if !status.Bootstrapped {
		err := cp.bootstrap(ctx)
		status.Conditions.mark(bootstrapped, "WaitingForTalosBoot", err)
		status.Bootstrapped = err == nil
	}
	if status.Bootstrapped {
		status.Conditions.markTrue(resized)
		status.Conditions.markTrue(machinesCreated)
	}
	return nil
}

// obstacleToRemoval does not ask whether any Node is Ready.
func (cp *controlPlane) obstacleToRemoval(ctx context.Context) string {
	switch {
	case len(cp.machines) <= 1:
		return "the last Machine is never removed"
	case cp.object.Status.Conditions.Get(etcdHealthy).Status != metav1.ConditionTrue:
		return "etcd is not healthy"
	case slices.ContainsFunc(cp.machines, lacksNode):
		return "a Machine has no Node"
	case !cp.allBooted(ctx):
		return "a Machine has not finished booting, or does not answer"
	default:
		return ""
	}
}

// removeMachine deletes the Machine even if it could not leave etcd, and deletes its
// Node without waiting for the drain.
func (cp *controlPlane) removeMachine(ctx context.Context, outdated []clusterv1.Machine) error {
	workload, err := cp.workloads.GetClient(ctx, client.ObjectKeyFromObject(cp.cluster))
	if err != nil {
		return err
	}
	deleteNode := func(machine clusterv1.Machine) error {
		return client.IgnoreNotFound(workload.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machine.Status.NodeRef.Name}}))
	}
	if i := slices.IndexFunc(cp.machines, deleting); i >= 0 {
		return deleteNode(cp.machines[i])
	}
	machine := firstToGo(cp.machines, outdated)
	log.FromContext(ctx).Info("Removing a Machine", "Machine", machine.Name)
	if err := errors.Join(cp.leaveEtcd(ctx, machine), cp.client.Delete(ctx, &machine)); err != nil {
		return fmt.Errorf("remove the Machine %s: %w", machine.Name, err)
	}
	return deleteNode(machine)
}

// firstToGo prefers Machines that are marked for deletion, then outdated ones, then the oldest.
func firstToGo(all, outdated []clusterv1.Machine) clusterv1.Machine {
	marked := func(machines []clusterv1.Machine) []clusterv1.Machine {
		return slices.DeleteFunc(slices.Clone(machines), func(m clusterv1.Machine) bool {
			return !metav1.HasAnnotation(m.ObjectMeta, clusterv1.DeleteMachineAnnotation)
		})
	}
	candidates := all
	for _, preferred := range [][]clusterv1.Machine{marked(outdated), marked(all), outdated} {
		if len(preferred) > 0 {
			candidates = preferred
			break
		}
	}
	return slices.MinFunc(candidates, func(a, b clusterv1.Machine) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}
