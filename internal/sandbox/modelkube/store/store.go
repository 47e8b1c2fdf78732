// Package store holds the objects of a modelled Kubernetes cluster, under the API
// server's rules for versions, generations, subresources, deletion and eviction.
//
// A stored object is never changed, so reads copy nothing: whoever wants to edit
// one copies it first, and a write takes over the object it is given. No method
// blocks. Errors are the API's status errors. Names and UIDs derive from a seed.
package store

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"lemnos.dev/lemnos/internal/sandbox/seed"
)

// Store is one cluster's objects. Its methods are safe for concurrent use.
type Store struct {
	seed seed.Seed

	mu       sync.Mutex
	revision uint64
	tables   map[string][]Object // each by namespace and name
	// draws counts the seeds drawn under each name.
	draws    map[string]int
	history  []change
	watchers map[*Watcher]struct{}
	pulses   map[string]pulse
	// seals holds each encrypted Secret as it was last written.
	seals map[types.UID]seal
	// refused is nil unless etcd is out of space.
	refused func()
	// changed is nil unless someone waits for it.
	changed chan struct{}
}

// New returns a Store that holds only the standard namespaces.
func New(s seed.Seed) *Store {
	store := &Store{
		seed: s, tables: map[string][]Object{}, draws: map[string]int{},
		watchers: map[*Watcher]struct{}{}, pulses: map[string]pulse{}, seals: map[types.UID]seal{},
	}
	store.Do(func(tx Tx) {
		for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
			Add(tx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
	})
	return store
}

// Revision returns the resource version of the latest write.
func (s *Store) Revision() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revision
}

// Get returns one object.
func (s *Store) Get(kind *Kind, namespace, name string) (Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.renewLeases(kind, namespace)
	return s.get(kind, namespace, name)
}

// List returns the objects that a filter selects, and the version they are of.
func (s *Store) List(filter Filter) (objects []Object, version string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.renewLeases(filter.kind, filter.namespace)
	return s.list(filter), formatVersion(s.revision)
}

func (s *Store) list(filter Filter) (objects []Object) {
	for _, object := range s.tables[filter.kind.table] {
		if filter.matches(object) {
			objects = append(objects, filter.kind.present(object))
		}
	}
	return objects
}

func (s *Store) get(kind *Kind, namespace, name string) (Object, error) {
	if i, found := s.find(kind, namespace, name); found {
		return kind.present(s.tables[kind.table][i]), nil
	}
	return nil, apierrors.NewNotFound(kind.GroupResource(), name)
}

func (s *Store) find(kind *Kind, namespace, name string) (int, bool) {
	return slices.BinarySearchFunc(s.tables[kind.table], name, func(o Object, name string) int {
		return cmp.Or(cmp.Compare(o.GetNamespace(), namespace), cmp.Compare(o.GetName(), name))
	})
}

// present gives a custom object the version under which it was asked for.
func (k *Kind) present(object Object) Object {
	if !k.Typed() && object.GetObjectKind().GroupVersionKind() != k.GroupVersionKind {
		object = clone(object)
		object.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	}
	return object
}

// put stores object under a new version.
func (s *Store) put(kind *Kind, object Object) {
	s.revision++
	object.SetResourceVersion(formatVersion(s.revision))
	object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	table := s.tables[kind.table]
	if i, found := s.find(kind, object.GetNamespace(), object.GetName()); found {
		s.announce(change{kind.table, watch.Modified, table[i], object})
		table[i] = object
	} else {
		s.announce(change{kind.table, watch.Added, nil, object})
		s.tables[kind.table] = slices.Insert(table, i, object)
	}
}

// drop removes object, and what cannot be without it.
func (s *Store) drop(kind *Kind, object Object) {
	i, found := s.find(kind, object.GetNamespace(), object.GetName())
	if !found {
		return
	}
	var contents []Filter
	switch kind {
	case KindOf[*corev1.Namespace]():
		for _, inner := range s.kinds() {
			contents = append(contents, Filter{kind: inner, namespace: object.GetName()})
		}
	case definitions:
		for _, defined := range definedBy(object) {
			contents = append(contents, Filter{kind: defined})
		}
	}
	for _, filter := range contents {
		for _, inner := range s.list(filter) {
			s.drop(filter.kind, inner)
		}
	}

	s.revision++
	last := clone(object)
	last.SetResourceVersion(formatVersion(s.revision))
	s.announce(change{kind.table, watch.Deleted, s.tables[kind.table][i], last})
	s.tables[kind.table] = slices.Delete(s.tables[kind.table], i, i+1)
}

// draw returns a new seed each time, whatever was drawn under other names.
func (s *Store) draw(name string) seed.Seed {
	s.draws[name]++
	return s.seed.For(name, s.draws[name])
}

func formatVersion(revision uint64) string { return strconv.FormatUint(revision, 10) }

func clone[T Object](object T) T {
	copied, _ := object.DeepCopyObject().(T) // a copy has the type of its original
	return copied
}

// now is as precise as a timestamp in the API, so that one survives a round trip.
func now() metav1.Time { return metav1.NewTime(time.Now().Truncate(time.Second)) }
