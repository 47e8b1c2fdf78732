package desired

import (
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/assemble"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// NodePools lists those that stand alone and name a cluster. It needs the API server, since no cache has that index.
func NodePools(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster) ([]v1alpha1.NodePool, error) {
	var all v1alpha1.NodePoolList
	if err := from.List(ctx, &all, client.InNamespace(tc.Namespace), client.MatchingFields{"spec.cluster": tc.Name}); err != nil {
		return nil, fmt.Errorf("list the NodePools: %w", err)
	}
	return assemble.PoolsOf(tc, all.Items), nil
}

// withPools reads a cluster with its NodePools among its workers, and notes those that are at fault.
func withPools(tc *v1alpha1.TalosCluster, all []v1alpha1.NodePool, read func(*v1alpha1.TalosCluster) (*Declared, error)) (*Declared, error) {
	faults := map[string]*condition.State{}
	d, err := assemble.WithPools(tc, all, read, func(np *v1alpha1.NodePool, field string, fault *condition.State) {
		fault.Message = strings.ReplaceAll(fault.Message, field, "spec")
		faults[np.Spec.Name] = fault
	})
	if err != nil {
		return nil, err
	}
	d.NodePools, d.Faults = all, faults
	return d, nil
}
