package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// PoolChange is what was done to one pool.
type PoolChange struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	Pool      string `json:"pool"`
	// Changed is false if it was so already.
	Changed  bool     `json:"changed"`
	Warnings []string `json:"warnings,omitempty"`
}

// fields is a pool's spec as the server has it, with what this version does not know.
type fields = map[string]any

// homes are the two objects that can hold a pool's spec, as they were at one moment.
// Nothing in them is cleaned, and each write fails if its object has changed since.
type homes struct {
	*Client

	change *PoolChange
	// Either is nil if it does not exist.
	cluster, nodePool *unstructured.Unstructured
}

// again is a reason to look once more, which is reported only if it lasts.
type again struct{ error }

// poolPatience outlasts a change of the leading manager, which has to let go of a merged NodePool.
const poolPatience = time.Minute

// editPool calls edit with fresh copies until none of its writes conflicts.
func (c *Client) editPool(ctx context.Context, cluster, pool string, edit func(*homes) error) (*PoolChange, error) {
	change := &PoolChange{Namespace: c.Namespace, Cluster: cluster, Pool: pool}
	var last error
	// Only the waiting ends with this, so that the last attempt says what is in the way.
	waiting, cancel := context.WithTimeout(ctx, poolPatience)
	defer cancel()
	pauses := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.4, Jitter: 0.2, Steps: 10}
	err := pauses.DelayFunc().Until(waiting, true, true, func(context.Context) (bool, error) {
		h := &homes{Client: c, change: change}
		if last = h.read(ctx); last == nil {
			last = edit(h)
		}
		return !apierrors.IsConflict(last) && !errors.As(last, new(again)), nil
	})
	if last == nil {
		last = err
	}
	return change, last
}

func (h *homes) read(ctx context.Context) (err error) {
	name := v1alpha1.NodePoolName(h.change.Cluster, h.change.Pool)
	if h.cluster, err = h.raw(ctx, v1alpha1.TalosClusterKind, h.change.Cluster); err != nil {
		return err
	}
	if h.nodePool, err = h.raw(ctx, v1alpha1.NodePoolKind, name); err != nil {
		return err
	}
	if h.cluster != nil {
		// A pool that moves from one to the other could otherwise be missed in both.
		before := h.cluster.GetGeneration()
		if h.cluster, err = h.raw(ctx, v1alpha1.TalosClusterKind, h.change.Cluster); err != nil {
			return err
		} else if h.cluster == nil || h.cluster.GetGeneration() != before {
			return again{fmt.Errorf("the TalosCluster %s keeps changing: try again", h.change.Cluster)}
		}
	}
	if h.nodePool == nil {
		return nil
	}
	if cluster := text(h.nodePool.Object, "spec", "cluster"); cluster != h.change.Cluster {
		return fmt.Errorf("the NodePool %s is one of the cluster %s: choose another name for the pool", name, cluster)
	}
	return refuseTemplate(text(h.nodePool.Object, "spec", "name"))
}

func refuseTemplate(pool string) error {
	if strings.Contains(pool, "{{") {
		return fmt.Errorf("the name of the pool %q is a template: write it out in the TalosCluster first", pool)
	}
	return nil
}

// raw returns an object that may be written back, or nil if there is none.
func (c *Client) raw(ctx context.Context, kind, name string) (object *unstructured.Unstructured, err error) {
	if object, err = c.of(kind).Get(ctx, name, metav1.GetOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("read the %s %s: %w", kind, name, serverError{err})
	}
	return object, nil
}

func text(object fields, path ...string) string {
	value, _, _ := unstructured.NestedString(object, path...) // What is no text counts as none.
	return clean(value)
}

// workers returns the entries of a TalosCluster, which may be nil.
func workers(cluster *unstructured.Unstructured) (entries []fields) {
	if cluster == nil {
		return nil
	}
	items, _, _ := unstructured.NestedSlice(cluster.Object, "spec", "workers") // The server has checked its form.
	for _, item := range items {
		entry, _ := item.(fields)
		entries = append(entries, entry)
	}
	return entries
}

func (h *homes) isEntry(entry fields) bool { return entry["name"] == h.change.Pool }

// entry returns a copy of the pool's entry of workers, or nil.
func (h *homes) entry() fields {
	entries := workers(h.cluster)
	if i := slices.IndexFunc(entries, h.isEntry); i >= 0 {
		return entries[i]
	}
	return nil
}

