package httpapi

import (
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
)

func (c *call) serveCollection() error {
	var options metav1.ListOptions
	query := c.r.URL.Query()
	if err := metav1.Convert_url_Values_To_v1_ListOptions(&query, &options, nil); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	filter, err := store.NewFilter(c.Kind, c.Namespace, options)
	switch {
	case err != nil:
		return err
	case c.r.Method == http.MethodDelete:
		return c.deleteAll(filter)
	case options.Watch:
		return c.watch(filter, options)
	}

	objects, version := c.objects.List(filter)
	objects, next := page(objects, options)
	position := metav1.ListMeta{ResourceVersion: version, Continue: next}
	if c.wantsTable() {
		return c.writeTable(objects, position)
	}
	list, err := c.Kind.NewList(objects, position)
	if err == nil {
		c.answer(http.StatusOK, list)
	}
	return err
}

// page cuts out what options ask for. A token is the key of the last object sent.
func page(objects []store.Object, options metav1.ListOptions) (rest []store.Object, next string) {
	// A blank sorts before anything in a name, as the store's order needs.
	key := func(o store.Object) string { return o.GetNamespace() + " " + o.GetName() }
	if options.Continue != "" {
		objects = slices.DeleteFunc(objects, func(o store.Object) bool { return key(o) <= options.Continue })
	}
	if options.Limit > 0 && int64(len(objects)) > options.Limit {
		return objects[:options.Limit], key(objects[options.Limit-1])
	}
	return objects, ""
}

func (c *call) deleteAll(filter store.Filter) error {
	var options metav1.DeleteOptions
	if err := decode(c.r, &options); err != nil {
		return err
	}
	objects, _ := c.objects.List(filter)
	for _, object := range objects {
		c.Namespace, c.Name = object.GetNamespace(), object.GetName()
		if _, err := c.objects.Delete(c.Request, options); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	c.answer(http.StatusOK, success(http.StatusOK))
	return nil
}

func (c *call) watch(filter store.Filter, options metav1.ListOptions) error {
	format := negotiate(c.r, c.Kind.Typed())
	c.w.Header().Set("Content-Type", format.MediaType+";stream=watch")
	stream := streaming.NewEncoder(format.StreamSerializer.NewFrameWriter(c.w), format.StreamSerializer.Serializer)
	send := func(events ...watch.Event) error {
		for _, event := range events {
			raw, err := runtime.Encode(format.Serializer, event.Object)
			if err == nil {
				err = stream.Encode(&metav1.WatchEvent{Type: string(event.Type), Object: runtime.RawExtension{Raw: raw}})
			}
			if err != nil {
				return err
			}
		}
		return http.NewResponseController(c.w).Flush()
	}

	watcher, err := c.objects.Watch(filter, options)
	if err != nil {
		return send(watch.Event{Type: watch.Error, Object: statusOf(err)})
	}
	defer watcher.Stop()
	var timeout <-chan time.Time
	if seconds := options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		timeout = time.After(time.Duration(*seconds) * time.Second)
	}
	for send(watcher.Take()...) == nil {
		select {
		case <-watcher.Ready():
		case <-timeout:
			return nil
		case <-c.r.Context().Done():
			return nil
		}
	}
	return nil
}
