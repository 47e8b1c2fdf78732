package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/assemble"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/request"
)

// specObjects reads what a cluster's configs are made from, each object once. It
// cleans nothing, since a patch needs its lines.
type specObjects struct {
	ctx    context.Context
	client *Client
	read   map[string]*unstructured.Unstructured
}

func (o *specObjects) get(kind, name string, into any) error {
	from := resource(kind)
	if kind == "ConfigMap" {
		from = corev1.SchemeGroupVersion.WithResource("configmaps")
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return apierrors.NewNotFound(schema.GroupResource{Resource: from.Resource}, name)
	}
	key := kind + "/" + name
	if o.read[key] == nil {
		u, err := o.client.objects.Resource(from).Namespace(o.client.Namespace).Get(o.ctx, name, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("read the %s %s: %w", kind, name, err)
		}
		if o.read == nil {
			o.read = map[string]*unstructured.Unstructured{}
		}
		o.read[key] = u
	}
	return decodeAsWritten(o.read[key], into)
}

func decodeAsWritten(u *unstructured.Unstructured, into any) error {
	if runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, into) != nil {
		// The converter's message can quote a value.
		return fmt.Errorf("the %s %s has a form that this version of lemnos cannot read", u.GetKind(), u.GetName())
	}
	return nil
}

func listAsWritten[T any](o *specObjects, kind, selector string) ([]T, error) {
	all, err := o.client.of(kind).List(o.ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("list %ss: %w", kind, err)
	}
	out := make([]T, len(all.Items))
	for i := range all.Items {
		if err := decodeAsWritten(&all.Items[i], &out[i]); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (o *specObjects) cluster(name string) (*v1alpha1.TalosCluster, error) {
	tc := &v1alpha1.TalosCluster{}
	err := o.get(v1alpha1.TalosClusterKind, name, tc)
	if apierrors.IsNotFound(err) {
		err = o.client.missing(v1alpha1.TalosClusterKind, name)
	}
	return tc, err
}

// layers returns those that the status names, but for any that has been deleted since.
func (o *specObjects) layers(tc *v1alpha1.TalosCluster) (layers []v1alpha1.Request, err error) {
	for _, layer := range tc.Status.Layers {
		kind, name, _ := strings.Cut(layer, "/")
		kinds := assemble.Layered()
		i := slices.IndexFunc(kinds, func(r v1alpha1.Request) bool { return v1alpha1.KindOf(r) == kind })
		if i < 0 {
			return nil, fmt.Errorf("the cluster has the layer %s, of a kind that this version of lemnos cannot apply", layer)
		}
		r := kinds[i]
		if err := o.get(kind, name, r); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if r.RequestStatus().Phase == v1alpha1.RequestFailed {
			r = request.Remains(r)
		}
		if r != nil && r.ClusterName() == tc.Name {
			layers = append(layers, r)
		}
	}
	return layers, nil
}

// roster returns an empty one if there is none yet.
func (o *specObjects) roster(name string) (*v1alpha1.Roster, error) {
	r := &v1alpha1.Roster{}
	if err := o.get(v1alpha1.RosterKind, name, r); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	return r, nil
}

// machines returns a cluster's TalosMachines as nodes, by pool.
func (o *specObjects) machines(name string) (map[string][]v1alpha1.Node, error) {
	all, err := listAsWritten[v1alpha1.TalosMachine](o, v1alpha1.TalosMachineKind, v1alpha1.ClusterLabel+"="+name)
	nodes := map[string][]v1alpha1.Node{}
	for _, m := range all {
		nodes[m.Spec.Pool] = append(nodes[m.Spec.Pool], v1alpha1.Node{Name: m.Spec.Node, Address: m.Spec.Address})
	}
	return nodes, err
}

// sealedSource is an assemble.Source that leaves every Secret unread.
type sealedSource struct {
	objects *specObjects

	// unread says where each sealed patch is.
	unread map[diag.Path]string
	notes  []string
	// wholeSecret is set if the values include all the entries of a Secret.
	wholeSecret bool
	err         error
}

func sealedValue(name string) cluster.Value {
	return cluster.Value{Text: cluster.StandIn(name), Sealed: true}
}

func (s *sealedSource) Values(field, name, key string) map[string]cluster.Value {
	s.notes = append(s.notes, fmt.Sprintf("%s is in the Secret %s, so stand-ins or defaults take the place of its values.", field, name))
	if key == "" {
		s.wholeSecret = true
		return nil
	}
	return map[string]cluster.Value{key: sealedValue(key)}
}

func (s *sealedSource) SecretPatch(field, _, _ string) cluster.Content {
	s.unread[diag.Path(field)] = "a Secret"
	return cluster.Content{Sealed: true}
}

func (s *sealedSource) ConfigMapPatch(field, name, key string) cluster.Content {
	var m corev1.ConfigMap
	err := s.objects.get("ConfigMap", name, &m)
	if apierrors.IsForbidden(err) {
		s.unread[diag.Path(field)] = "the ConfigMap " + name + ", which you may not read"
		return cluster.Content{Sealed: true}
	}
	text, found := m.Data[key]
	if err == nil && !found {
		err = specFault{fmt.Errorf("%s: the ConfigMap %s has no entry %q", field, name, key)}
	}
	s.keep(field, "ConfigMap", name, err)
	return assemble.Content(text)
}

func (s *sealedSource) Hardening(field, name string) v1alpha1.HardeningProfileSpec {
	var profile v1alpha1.HardeningProfile
	s.keep(field, v1alpha1.HardeningProfileKind, name, s.objects.get(v1alpha1.HardeningProfileKind, name, &profile))
	return profile.Spec
}

func (s *sealedSource) Refuse(problem diag.Diagnostic) {
	s.err = cmp.Or(s.err, error(specFault{errors.New(assemble.Errors(diag.List{problem})[0])}))
}

// keep records the first error of reading an object.
func (s *sealedSource) keep(field, kind, name string, err error) {
	if apierrors.IsNotFound(err) {
		err = specFault{fmt.Errorf("%s: there is no %s %s in the namespace %s", field, kind, name, s.objects.client.Namespace)}
	}
	s.err = cmp.Or(s.err, err)
}
