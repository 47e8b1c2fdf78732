package store

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/watch"
)

// Filter selects objects of one kind.
type Filter struct {
	kind      *Kind
	namespace string
	labels    labels.Selector
	fields    []fieldTest
}

type fieldTest struct {
	read  func(Object) string
	value string
	equal bool
}

// NewFilter reads the selectors in options. An empty namespace stands for all.
func NewFilter(kind *Kind, namespace string, options metav1.ListOptions) (Filter, error) {
	byLabel, err := labels.Parse(options.LabelSelector)
	if err != nil {
		return Filter{}, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(options.FieldSelector)
	if err != nil {
		return Filter{}, apierrors.NewBadRequest(err.Error())
	}
	filter := Filter{kind: kind, namespace: namespace, labels: byLabel}
	for _, term := range byField.Requirements() {
		read := fieldReader(kind, term.Field)
		if read == nil {
			return Filter{}, apierrors.NewBadRequest("field label not supported: " + term.Field)
		}
		filter.fields = append(filter.fields, fieldTest{read, term.Value, term.Operator != selection.NotEquals})
	}
	return filter, nil
}

func fieldReader(kind *Kind, field string) func(Object) string {
	switch field {
	case "metadata.name":
		return Object.GetName
	case "metadata.namespace":
		return Object.GetNamespace
	}
	return selectable[kind.Kind+" "+field]
}

var selectable = map[string]func(Object) string{
	"Pod spec.nodeName":              reader(func(p *corev1.Pod) string { return p.Spec.NodeName }),
	"Pod status.phase":               reader(func(p *corev1.Pod) string { return string(p.Status.Phase) }),
	"Node spec.unschedulable":        reader(func(n *corev1.Node) string { return strconv.FormatBool(n.Spec.Unschedulable) }),
	"Secret type":                    reader(func(s *corev1.Secret) string { return string(s.Type) }),
	"Event involvedObject.kind":      reader(func(e *corev1.Event) string { return e.InvolvedObject.Kind }),
	"Event involvedObject.name":      reader(func(e *corev1.Event) string { return e.InvolvedObject.Name }),
	"Event involvedObject.namespace": reader(func(e *corev1.Event) string { return e.InvolvedObject.Namespace }),
	"Event involvedObject.uid":       reader(func(e *corev1.Event) string { return string(e.InvolvedObject.UID) }),
}

func reader[T Object](read func(T) string) func(Object) string {
	return func(object Object) string {
		if typed, ok := object.(T); ok {
			return read(typed)
		}
		return ""
	}
}

func (f Filter) matches(object Object) bool {
	if object == nil || f.namespace != "" && object.GetNamespace() != f.namespace {
		return false
	}
	for _, test := range f.fields {
		if (test.read(object) == test.value) != test.equal {
			return false
		}
	}
	return f.labels == nil || f.labels.Matches(labels.Set(object.GetLabels()))
}

// historyLength is how many writes back a watch can start.
const historyLength = 1024

// change is one write. Each has the revision after the one before it.
type change struct {
	table         string
	what          watch.EventType
	before, after Object
}

// Watcher queues the changes that a filter selects, until it is stopped.
type Watcher struct {
	store  *Store
	filter Filter
	ready  chan struct{}
	queue  []watch.Event
}

// Watch starts after the version in options, or else with the present objects.
func (s *Store) Watch(filter Filter, options metav1.ListOptions) (*Watcher, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := &Watcher{store: s, filter: filter, ready: make(chan struct{}, 1)}
	streamed := options.SendInitialEvents != nil && *options.SendInitialEvents
	if version := options.ResourceVersion; streamed || version == "" || version == "0" {
		for _, object := range s.list(filter) {
			w.push(watch.Added, object)
		}
	} else if err := w.replay(version); err != nil {
		return nil, err
	}
	if streamed {
		mark := filter.kind.New()
		mark.SetResourceVersion(formatVersion(s.revision))
		mark.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		w.push(watch.Bookmark, mark)
	}
	s.watchers[w] = struct{}{}
	return w, nil
}

func (w *Watcher) replay(version string) error {
	s := w.store
	since, err := strconv.ParseUint(version, 10, 64)
	oldest := s.revision - uint64(len(s.history))
	switch {
	case err != nil:
		return apierrors.NewBadRequest("invalid resource version: " + version)
	case since < oldest:
		return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", since, oldest))
	case since > s.revision:
		return apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", since, s.revision), 1)
	}
	for _, c := range s.history[since-oldest:] {
		w.offer(c)
	}
	return nil
}

// Ready receives when there are events to take.
func (w *Watcher) Ready() <-chan struct{} { return w.ready }

// Take empties the queue.
func (w *Watcher) Take() (events []watch.Event) {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	events, w.queue = w.queue, nil
	return events
}

// Stop ends the watch.
func (w *Watcher) Stop() {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	delete(w.store.watchers, w)
}

// offer shows an object that enters or leaves the selection as added or deleted.
func (w *Watcher) offer(c change) {
	if c.table != w.filter.kind.table {
		return
	}
	switch was, is := w.filter.matches(c.before), c.what != watch.Deleted && w.filter.matches(c.after); {
	case was && is:
		w.push(watch.Modified, c.after)
	case is:
		w.push(watch.Added, c.after)
	case was:
		w.push(watch.Deleted, c.after)
	}
}

func (w *Watcher) push(what watch.EventType, object Object) {
	w.queue = append(w.queue, watch.Event{Type: what, Object: w.filter.kind.present(object)})
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

func (s *Store) record(c change) {
	s.history = append(s.history[max(0, len(s.history)-historyLength+1):], c)
}

func (s *Store) announce(c change) {
	s.record(c)
	for w := range s.watchers {
		w.offer(c)
	}
	// Locks and records are rewritten all the time, and no controller reads them.
	if c.what != watch.Modified || c.table != leases().table && c.table != KindOf[*corev1.ConfigMap]().table {
		s.wake()
	}
}

func (s *Store) wake() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
