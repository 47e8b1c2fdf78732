// Package operator is the engine's second front end: a manager that keeps every
// TalosCluster of a management cluster true. Its reconcilers decide nothing about
// machines. They read specs, ask the engine, and report.
package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	registry "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/autoscaler"
	"lemnos.dev/lemnos/internal/operator/clusters"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/governor"
	"lemnos.dev/lemnos/internal/operator/hardening"
	"lemnos.dev/lemnos/internal/operator/hosts"
	"lemnos.dev/lemnos/internal/operator/hub"
	"lemnos.dev/lemnos/internal/operator/metrics"
	"lemnos.dev/lemnos/internal/operator/packs"
	"lemnos.dev/lemnos/internal/operator/pools"
	"lemnos.dev/lemnos/internal/operator/provider"
	"lemnos.dev/lemnos/internal/operator/requests"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/operator/schedules"
	"lemnos.dev/lemnos/internal/operator/shard"
	"lemnos.dev/lemnos/internal/operator/sites"
	"lemnos.dev/lemnos/internal/operator/trust"
	"lemnos.dev/lemnos/internal/operator/windows"
)

const (
	// requestTimeout bounds each request to the management cluster but a watch.
	requestTimeout = 20 * time.Second
	// shutdownTime lets an executor in the manager see its call through.
	shutdownTime = 80 * time.Second
)

// Options configure a manager.
type Options struct {
	env.Options

	// An address of "0" serves nothing.
	MetricsAddress, ProbeAddress string
	// LeaderElect takes a Lease in the manager's namespace.
	LeaderElect bool
	// WatchNamespace, if set, is the only one that the provider alone serves.
	WatchNamespace string
	// Shard, if set, keeps only the clusters with that label, and does none of the whole fleet's work.
	Shard string
	// AccessOnly runs the access controllers, and nothing else.
	AccessOnly bool
	// AwaitProfile holds the manager back until its own RBACProfile is provisioned.
	AwaitProfile bool
}

// name is that of the leader's Lease, and the source of events.
func (o Options) name() string {
	if o.AccessOnly {
		return "lemnos-access"
	}
	return shard.LeaseName(o.Shard)
}

func (o Options) managesClusters() bool { return !o.ProviderOnly && !o.AccessOnly }

type setup = func(manager.Manager, *env.Env) error

// setups keep all that draws on Hosts and Locations, and all that is served, in the main shard.
func (o Options) setups() []setup {
	provided := []setup{hosts.Setup, provider.Setup}
	sharded := []setup{clusters.Setup, runs.Setup, requests.Setup, packs.Setup, func(m manager.Manager, e *env.Env) error { return e.Shard.Setup(m, e.Events) }}
	switch {
	case o.AccessOnly:
		return []setup{governor.Setup}
	case o.ProviderOnly:
		return provided
	case o.Shard != "":
		return sharded
	}
	return slices.Concat(provided, sharded, []setup{
		pools.Setup, sites.Setup, schedules.Setup, windows.Setup, hardening.Setup, autoscaler.Setup, trust.Setup, packs.SetupDeliveries, hub.Setup,
	})
}

// Run manages clusters until ctx ends, or the leadership is lost. The process must
// then end, so that no executor in it outlives the leadership.
func Run(ctx context.Context, config *rest.Config, o Options) error {
	if o.AwaitProfile {
		if err := awaitProfile(ctx, config, o); err != nil || ctx.Err() != nil {
			return err
		}
	}
	m, err := newManager(config, o)
	if err != nil {
		return fmt.Errorf("set up the manager: %w", err)
	}
	e, err := newEnv(config, m, o)
	if err != nil {
		return fmt.Errorf("set up the manager's clients: %w", err)
	}
	synced := func(r *http.Request) error {
		if !m.GetCache().WaitForCacheSync(r.Context()) {
			return errors.New("the cache has not synced")
		}
		return nil
	}
	err = errors.Join(m.AddHealthzCheck("ping", healthz.Ping), m.AddReadyzCheck("cache", synced))
	if o.ProviderOnly {
		if _, absent := m.GetRESTMapper().RESTMapping(v1alpha1.GroupVersion.WithKind(v1alpha1.TalosClusterKind).GroupKind()); absent == nil {
			return errors.New("this cluster has the kind TalosCluster, whose manager includes the provider; run only one of the two")
		}
	}
	for _, setup := range o.setups() {
		err = errors.Join(err, setup(m, e))
	}
	if err != nil {
		return fmt.Errorf("set up the reconcilers: %w", err)
	}
	return m.Start(ctx)
}

func newManager(config *rest.Config, o Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	ofRuns, err := labels.Parse(v1alpha1.RunLabel)
	if err := errors.Join(err, corev1.AddToScheme(scheme), batchv1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), rbacv1.AddToScheme(scheme), networkingv1.AddToScheme(scheme),
		v1alpha1.AddToScheme(scheme), infrav1.AddToScheme(scheme), packsv1.AddToScheme(scheme), accessv1.AddToScheme(scheme), clusterv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	ours := cache.ByObject{Label: ofRuns, Transform: runs.OnlyLabels}
	options := cache.Options{
		// Nothing is cached but what a reconciler watches, and so no Secret ever is.
		ReaderFailOnMissingInformer: true, DefaultTransform: cache.TransformStripManagedFields(),
	}
	if o.managesClusters() {
		options.ByObject = map[client.Object]cache.ByObject{&batchv1.Job{}: ours, &corev1.ConfigMap{}: ours, &v1alpha1.RunnerConfig{}: {Transform: runs.WithoutSteps}}
	}
	if o.WatchNamespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{o.WatchNamespace: {}}
	}
	lease, err := leaseOfPod(config, o)
	if err != nil {
		return nil, err
	}
	return manager.New(config, manager.Options{
		Scheme: scheme, Metrics: server.Options{BindAddress: o.MetricsAddress}, HealthProbeBindAddress: o.ProbeAddress,
		LeaderElection: o.LeaderElect, LeaderElectionID: o.name(), LeaderElectionNamespace: o.Namespace, LeaderElectionReleaseOnCancel: true,
		LeaderElectionResourceLockInterface: lease, RenewDeadline: new(renewDeadline),
		GracefulShutdownTimeout: new(shutdownTime),
		Cache:                   options,
	})
}

func newEnv(config *rest.Config, m manager.Manager, o Options) (e *env.Env, err error) {
	bounded := rest.CopyConfig(config)
	bounded.Timeout = requestTimeout
	e = &env.Env{Options: o.Options, Cache: m.GetCache(), Events: m.GetEventRecorder(o.name())}
	if e.Client, err = client.New(bounded, client.Options{Scheme: m.GetScheme(), Mapper: m.GetRESTMapper()}); err != nil {
		return nil, err
	}
	e.Shard = &shard.Shard{Name: o.Shard, Namespace: o.Namespace, Client: e.Client, Cache: e.Cache}
	if e.Core, err = corev1client.NewForConfig(bounded); err != nil {
		return nil, err
	}
	// Only the main manager reports on the fleet.
	elected := m.Elected()
	if !o.managesClusters() || o.Shard != "" {
		elected = nil
	}
	e.Metrics, err = metrics.New(registry.Registry, m.GetCache(), elected)
	return e, err
}
