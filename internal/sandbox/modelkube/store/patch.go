package store

import (
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	jsonpatch "github.com/evanphx/json-patch"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
)

// Patch applies a JSON, merge or strategic merge patch.
func (s *Store) Patch(req Request, format types.PatchType, patch []byte) (Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, err := s.get(req.Kind, req.Namespace, req.Name)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(old)
	if err != nil {
		return nil, err
	}
	switch {
	case format == types.MergePatchType:
		text, err = jsonpatch.MergePatch(text, patch)
	case format == types.StrategicMergePatchType && req.Kind.Typed():
		text, err = strategicpatch.StrategicMergePatch(text, patch, req.Kind.New())
	case format == types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch); err == nil {
			text, err = operations.Apply(text)
		}
	default:
		return nil, apierrors.NewGenericServerResponse(http.StatusUnsupportedMediaType, "patch", req.Kind.GroupResource(), req.Name, "", 0, false)
	}
	object := req.Kind.New()
	if err == nil {
		err = utiljson.Unmarshal(text, object)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return s.update(req, old, object)
}

// Apply is server-side apply, by the API server's own field manager.
func (s *Store) Apply(req Request, wanted *unstructured.Unstructured, force bool) (object Object, created bool, err error) {
	if req.Manager == "" {
		return nil, false, apierrors.NewBadRequest("fieldManager is required for apply requests")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	old, missing := s.get(req.Kind, req.Namespace, req.Name)
	if missing != nil {
		if req.Status || wanted.GetUID() != "" {
			return nil, false, missing
		}
		old = req.Kind.New()
	}
	manager, err := fieldManager(req)
	if err != nil {
		return nil, false, err
	}
	merged, err := manager.Apply(clone(old), wanted, req.Manager, force)
	if _, refusal := errors.AsType[*apierrors.StatusError](err); refusal {
		return nil, false, err
	}
	object, ok := merged.(Object)
	if err != nil || !ok {
		return nil, false, apierrors.NewInternalError(err)
	}

	object = roundTimes(object)
	req.Manager = "" // the fields are accounted for
	if missing != nil {
		object, err = s.create(req, object)
	} else {
		object, err = s.update(req, old, object)
	}
	return object, missing != nil, err
}

// track records the fields that a write changes. That is the costliest part of a
// write, so it is left out for Leases, and for what was created without a manager.
func track(req Request, old, object Object) Object {
	if req.Manager == "" || req.Kind == leases() || old.GetUID() != "" && len(old.GetManagedFields()) == 0 {
		return object
	}
	manager, err := fieldManager(req)
	if err != nil {
		return object
	}
	if tracked, ok := manager.UpdateNoErrors(clone(old), object, req.Manager).(Object); ok {
		return roundTimes(tracked)
	}
	return object
}

// roundTimes cuts the times in managedFields to what a client gets to see, so that
// sending an object back is no change.
func roundTimes(object Object) Object {
	entries := object.GetManagedFields()
	for i, entry := range entries {
		if entry.Time != nil {
			entries[i].Time = new(entry.Time.Rfc3339Copy())
		}
	}
	object.SetManagedFields(entries)
	return object
}

var builtInSchemas = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme.Scheme) })

func fieldManager(req Request) (*managedfields.FieldManager, error) {
	kind, subresource := req.Kind, ""
	if req.Status {
		subresource = "status"
	}
	if kind.Typed() {
		return managedfields.NewDefaultFieldManager(builtInSchemas(), scheme.Scheme, scheme.Scheme, scheme.Scheme,
			kind.GroupVersionKind, kind.GroupVersion(), subresource, nil)
	}
	return managedfields.NewDefaultCRDFieldManager(managedfields.NewDeducedTypeConverter(), untyped{}, untyped{}, untyped{},
		kind.GroupVersionKind, kind.GroupVersion(), subresource, nil)
}

// untyped is the scheme of custom kinds, whose versions all have the same fields.
type untyped struct{ runtime.ObjectConvertor }

func (untyped) Default(runtime.Object) {}

func (untyped) New(kind schema.GroupVersionKind) (runtime.Object, error) {
	return (&Kind{GroupVersionKind: kind}).New(), nil
}

func (untyped) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}
