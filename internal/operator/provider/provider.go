// Package provider is the infrastructure provider that lends Hosts to Cluster API.
//
// It gives a blank Host a Machine's bootstrap data, and wipes it when that Machine is
// deleted. What it has done is in each LemnosMachine's spec before it does it. It
// writes to no server while a cluster is paused, being deleted, or gone.
package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

// The reasons of Ready that only the provider has.
const (
	ReasonWaitingForOwner         = "WaitingForOwner"
	ReasonWaitingForCluster       = "WaitingForCluster"
	ReasonWaitingForBootstrapData = "WaitingForBootstrapData"
	ReasonInvalidBootstrapData    = "InvalidBootstrapData"
	ReasonHostLimit               = "HostLimit"
	ReasonHostTaken               = "HostTaken"
	ReasonProvisioning            = "Provisioning"
	ReasonProvisioned             = "Provisioned"
	ReasonConfigLost              = "ConfigLost"
	ReasonUpgradeFailed           = "UpgradeFailed"
	ReasonDeleting                = "Deleting"
)

// turnTimeout bounds one reconciliation. Every call in it has a shorter deadline.
const turnTimeout = 5 * time.Minute

type provider struct {
	*env.Env

	// watchCore is called once an owner has shown that Cluster API is installed.
	watchCore func() error
	// upgrading keeps two control planes from passing the quorum gate together.
	upgrading sync.Mutex
}

// Setup adds the provider's reconcilers to a manager. They start without Cluster API.
func Setup(m manager.Manager, e *env.Env) error {
	p := &provider{Env: e}
	edited := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{})
	machines, machinesErr := builder.ControllerManagedBy(m).WithOptions(env.ControllerOptions(2*e.Concurrency)).For(&infrav1.LemnosMachine{}).
		Watches(&v1alpha1.Host{}, handler.EnqueueRequestsFromMapFunc(p.wanting)).
		Watches(&infrav1.LemnosCluster{}, handler.EnqueueRequestsFromMapFunc(p.machinesOf)).
		Build(e.Metrics.Measure("lemnosmachine", reconcile.Func(p.reconcileMachine)))
	clusters, clustersErr := builder.ControllerManagedBy(m).WithOptions(env.ControllerOptions(1)).For(&infrav1.LemnosCluster{}).
		Build(e.Metrics.Measure("lemnoscluster", reconcile.AsReconciler(m.GetClient(), clusterReconciler{p})))
	templatesErr := builder.ControllerManagedBy(m).WithOptions(env.ControllerOptions(1)).For(&infrav1.LemnosMachineTemplate{}).
		Complete(e.Metrics.Measure("lemnosmachinetemplate", reconcile.AsReconciler(m.GetClient(), templateReconciler{p})))

	watch := func(c controller.Controller, kind string, to handler.MapFunc) error {
		var object client.Object = &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: clusterv1.GroupVersion.String(), Kind: kind}}
		return c.Watch(source.Kind(m.GetCache(), object, handler.EnqueueRequestsFromMapFunc(to), edited))
	}
	p.watchCore = sync.OnceValue(func() error {
		return errors.Join(watch(machines, "Machine", p.machinesOf), watch(machines, clusterv1.ClusterKind, p.machinesOf), watch(clusters, clusterv1.ClusterKind, p.clustersOf))
	})
	return errors.Join(machinesErr, clustersErr, templatesErr)
}

// machinesOf returns the LemnosMachine of a Machine, or all those of a Cluster or a LemnosCluster.
func (p *provider) machinesOf(ctx context.Context, object client.Object) []reconcile.Request {
	kind := object.GetObjectKind().GroupVersionKind().Kind
	return p.machinesWhere(ctx, object.GetNamespace(), func(lm *infrav1.LemnosMachine) bool {
		cluster := lm.Labels[clusterv1.ClusterNameLabel]
		if kind == "Machine" {
			return ownerOf(lm, kind) == object.GetName()
		}
		return cluster == object.GetName() || cluster == object.GetLabels()[clusterv1.ClusterNameLabel]
	})
}

// wanting returns the machine that has a Host, and those that have none.
func (p *provider) wanting(ctx context.Context, host client.Object) []reconcile.Request {
	return p.machinesWhere(ctx, "", func(lm *infrav1.LemnosMachine) bool { return lm.Spec.Host == "" || lm.Spec.Host == host.GetName() })
}

func (p *provider) machinesWhere(ctx context.Context, namespace string, test func(*infrav1.LemnosMachine) bool) (requests []reconcile.Request) {
	var all infrav1.LemnosMachineList
	// Each looks again by itself, too.
	_ = p.Cache.List(ctx, &all, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	for i := range all.Items {
		if test(&all.Items[i]) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&all.Items[i])})
		}
	}
	return requests
}

func (p *provider) clustersOf(ctx context.Context, cluster client.Object) (requests []reconcile.Request) {
	var all infrav1.LemnosClusterList
	_ = p.Cache.List(ctx, &all, client.InNamespace(cluster.GetNamespace()), client.UnsafeDisableDeepCopy) // As above.
	for i := range all.Items {
		if ownerOf(&all.Items[i], clusterv1.ClusterKind) == cluster.GetName() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&all.Items[i])})
		}
	}
	return requests
}

// ownerOf names an object's owner of one of Cluster API's kinds, if it has one.
func ownerOf(object metav1.Object, kind string) string {
	owners := object.GetOwnerReferences()
	if i := slices.IndexFunc(owners, func(o metav1.OwnerReference) bool {
		return o.Kind == kind && strings.HasPrefix(o.APIVersion, clusterv1.GroupVersion.Group+"/")
	}); i >= 0 {
		return owners[i].Name
	}
	return ""
}

// find reads one of Cluster API's objects from the API server, and reports whether it exists.
func (p *provider) find(ctx context.Context, namespace, name string, object client.Object) (bool, error) {
	if name == "" {
		return false, nil
	}
	switch err := p.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object); {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("read %s: %w", name, err)
	}
	return true, p.watchCore()
}

// notePause sets the condition Paused, and reports whether it holds.
func notePause(object metav1.Object, cluster *clusterv1.Cluster, conditions *[]metav1.Condition) bool {
	_, paused := object.GetAnnotations()[clusterv1.PausedAnnotation]
	reason := clusterv1.NotPausedReason
	if paused = paused || cluster.Spec.Paused != nil && *cluster.Spec.Paused; paused {
		reason = clusterv1.PausedReason
	}
	condition.Set(conditions, object.GetGeneration(), clusterv1.PausedCondition, paused, reason, "")
	return paused
}

// user returns the namespace whose Hosts a namespace may have: its own or, for a tenant namespace, its owner's.
func (p *provider) user(ctx context.Context, name string) (user string, terminating bool, err error) {
	var namespace corev1.Namespace
	if err := p.Client.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return "", false, fmt.Errorf("read the namespace %s: %w", name, err)
	}
	// Admission guards that label only there.
	if owner := namespace.Labels[v1alpha1.OwnerNamespaceLabel]; owner != "" && !p.ProviderOnly && strings.HasPrefix(name, v1alpha1.TenantNamespacePrefix) {
		name = owner
	}
	return name, namespace.DeletionTimestamp != nil, nil
}
