package catalog

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
)

const (
	// Kind is that of a Descriptor. It is a file, and no cluster knows it.
	Kind = "ComponentDescriptor"
	// OwnNamespace stands, among a grant's namespaces, for the one that the component is installed in.
	OwnNamespace = "$namespace"
)

// Descriptor has the rights that a component needs. The fields are described in docs/access-components.md.
type Descriptor struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   Metadata `json:"metadata"`
	Spec       Spec     `json:"spec"`
}

// Metadata names a component.
type Metadata struct {
	Name string `json:"name"`
}

// Spec describes one release of a component.
type Spec struct {
	Version    string      `json:"version"`
	Namespace  string      `json:"namespace"`
	Note       string      `json:"note"`
	Principals []Principal `json:"principals"`
}

// Principal is a ServiceAccount in the component's namespace, unless it says otherwise.
type Principal struct {
	accessv1.Principal

	// CreatesRBAC is set if it writes roles or bindings while it runs.
	CreatesRBAC bool    `json:"createsRBAC"`
	Grants      []Grant `json:"grants"`
}

// Grant is some rules, which hold in the whole cluster if it has no namespaces.
type Grant struct {
	Namespaces []string            `json:"namespaces"`
	Rules      []rbacv1.PolicyRule `json:"rules"`
}

// In returns the principal's rights, with the component installed in a namespace.
func (p Principal) In(namespace string) access.Rights {
	r := access.Rights{Principal: p.Principal}
	if r.Principal.Kind = cmp.Or(p.Kind, access.ServiceAccount); r.Principal.Kind == access.ServiceAccount {
		r.Principal.Namespace = cmp.Or(p.Namespace, namespace)
	}
	for _, g := range p.Grants {
		namespaces := slices.Clone(g.Namespaces)
		for i := range namespaces {
			if namespaces[i] == OwnNamespace {
				namespaces[i] = namespace
			}
		}
		r.Grants = append(r.Grants, access.Grant{Namespaces: namespaces, Rules: g.Rules})
	}
	r.Name = r.Principal.String()
	return r
}
