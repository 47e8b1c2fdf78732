package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

const (
	// A watch that has failed is tried again after retryWatch, and one that was refused after retryRefused.
	retryWatch, retryRefused = 2 * time.Second, 15 * time.Second
	probeTimeout             = 10 * time.Second
	// watchSeconds is how soon a watch notices that the user has lost the right to it.
	watchSeconds int64 = 120
)

// ErrLoading is the problem of a watch that has yet to be answered.
var ErrLoading = errors.New("it is being read")

// Selection is the objects that a watch follows.
type Selection struct {
	Kind string
	// Namespaces are tried in turn until one is allowed. The empty one is all of them.
	Namespaces     []string
	Labels, Fields string
}

// Watched is the objects of one kind, kept current. Unlike an informer, it knows at each
// moment whether they are, and forgets them when the user may no longer see them.
type Watched[T any] struct {
	changed func()

	mu        sync.Mutex
	objects   map[string]*T
	namespace string
	problem   error
}

// Watch follows a selection until ctx ends. It calls changed, which must not block, after each change.
func Watch[T any](ctx context.Context, c *Client, s Selection, changed func()) *Watched[T] {
	w := &Watched[T]{changed: changed, problem: ErrLoading}
	go func() {
		for {
			var err error
			for _, namespace := range s.Namespaces {
				if err = w.follow(ctx, c.watches.Resource(resource(s.Kind)).Namespace(namespace), s, namespace); !apierrors.IsForbidden(err) {
					break
				}
			}
			if ctx.Err() != nil {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(w.fail(err)):
			}
		}
	}()
	return w
}

// fail returns when to try again.
func (w *Watched[T]) fail(err error) time.Duration {
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return retryWatch / 10
	}
	refused := apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err)
	w.edit(func() {
		if w.problem = (serverError{err}); refused {
			w.objects = nil
		}
	})
	if refused {
		return retryRefused
	}
	return retryWatch
}

func (w *Watched[T]) edit(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	w.changed()
}

// follow returns why it could not go on.
func (w *Watched[T]) follow(ctx context.Context, api dynamic.ResourceInterface, s Selection, namespace string) error {
	options := metav1.ListOptions{LabelSelector: s.Labels, FieldSelector: s.Fields}
	listing, cancel := context.WithTimeout(ctx, requestTimeout)
	list, err := api.List(listing, options)
	if cancel(); err != nil {
		return err
	}
	objects := map[string]*T{}
	for i := range list.Items {
		if err := keep(objects, &list.Items[i]); err != nil {
			return err
		}
	}
	w.edit(func() { w.objects, w.namespace, w.problem = objects, namespace, nil })

	options.ResourceVersion, options.AllowWatchBookmarks, options.TimeoutSeconds = list.GetResourceVersion(), true, new(watchSeconds)
	for {
		if options.ResourceVersion, err = w.stream(ctx, api, options); err != nil {
			return err
		}
		// To client-go, a connection that breaks and a watch that has had its time are the same.
		probing, cancel := context.WithTimeout(ctx, probeTimeout)
		_, err = api.List(probing, metav1.ListOptions{LabelSelector: s.Labels, FieldSelector: s.Fields, Limit: 1})
		if cancel(); err != nil {
			return err
		}
		time.Sleep(retryWatch / 10)
	}
}

// stream returns the version to go on from.
func (w *Watched[T]) stream(ctx context.Context, api dynamic.ResourceInterface, options metav1.ListOptions) (version string, err error) {
	events, err := api.Watch(ctx, options)
	if err != nil {
		return "", err
	}
	defer events.Stop()
	version = options.ResourceVersion
	for e := range events.ResultChan() {
		object, ok := e.Object.(*unstructured.Unstructured)
		switch {
		case e.Type == watch.Error || !ok:
			return "", apierrors.FromObject(e.Object)
		case e.Type == watch.Deleted:
			w.edit(func() { delete(w.objects, keyOf(object)) })
		case e.Type != watch.Bookmark:
			w.edit(func() { err = keep(w.objects, object) })
		}
		if version = object.GetResourceVersion(); err != nil {
			return "", err
		}
	}
	return version, ctx.Err()
}

func keyOf(object metav1.Object) string { return object.GetNamespace() + " " + object.GetName() }

func keep[T any](into map[string]*T, object *unstructured.Unstructured) error {
	object.SetManagedFields(nil)
	key, typed := keyOf(object), new(T)
	if err := display(object.Object, typed); err != nil {
		return errors.New(object.GetKind() + " " + key + " " + err.Error())
	}
	into[key] = typed
	return nil
}

// Items returns the objects as they were last seen, by namespace and name. They must not be changed.
func (w *Watched[T]) Items() (items []*T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(w.objects)) {
		items = append(items, w.objects[key])
	}
	return items
}

// State returns the namespace that it has settled on, and why its objects are not current, if they are not.
func (w *Watched[T]) State() (namespace string, problem error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.namespace, w.problem
}
