package provider

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/hosts"
)

type clusterReconciler struct{ *provider }

// Reconcile only reports, since a LemnosCluster stands for nothing that must be made or removed.
func (r clusterReconciler) Reconcile(ctx context.Context, lc *infrav1.LemnosCluster) (reconcile.Result, error) {
	if _, foreign := lc.Annotations[clusterv1.ManagedByAnnotation]; foreign {
		return reconcile.Result{}, nil
	}
	var cluster clusterv1.Cluster
	owned, err := r.find(ctx, lc.Namespace, ownerOf(lc, clusterv1.ClusterKind), &cluster)
	if err != nil {
		return reconcile.Result{}, err
	}
	before, status := lc.DeepCopy(), &lc.Status
	switch {
	case notePause(lc, &cluster, &status.Conditions):
	case !owned:
		r.Report(lc, &status.Conditions, condition.Waiting(ReasonWaitingForOwner, "No Cluster has taken it as its infrastructureRef. Is Cluster API installed?"))
	case lc.Spec.ControlPlaneEndpoint.Host == "" && !cluster.Spec.ControlPlaneEndpoint.IsValid():
		r.Report(lc, &status.Conditions, condition.Stalled(v1alpha1.ReasonInvalidSpec, "Set spec.controlPlaneEndpoint to a VIP or a load balancer."))
	default:
		status.Initialization.Provisioned, status.FailureDomains = true, nil
		for _, name := range lc.Spec.FailureDomains {
			status.FailureDomains = append(status.FailureDomains, infrav1.FailureDomain{Name: name, ControlPlane: true})
		}
		r.Report(lc, &status.Conditions, condition.Ready(ReasonProvisioned, "Its machines can claim Hosts."))
	}
	return reconcile.Result{}, r.PatchStatus(ctx, before, lc)
}

type templateReconciler struct{ *provider }

// Reconcile says how large a template's machines would be.
func (r templateReconciler) Reconcile(ctx context.Context, template *infrav1.LemnosMachineTemplate) (reconcile.Result, error) {
	user, _, err := r.user(ctx, template.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	least, known, err := hosts.Smallest(ctx, r.Cache, user, template.Spec.Template.Spec.HostSelector)
	if err != nil {
		return reconcile.Result{}, err
	}
	before := template.DeepCopy()
	if template.Status.Capacity = nil; known {
		template.Status.Capacity = corev1.ResourceList{
			corev1.ResourceCPU: *resource.NewQuantity(int64(least.CPUs), resource.DecimalSI), corev1.ResourceMemory: *resource.NewQuantity(least.MemoryMiB<<20, resource.BinarySI),
		}
	}
	return reconcile.Result{RequeueAfter: r.Poll(template.CreationTimestamp.Time)}, r.PatchStatus(ctx, before, template)
}
