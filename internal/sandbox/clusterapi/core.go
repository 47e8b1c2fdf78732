package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/cluster"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinehealthcheck"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/util/index"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"lemnos.dev/lemnos/internal/sandbox/lan"
)

// The defaults of Cluster API's own manager.
const (
	syncPeriod            = 10 * time.Minute
	remoteConnectionGrace = 50 * time.Second
	remoteConditionsGrace = 5 * time.Minute
	workloadQPS           = 20
	workloadBurst         = 30
)

// reconnectPeriod is 30 seconds upstream, which every new cluster would wait out.
const reconnectPeriod = time.Second

// managers numbers them, since Cluster API panics if two caches in a process share a name.
var managers atomic.Int64

// workloads has the connections to the Clusters' own API servers.
type workloads interface {
	clustercache.ClusterCache
	SetConnectionCreationRetryInterval(time.Duration)
	Shutdown()
}

func (r *Running) newManager(ctx context.Context, hooks webhook.Server) (manager.Manager, error) {
	scheme := r.Client.Scheme()
	mgr, err := manager.New(r.config, manager.Options{
		Scheme:        scheme,
		Logger:        log.FromContext(ctx),
		BaseContext:   func() context.Context { return context.WithoutCancel(ctx) },
		Cache:         setup.ManagerCacheOptions(scheme, fmt.Sprint("cluster-api-", managers.Add(1)), "", syncPeriod),
		Client:        setup.ManagerClientOptions(),
		Controller:    config.Controller{SkipNameValidation: new(true), MaxConcurrentReconciles: 4},
		Metrics:       metrics.Options{BindAddress: "0"},
		WebhookServer: hooks,
	})
	if err != nil {
		return nil, err
	}
	return mgr, index.AddDefaultIndexes(ctx, mgr)
}

func connectToWorkloads(ctx context.Context, mgr manager.Manager) (workloads, error) {
	secrets, err := setup.CreateSecretCachingClient(mgr)
	if err != nil {
		return nil, err
	}
	cache, err := clustercache.SetupWithManager(ctx, mgr, clustercache.Options{
		SecretClient:  secrets,
		Cache:         setup.ClusterCacheCacheOptions(),
		Client:        setup.ClusterCacheClientOptions("cluster-api", workloadQPS, workloadBurst),
		ClusterFilter: onLoopback,
	}, controller.Options{})
	if err != nil {
		return nil, err
	}
	connections, ok := cache.(workloads)
	if !ok {
		return nil, fmt.Errorf("the cluster cache, a %T, cannot be shut down", cache)
	}
	connections.SetConnectionCreationRetryInterval(reconnectPeriod)
	return connections, nil
}

// onLoopback keeps Cluster API from dialing an endpoint that no sandbox can have.
func onLoopback(c *clusterv1.Cluster) bool {
	host := c.Spec.ControlPlaneEndpoint.Host
	address, err := netip.ParseAddr(host)
	return host == "" || err == nil && lan.Reachable(address)
}

func addReconcilers(ctx context.Context, mgr manager.Manager, cache clustercache.ClusterCache) error {
	c, reader := mgr.GetClient(), mgr.GetAPIReader()
	var errs []error
	for _, reconciler := range []interface {
		SetupWithManager(context.Context, manager.Manager, controller.Options) error
	}{
		&cluster.Reconciler{Client: c, APIReader: reader, ClusterCache: cache, RemoteConnectionGracePeriod: remoteConnectionGrace},
		&machine.Reconciler{Client: c, APIReader: reader, ClusterCache: cache, RemoteConditionsGracePeriod: remoteConditionsGrace},
		&machineset.Reconciler{Client: c, APIReader: reader, ClusterCache: cache, PreflightChecks: sets.New(clusterv1.MachineSetPreflightCheckAll)},
		&machinedeployment.Reconciler{Client: c, APIReader: reader},
		&machinehealthcheck.Reconciler{Client: c, ClusterCache: cache},
	} {
		errs = append(errs, reconciler.SetupWithManager(ctx, mgr, controller.Options{}))
	}
	return errors.Join(errs...)
}
