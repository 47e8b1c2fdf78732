package ui

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/charts"
)

// Forms is what the page makes its forms from.
type Forms struct {
	// Kinds has the schema of NodePool, and then of each request.
	Kinds []Form `json:"kinds"`
	// Locations are by backend, and empty if the user may not list them.
	Locations map[v1alpha1.Backend][]string `json:"locations"`
}

// Form is one kind's.
type Form struct {
	Kind        string                          `json:"kind"`
	Description string                          `json:"description"`
	Spec        apiextensionsv1.JSONSchemaProps `json:"spec"`
}

// creatable returns an empty object of each kind that has a form. A bundle is compiled, and not filled in.
func creatable() []runtime.Object {
	all := []runtime.Object{&v1alpha1.NodePool{}}
	for _, r := range v1alpha1.Requests() {
		if _, compiled := r.(*v1alpha1.MaintenanceBundle); !compiled {
			all = append(all, r)
		}
	}
	return all
}

// schemas are those of this release's CRDs, which few users may read from their cluster.
var schemas = sync.OnceValues(func() (forms []Form, err error) {
	for _, object := range creatable() {
		kind := v1alpha1.KindOf(object)
		plural, _ := meta.UnsafeGuessKindToResource(v1alpha1.GroupVersion.WithKind(kind))
		var crd apiextensionsv1.CustomResourceDefinition
		text, err := fs.ReadFile(charts.FS, "lemnos/crds/"+plural.Group+"_"+plural.Resource+".yaml")
		if err := errors.Join(err, yaml.Unmarshal(text, &crd)); err != nil {
			return nil, fmt.Errorf("read the definition of %s: %w", kind, err)
		}
		schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		forms = append(forms, Form{kind, schema.Description, schema.Properties["spec"]})
	}
	return forms, nil
})

func (m *Management) forms(r *http.Request, _ Key) (f Forms, err error) {
	f.Locations = map[v1alpha1.Backend][]string{}
	locations, _ := m.client.Locations(r.Context()) // They are only suggestions.
	for i := range locations {
		backend := locations[i].Spec.Backend()
		f.Locations[backend] = append(f.Locations[backend], locations[i].Name)
	}
	f.Kinds, err = schemas()
	return f, err
}

type creation struct {
	Kind string `json:"kind"`
	// Name is a request's. A pool's follows from its spec.
	Name string          `json:"name"`
	Spec json.RawMessage `json:"spec"`
	YAML bool            `json:"yaml"`
}

// object returns what a form describes, which must be about its own cluster.
func (in creation) object(cluster Key) (runtime.Object, error) {
	all := creatable()
	i := slices.IndexFunc(all, func(o runtime.Object) bool { return v1alpha1.KindOf(o) == in.Kind })
	var about struct{ Cluster, Name string }
	if i < 0 || json.Unmarshal(in.Spec, &about) != nil || about.Cluster != cluster.Name {
		return nil, fmt.Errorf("the form is for no pool or request of the cluster %s", cluster.Name)
	}
	if in.Kind == v1alpha1.NodePoolKind {
		in.Name = v1alpha1.NodePoolName(cluster.Name, about.Name)
	}
	if len(validation.IsDNS1123Subdomain(in.Name)) > 0 {
		return nil, fmt.Errorf("%.100q cannot name a %s: use lower-case letters, digits and hyphens", in.Name, in.Kind)
	}
	text, err := json.Marshal(struct {
		metav1.TypeMeta

		Metadata Key             `json:"metadata"`
		Spec     json.RawMessage `json:"spec"`
	}{metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: in.Kind}, Key{cluster.Namespace, in.Name}, in.Spec})
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(all[i])
	}
	if err != nil {
		return nil, fmt.Errorf("the form does not fit a %s: %w", in.Kind, err)
	}
	return all[i], nil
}

func (m *Management) create(r *http.Request, cluster Key, in creation) (Outcome, error) {
	client := m.client.In(cluster.Namespace)
	object, err := in.object(cluster)
	pool, isPool := object.(*v1alpha1.NodePool)
	switch {
	case err != nil:
		return Outcome{}, err
	case in.YAML:
		text, err := yaml.Marshal(object)
		out := Outcome{YAML: string(text)}
		// Who may only read can still write YAML, unchecked.
		if refusal := client.Create(r.Context(), object, true); refusal != nil && !apierrors.IsForbidden(refusal) {
			out.Warnings = []string{"As it is, this could not be applied: " + plainly(refusal)}
		}
		return out, err
	case isPool:
		change, err := client.CreatePool(r.Context(), pool)
		if err != nil {
			return Outcome{}, err
		}
		return Outcome{Message: "Created the pool " + pool.Spec.Name + ".", Warnings: change.Warnings}, nil
	}
	return Outcome{Message: "Created the " + in.Kind + " " + in.Name + "."}, client.Create(r.Context(), object, false)
}
