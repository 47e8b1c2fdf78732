// Package clusterapi runs Cluster API against a sandbox's management cluster for the
// length of a test. Its core reconcilers, admission webhooks and clusterctl's move are
// the real ones. The two Talos providers are the stand-ins of package providers.
//
// The test brings the infrastructure provider, or uses package bare.
package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"lemnos.dev/lemnos/internal/sandbox"
	"lemnos.dev/lemnos/internal/sandbox/clusterapi/providers"
	"lemnos.dev/lemnos/internal/sandbox/live"
)

const (
	// patience leaves room for a busy computer.
	patience = 3 * time.Minute
	period   = 100 * time.Millisecond
)

// Options say what to run.
type Options struct {
	// CoreOnly leaves out the Talos providers and their CRDs.
	CoreOnly bool
}

// Running is Cluster API on one management cluster.
type Running struct {
	// Client is an administrator's, without a cache. It knows the types of Kubernetes,
	// of Cluster API at v1beta2, and of package providers.
	Client client.Client

	kubeconfig string
	config     *rest.Config
	workloads  workloads
}

// Start returns once the API server enforces the webhooks. It may be called once for each
// management cluster, and in parallel. Everything stops when the test ends, and if that
// failed, the end of the log and the state of the objects are shown.
func Start(t testing.TB, kubeconfig string, o Options) *Running {
	t.Helper()
	r, err := connect(kubeconfig)
	if err != nil {
		t.Fatalf("connect to the management cluster: %v", err)
	}
	// Each manager has a logger of its own. The global one complains unless it is set,
	// and keeps the first that it is given.
	log.SetLogger(logr.Discard())
	lines, logger := newTail(t.Context())
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("end of Cluster API's log:\n%s", lines)
			t.Logf("Cluster API's objects:\n%s", r.Summary())
		}
	})
	if err := r.start(log.IntoContext(t.Context(), logger), t, o); err != nil {
		t.Fatalf("start Cluster API: %v", err)
	}
	return r
}

func connect(kubeconfig string) (*Running, error) {
	text, err := os.ReadFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(text)
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{Scheme: scheme})
	return &Running{Client: c, kubeconfig: kubeconfig, config: config}, err
}

func (r *Running) start(ctx context.Context, t testing.TB, o Options) error {
	crds, err := coreCRDs()
	if err != nil {
		return err
	}
	if !o.CoreOnly {
		talos, err := talosCRDs(os.Getenv(sandbox.CRDsVariable))
		if err != nil {
			return err
		}
		crds = append(talos, crds...)
	}
	if err := r.install(ctx, crds); err != nil {
		return err
	}

	hooks := newWebhookServer()
	t.Cleanup(hooks.listener.Close)
	mgr, err := r.newManager(ctx, hooks)
	if err != nil {
		return err
	}
	if r.workloads, err = connectToWorkloads(ctx, mgr); err != nil {
		return err
	}
	t.Cleanup(r.workloads.Shutdown)
	if err := errors.Join(addReconcilers(ctx, mgr, r.workloads), addWebhooks(mgr, r.workloads)); err != nil {
		return err
	}
	if !o.CoreOnly {
		if err := providers.Add(mgr, r.Client, r.workloads); err != nil {
			return err
		}
	}
	t.Cleanup(live.Go(ctx, func(ctx context.Context) {
		if err := mgr.Start(ctx); err != nil && ctx.Err() == nil {
			t.Errorf("Cluster API's manager stopped: %v", err)
		}
	}))

	if err := r.enforceWebhooks(ctx, hooks); err != nil || o.CoreOnly {
		return err
	}
	return r.freezeTalosConfigs(ctx)
}

// Workload returns the client that Cluster API has for a Cluster's own API server. It
// fails until that is connected, and reads Nodes from a cache.
func (r *Running) Workload(ctx context.Context, cluster client.ObjectKey) (client.Client, error) {
	return r.workloads.GetClient(ctx, cluster)
}

// await repeats attempt until it succeeds.
func await(ctx context.Context, what string, attempt func() error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if live.Retry(ctx, period, func() error { err = attempt(); return err }) != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}
