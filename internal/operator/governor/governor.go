// Package governor has the access controllers. They run apart from the manager, whose
// own rights they provision.
//
// For each cluster that a policy governs, they provision the profiles that are within its
// ceiling, take away all else that they have provisioned, and sign the result. Rights are
// always taken away before any are given. A cluster with no policy is never contacted,
// but once to clear away what an earlier policy has left.
package governor

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/trust"
)

type governor struct {
	*env.Env

	// own leads into the management cluster.
	own *rest.Config
	// verdicts spare a fleet from judging one profile anew for each cluster, on each pass.
	verdicts *lru.Cache
}

const maxVerdicts = 2000

func (g *governor) admits(ceiling access.Ceiling, rights access.Rights) bool {
	key := access.Digest(ceiling) + access.Digest(rights)
	cached, _ := g.verdicts.Get(key)
	admitted, known := cached.(bool)
	if !known {
		admitted = len(ceiling.Judge(rights)) == 0
		g.verdicts.Add(key, admitted)
	}
	return admitted
}

// Setup adds the reconcilers of snapshots, profiles and policies to a manager.
func Setup(m manager.Manager, e *env.Env) error {
	g := &governor{e, m.GetConfig(), lru.New(maxVerdicts)}
	edited, moved := builder.WithPredicates(predicate.GenerationChangedPredicate{}), builder.WithPredicates(predicate.Funcs{UpdateFunc: clusterMoved})
	clusters, profiles, policies := handler.EnqueueRequestsFromMapFunc(g.clustersBeside), handler.EnqueueRequestsFromMapFunc(g.profilesBeside), handler.EnqueueRequestsFromMapFunc(g.policies)
	return errors.Join(
		builder.ControllerManagedBy(m).For(&accessv1.PermissionSnapshot{}, edited).WithOptions(env.ControllerOptions(e.Concurrency)).
			Watches(&v1alpha1.TalosCluster{}, &handler.EnqueueRequestForObject{}, moved).
			Watches(&accessv1.RBACPolicy{}, clusters, edited).Watches(&accessv1.PermissionSet{}, clusters, edited).Watches(&accessv1.RBACProfile{}, clusters, edited).
			WatchesRawSource(trust.KeyChanges(e, g.snapshots)).
			Complete(e.Metrics.Measure("permissionsnapshot", reconcile.Func(g.govern))),
		builder.ControllerManagedBy(m).For(&accessv1.RBACProfile{}, edited).WithOptions(env.ControllerOptions(1)).
			Watches(&accessv1.PermissionSnapshot{}, profiles).Watches(&v1alpha1.TalosCluster{}, profiles, builder.WithPredicates(predicate.LabelChangedPredicate{})).
			Watches(&accessv1.RBACPolicy{}, profiles, edited).Watches(&accessv1.PermissionSet{}, profiles, edited).
			Complete(e.Metrics.Measure("rbacprofile", reconcile.Func(g.reportProfile))),
		builder.ControllerManagedBy(m).Named("rbacpolicy").WithOptions(env.ControllerOptions(1)).
			Watches(&accessv1.RBACPolicy{}, policies, edited).Watches(&accessv1.PermissionSet{}, policies, edited).Watches(&v1alpha1.TalosCluster{}, policies, edited).
			Complete(e.Metrics.Measure("rbacpolicy", reconcile.Func(g.reportPolicy))),
	)
}

func clusterMoved(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*v1alpha1.TalosCluster)
	after, _ := e.ObjectNew.(*v1alpha1.TalosCluster)
	return before.Generation != after.Generation || (predicate.LabelChangedPredicate{}).Update(e) || before.Status.Phase != after.Status.Phase ||
		(obstacle(before, false) == nil) != (obstacle(after, false) == nil) || (obstacle(before, true) == nil) != (obstacle(after, true) == nil) ||
		agentOf(before).Enrolment.Reason != agentOf(after).Enrolment.Reason || agentOf(before).Snapshot != agentOf(after).Snapshot
}

func agentOf(tc *v1alpha1.TalosCluster) v1alpha1.AgentStatus {
	if tc == nil || tc.Status.Agent == nil {
		return v1alpha1.AgentStatus{}
	}
	return *tc.Status.Agent
}

// management is the key of the management cluster.
func (g *governor) management() client.ObjectKey {
	return client.ObjectKey{Namespace: g.Namespace, Name: accessv1.ManagementSnapshot}
}

// clustersBeside returns those in an object's namespace, or all for one that has none.
func (g *governor) clustersBeside(ctx context.Context, object client.Object) []reconcile.Request {
	requests := env.Requests(ctx, g.Cache, &v1alpha1.TalosClusterList{}, object.GetNamespace())
	if object.GetNamespace() == "" || object.GetNamespace() == g.Namespace {
		requests = append(requests, reconcile.Request{NamespacedName: g.management()})
	}
	return requests
}

func (g *governor) profilesBeside(ctx context.Context, object client.Object) []reconcile.Request {
	return env.Requests(ctx, g.Cache, &accessv1.RBACProfileList{}, object.GetNamespace())
}

func (g *governor) policies(ctx context.Context, _ client.Object) []reconcile.Request {
	return env.Requests(ctx, g.Cache, &accessv1.RBACPolicyList{}, "")
}

func (g *governor) snapshots(ctx context.Context) []reconcile.Request {
	return env.Requests(ctx, g.Cache, &accessv1.PermissionSnapshotList{}, "")
}

// asksFor takes nil for the management cluster. A selector that is not valid selects nothing.
func asksFor(p *accessv1.RBACProfile, tc *v1alpha1.TalosCluster) bool {
	if tc == nil {
		return p.Spec.Management
	}
	selector, err := metav1.LabelSelectorAsSelector(p.Spec.ClusterSelector)
	return slices.Contains(p.Spec.Clusters, tc.Name) || err == nil && selector.Matches(labels.Set(tc.Labels))
}
