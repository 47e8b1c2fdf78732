package access

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// Marks on the objects of a cluster. They say what Lemnos may tidy up, and prove nothing.
const (
	// ScopeLabel has the Scope of what Lemnos has provisioned.
	ScopeLabel = "access.lemnos.dev/scope"
	// OwnerAnnotation is OwnerLemnos on that, and OwnerPreexisting on what the sweep has found.
	OwnerAnnotation  = "access.lemnos.dev/owner"
	OwnerLemnos      = "lemnos"
	OwnerPreexisting = "preexisting"
)

// Scope keeps apart the two sets of profiles of a management cluster that is a TalosCluster too.
type Scope string

// The values of Scope.
const (
	ScopeCluster    Scope = "cluster"
	ScopeManagement Scope = "management"
)

// Selector finds what may have been provisioned in a scope.
func (s Scope) Selector() string { return ScopeLabel + "=" + string(s) }

// ProfileOf names the profile that a role or a binding was provisioned for, if any.
func (s Scope) ProfileOf(o *Object) (string, bool) {
	return strings.CutPrefix(o.Name, "lemnos:"+string(s)+":")
}

func (s Scope) object(apiVersion, kind, namespace, name string) Object {
	return Object{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: name, Annotations: map[string]string{OwnerAnnotation: OwnerLemnos},
		Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedBy, ScopeLabel: string(s)},
	}}
}

// Objects returns those that give a principal its rights, in the order in which to write them.
// A role has its own copy of the rules, so that no other role's edit can widen it.
func (s Scope) Objects(r Rights) (objects []Object) {
	subject := rbacv1.Subject{Kind: r.Principal.Kind, APIGroup: rbacv1.GroupName, Name: r.Principal.Name}
	if subject.Kind == ServiceAccount {
		subject.APIGroup, subject.Namespace = "", r.Principal.Namespace
		objects = append(objects, s.object("v1", ServiceAccount, subject.Namespace, subject.Name))
	}
	for _, g := range byScope(r.Grants) {
		kind, name := ClusterRole, "lemnos:"+string(s)+":"+r.Name
		if len(g.Namespaces) > 0 {
			kind = Role
		}
		role := s.object(rbacv1.SchemeGroupVersion.String(), kind, g.scopes()[0], name)
		binding := s.object(role.APIVersion, kind+"Binding", role.Namespace, name)
		role.Rules, binding.Subjects, binding.RoleRef = g.Rules, []rbacv1.Subject{subject}, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
		objects = append(objects, role, binding)
	}
	return objects
}
