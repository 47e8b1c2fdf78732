package modelkube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

// direct has the verbs of a typed client, for objects T and lists L. It copies
// objects where a real client would serialize them.
type direct[T store.Object, L runtime.Object] struct {
	client    *client
	namespace string
}

// do runs one request against the store that the client reaches.
func (d direct[T, L]) do(ctx context.Context, name string, serve func(*store.Store, store.Request) (store.Object, error)) (result T, err error) {
	r, err := d.client.reach(ctx)
	if err != nil {
		return result, err
	}
	object, err := serve(r.server.objects, store.Request{Kind: store.KindOf[T](), Namespace: d.namespace, Name: name, User: r.user})
	if err != nil {
		return result, err
	}
	return copyAs[T](object), nil
}

func copyAs[T runtime.Object](object runtime.Object) T {
	copied, _ := object.DeepCopyObject().(T) // the store keeps each kind in its own type
	return copied
}

func (d direct[T, L]) Get(ctx context.Context, name string, _ metav1.GetOptions) (T, error) {
	return d.do(ctx, name, func(s *store.Store, req store.Request) (store.Object, error) {
		return s.Get(req.Kind, req.Namespace, name)
	})
}

func (d direct[T, L]) Create(ctx context.Context, object T, _ metav1.CreateOptions) (T, error) {
	return d.do(ctx, "", func(s *store.Store, req store.Request) (store.Object, error) { return s.Create(req, copyAs[T](object)) })
}

func (d direct[T, L]) Update(ctx context.Context, object T, _ metav1.UpdateOptions) (T, error) {
	return d.do(ctx, object.GetName(), func(s *store.Store, req store.Request) (store.Object, error) { return s.Update(req, copyAs[T](object)) })
}

func (d direct[T, L]) UpdateStatus(ctx context.Context, object T, _ metav1.UpdateOptions) (T, error) {
	return d.do(ctx, object.GetName(), func(s *store.Store, req store.Request) (store.Object, error) {
		req.Status = true
		return s.Update(req, copyAs[T](object))
	})
}

func (d direct[T, L]) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	_, err := d.do(ctx, name, func(s *store.Store, req store.Request) (store.Object, error) { return s.Delete(req, options) })
	return err
}

func (d direct[T, L]) selection(ctx context.Context, options metav1.ListOptions) (*route, store.Filter, error) {
	filter, err := store.NewFilter(store.KindOf[T](), d.namespace, options)
	if err != nil {
		return nil, filter, err
	}
	r, err := d.client.reach(ctx)
	return r, filter, err
}

func (d direct[T, L]) List(ctx context.Context, options metav1.ListOptions) (result L, err error) {
	r, filter, err := d.selection(ctx, options)
	if err != nil {
		return result, err
	}
	objects, version := r.server.objects.List(filter)
	list, err := store.KindOf[T]().NewList(objects, metav1.ListMeta{ResourceVersion: version})
	if err != nil {
		return result, err
	}
	return copyAs[L](list), nil
}

// Watch ends with the connection. Its events carry the store's own objects, which
// the caller must not change.
func (d direct[T, L]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	r, filter, err := d.selection(ctx, options)
	if err != nil {
		return nil, err
	}
	watcher, err := r.server.objects.Watch(filter, options)
	if err != nil {
		return nil, err
	}
	events := make(chan watch.Event)
	return stream{events, live.Go(ctx, func(ctx context.Context) {
		defer close(events)
		defer watcher.Stop()
		defer live.Go(ctx, func(ctx context.Context) { pump(ctx, watcher, events) })()
		_ = d.client.awaitLoss(ctx, r) // a watch ends without a reason
	})}, nil
}

func pump(ctx context.Context, from *store.Watcher, to chan<- watch.Event) {
	for {
		select {
		case <-from.Ready():
		case <-ctx.Done():
			return
		}
		for _, event := range from.Take() {
			select {
			case to <- event:
			case <-ctx.Done():
				return
			}
		}
	}
}

type stream struct {
	events chan watch.Event
	stop   func()
}

func (s stream) ResultChan() <-chan watch.Event { return s.events }

func (s stream) Stop() { s.stop() }
