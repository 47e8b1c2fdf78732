package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// Pool is a group of workers, wherever its spec is.
type Pool struct {
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	// Standalone is set if a NodePool has the say, and not an entry of the cluster's workers.
	Standalone bool `json:"standalone"`
	// Backend is empty for a pool that lists its nodes.
	Backend     v1alpha1.Backend      `json:"backend,omitempty"`
	Location    string                `json:"location,omitempty"`
	Type        string                `json:"type,omitempty"`
	Autoscaling *v1alpha1.Autoscaling `json:"autoscaling,omitempty"`
	// Size is how many machines it should have, Machines how many it has, and Working how many of those work.
	Size     int32 `json:"size"`
	Machines int32 `json:"machines"`
	Working  int32 `json:"working"`
	// Ready is nil until the operator has looked at it.
	Ready *metav1.Condition `json:"ready,omitempty"`
}

// Pools lists those of a cluster, or with no name those of the namespace.
func (c *Client) Pools(ctx context.Context, cluster string) ([]Pool, error) {
	clusters, err := list[v1alpha1.TalosCluster](ctx, c, v1alpha1.TalosClusterKind)
	if err != nil {
		return nil, err
	}
	objects, err := list[v1alpha1.NodePool](ctx, c, v1alpha1.NodePoolKind)
	if err != nil {
		return nil, err
	}

	pools := slices.DeleteFunc(PoolsOf(clusters, objects), func(p Pool) bool { return cluster != "" && p.Cluster != cluster })
	if cluster != "" && len(pools) == 0 && !slices.ContainsFunc(clusters, func(tc v1alpha1.TalosCluster) bool { return tc.Name == cluster }) {
		return nil, c.missing(v1alpha1.TalosClusterKind, cluster)
	}
	return pools, nil
}

// PoolsOf describes those of some objects of one namespace, by cluster and name.
func PoolsOf(clusters []v1alpha1.TalosCluster, objects []v1alpha1.NodePool) []Pool {
	type key struct{ cluster, pool string }
	unclaimed, pools := map[key]v1alpha1.NodePool{}, []Pool{}
	for _, np := range objects {
		unclaimed[key{np.Spec.Cluster, np.Spec.Name}] = np
	}
	for _, tc := range clusters {
		for _, entry := range tc.Spec.Workers {
			np := unclaimed[key{tc.Name, entry.Name}]
			delete(unclaimed, key{tc.Name, entry.Name})
			p := describePool(tc.Name, &entry, np.Status)
			// A mirror's label has what a template expands to.
			p.Name = cmp.Or(np.Labels[v1alpha1.PoolLabel], p.Name)
			pools = append(pools, p)
		}
	}
	for _, np := range unclaimed {
		if np.StandsAlone() {
			p := describePool(np.Spec.Cluster, &np.Spec.Pool, np.Status)
			p.Standalone = true
			pools = append(pools, p)
		}
	}
	slices.SortFunc(pools, func(a, b Pool) int { return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name)) })
	return pools
}

func describePool(cluster string, spec *v1alpha1.Pool, status v1alpha1.NodePoolStatus) Pool {
	source := cmp.Or(spec.MachineTemplate, &v1alpha1.MachineTemplate{}).Spec
	p := Pool{
		Cluster: cluster, Name: spec.Name, Backend: source.Backend(), Location: source.Location(), Type: source.Type(), Autoscaling: spec.Autoscaling,
		Size: int32(len(spec.Nodes)), Machines: status.Replicas, Working: status.ReadyReplicas,
		Ready: meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady),
	}
	if spec.IsCounted() {
		p.Backend, p.Size = cmp.Or(p.Backend, v1alpha1.BackendHosts), *cmp.Or(spec.Replicas, &status.Size)
	}
	return p
}

func list[T any](ctx context.Context, c *Client, kind string) ([]T, error) {
	all, err := c.of(kind).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list %ss: %w", kind, serverError{err})
	}
	out := make([]T, len(all.Items))
	for i := range all.Items {
		if err := display(all.Items[i].Object, &out[i]); err != nil {
			return nil, fmt.Errorf("the %s %s %w", kind, clean(all.Items[i].GetName()), err)
		}
	}
	return out, nil
}