// own returns a copy of the spec of a NodePool that stands alone, in the form of an entry, or nil.
func (h *homes) own() fields {
	if h.nodePool == nil || !(&v1alpha1.NodePool{ObjectMeta: metav1.ObjectMeta{OwnerReferences: h.nodePool.GetOwnerReferences()}}).StandsAlone() {
		return nil
	}
	spec, _, _ := unstructured.NestedMap(h.nodePool.Object, "spec") // The server has checked its form.
	delete(spec, "cluster")
	return spec
}

func (h *homes) isDeleted() bool {
	return h.nodePool != nil && h.nodePool.GetDeletionTimestamp() != nil
}

func (h *homes) noPool() error {
	if h.cluster == nil {
		return h.missing(v1alpha1.TalosClusterKind, h.change.Cluster)
	}
	return fmt.Errorf("the cluster %s has no pool %s; lemnos pool list shows those it has", h.change.Cluster, h.change.Pool)
}

// writeEntry adds or replaces the pool's entry, or with nil removes it.
func (h *homes) writeEntry(ctx context.Context, spec fields) error {
	entries := workers(h.cluster)
	i := slices.IndexFunc(entries, h.isEntry)
	if i < 0 {
		i, entries = len(entries), append(entries, nil)
	}
	entries[i] = spec
	var items []any
	for _, entry := range entries {
		if entry != nil {
			items = append(items, entry)
		}
	}
	if len(items) == 0 {
		unstructured.RemoveNestedField(h.cluster.Object, "spec", "workers")
	} else if err := unstructured.SetNestedSlice(h.cluster.Object, items, "spec", "workers"); err != nil {
		return err
	}
	h.warnOfGit(h.cluster)
	return h.write(ctx, h.cluster)
}

func (h *homes) writeNodePool(ctx context.Context, spec fields) error {
	h.nodePool.Object["spec"] = spec
	if err := unstructured.SetNestedField(h.nodePool.Object, h.change.Cluster, "spec", "cluster"); err != nil {
		return err
	}
	return h.write(ctx, h.nodePool)
}

// write creates or updates an object, and leaves in it what the server has stored.
func (h *homes) write(ctx context.Context, object *unstructured.Unstructured) (err error) {
	var stored *unstructured.Unstructured
	if object.GetResourceVersion() == "" {
		stored, err = h.of(object.GetKind()).Create(ctx, object, metav1.CreateOptions{})
	} else {
		stored, err = h.of(object.GetKind()).Update(ctx, object, metav1.UpdateOptions{})
	}
	if err == nil {
		*object = *stored
	}
	return h.outcome("write", object, err)
}

func (h *homes) deleteNodePool(ctx context.Context) error {
	h.warnOfGit(h.nodePool)
	asRead := &metav1.Preconditions{UID: new(h.nodePool.GetUID()), ResourceVersion: new(h.nodePool.GetResourceVersion())}
	return h.outcome("delete", h.nodePool, h.of(v1alpha1.NodePoolKind).Delete(ctx, h.nodePool.GetName(), metav1.DeleteOptions{Preconditions: asRead}))
}

func (h *homes) outcome(verb string, object *unstructured.Unstructured, err error) error {
	if err == nil {
		h.change.Changed = true
		return nil
	}
	err = fmt.Errorf("%s the %s %s: %w", verb, object.GetKind(), object.GetName(), serverError{err})
	if apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && object.GetResourceVersion() != "" {
		return again{err}
	}
	return err
}

// warnOfGit notes that an object which is about to change is applied from Git.
func (h *homes) warnOfGit(object *unstructured.Unstructured) {
	for _, warning := range gitWarnings(object) {
		if !slices.Contains(h.change.Warnings, warning) {
			h.change.Warnings = append(h.change.Warnings, warning)
		}
	}
}

func gitWarnings(object *unstructured.Unstructured) []string {
	i := slices.IndexFunc(gitOpsKeys, func(key string) bool { return object.GetLabels()[key]+object.GetAnnotations()[key] != "" })
	if i < 0 {
		return nil
	}
	return []string{fmt.Sprintf("The %s %s has %s, so Git will undo this. Make the same change there.", object.GetKind(), object.GetName(), gitOpsKeys[i])}
}
