// Package install puts a pack into a cluster, and takes one out.
//
// Nothing here waits. An Installation is advanced until it is done, and one that is
// cut off anywhere is finished by the next, since the cluster's record names each
// object before it is written. Whether a pack is trusted is the caller's business.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

// Cluster is the API of one. Each call has a deadline.
type Cluster interface {
	// Namespaced fails with ErrNoKind for one that is not served.
	Namespaced(ctx context.Context, apiVersion, kind string) (bool, error)
	// NamespacedKinds returns every kind that a namespace can hold, or fails.
	NamespacedKinds(ctx context.Context) ([]metav1.TypeMeta, error)
	// Get returns nil if there is no such object, or no such kind.
	Get(ctx context.Context, ref pack.Ref) (*unstructured.Unstructured, error)
	// List returns the first few hundred of a kind, in the ref's namespace or else in all.
	List(ctx context.Context, kind pack.Ref) (some []unstructured.Unstructured, more bool, err error)
	// Records returns the ConfigMaps that have the label of one, or fails if they are too many or too large.
	Records(ctx context.Context) ([]corev1.ConfigMap, error)
	Apply(ctx context.Context, object *unstructured.Unstructured, options metav1.ApplyOptions) (*unstructured.Unstructured, error)
	// Unlabel and Delete act only on the very object that is given.
	Unlabel(ctx context.Context, object *unstructured.Unstructured, labels ...string) error
	Delete(ctx context.Context, object *unstructured.Unstructured) error
}

var (
	// ErrNoKind means that a cluster does not serve a kind.
	ErrNoKind = errors.New("the cluster serves no such kind")
	// ErrFailed is wrapped by the errors that waiting cannot mend. Any other says what is waited for.
	ErrFailed = errors.New("cannot be installed")
)

func fail(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrFailed, fmt.Sprintf(format, args...))
}

// Installation is one attempt to install one artifact.
type Installation struct {
	Cluster Cluster
	Pack    artifact.Pack
	// Digest is the artifact's, and ClusterPack the name that it has in management, if any.
	Digest, ClusterPack string
	Now                 func() time.Time

	// Stage is the one that it has come to.
	Stage Stage
	// Kept says of each object that was to be pruned, and is not, why.
	Kept []string

	record  pack.Record
	members []*member
}

// member is one of the pack's objects.
type member struct {
	pack.Item

	want             *unstructured.Unstructured
	stage            Stage
	applied, healthy bool
	// spent is set for a Job that must make way for a new one.
	spent bool
}

// Advance goes as far as it can without waiting, and returns nil once the pack is
// applied, healthy, pruned and recorded.
func (in *Installation) Advance(ctx context.Context) error {
	if in.record.Unfinished == nil {
		if err := in.begin(ctx); err != nil {
			return err
		}
	}
	// A webhook of the pack may refuse its earlier objects until its workload runs.
	var deferred error
	for _, stage := range []Stage{Foundations, Access, ClusterObjects, Workloads} {
		in.Stage = max(in.Stage, stage)
		err := in.apply(ctx, stage)
		if stage == Foundations && err == nil {
			err = in.check(ctx, stage)
		}
		if errors.Is(err, ErrFailed) || err != nil && stage < ClusterObjects {
			return err
		}
		deferred = cmp.Or(deferred, err)
	}
	if deferred != nil {
		return deferred
	}
	in.Stage = max(in.Stage, Health)
	if err := in.check(ctx, Workloads); err != nil {
		return err
	}
	// What the old version needs stays until the new one works.
	in.Stage = Prune
	return in.finish(ctx)
}

