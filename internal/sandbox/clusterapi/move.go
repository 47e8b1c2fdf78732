package clusterapi

import (
	"context"
	"testing"

	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/cluster"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/config"
)

// Move runs the code of `clusterctl move` on a namespace. That sees a kind only if its CRD
// has clusterctl's label, which [Running.Install] adds, and it refuses a Cluster that is
// paused or has a Machine without a Node.
func (r *Running) Move(t testing.TB, namespace string, to *Running) {
	t.Helper()
	if err := r.move(t.Context(), namespace, to); err != nil {
		t.Fatalf("move the namespace %s: %v", namespace, err)
	}
}

func (r *Running) move(ctx context.Context, namespace string, to *Running) error {
	source, err := r.clusterctl(ctx)
	if err != nil {
		return err
	}
	target, err := to.clusterctl(ctx)
	if err != nil {
		return err
	}
	const dryRun = false
	return source.ObjectMover().Move(ctx, namespace, target, dryRun)
}

// clusterctl returns a client that reads none of the user's settings.
func (r *Running) clusterctl(ctx context.Context) (cluster.Client, error) {
	settings, err := config.New(ctx, "", config.InjectReader(config.NewMemoryReader()))
	if err != nil {
		return nil, err
	}
	c := cluster.New(cluster.Kubeconfig{Path: r.kubeconfig}, settings)
	return c, c.ProviderInventory().EnsureCustomResourceDefinitions(ctx)
}
