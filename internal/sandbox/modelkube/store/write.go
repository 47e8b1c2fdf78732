package store

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Request says what a write is aimed at, and by whom.
type Request struct {
	Kind            *Kind
	Namespace, Name string
	// Status aims the write at the status subresource.
	Status bool
	DryRun bool
	// Manager is recorded in managedFields, unless it is empty.
	Manager string
	// User is who asks. One that is a kubelet is restricted.
	User string
}

// nameAlphabet is what generated names end in.
const nameAlphabet = "bcdfghjklmnpqrstvwxz2456789"

var errModified = errors.New("the object has been modified; please apply your changes to the latest version and try again")

// Create stores a new object.
func (s *Store) Create(req Request, object Object) (Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.create(req, object)
}

func (s *Store) create(req Request, object Object) (Object, error) {
	kind := req.Kind
	if err := req.place(object); err != nil {
		return nil, err
	}
	if object.GetResourceVersion() != "" {
		return nil, apierrors.NewInternalError(errors.New("resourceVersion should not be set on objects to be created"))
	}
	if _, err := s.get(KindOf[*corev1.Namespace](), "", req.Namespace); kind.Namespaced && err != nil {
		return nil, err
	}
	if _, taken := s.find(kind, req.Namespace, object.GetName()); taken {
		return nil, apierrors.NewAlreadyExists(kind.GroupResource(), object.GetName())
	}
	// Only a Node is born with its status.
	if kind.HasStatus && kind != KindOf[*corev1.Node]() {
		copyStatus(object, kind.New())
	}
	s.initialize(kind, object)
	if csr, ok := object.(*certificatesv1.CertificateSigningRequest); ok {
		csr.Spec.Username = req.User
	}
	if err := admit(req, nil, object); err != nil {
		return nil, err
	}
	object = track(req, kind.New(), object)
	if req.DryRun {
		return object, nil
	}
	if err := s.checkSpace(); err != nil {
		return nil, err
	}
	s.put(kind, object)
	return object, nil
}

// initialize gives a new object what the server decides.
func (s *Store) initialize(kind *Kind, object Object) {
	if prefix := object.GetGenerateName(); prefix != "" && object.GetName() == "" {
		for taken := true; taken; _, taken = s.find(kind, object.GetNamespace(), object.GetName()) {
			object.SetName(prefix + s.draw(prefix).Text(nameAlphabet, 5))
		}
	}
	object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	object.SetUID(types.UID(s.draw(kind.table + "/" + object.GetNamespace() + "/" + object.GetName()).UUID()))
	object.SetCreationTimestamp(now())
	object.SetDeletionTimestamp(nil)
	if specOf(object) != nil {
		object.SetGeneration(1)
	}
	setDefaults(object)
	welcome(object)
	if pod, ok := object.(*corev1.Pod); ok {
		mountToken(Tx{s}, pod)
	}
}

// place checks that an object is the one that the request names.
func (r Request) place(object Object) error {
	if own := object.GetNamespace(); r.Kind.Namespaced && own != "" && own != r.Namespace {
		return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	if r.Name != "" && object.GetName() != r.Name {
		return apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", object.GetName(), r.Name))
	}
	object.SetNamespace(r.Namespace)
	object.GetObjectKind().SetGroupVersionKind(r.Kind.GroupVersionKind)
	return nil
}

// Update replaces an object. One that names a resource version must name the latest.
func (s *Store) Update(req Request, object Object) (Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, err := s.get(req.Kind, req.Namespace, req.Name)
	// Kubernetes lets an update create a role or a binding.
	if apierrors.IsNotFound(err) && req.Kind.Group == rbacv1.GroupName {
		return s.create(req, object)
	} else if err != nil {
		return nil, err
	}
	return s.update(req, old, object)
}

func (s *Store) update(req Request, old, object Object) (Object, error) {
	if err := req.place(object); err != nil {
		return nil, err
	}
	if uid := object.GetUID(); uid != "" {
		if err := req.check(&metav1.Preconditions{UID: &uid}, old); err != nil {
			return nil, err
		}
	}
	if version := object.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
		return nil, apierrors.NewConflict(req.Kind.GroupResource(), req.Name, errModified)
	}
	object = inherit(req, old, object)
	if err := admit(req, old, object); err != nil {
		return nil, err
	}
	switch object = track(req, old, object); {
	case req.DryRun:
	case equality.Semantic.DeepEqual(old, object):
		return old, nil
	case isOver(object):
		s.drop(req.Kind, object)
	default:
		if err := s.checkSpace(); err != nil {
			return nil, err
		}
		s.put(req.Kind, object)
	}
	return object, nil
}

