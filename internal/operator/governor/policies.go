package governor

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/trust"
)

// reportPolicy only describes. A policy is in force whatever its status says.
func (g *governor) reportPolicy(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &accessv1.RBACPolicy{}
	if err := g.Client.Get(ctx, request.NamespacedName, p); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	policies, err := trust.ReadPolicies(ctx, g.Cache)
	if err != nil {
		return reconcile.Result{}, err
	}
	before := p.DeepCopy()
	p.Status.ObservedGeneration, p.Status.Clusters = p.Generation, 0
	for _, cluster := range g.clustersBeside(ctx, p) {
		if access.Governs(p, cluster.NamespacedName) {
			p.Status.Clusters++
		}
	}
	g.Report(p, &p.Status.Conditions, stateOfPolicy(p, policies))
	return reconcile.Result{}, g.PatchStatus(ctx, before, p)
}

func stateOfPolicy(p *accessv1.RBACPolicy, policies trust.Policies) *condition.State {
	own := access.PolicyOf(p, policies.Sets)
	if len(own.Missing) > 0 {
		return condition.Stalled(v1alpha1.ReasonReferenceMissing, "There is no PermissionSet %s, so that part of the ceiling allows nothing.", own.Missing[0])
	}
	for i := range policies.All {
		if fleet := &policies.All[i]; len(p.Spec.Clusters) > 0 && !p.Spec.Management && access.IsForFleet(fleet) {
			if wider := own.WiderThan(access.PolicyOf(fleet, policies.Sets)); len(wider) > 0 {
				return condition.Ready(accessv1.ReasonWiderThanFleet, "It is in force, but the RBACPolicy %s still does not allow them to %s.", fleet.Name, strings.Join(access.Describe(wider...), "; "))
			}
		}
	}
	return condition.Ready(accessv1.ReasonGoverning, "It is in force.")
}
