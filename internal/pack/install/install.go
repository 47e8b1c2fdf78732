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
	"time"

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
	List(ctx context.Context, kind pack.Ref, selector string) (some []unstructured.Unstructured, more bool, err error)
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
		if others := otherOwners(live, in.Pack.Name); len(others) > 0 && m.stage != Foundations {
			return fail("the %s belongs to the pack %s", m.Ref, others[0])
		}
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
		live, err := in.Cluster.Apply(ctx, m.want, metav1.ApplyOptions{FieldManager: pack.FieldManager(in.Pack.Name), Force: true})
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