// begin refuses what can be foreseen, and then records what is about to be written.
func (in *Installation) begin(ctx context.Context) error {
	record, err := readRecord(ctx, in.Cluster, in.Pack.Name)
	if err != nil {
		return err
	}
	if in.members, err = prepare(ctx, in.Cluster, in.Pack); err != nil {
		return err
	}
	known := map[string]pack.Item{}
	for _, item := range record.Inventory {
		known[item.ID()] = item
	}
	for _, m := range in.members {
		live, err := in.Cluster.Get(ctx, m.Ref)
		if err != nil {
			return fmt.Errorf("read the %s: %w", m.Ref, err)
		}
		others := slices.DeleteFunc(otherOwners(live, in.Pack.Name), func(name string) bool { return name == m.want.GetAnnotations()[pack.TakeAnnotation] })
		if len(others) > 0 && m.stage != Foundations && !isOwned(live, in.Pack.Name) {
			return fail("the %s belongs to the pack %s; to move it, give it the annotation %s", m.Ref, others[0], pack.TakeAnnotation)
		}
		m.spent = m.GroupKind() == jobKind && live != nil && isOwned(live, in.Pack.Name) && hasCondition(live, "Failed")
		item, listed := known[m.ID()]
		if m.Adopted = item.Adopted || live != nil && !isOwned(live, in.Pack.Name); !listed {
			record.Inventory = append(record.Inventory, m.Item)
		}
	}

	record.Unfinished = &packsv1.Revision{Number: 1, Pack: in.ClusterPack, Version: in.Pack.Version, Digest: in.Digest, At: metav1.NewTime(in.Now())}
	if len(record.Revisions) > 0 {
		record.Unfinished.Number += record.Revisions[0].Number
	}
	if err := writeRecord(ctx, in.Cluster, record); err != nil {
		return err
	}
	in.record = record
	return nil
}

func (in *Installation) apply(ctx context.Context, stage Stage) (obstacle error) {
	for _, m := range in.members {
		if m.stage != stage || m.applied {
			continue
		}
		live, err := in.write(ctx, m)
		if err == nil {
			m.applied, m.Fingerprint = true, pack.Fingerprint(live, in.Pack.Name)
			continue
		}
		if err = explain(m.Ref, err); errors.Is(err, ErrFailed) || ctx.Err() != nil {
			return err
		}
		obstacle = cmp.Or(obstacle, err)
	}
	return obstacle
}

// write runs a Job anew if it has failed before, or if its template has changed, which Kubernetes does not allow.
func (in *Installation) write(ctx context.Context, m *member) (*unstructured.Unstructured, error) {
	options := metav1.ApplyOptions{FieldManager: pack.FieldManager(in.Pack.Name), Force: true}
	var refusal error
	if !m.spent {
		live, err := in.Cluster.Apply(ctx, m.want, options)
		if refusal = err; m.GroupKind() != jobKind || !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "immutable") {
			return live, err
		}
	}
	switch old, err := in.Cluster.Get(ctx, m.Ref); {
	case err != nil:
		return nil, err
	case old == nil:
	case !isOwned(old, in.Pack.Name):
		return nil, cmp.Or(refusal, errors.New("it is no longer the pack's"))
	case !hasCondition(old, "Complete") && !hasCondition(old, "Failed"):
		return nil, errors.New("the Job of an earlier version is still at work")
	default:
		if err := in.Cluster.Delete(ctx, old); err != nil {
			return nil, err
		}
	}
	m.spent = false
	return in.Cluster.Apply(ctx, m.want, options)
}

func (in *Installation) finish(ctx context.Context) error {
	next, wanted := pack.Record{Name: in.Pack.Name, Revisions: in.record.Revisions}, map[string]bool{}
	for _, m := range in.members {
		next.Inventory, wanted[m.ID()] = append(next.Inventory, m.Item), true
	}
	dropped := slices.DeleteFunc(slices.Clone(in.record.Inventory), func(item pack.Item) bool { return wanted[item.ID()] })
	kept, err := prune(ctx, in.Cluster, in.Pack.Name, dropped, true)
	if in.Kept = append(in.Kept, kept...); err != nil {
		return err
	}
	// Applying the same artifact again makes no revision.
	if len(next.Revisions) == 0 || next.Revisions[0].Digest != in.Digest {
		next.Revisions = slices.Concat([]packsv1.Revision{*in.record.Unfinished}, next.Revisions[:min(len(next.Revisions), pack.MaxRevisions-1)])
	}
	return writeRecord(ctx, in.Cluster, next)
}
