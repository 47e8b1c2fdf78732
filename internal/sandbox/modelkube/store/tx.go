package store

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Tx is how controllers use a Store: alone, so nothing conflicts, and trusted, so
// nothing is checked.
type Tx struct{ s *Store }

// Do runs work with the Store to itself. The channel is closed by the next change
// that could matter to a controller, or already if work made one. While etcd is out
// of space, work is left undone.
func (s *Store) Do(work func(Tx)) (changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	changed = s.changed
	if s.refused == nil {
		work(Tx{s})
	}
	return changed
}

// All returns the objects of type T, by namespace and name.
func All[T Object](tx Tx) []T {
	table := tx.s.tables[KindOf[T]().table]
	objects := make([]T, len(table))
	for i, object := range table {
		objects[i], _ = object.(T) // a table holds one type
	}
	return objects
}

// Find returns the named object of type T, or nil.
func Find[T Object](tx Tx, namespace, name string) T {
	object, _ := tx.s.get(KindOf[T](), namespace, name) // nil says that it is missing
	typed, _ := object.(T)
	return typed
}

// Add stores a new object.
func Add[T Object](tx Tx, object T) {
	tx.s.initialize(KindOf[T](), object)
	tx.s.put(KindOf[T](), object)
}

// Edit stores and returns a changed copy of object.
func Edit[T Object](tx Tx, object T, edit func(T)) T {
	object = clone(object)
	edit(object)
	tx.s.put(KindOf[T](), object)
	return object
}

// Delete deletes an object as a request would, so a pod gets its grace period.
func Delete[T Object](tx Tx, object T) { tx.s.delete(KindOf[T](), object, nil) }

// Purge deletes an object without a grace period.
func Purge[T Object](tx Tx, object T) { tx.s.delete(KindOf[T](), object, new(int64(0))) }

// Exists reports whether an object's owner does. One of an unknown kind is taken to.
func (tx Tx) Exists(namespace string, owner metav1.OwnerReference) bool {
	kind := builtIn().byName[[2]string{owner.APIVersion, owner.Kind}]
	if kind == nil {
		return true
	}
	if !kind.Namespaced {
		namespace = ""
	}
	object, err := tx.s.get(kind, namespace, owner.Name)
	return err == nil && object.GetUID() == owner.UID
}

// pulse stands in for the heartbeats of one Node's kubelet.
type pulse struct {
	connections int
	ended       time.Time
}

// KeepAlive counts as renewing a Node's Lease without pause, until stop is called.
func (s *Store) KeepAlive(node string) (stop func()) {
	count := func(change int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pulses[node] = pulse{s.pulses[node].connections + change, time.Now()}
		s.wake()
	}
	count(1)
	return func() { count(-1) }
}

// SilentSince returns when a Node's kubelet was last heard, unless it is heard now.
func (tx Tx) SilentSince(node string) (since time.Time, silent bool) {
	p := tx.s.pulses[node]
	return p.ended, p.connections == 0
}

// renewLeases writes the renewals that KeepAlive has saved, when someone looks.
func (s *Store) renewLeases(kind *Kind, namespace string) {
	if kind != leases() || s.refused != nil || namespace != "" && namespace != corev1.NamespaceNodeLease {
		return
	}
	const period = 10 * time.Second
	for _, lease := range All[*coordinationv1.Lease](Tx{s}) {
		alive := lease.Namespace == corev1.NamespaceNodeLease && s.pulses[lease.Name].connections > 0
		if renewed := lease.Spec.RenewTime; alive && renewed != nil && time.Since(renewed.Time) > period {
			Edit(Tx{s}, lease, func(l *coordinationv1.Lease) { l.Spec.RenewTime = &metav1.MicroTime{Time: now().Time} })
		}
	}
}

func leases() *Kind { return KindOf[*coordinationv1.Lease]() }
