package assemble

import (
	"errors"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// PoolsOf keeps, in place, the NodePools that stand alone and name a cluster.
func PoolsOf(tc *v1alpha1.TalosCluster, all []v1alpha1.NodePool) []v1alpha1.NodePool {
	return slices.DeleteFunc(all, func(np v1alpha1.NodePool) bool { return np.Spec.Cluster != tc.Name || !np.StandsAlone() })
}

// IsInline reports whether a cluster's own spec has a pool, which then has the say.
func IsInline(tc *v1alpha1.TalosCluster, pool string) bool {
	return slices.ContainsFunc(tc.Spec.Workers, func(p v1alpha1.Pool) bool { return p.Name == pool })
}

// WithPools reads a copy of a cluster that has its NodePools after its own workers, and
// their names at the end of status.nodePools.
//
// An error of the type Fault is the input's. A pool that causes one is left out, so that it
// holds up nothing else, and leftOut is told of it and of the field that it had.
func WithPools[T any, Fault error](
	tc *v1alpha1.TalosCluster, all []v1alpha1.NodePool,
	read func(*v1alpha1.TalosCluster) (*T, error), leftOut func(np *v1alpha1.NodePool, field string, fault Fault),
) (*T, error) {
	with := func(pools ...v1alpha1.NodePool) (*T, error) {
		whole := tc.DeepCopy()
		for _, np := range pools {
			whole.Spec.Workers, whole.Status.NodePools = append(whole.Spec.Workers, *np.Spec.Pool.DeepCopy()), append(whole.Status.NodePools, np.Name)
		}
		return read(whole)
	}
	pools := slices.DeleteFunc(slices.Clone(all), func(np v1alpha1.NodePool) bool { return np.DeletionTimestamp != nil || IsInline(tc, np.Spec.Name) })

	d, err := with(pools...)
	if _, isFault := errors.AsType[Fault](err); !isFault || len(pools) == 0 {
		return d, err
	}
	if d, err = with(); err != nil {
		return nil, err
	}
	// The oldest first, so that of two which clash the newer is at fault.
	slices.SortStableFunc(pools, func(a, b v1alpha1.NodePool) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	var good []v1alpha1.NodePool
	for _, np := range pools {
		next, err := with(append(slices.Clip(good), np)...)
		if fault, ok := errors.AsType[Fault](err); ok {
			leftOut(&np, fmt.Sprintf("spec.workers[%d]", len(tc.Spec.Workers)+len(good)), fault)
			continue
		} else if err != nil {
			return nil, err
		}
		d, good = next, append(good, np)
	}
	return d, nil
}
