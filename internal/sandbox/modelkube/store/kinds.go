package store

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Object is a Go type for a built-in kind, and Unstructured for any other.
type Object interface {
	runtime.Object
	metav1.Object
}

// Kind is one version of a resource.
type Kind struct {
	schema.GroupVersionKind
	Resource   string
	ShortNames []string
	Namespaced bool
	// HasStatus says that status is written only through its subresource.
	HasStatus bool

	goType reflect.Type // nil if the objects are Unstructured
	// table is shared by the versions of a custom kind.
	table string
}

// New returns an empty object of the kind.
func (k *Kind) New() Object {
	var object Object = &unstructured.Unstructured{}
	if k.Typed() {
		object, _ = reflect.TypeAssert[Object](reflect.New(k.goType))
	}
	object.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	return object
}

// NewList returns a list that shares its items' contents with objects.
func (k *Kind) NewList(objects []Object, position metav1.ListMeta) (runtime.Object, error) {
	kind := k.GroupVersion().WithKind(k.Kind + "List")
	var list interface {
		runtime.Object
		metav1.ListInterface
	} = &unstructured.UnstructuredList{}
	if k.Typed() {
		reflect.ValueOf(&list).Elem().Set(reflect.New(scheme.Scheme.AllKnownTypes()[kind]))
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	list.SetResourceVersion(position.ResourceVersion)
	list.SetContinue(position.Continue)
	items := make([]runtime.Object, len(objects))
	for i, object := range objects {
		items[i] = object
	}
	return list, meta.SetList(list, items)
}

// Typed reports whether the kind has a Go type, and with it a protobuf form.
func (k *Kind) Typed() bool { return k.goType != nil }

// GroupResource names the kind in errors.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Resource}
}

// From converts an object to the form in which the kind is stored.
func (k *Kind) From(u *unstructured.Unstructured) (Object, error) {
	if !k.Typed() {
		return u.DeepCopy(), nil
	}
	object := k.New()
	return object, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, object)
}

var (
	clusterScoped = strings.Fields(`CertificateSigningRequest ClusterRole ClusterRoleBinding ClusterTrustBundle ComponentStatus
		CSIDriver CSINode DeviceClass DeviceTaintRule FlowSchema IngressClass IPAddress MutatingAdmissionPolicy
		MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume PriorityClass
		PriorityLevelConfiguration RangeAllocation ResourceSlice RuntimeClass ServiceCIDR StorageClass StorageVersion
		StorageVersionMigration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration
		VolumeAttachment VolumeAttributesClass`)
	shortNames = map[string][]string{
		"CertificateSigningRequest": {"csr"}, "ConfigMap": {"cm"}, "DaemonSet": {"ds"}, "Deployment": {"deploy"}, "Namespace": {"ns"}, "Node": {"no"},
		"PersistentVolumeClaim": {"pvc"}, "Pod": {"po"}, "PodDisruptionBudget": {"pdb"}, "ReplicaSet": {"rs"},
		"Service": {"svc"}, "ServiceAccount": {"sa"},
	}
	definitions = &Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"},
		Resource:         "customresourcedefinitions", ShortNames: []string{"crd", "crds"}, HasStatus: true, table: "customresourcedefinitions",
	}
)

type catalog struct {
	kinds      []*Kind
	byType     map[reflect.Type]*Kind
	byResource map[schema.GroupVersionResource]*Kind
	byName     map[[2]string]*Kind // API version and kind
}

// builtIn holds every kind that client-go can list.
var builtIn = sync.OnceValue(func() catalog {
	c := catalog{
		kinds: []*Kind{definitions}, byType: map[reflect.Type]*Kind{},
		byResource: map[schema.GroupVersionResource]*Kind{}, byName: map[[2]string]*Kind{},
	}
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		listable := scheme.Scheme.Recognizes(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
		if !listable || !reflect.PointerTo(goType).Implements(reflect.TypeFor[Object]()) {
			continue
		}
		plural, _ := meta.UnsafeGuessKindToResource(gvk)
		_, hasStatus := goType.FieldByName("Status")
		c.byType[goType] = &Kind{
			GroupVersionKind: gvk, Resource: plural.Resource, ShortNames: shortNames[gvk.Kind],
			Namespaced: !slices.Contains(clusterScoped, gvk.Kind), HasStatus: hasStatus, goType: goType, table: plural.String(),
		}
		c.kinds = append(c.kinds, c.byType[goType])
	}
	slices.SortFunc(c.kinds, func(a, b *Kind) int { return cmp.Compare(a.table, b.table) })
	for _, kind := range c.kinds {
		c.byResource[kind.GroupVersion().WithResource(kind.Resource)] = kind
		c.byName[[2]string{kind.GroupVersion().String(), kind.Kind}] = kind
	}
	return c
})

// KindOf returns the built-in kind whose objects are of type T.
func KindOf[T Object]() *Kind { return builtIn().byType[reflect.TypeFor[T]().Elem()] }

// Kinds returns the built-in kinds, and then those that definitions add.
func (s *Store) Kinds() []*Kind {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kinds()
}

func (s *Store) kinds() []*Kind {
	kinds := slices.Clip(builtIn().kinds)
	for _, object := range s.tables[definitions.table] {
		kinds = append(kinds, definedBy(object)...)
	}
	return kinds
}

// Resource returns the kind that is served under a path, or nil.
func (s *Store) Resource(gvr schema.GroupVersionResource) *Kind {
	if kind := builtIn().byResource[gvr]; kind != nil {
		return kind
	}
	return first(s.Kinds(), func(k *Kind) bool { return k.GroupVersion().WithResource(k.Resource) == gvr })
}

// Kind returns the kind with a name, or nil.
func (s *Store) Kind(gvk schema.GroupVersionKind) *Kind {
	return first(s.Kinds(), func(k *Kind) bool { return k.GroupVersionKind == gvk })
}

func first(kinds []*Kind, matches func(*Kind) bool) *Kind {
	if i := slices.IndexFunc(kinds, matches); i >= 0 {
		return kinds[i]
	}
	return nil
}

// definedBy returns the served versions of a CustomResourceDefinition.
func definedBy(definition Object) (kinds []*Kind) {
	var crd struct {
		Spec struct {
			Group string `json:"group"`
			Scope string `json:"scope"`
			Names struct {
				Kind       string   `json:"kind"`
				Plural     string   `json:"plural"`
				ShortNames []string `json:"shortNames"`
			} `json:"names"`
			Versions []struct {
				Name         string `json:"name"`
				Served       bool   `json:"served"`
				Subresources struct {
					Status *struct{} `json:"status"`
				} `json:"subresources"`
			} `json:"versions"`
		} `json:"spec"`
	}
	u, ok := definition.(*unstructured.Unstructured)
	if !ok || runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &crd) != nil {
		return nil
	}
	for _, version := range crd.Spec.Versions {
		if names := crd.Spec.Names; version.Served && names.Kind != "" && definition.GetName() == names.Plural+"."+crd.Spec.Group {
			kinds = append(kinds, &Kind{
				GroupVersionKind: schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: names.Kind},
				Resource:         names.Plural, ShortNames: names.ShortNames, table: definition.GetName(),
				Namespaced: crd.Spec.Scope == "Namespaced", HasStatus: version.Subresources.Status != nil,
			})
		}
	}
	return kinds
}
