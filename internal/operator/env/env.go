// Package env is what every reconciler of a manager shares.
package env

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/metrics"
	"lemnos.dev/lemnos/internal/operator/shard"
)

// Options are a manager's flags.
type Options struct {
	// Interval is how often a cluster in which nothing happens is looked at.
	Interval    time.Duration
	Concurrency int
	// MaxRuns caps the runs of the whole fleet.
	MaxRuns int
	// Inline runs plans in the manager, and not in Jobs of ExecutorImage.
	Inline        bool
	ExecutorImage string
	// PullSecrets, in Namespace, are lent to each Job.
	PullSecrets []string
	// Namespace is the manager's own.
	Namespace string
	// BackupSecret, in Namespace, describes the store of backups that name none.
	BackupSecret string
	// ResultsPath, if set, is where machine manifests are kept.
	ResultsPath string
	// CredentialTTL is the life of a cluster's kubeconfig and talosconfig, and
	// RunCredentialTTL that of a run's certificates.
	CredentialTTL, RunCredentialTTL time.Duration
	// AutoscalerBindAddress is where autoscalers are served, or "0" for nowhere.
	// AutoscalerAddress is where they are told to connect, if not to the chart's Service.
	AutoscalerBindAddress, AutoscalerAddress string
	// AgentAddress is where clusters reach the manager, and AgentBindAddress where it listens
	// for them. Without the first there are no agents.
	AgentAddress, AgentBindAddress string
	// PodUID is that of the manager's own pod, if it has one.
	PodUID string
	// ProviderOnly is set where there are only Hosts and the kinds of the Cluster API provider.
	ProviderOnly bool
}

// Env is a manager's way to the management cluster.
type Env struct {
	Options

	// Client reads from the API server. Cache may lag, and holds only Lemnos's
	// own kinds and the metadata of runs' Jobs and ConfigMaps.
	Client  client.Client
	Cache   client.Reader
	Core    corev1client.CoreV1Interface
	Events  events.EventRecorder
	Metrics *metrics.Metrics
	Shard   *shard.Shard

	// Claiming is held while a Host is chosen, so that nobody takes the twin of one that another is taking.
	Claiming sync.Mutex
}

// ControllerOptions back off from errors as an executor does.
func ControllerOptions(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](executor.LeastBackoff, executor.MostBackoff),
	}
}

// Poll returns when to look again at something that has not been ready since a
// time: soon at first, and then less and less often.
func (e *Env) Poll(since time.Time) time.Duration {
	return min(max(time.Since(since)/4, 2*time.Second), time.Minute, e.Interval)
}

// Hold adds or removes Lemnos's finalizer, unless the object has changed since it was read.
func (e *Env) Hold(ctx context.Context, object client.Object, hold bool) error {
	before, _ := object.DeepCopyObject().(client.Object)
	change := controllerutil.RemoveFinalizer
	if hold {
		change = controllerutil.AddFinalizer
	}
	if !change(object, v1alpha1.Finalizer) {
		return nil
	}
	if err := e.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("edit the finalizers of %s: %w", object.GetName(), err)
	}
	return nil
}

// PatchStatus writes what has changed in an object's status, if anything has.
func (e *Env) PatchStatus(ctx context.Context, before, after client.Object) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	if err := e.Client.Status().Patch(ctx, after, client.MergeFrom(before)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the status of %s: %w", after.GetName(), err)
	}
	return nil
}

// Report applies a state to an object's conditions, and marks a transition with an event.
func (e *Env) Report(object client.Object, conditions *[]metav1.Condition, state *condition.State) {
	if !state.Apply(conditions, object.GetGeneration()) {
		return
	}
	kind := corev1.EventTypeNormal
	if state.IsStalled() || state.Reason == v1alpha1.ReasonError {
		kind = corev1.EventTypeWarning
	}
	e.Events.Eventf(object, nil, kind, state.Reason, "Reconcile", "%s", executor.Clip(state.Message))
}

// Meta returns the metadata of an object that belongs to a cluster.
func Meta(tc *v1alpha1.TalosCluster, namespace, name string) metav1.ObjectMeta {
	labels := map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedBy, v1alpha1.ClusterLabel: tc.Name}
	if namespace != tc.Namespace {
		labels[v1alpha1.OwnerNamespaceLabel] = tc.Namespace
	}
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}
}

// OwnedMeta is Meta for an object that lies beside its cluster and goes with it.
func OwnedMeta(tc *v1alpha1.TalosCluster, name string) metav1.ObjectMeta {
	m := Meta(tc, tc.Namespace, name)
	m.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(tc, v1alpha1.GroupVersion.WithKind(v1alpha1.TalosClusterKind))}
	return m
}

// Own gives an object its name, labels and owner, and keeps what others have added.
func Own(m *metav1.ObjectMeta, want metav1.ObjectMeta) {
	m.Namespace, m.Name, m.OwnerReferences = want.Namespace, want.Name, want.OwnerReferences
	for key, value := range want.Labels {
		metav1.SetMetaDataLabel(m, key, value)
	}
}

// Belongs reports whether an object is one that Lemnos keeps for a cluster of that name.
func Belongs(object client.Object, tc *v1alpha1.TalosCluster) bool {
	labels := object.GetLabels()
	return labels[v1alpha1.ManagedByLabel] == v1alpha1.ManagedBy && labels[v1alpha1.ClusterLabel] == tc.Name
}

// Of selects the objects beside a cluster that belong to it.
func Of(tc *v1alpha1.TalosCluster) []client.ListOption {
	return []client.ListOption{client.InNamespace(tc.Namespace), client.MatchingLabels{v1alpha1.ClusterLabel: tc.Name}}
}

// RenewAnnotation says when the credentials in a Secret are due to be renewed.
const RenewAnnotation = "lemnos.dev/renew-after"

// MarkRenewed notes that a Secret's credentials are new. They are due after a
// third of their life, so they outlast a manager that is away for long.
func MarkRenewed(secret *corev1.Secret, ttl time.Duration) {
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, RenewAnnotation, time.Now().Add(ttl/3).UTC().Format(time.RFC3339))
}

// Due reports whether a Secret's credentials are to be renewed.
func Due(secret *corev1.Secret) bool {
	at, err := time.Parse(time.RFC3339, secret.Annotations[RenewAnnotation])
	return err != nil || !time.Now().Before(at)
}
