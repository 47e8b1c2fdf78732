package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// movingAnnotation is on a NodePool while its spec is in the TalosCluster too. It has the
// direction and the digest of that spec, which tells which copy has been edited since.
const movingAnnotation = "lemnos.dev/moving"

// The directions.
const (
	splitting = "split"
	merging   = "merge"
)

// Split makes NodePools of the named entries of a cluster's workers, or of all. It touches
// no machine, and may be interrupted and repeated. With an error, it returns what it has done.
func (c *Client) Split(ctx context.Context, cluster string, pools []string) ([]PoolChange, error) {
	if len(pools) == 0 {
		tc, err := find[v1alpha1.TalosCluster](ctx, c, v1alpha1.TalosClusterKind, cluster)
		if err != nil {
			return nil, err
		}
		for _, entry := range tc.Spec.Workers {
			pools = append(pools, entry.Name)
		}
	}
	return c.move(ctx, cluster, pools, (*homes).split)
}

// Merge is the reverse of Split. With no name, it passes over NodePools that are being deleted.
func (c *Client) Merge(ctx context.Context, cluster string, pools []string) ([]PoolChange, error) {
	if _, err := find[v1alpha1.TalosCluster](ctx, c, v1alpha1.TalosClusterKind, cluster); err != nil {
		return nil, err
	}
	if len(pools) == 0 {
		all, err := list[v1alpha1.NodePool](ctx, c, v1alpha1.NodePoolKind)
		if err != nil {
			return nil, err
		}
		for _, np := range all {
			if np.Spec.Cluster == cluster && np.StandsAlone() && np.DeletionTimestamp == nil {
				pools = append(pools, np.Spec.Name)
			}
		}
	}
	return c.move(ctx, cluster, pools, (*homes).merge)
}

func (c *Client) move(ctx context.Context, cluster string, pools []string, move func(*homes, context.Context) error) (changes []PoolChange, _ error) {
	for _, pool := range pools {
		if err := refuseTemplate(pool); err != nil {
			return nil, err
		}
	}
	for _, pool := range pools {
		change, err := c.editPool(ctx, cluster, pool, func(h *homes) error { return move(h, ctx) })
		if err != nil {
			return changes, err
		}
		changes = append(changes, *change)
	}
	return changes, nil
}

func (h *homes) split(ctx context.Context) error {
	switch {
	case h.entry() == nil && h.own() == nil:
		return h.noPool()
	case h.entry() == nil:
		return h.finishSplit(ctx)
	case h.isDeleted():
		return again{fmt.Errorf("the NodePool %s is still being deleted: try again once the operator has let go of it", h.nodePool.GetName())}
	}
	spec, err := h.latest()
	if err != nil {
		return err
	}
	h.standAlone()
	// The digest is the entry's, so that a NodePool which is ahead of that stays so.
	h.mark(splitting, h.entry())
	if err := h.writeNodePool(ctx, spec); err != nil {
		return err
	}
	if err := h.writeEntry(ctx, nil); err != nil {
		return err
	}
	return h.finishSplit(ctx)
}

// standAlone takes from a mirror what makes it the cluster's, or starts a NodePool where there is none.
func (h *homes) standAlone() {
	if h.nodePool == nil {
		h.nodePool = &unstructured.Unstructured{}
		h.nodePool.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.NodePoolKind))
		h.nodePool.SetName(v1alpha1.NodePoolName(h.change.Cluster, h.change.Pool))
	} else if h.own() == nil {
		for _, label := range []string{v1alpha1.ManagedByLabel, v1alpha1.ClusterLabel, v1alpha1.PoolLabel} {
			unstructured.RemoveNestedField(h.nodePool.Object, "metadata", "labels", label)
		}
		h.nodePool.SetOwnerReferences(slices.DeleteFunc(h.nodePool.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
			return ref.Kind == v1alpha1.TalosClusterKind
		}))
	}
}

func (h *homes) finishSplit(ctx context.Context) error {
	if direction, _ := h.marked(); direction == "" {
		return nil
	}
	unstructured.RemoveNestedField(h.nodePool.Object, "metadata", "annotations", movingAnnotation)
	return h.write(ctx, h.nodePool)
}

func (h *homes) merge(ctx context.Context) error {
	entry := h.entry()
	switch direction, _ := h.marked(); {
	case h.cluster == nil, entry == nil && h.own() == nil:
		return h.noPool()
	case entry != nil && (h.own() == nil || h.isDeleted()):
		return nil
	case h.isDeleted():
		return fmt.Errorf("the pool %s is being deleted: to keep its machines, add it to the TalosCluster's workers", h.change.Pool)
	// That split may be running, and each would then remove the copy that the other relies on.
	case entry != nil && direction == splitting:
		return fmt.Errorf("a split of the pool %s has not finished: run lemnos pool split %s %[1]s first", h.change.Pool, h.change.Cluster)
	}
	spec, err := h.latest()
	if err != nil {
		return err
	}
	if entry == nil {
		h.mark(merging, spec)
		if err := h.write(ctx, h.nodePool); err != nil {
			return err
		}
	}
	if digest(entry) != digest(spec) {
		if err := h.writeEntry(ctx, spec); err != nil {
			return err
		}
	}
	return h.deleteNodePool(ctx)
}

// latest returns the spec to move. That is the entry, which has the say, unless
// only the NodePool has been edited since the move began.
func (h *homes) latest() (fields, error) {
	entry, own := h.entry(), h.own()
	switch direction, base := h.marked(); {
	case entry == nil:
		return own, nil
	case own == nil, direction == "", digest(own) == base, digest(own) == digest(entry):
		return entry, nil
	case digest(entry) == base:
		return own, nil
	}
	return nil, fmt.Errorf("the pool %s has been changed both in the TalosCluster and in its NodePool: make the two the same, or delete the NodePool, which touches no machine", h.change.Pool)
}

func (h *homes) mark(direction string, spec fields) {
	object := metav1.ObjectMeta{Annotations: h.nodePool.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&object, movingAnnotation, direction+":"+digest(spec))
	h.nodePool.SetAnnotations(object.Annotations)
}

func (h *homes) marked() (direction, base string) {
	if h.nodePool != nil {
		direction, base, _ = strings.Cut(h.nodePool.GetAnnotations()[movingAnnotation], ":")
	}
	return direction, base
}

func digest(spec fields) string {
	text, _ := json.Marshal(spec) // It was decoded from JSON.
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}
