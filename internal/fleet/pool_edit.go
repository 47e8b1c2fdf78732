package fleet

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// CreatePool creates a NodePool that stands alone, unless its cluster has a pool of that name.
func (c *Client) CreatePool(ctx context.Context, np *v1alpha1.NodePool) (*PoolChange, error) {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(np)
	if err != nil {
		return nil, fmt.Errorf("encode the NodePool: %w", err)
	}
	return c.editPool(ctx, np.Spec.Cluster, np.Spec.Name, func(h *homes) error {
		if h.entry() != nil || h.nodePool != nil {
			return fmt.Errorf("the cluster %s has a pool %s already: scale it, or choose another name", np.Spec.Cluster, np.Spec.Name)
		}
		if h.cluster == nil {
			h.change.Warnings = []string{fmt.Sprintf("The namespace %s has no TalosCluster %s, and no machine is made until it does.", c.Namespace, np.Spec.Cluster)}
		}
		return h.write(ctx, &unstructured.Unstructured{Object: object})
	})
}

// Size is a count, or either bound or both. What is nil stays as it is.
type Size struct{ Replicas, Min, Max *int32 }

// ScalePool sets a pool's size wherever its spec is. Before it lowers the most machines
// that the pool may have, it calls consent, whose error it returns.
func (c *Client) ScalePool(ctx context.Context, cluster, pool string, size Size, consent func(from, to int32) error) (*PoolChange, error) {
	var agreed int32
	return c.editPool(ctx, cluster, pool, func(h *homes) error {
		spec, write := h.entry(), h.writeEntry
		if spec == nil {
			if spec, write = h.own(), h.writeNodePool; spec == nil {
				return h.noPool()
			} else if h.isDeleted() {
				return fmt.Errorf("the pool %s is being deleted", pool)
			}
			h.warnOfGit(h.nodePool)
		}
		before := digest(spec)
		from, to, err := size.apply(spec)
		if err != nil || digest(spec) == before {
			return err
		}
		// If it has grown since the question, more machines would go than were agreed to.
		if to < from && from > agreed {
			if err := consent(from, to); err != nil {
				return err
			}
			agreed = from
		}
		return write(ctx, spec)
	})
}

// apply changes a spec, and returns the most machines that it allows before and after.
func (s Size) apply(spec fields) (from, to int32, err error) {
	var was v1alpha1.Pool
	if err := display(runtime.DeepCopyJSON(spec), &was); err != nil {
		return 0, 0, fmt.Errorf("the pool %w", err)
	}
	bounds := was.Autoscaling
	switch {
	case !was.IsCounted():
		return 0, 0, fmt.Errorf("the pool %s lists its nodes, and has no count: edit that list", was.Name)
	case bounds != nil && s.Replicas != nil:
		return 0, 0, fmt.Errorf("the autoscaler sets the size of the pool %s: change its bounds with --min and --max", was.Name)
	case s.Replicas != nil:
		spec["replicas"] = int64(*s.Replicas)
		return *was.Replicas, *s.Replicas, nil
	case bounds == nil && (s.Min == nil || s.Max == nil):
		return 0, 0, fmt.Errorf("the pool %s has a fixed size: give a count, or both --min and --max to leave it to the autoscaler", was.Name)
	case bounds == nil:
		bounds = &v1alpha1.Autoscaling{Max: *was.Replicas}
		delete(spec, "replicas")
	}
	for name, value := range map[string]*int32{"min": cmp.Or(s.Min, &bounds.Min), "max": cmp.Or(s.Max, &bounds.Max)} {
		if err := unstructured.SetNestedField(spec, int64(*value), "autoscaling", name); err != nil {
			return 0, 0, err
		}
	}
	return bounds.Max, *cmp.Or(s.Max, &bounds.Max), nil
}

// DeletePool takes a pool out of its cluster, once consent has returned nil. The
// operator removes its machines only after an approval.
func (c *Client) DeletePool(ctx context.Context, cluster, pool string, consent func() error) (*PoolChange, error) {
	agreed := false
	return c.editPool(ctx, cluster, pool, func(h *homes) error {
		inline, alone := h.entry() != nil, h.own() != nil && !h.isDeleted()
		switch {
		case !inline && !alone && (agreed || h.isDeleted()):
			return nil
		case !inline && !alone:
			return h.noPool()
		case !agreed:
			if err := consent(); err != nil {
				return err
			}
			agreed = true
		}
		// Were the entry to go first, the NodePool's spec would take effect.
		if alone {
			if err := h.deleteNodePool(ctx); err != nil || !inline {
				return err
			}
		}
		return h.writeEntry(ctx, nil)
	})
}
