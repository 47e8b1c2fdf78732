// Package drift finds the objects of packs that somebody has changed or deleted. It
// reads only their metadata, and writes nothing.
package drift

import (
	"context"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"lemnos.dev/lemnos/internal/pack"
)

// maxWatches bounds what packs can ask of the API server.
const maxWatches = 300

// scope is what one watch sees: a kind or, since the right to list Secrets is the right to read them, one Secret.
type scope struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

type watch struct {
	informer cache.SharedIndexInformer
	stop     context.CancelFunc
	failure  atomic.Pointer[error]
	used     bool
}

// Watches starts those that Judge needs. One goroutine at a time may use it.
type Watches struct {
	client  metadata.Interface
	mapper  meta.RESTMapper
	changed func()
	running map[scope]*watch
}

// NewWatches calls changed, which must not block, whenever a verdict may have.
func NewWatches(client metadata.Interface, mapper meta.RESTMapper, changed func()) *Watches {
	return &Watches{client: client, mapper: mapper, changed: changed, running: map[scope]*watch{}}
}

// Sweep stops the watches that Judge has not used since the last Sweep.
func (w *Watches) Sweep() {
	for s, running := range w.running {
		if !running.used {
			running.stop()
			delete(w.running, s)
		}
		running.used = false
	}
}

// ensure starts a watch that lasts no longer than ctx.
func (w *Watches) ensure(ctx context.Context, resource schema.GroupVersionResource, ref pack.Ref) (*watch, error) {
	s := scope{resource: resource}
	if resource.GroupResource() == (schema.GroupResource{Resource: "secrets"}) {
		s.namespace, s.name = ref.Namespace, ref.Name
	}
	if running := w.running[s]; running != nil {
		running.used = true
		return running, nil
	} else if len(w.running) >= maxWatches {
		return nil, fmt.Errorf("the packs have more than %d kinds and Secrets", maxWatches)
	}

	started := &watch{used: true, informer: metadatainformer.NewFilteredMetadataInformer(w.client, resource, s.namespace, 0, nil, func(o *metav1.ListOptions) {
		if o.LabelSelector = pack.MemberLabel + "=true"; s.name != "" {
			o.FieldSelector = named(s.name)
		}
	}).Informer()}
	// These fail only on an informer that has started.
	_ = started.informer.SetTransform(fingerprints)
	_ = started.informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if started.failure.Swap(&err) == nil {
			w.changed()
		}
	})
	_, _ = started.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { w.changed() }, DeleteFunc: func(any) { w.changed() },
		UpdateFunc: func(before, after any) {
			if !labels.Equals(marksOf(before), marksOf(after)) {
				w.changed()
			}
		},
	})
	ctx, started.stop = context.WithCancel(ctx)
	go started.informer.RunWithContext(ctx)
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), started.informer.HasSynced) {
			w.changed()
		}
	}()
	w.running[s] = started
	return started, nil
}

func named(name string) string { return fields.OneTermEqualSelector("metadata.name", name).String() }

// fingerprints keeps of an object its name, and as annotations its fingerprint for each of its packs.
func fingerprints(object any) (any, error) {
	whole, ok := object.(*metav1.PartialObjectMetadata)
	if !ok || whole.UID == "" {
		return object, nil
	}
	kept := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: whole.Namespace, Name: whole.Name, ResourceVersion: whole.ResourceVersion}}
	for _, owner := range pack.Owners(whole) {
		metav1.SetMetaDataAnnotation(&kept.ObjectMeta, owner, pack.Fingerprint(whole, owner))
	}
	return kept, nil
}

// marksOf reads what fingerprints has kept, and is empty for nil.
func marksOf(object any) labels.Set {
	if kept, ok := object.(*metav1.PartialObjectMetadata); ok {
		return kept.Annotations
	}
	return nil
}
