package desired

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// NodePools lists those that stand alone and name a cluster.
func NodePools(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster) ([]v1alpha1.NodePool, error) {
	var all v1alpha1.NodePoolList
	if err := from.List(ctx, &all, client.InNamespace(tc.Namespace)); err != nil {
		return nil, fmt.Errorf("list the NodePools: %w", err)
	}
	return slices.DeleteFunc(all.Items, func(np v1alpha1.NodePool) bool { return np.Spec.Cluster != tc.Name || !np.StandsAlone() }), nil
}

// IsInline reports whether a cluster's own spec has a pool, which then has the say.
func IsInline(tc *v1alpha1.TalosCluster, pool string) bool {
	return slices.ContainsFunc(tc.Spec.Workers, func(p v1alpha1.Pool) bool { return p.Name == pool })
}

// withPools reads a cluster with its NodePools among its workers. One that is at fault
// is left out, so that it holds up nothing else.
func withPools(tc *v1alpha1.TalosCluster, all []v1alpha1.NodePool, read func(*v1alpha1.TalosCluster) (*Declared, error)) (*Declared, error) {
	with := func(pools ...v1alpha1.NodePool) (*Declared, error) {
		whole := tc.DeepCopy()
		for _, np := range pools {
			whole.Spec.Workers, whole.Status.NodePools = append(whole.Spec.Workers, *np.Spec.Pool.DeepCopy()), append(whole.Status.NodePools, np.Name)
		}
		return read(whole)
	}
	pools := slices.DeleteFunc(slices.Clone(all), func(np v1alpha1.NodePool) bool { return np.DeletionTimestamp != nil || IsInline(tc, np.Spec.Name) })
	faults := map[string]*condition.State{}

	d, err := with(pools...)
	if errors.As(err, new(*condition.State)) && len(pools) > 0 {
		if d, err = with(); err != nil {
			return nil, err
		}
		// The oldest first, so that of two which clash the newer is at fault.
		slices.SortStableFunc(pools, func(a, b v1alpha1.NodePool) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		var good []v1alpha1.NodePool
		for _, np := range pools {
			next, err := with(append(slices.Clip(good), np)...)
			if fault, ok := errors.AsType[*condition.State](err); ok {
				fault.Message = strings.ReplaceAll(fault.Message, fmt.Sprintf("spec.workers[%d]", len(tc.Spec.Workers)+len(good)), "spec")
				faults[np.Spec.Name] = fault
				continue
			} else if err != nil {
				return nil, err
			}
			d, good = next, append(good, np)
		}
	}
	if err != nil {
		return nil, err
	}
	d.NodePools, d.Faults = all, faults
	return d, nil
}
