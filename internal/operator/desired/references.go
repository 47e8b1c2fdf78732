package desired

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"go.yaml.in/yaml/v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/assemble"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// references reads what a spec refers to in one namespace. After
// a failure it keeps that error and reads no more.
type references struct {
	ctx       context.Context
	client    client.Reader
	namespace string
	// check, if set, can refuse a Secret.
	check func(ctx context.Context, namespace, name string) error

	read map[reference]map[string]string
	err  error
}

type reference struct{ kind, name string }

func secret(name string) reference    { return reference{"Secret", name} }
func configMap(name string) reference { return reference{"ConfigMap", name} }

func (r *references) get(field, kind, namespace, name string, into client.Object) {
	if r.err != nil {
		return
	}
	if len(validation.NameIsDNSSubdomain(name, false)) > 0 {
		r.err = invalid(diag.List{diag.Errorf(diag.Path(field), "%q is not the name of a %s in this namespace", name, kind)})
		return
	}
	switch err := r.client.Get(r.ctx, client.ObjectKey{Namespace: namespace, Name: name}, into); {
	case apierrors.IsNotFound(err):
		r.err = condition.Waiting(v1alpha1.ReasonReferenceMissing, "%s: there is no %s %s in the namespace %s.", field, kind, name, namespace)
	case err != nil:
		r.err = fmt.Errorf("read the %s %s: %w", kind, name, err)
	}
}

func (r *references) entries(field string, ref reference) map[string]string {
	if known, ok := r.read[ref]; ok || r.err != nil {
		return known
	}
	var (
		s      corev1.Secret
		m      corev1.ConfigMap
		object client.Object = &s
	)
	if ref.kind != "Secret" {
		object = &m
	} else if r.check != nil {
		r.err = r.check(r.ctx, r.namespace, ref.name)
	}
	r.get(field, ref.kind, r.namespace, ref.name, object)

	entries := map[string]string{}
	maps.Copy(entries, m.Data)
	for key, value := range s.Data {
		entries[key] = string(value)
	}
	if r.read == nil {
		r.read = map[reference]map[string]string{}
	}
	r.read[ref] = entries
	return entries
}

func (r *references) entry(field string, ref reference, key string) string {
	text, ok := r.entries(field, ref)[key]
	if !ok && r.err == nil {
		r.err = condition.Waiting(v1alpha1.ReasonReferenceMissing, "%s: the %s %s has no entry %q.", field, ref.kind, ref.name, key)
	}
	return text
}

func (r *references) Values(field, name, key string) map[string]cluster.Value {
	if key != "" {
		return map[string]cluster.Value{key: {Text: r.entry(field, secret(name), key), Secret: true}}
	}
	values := map[string]cluster.Value{}
	for key, text := range r.entries(field, secret(name)) {
		values[key] = cluster.Value{Text: text, Secret: true}
	}
	return values
}

func (r *references) SecretPatch(field, name, key string) cluster.Content {
	content := assemble.Content(r.entry(field, secret(name), key))
	content.Hidden = scalars(content.Text)
	return content
}

func (r *references) ConfigMapPatch(field, name, key string) cluster.Content {
	return assemble.Content(r.entry(field, configMap(name), key))
}

func (r *references) Hardening(field, name string) v1alpha1.HardeningProfileSpec {
	var profile v1alpha1.HardeningProfile
	r.get(field, v1alpha1.HardeningProfileKind, r.namespace, name, &profile)
	return profile.Spec
}

func (r *references) Refuse(problem diag.Diagnostic) {
	r.err = cmp.Or(r.err, invalid(diag.List{problem}))
}

// scalars returns the values in a patch, but for those that say what it patches.
func scalars(text string) (values []string) {
	var collect func(*yaml.Node)
	collect = func(n *yaml.Node) {
		switch n.Kind {
		case yaml.MappingNode:
			for key, value := range yamldoc.Pairs(n) {
				if key.Value != "apiVersion" && key.Value != "kind" && key.Value != "$patch" {
					collect(value)
				}
			}
		case yaml.SequenceNode:
			for _, item := range n.Content {
				collect(item)
			}
		case yaml.ScalarNode:
			values = append(values, n.Value)
		default:
		}
	}
	roots, problems := yamldoc.Parse([]byte(text))
	for _, root := range roots {
		collect(root)
	}
	// A template need not be YAML until it is expanded.
	if len(problems) > 0 {
		for line := range strings.Lines(text) {
			_, value, named := strings.Cut(line, ": ")
			if !named {
				value = strings.TrimPrefix(strings.TrimSpace(line), "- ")
			}
			if value = strings.Trim(value, " \n\"'"); value != "" && !strings.HasSuffix(value, ":") {
				values = append(values, value)
			}
		}
	}
	return values
}
