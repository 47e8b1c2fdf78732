// Package history keeps each cluster's ClusterLog.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/env"
)

// The bounds of a log.
const (
	maxEntries   = 100
	maxRevisions = 200
	maxBytes     = 512 << 10
)

// Append adds an entry to a cluster's log, unless it is there already.
func Append(ctx context.Context, c client.Client, tc *v1alpha1.TalosCluster, talosVersion string, entry v1alpha1.LogEntry) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(retry.DefaultRetry, raced, func() error {
		log := &v1alpha1.ClusterLog{}
		switch err := c.Get(ctx, client.ObjectKeyFromObject(tc), log); {
		case apierrors.IsNotFound(err):
			log.ObjectMeta = env.Meta(tc, tc.Namespace, tc.Name)
			add(log, cmp.Or(talosVersion, tc.Status.TalosVersion), entry)
			return c.Create(ctx, log)
		case err != nil || !add(log, talosVersion, entry):
			return err
		}
		return c.Update(ctx, log)
	})
	// A namespace that is being deleted takes no new object, and would lose it anyway.
	if err != nil && !apierrors.HasStatusCause(err, "NamespaceTerminating") {
		return fmt.Errorf("write the ClusterLog %s: %w", tc.Name, err)
	}
	return nil
}

func add(log *v1alpha1.ClusterLog, talosVersion string, entry v1alpha1.LogEntry) (added bool) {
	var latest v1alpha1.Revision
	for _, latest = range log.Revisions {
		if slices.ContainsFunc(latest.Entries, func(e v1alpha1.LogEntry) bool { return e.ID == entry.ID }) {
			return false
		}
	}
	if latest.Number == 0 || cmp.Or(talosVersion, latest.TalosVersion) != latest.TalosVersion {
		log.Revisions = append(log.Revisions, v1alpha1.Revision{Number: latest.Number + 1, TalosVersion: talosVersion})
	}
	log.Revisions = log.Revisions[max(len(log.Revisions)-maxRevisions, 0):]

	r := &log.Revisions[len(log.Revisions)-1]
	// A failure that is tried again and again must not push out all else.
	for i, earlier := range slices.Backward(r.Entries) {
		if repeats(earlier, entry) {
			entry.Repeats, r.Entries = earlier.Repeats+1, slices.Delete(r.Entries, i, i+1)
			break
		}
		// Packs run side by side, so their failures take turns.
		if !v1alpha1.Operation(earlier.Operation).IsPack() || earlier.Result != v1alpha1.RunFailed {
			break
		}
	}
	if r.Entries = append(r.Entries, entry); len(r.Entries) > maxEntries {
		r.Entries, r.Dropped = r.Entries[1:], r.Dropped+1
	}
	shrink(log)
	return true
}

func repeats(a, b v1alpha1.LogEntry) bool {
	return a.Result == v1alpha1.RunFailed && b.Result == v1alpha1.RunFailed && a.Origin == b.Origin && a.Summary == b.Summary && a.ApprovedBy == ""
}

// shrink gives up the least that brings a log within its size: old per-node
// results, and then old entries.
func shrink(log *v1alpha1.ClusterLog) {
	over := size(log.Revisions) - maxBytes
	for _, r := range log.Revisions {
		for i := 0; i < len(r.Entries) && over > 0; i++ {
			over -= size(r.Entries[i].Nodes)
			r.Entries[i].Nodes = nil
		}
	}
	for i := range log.Revisions {
		for r := &log.Revisions[i]; len(r.Entries) > 1 && over > 0; r.Entries, r.Dropped = r.Entries[1:], r.Dropped+1 {
			over -= size(r.Entries[:1])
		}
	}
}

func size[T v1alpha1.Revision | v1alpha1.LogEntry | v1alpha1.NodeResult](items []T) int {
	if len(items) == 0 {
		return 0
	}
	text, _ := json.Marshal(items) // These hold nothing that cannot be encoded.
	return len(text) - len("[]")
}

// OriginOf returns the request that a cluster's current spec is.
func OriginOf(tc *v1alpha1.TalosCluster) v1alpha1.Origin {
	return v1alpha1.Origin{Kind: v1alpha1.TalosClusterKind, Name: tc.Name, Generation: tc.Generation, By: LastWriter(tc, `"f:spec"`)}
}

// LastWriter returns the field manager that has last written an object, of those
// that own a field. An API server keeps no user name with an object.
func LastWriter(object metav1.Object, field string) (manager string) {
	var latest metav1.Time
	for _, f := range object.GetManagedFields() {
		if f.Subresource == "" && f.FieldsV1 != nil && f.Time != nil && !f.Time.Before(&latest) && strings.Contains(f.FieldsV1.String(), field) {
			manager, latest = f.Manager, *f.Time
		}
	}
	return manager
}
