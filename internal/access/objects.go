package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
)

// The kinds of an Object.
const (
	Role               = "Role"
	ClusterRole        = "ClusterRole"
	RoleBinding        = "RoleBinding"
	ClusterRoleBinding = "ClusterRoleBinding"
	ServiceAccount     = rbacv1.ServiceAccountKind
)

// Object is a role, a binding or a ServiceAccount, in the form that the API has for its kind.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Rules           []rbacv1.PolicyRule     `json:"rules,omitempty"`
	AggregationRule *rbacv1.AggregationRule `json:"aggregationRule,omitempty"`
	Subjects        []rbacv1.Subject        `json:"subjects,omitempty"`
	RoleRef         rbacv1.RoleRef          `json:"roleRef,omitzero"`

	// EitherWay is set if a role may come to have its Rules or those of its AggregationRule.
	EitherWay bool `json:"-"`
}

// String is for messages, as in "Role kube-system/cilium". No two objects share one.
func (o *Object) String() string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

// IsBinding reports whether it is one of the two kinds.
func (o *Object) IsBinding() bool { return o.Kind == RoleBinding || o.Kind == ClusterRoleBinding }

// IsDefault reports whether the API server has made it for Kubernetes itself.
func (o *Object) IsDefault() bool { return o.Labels["kubernetes.io/bootstrapping"] == "rbac-defaults" }

// GrantsAs reports whether two versions of an object differ in nothing that RBAC looks at, labels aside.
func (o *Object) GrantsAs(other *Object) bool {
	same := equality.Semantic.DeepEqual
	return o.RoleRef == other.RoleRef && same(o.Subjects, other.Subjects) && same(o.Rules, other.Rules) && same(o.AggregationRule, other.AggregationRule)
}

// Principals are the subjects of a binding.
func (o *Object) Principals() (all []accessv1.Principal) {
	for _, s := range o.Subjects {
		p := accessv1.Principal{Kind: s.Kind, Name: s.Name}
		if s.Kind == ServiceAccount {
			p.Namespace = cmp.Or(s.Namespace, o.Namespace)
		}
		all = append(all, p)
	}
	return all
}

// role returns the String of the one that a binding refers to.
func (o *Object) role() string {
	if o.RoleRef.Kind == Role {
		return Role + " " + o.Namespace + "/" + o.RoleRef.Name
	}
	return ClusterRole + " " + o.RoleRef.Name
}

// ObjectsIn returns the roles and bindings among some manifests, as they will be applied: with
// further labels, and in a namespace if they need one and have none.
func ObjectsIn(manifests []*unstructured.Unstructured, namespace string, further labels.Set) (objects []Object, err error) {
	for _, m := range manifests {
		if m.GroupVersionKind().Group != rbacv1.GroupName {
			continue
		}
		var o Object
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(m.Object, &o); err != nil {
			return nil, fmt.Errorf("the %s %s does not fit its schema: %w", m.GetKind(), m.GetName(), err)
		}
		if strings.HasPrefix(o.Kind, "Cluster") {
			o.Namespace = ""
		} else if o.Namespace == "" {
			o.Namespace = namespace
		}
		o.Labels = labels.Merge(o.Labels, further)
		objects = append(objects, o)
	}
	return objects, nil
}

// Held returns what the bindings that a function accepts give to each of their subjects, under
// the binding's String. It also names the roles that they refer to, and that are not among the objects.
func Held(objects []Object, counts func(binding *Object) bool) (held []Rights, unknown []string) {
	roles, known := map[string]*Object{}, map[string][]rbacv1.PolicyRule{}
	for i := range objects {
		roles[objects[i].String()] = &objects[i]
	}
	for i := range objects {
		binding := &objects[i]
		if !binding.IsBinding() || !counts(binding) {
			continue
		}
		role := roles[binding.role()]
		if role == nil {
			unknown = append(unknown, binding.role())
			continue
		}
		// Many bindings share one large role.
		use := binding.Kind + " of " + role.String()
		if _, ok := known[use]; !ok {
			known[use] = slices.DeleteFunc(rulesOf(role, objects, map[string]bool{}), func(r rbacv1.PolicyRule) bool { return binding.Kind == RoleBinding && len(r.NonResourceURLs) > 0 })
		}
		for _, p := range binding.Principals() {
			if len(known[use]) > 0 {
				held = append(held, Rights{binding.String(), p, []Grant{{role.String(), strings.Fields(binding.Namespace), known[use]}}})
			}
		}
	}
	return held, slices.Compact(slices.Sorted(slices.Values(unknown)))
}

// rulesOf returns a copy, with those that Kubernetes will aggregate into the role.
func rulesOf(role *Object, objects []Object, seen map[string]bool) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	if role.AggregationRule == nil || role.EitherWay {
		rules = slices.Clone(role.Rules)
	}
	if seen[role.Name] = true; role.AggregationRule == nil {
		return rules
	}
	for _, s := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&s)
		for i := range objects {
			if part := &objects[i]; err == nil && part.Kind == ClusterRole && !seen[part.Name] && selector.Matches(labels.Set(part.Labels)) {
				rules = append(rules, rulesOf(part, objects, seen)...)
			}
		}
	}
	return rules
}

// Shipped returns what somebody holds by way of a pack's roles and bindings, once they have been
// applied to a cluster. The bindings of its earlier version count too, since not all may be pruned.
func Shipped(pack, cluster []Object) (held []Rights, unknown []string) {
	all, shipped := slices.Clone(pack), map[string]*Object{}
	for i := range pack {
		shipped[all[i].String()] = &all[i]
	}
	var others []Object
	for _, live := range cluster {
		o := shipped[live.String()]
		if o == nil {
			others = append(others, live)
			continue
		}
		// An apply leaves the fields that it does not mention, unless the pack's earlier version has set them.
		o.EitherWay, o.Labels = o.AggregationRule == nil, labels.Merge(live.Labels, o.Labels)
		if len(o.Rules) == 0 {
			o.Rules = live.Rules
		}
		if len(o.Subjects) == 0 {
			o.Subjects = live.Subjects
		}
		o.AggregationRule, o.RoleRef = cmp.Or(o.AggregationRule, live.AggregationRule), cmp.Or(o.RoleRef, live.RoleRef)
	}
	return Held(slices.Concat(all, others), func(binding *Object) bool { return shipped[binding.String()] != nil || shipped[binding.role()] != nil })
}

// Merge returns one Rights for each principal, with a grant for each namespace, named after the first.
func Merge(held []Rights) (merged []Rights) {
	at := map[identity]int{}
	for _, r := range held {
		id := identityOf(r.Principal)
		if _, ok := at[id]; !ok {
			at[id], merged = len(merged), append(merged, Rights{Name: r.Name, Principal: r.Principal})
		}
		merged[at[id]].Grants = append(merged[at[id]].Grants, r.Grants...)
	}
	for i := range merged {
		merged[i].Grants = byScope(merged[i].Grants)
	}
	return merged
}

// Spec returns a profile that asks for the rights, and for no cluster yet.
func (r Rights) Spec() accessv1.RBACProfileSpec {
	spec := accessv1.RBACProfileSpec{Principal: r.Principal}
	for _, g := range r.Grants {
		spec.Grants = append(spec.Grants, accessv1.Grant{Namespaces: g.Namespaces, Rules: g.Rules})
	}
	return spec
}