// inherit returns object with all that the request may not change taken from old.
func inherit(req Request, old, object Object) Object {
	if req.Status {
		next := clone(old)
		copyStatus(next, object)
		next.SetManagedFields(object.GetManagedFields())
		return next
	}
	if req.Kind.HasStatus {
		copyStatus(object, old)
	}
	object.SetUID(old.GetUID())
	object.SetResourceVersion(old.GetResourceVersion())
	object.SetCreationTimestamp(old.GetCreationTimestamp())
	object.SetDeletionTimestamp(old.GetDeletionTimestamp())
	object.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	object.SetGeneration(old.GetGeneration())
	setDefaults(object)
	if !equality.Semantic.DeepEqual(specOf(old), specOf(object)) {
		object.SetGeneration(old.GetGeneration() + 1)
	}
	return object
}

// Delete removes an object, or marks it if finalizers or a kubelet must act first.
func (s *Store) Delete(req Request, options metav1.DeleteOptions) (Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	object, err := s.get(req.Kind, req.Namespace, req.Name)
	if err == nil {
		err = req.check(options.Preconditions, object)
	}
	if err != nil || req.DryRun || len(options.DryRun) > 0 {
		return object, err
	}
	// Removing a key takes no space, but marking an object does.
	if _, isPod := object.(*corev1.Pod); isPod || len(object.GetFinalizers()) > 0 {
		if err := s.checkSpace(); err != nil {
			return nil, err
		}
	}
	return s.delete(req.Kind, object, options.GracePeriodSeconds), nil
}

func (s *Store) delete(kind *Kind, object Object, grace *int64) Object {
	seconds := int64(0)
	if pod, ok := object.(*corev1.Pod); ok && pod.Spec.NodeName != "" && !IsFinished(pod) {
		if seconds = *pod.Spec.TerminationGracePeriodSeconds; grace != nil {
			seconds = *grace
		}
	}
	if granted := object.GetDeletionGracePeriodSeconds(); granted != nil && *granted <= seconds {
		return object
	}
	object = clone(object)
	object.SetDeletionTimestamp(new(metav1.NewTime(now().Add(time.Duration(seconds) * time.Second))))
	object.SetDeletionGracePeriodSeconds(&seconds)
	if isOver(object) {
		s.drop(kind, object)
	} else {
		s.put(kind, object)
	}
	return object
}

// isOver reports whether nothing holds up a deleted object any more.
func isOver(object Object) bool {
	grace := object.GetDeletionGracePeriodSeconds()
	return object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0 && (grace == nil || *grace == 0)
}

func (r Request) check(want *metav1.Preconditions, object Object) error {
	var err error
	switch {
	case want == nil:
	case want.UID != nil && *want.UID != object.GetUID():
		err = fmt.Errorf("Precondition failed: UID in precondition: %s, UID in object meta: %s", *want.UID, object.GetUID())
	case want.ResourceVersion != nil && *want.ResourceVersion != object.GetResourceVersion():
		err = fmt.Errorf("Precondition failed: ResourceVersion in precondition: %s, ResourceVersion in object meta: %s",
			*want.ResourceVersion, object.GetResourceVersion())
	}
	if err != nil {
		return apierrors.NewConflict(r.Kind.GroupResource(), r.Name, err)
	}
	return nil
}

// specOf returns the part of an object that its generation counts, or nil if it
// has no generation.
func specOf(object Object) any {
	switch object := object.(type) {
	case *unstructured.Unstructured:
		rest := maps.Clone(object.Object)
		delete(rest, "metadata")
		delete(rest, "status")
		return rest
	case *corev1.Node, *corev1.Namespace, *corev1.Service:
		return nil
	}
	if fields := reflect.ValueOf(object).Elem(); fields.FieldByName("Spec").IsValid() && fields.FieldByName("Status").IsValid() {
		return fields.FieldByName("Spec").Addr().Interface()
	}
	return nil
}

func copyStatus(to, from Object) {
	target, untyped := to.(*unstructured.Unstructured)
	if source, ok := from.(*unstructured.Unstructured); untyped && ok {
		if target.Object["status"] = source.Object["status"]; source.Object["status"] == nil {
			delete(target.Object, "status")
		}
		return
	}
	reflect.ValueOf(to).Elem().FieldByName("Status").Set(reflect.ValueOf(from).Elem().FieldByName("Status"))
}
