package drift

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/pack"
)

// ErrStarting means that a watch has yet to list its objects.
var ErrStarting = errors.New("its watches are starting")

// suspect is an object that its watch does not show as it was applied.
type suspect struct {
	pack.Item

	// resource is empty if the kind itself is gone.
	resource schema.GroupVersionResource
}

// Judge compares a pack's objects with its record. With an error, or an unfinished
// record, the verdict is not judged. Drift is confirmed on the API server, so the caller
// must then confirm that the record is current. The watches last as long as ctx.
func (w *Watches) Judge(ctx context.Context, record pack.Record) (*wire.PackDrift, error) {
	unjudged := &wire.PackDrift{Name: record.Name}
	// The watches are kept meanwhile, since most will be needed again.
	suspects, err := w.suspects(ctx, record)
	if record.Unfinished != nil {
		return unjudged, nil
	} else if err != nil {
		return unjudged, err
	}
	verdict := &wire.PackDrift{Name: record.Name, Judged: true}
	for _, s := range suspects {
		if len(verdict.GetChanged())+len(verdict.GetDeleted()) == protocol.MaxNamed {
			verdict.More++
			continue
		}
		switch live, err := w.read(ctx, s); {
		case err != nil:
			return unjudged, fmt.Errorf("read the %s: %w", s.Ref, err)
		case live == nil:
			verdict.Deleted = append(verdict.Deleted, protocol.OneLine(s.String(), protocol.MaxName))
		case pack.Fingerprint(live, record.Name) != s.Fingerprint:
			verdict.Changed = append(verdict.Changed, protocol.OneLine(s.String(), protocol.MaxName))
		}
	}
	return verdict, nil
}

// suspects goes on after an error, so that all watches start at once.
func (w *Watches) suspects(ctx context.Context, record pack.Record) (found []suspect, failure error) {
	type mapped struct {
		mapping *meta.RESTMapping
		err     error
	}
	// Each question about a kind that is gone goes to the API server.
	kinds := map[schema.GroupVersionKind]mapped{}
	for _, item := range record.Inventory {
		if item.Passing {
			continue
		}
		applied := schema.FromAPIVersionAndKind(item.APIVersion, item.Kind)
		kind, known := kinds[applied]
		if !known {
			// Asked for no version, the mapper stays with the first that it has seen.
			if kind.mapping, kind.err = w.mapper.RESTMapping(applied.GroupKind(), applied.Version); meta.IsNoMatchError(kind.err) {
				kind.mapping, kind.err = w.mapper.RESTMapping(applied.GroupKind())
			}
			kinds[applied] = kind
		}
		same, err := false, kind.err
		if err == nil {
			same, err = w.shows(ctx, kind.mapping.Resource, item, record.Name)
		}
		switch {
		case meta.IsNoMatchError(kind.err):
			found = append(found, suspect{Item: item})
		case err != nil && (failure == nil || errors.Is(failure, ErrStarting)):
			failure = err
		case err == nil && !same:
			found = append(found, suspect{item, kind.mapping.Resource})
		}
	}
	return found, failure
}

// shows reports whether a watch has an object as a pack has applied it.
func (w *Watches) shows(ctx context.Context, resource schema.GroupVersionResource, item pack.Item, owner string) (bool, error) {
	running, err := w.ensure(ctx, resource, item.Ref)
	if err != nil {
		return false, err
	}
	if !running.informer.HasSynced() {
		if failure := running.failure.Load(); failure != nil {
			return false, *failure
		}
		return false, ErrStarting
	}
	object, exists, err := running.informer.GetStore().GetByKey(cache.NewObjectName(item.Namespace, item.Name).String())
	return exists && marksOf(object)[owner] == item.Fingerprint, err
}

// read returns nil for an object that is gone. It lists, which takes no further right.
func (w *Watches) read(ctx context.Context, s suspect) (*metav1.PartialObjectMetadata, error) {
	if s.resource.Empty() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, protocol.Heartbeat)
	defer cancel()
	list, err := w.client.Resource(s.resource).Namespace(s.Namespace).List(ctx, metav1.ListOptions{FieldSelector: named(s.Name)})
	switch {
	case apierrors.IsNotFound(err) || err == nil && len(list.Items) == 0:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &list.Items[0], nil
}
