package resources

import (
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"

	"lemnos.dev/lemnos/internal/sandbox/release"
)

// definition is a type as one release has it.
type definition struct {
	spec  meta.ResourceDefinitionSpec
	owner resource.Owner
}

func typesOf(talos release.Release) map[resource.Type]definition {
	types := make(map[resource.Type]definition, len(catalog)+2)
	add := func(kind meta.ResourceWithRD, owner resource.Owner) {
		spec := kind.ResourceDefinition()
		types[spec.Type] = definition{spec, owner}
	}
	add(&meta.Namespace{}, meta.Owner)
	add(&meta.ResourceDefinition{}, meta.Owner)
	for _, entry := range catalog {
		if kind, defined := asIn(talos, entry.kind); defined {
			add(kind, entry.owner)
		}
	}
	return types
}

func (s *Store) definitionResources() (out []resource.Resource) {
	for _, kind := range s.types {
		if r, err := meta.NewResourceDefinition(kind.spec); err == nil { // Talos's own definitions are valid
			out = append(out, r)
		}
	}
	return out
}

func namespaceResources() []resource.Resource {
	out := []resource.Resource{meta.NewNamespace(meta.NamespaceName, meta.NamespaceSpec{
		Description: "Metadata namespace which contains resource and namespace definitions.",
	})}
	for _, name := range namespaces {
		out = append(out, meta.NewNamespace(name, meta.NamespaceSpec{}))
	}
	return out
}
