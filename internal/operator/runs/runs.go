// Package runs takes each RunnerConfig from its queue to its end.
//
// A run waits for its approval, for a window, for the cluster's earlier run and for
// a place in the fleet. It then has an executor, which is replaced as often as it
// dies, until that reports an outcome or the run is cancelled.
package runs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/request"
)

// Cancel asks a run to stop at a safe point.
func Cancel(ctx context.Context, c client.Client, run *v1alpha1.RunnerConfig, why string) error {
	if run.Status.Phase.Ended() {
		return nil
	}
	return cancel(ctx, c, run, why)
}

func cancel(ctx context.Context, c client.Client, object client.Object, why string) error {
	if IsCancelled(object) {
		return nil
	}
	before, _ := object.DeepCopyObject().(client.Object)
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{v1alpha1.CancelAnnotation: why}))
	if err := c.Patch(ctx, object, client.MergeFrom(before)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cancel %s: %w", object.GetName(), err)
	}
	return nil
}

// IsCancelled reports whether a run or a request has been asked to stop.
func IsCancelled(object metav1.Object) bool {
	return object.GetAnnotations()[v1alpha1.CancelAnnotation] != ""
}

// IsApproved reports whether somebody has approved a run or a request.
func IsApproved(object metav1.Object) bool {
	return object.GetAnnotations()[v1alpha1.ApprovedAnnotation] == "true"
}

// Suspends reports whether an operation stops while its cluster is suspended.
func Suspends(o v1alpha1.Operation) bool { return o.Disrupts() && !o.TakesOver() || o.IsPack() }

// IsJournalled reports whether a cluster's journal is to remember a request. What a
// schedule has made never comes back from Git, and a reset leaves no journal: a copy
// of one waits for an approval of its own.
func IsJournalled(r v1alpha1.Request, o v1alpha1.Operation) bool {
	return !desired.IsScheduled(r) && o != v1alpha1.OperationReset
}

// GoesOn reports whether a run is past the point where its request can stop it. A reset never is.
func GoesOn(r v1alpha1.Request, run *v1alpha1.RunnerConfig) bool {
	if r == nil || run.Status.StartedAt == nil || run.Spec.Operation == v1alpha1.OperationReset {
		return false
	}
	in, err := request.Of(r)
	return err == nil && in.Unbroken
}

// HasActed reports whether some run of a request has got to a node.
func HasActed(r v1alpha1.Request) bool {
	status := r.RequestStatus()
	return len(status.DoneNodes)+len(status.CurrentNodes)+len(status.FailedNodes) > 0
}

// Compare orders runs by age, the oldest first.
func Compare(a, b *v1alpha1.RunnerConfig) int {
	return cmp.Or(
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		cmp.Compare(a.Spec.Origin.Generation, b.Spec.Origin.Generation), cmp.Compare(a.Spec.Attempt, b.Spec.Attempt), cmp.Compare(a.UID, b.UID),
	)
}

// ManagerOf returns the mark of a TalosCluster in its cluster's journal. It
// changes with each new value of the take-over annotation.
func ManagerOf(tc *v1alpha1.TalosCluster) journal.Manager {
	m := journal.Manager{Name: tc.Namespace + "/" + tc.Name, ID: string(tc.UID)}
	if value := tc.Annotations[v1alpha1.TakeOverAnnotation]; value != "" {
		sum := sha256.Sum256([]byte(value))
		m.ID += fmt.Sprintf("/%x", sum[:4])
	} else if strings.HasPrefix(tc.Status.Manager, m.ID) {
		m.ID = tc.Status.Manager
	}
	return m
}

// WithoutSteps is a cache's transform. The steps are most of a run's size, and
// whoever needs them asks the API server.
func WithoutSteps(object any) (any, error) {
	if run, ok := object.(*v1alpha1.RunnerConfig); ok {
		run.Spec.Steps, run.Status.Steps, run.ManagedFields = nil, nil, nil
	}
	return object, nil
}

// OnlyLabels is a cache's transform for what a run has in a tenant namespace, of
// which a change is only a reason to look.
func OnlyLabels(object any) (any, error) {
	if m, ok := object.(*metav1.PartialObjectMetadata); ok {
		m.Annotations, m.ManagedFields = nil, nil
	}
	return object, nil
}
