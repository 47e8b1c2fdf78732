package access_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
)

// Few words, so that rules and questions often meet. Many only look like wildcards.
var (
	verbs      = []string{"get", "list", "update", "*"}
	groups     = []string{"", "apps", "*"}
	resources  = []string{"pods", "pods/log", "deployments", "deployments/scale", "*/scale", "pods/*", "*"}
	names      = []string{"web", "db", "*"}
	paths      = []string{"/metrics", "/logs", "/logs/*", "/logs/a", "/log*", "*"}
	namespaces = []string{"shop", "bank"}
)

// dice draws one fleet. Its principals are those of no other seed.
type dice struct {
	*rand.Rand

	principals []accessv1.Principal
}

func newDice(seed uint64) dice {
	name := fmt.Sprint("seed", seed)
	return dice{rand.New(rand.NewPCG(seed, 0)), []accessv1.Principal{
		{Kind: "User", Name: name},
		{Kind: "Group", Name: name},
		{Kind: "ServiceAccount", Namespace: "shop", Name: name},
		{Kind: "ServiceAccount", Namespace: "bank", Name: name},
		{Kind: "User", Name: "system:serviceaccount:shop:" + name},
	}}
}

func one[T any](d dice, from []T) T { return from[d.IntN(len(from))] }

func some[T any](d dice, from []T, least int) (chosen []T) {
	for _, i := range d.Perm(len(from))[:min(least+d.IntN(2), len(from))] {
		chosen = append(chosen, from[i])
	}
	return chosen
}

func (d dice) rule(namespaced bool) rbacv1.PolicyRule {
	if !namespaced && d.IntN(5) == 0 {
		return rbacv1.PolicyRule{Verbs: some(d, verbs, 1), NonResourceURLs: some(d, paths, 1)}
	}
	r := rbacv1.PolicyRule{Verbs: some(d, verbs, 1), APIGroups: some(d, groups, 1), Resources: some(d, resources, 1)}
	if d.IntN(3) == 0 {
		r.ResourceNames = some(d, names, 1)
	}
	return r
}

func (d dice) grant() (g accessv1.Grant) {
	if d.IntN(2) == 0 {
		g.Namespaces = some(d, namespaces, 1)
	}
	for range 1 + d.IntN(4) {
		g.Rules = append(g.Rules, d.rule(g.Namespaces != nil))
	}
	return g
}

// policies are one for the fleet, and at times another that shares much of it.
func (d dice) policies() (all []accessv1.RBACPolicy) {
	var fleet accessv1.RBACPolicySpec
	for range 4 {
		a := accessv1.Allowance{Grant: d.grant()}
		if d.IntN(4) == 0 {
			a.Principals = some(d, d.principals, 1)
		}
		fleet.Ceiling = append(fleet.Ceiling, a)
	}
	all = append(all, accessv1.RBACPolicy{ObjectMeta: metav1.ObjectMeta{Name: "fleet"}, Spec: fleet})
	if d.IntN(2) == 0 {
		all = append(all, accessv1.RBACPolicy{ObjectMeta: metav1.ObjectMeta{Name: "prod"}, Spec: accessv1.RBACPolicySpec{
			Clusters: []accessv1.ClusterName{{Namespace: prod.Namespace}}, Ceiling: append(some(d, fleet.Ceiling, 2), accessv1.Allowance{Grant: d.grant()}),
		}})
	}
	return all
}

// profile is a part of a ceiling, often with one thing changed, so that it lies close to that on either side.
func (d dice) profile(name string, policies []accessv1.RBACPolicy) *accessv1.RBACProfile {
	p := &accessv1.RBACProfile{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: accessv1.RBACProfileSpec{Principal: one(d, d.principals)}}
	for range 1 + d.IntN(2) {
		g := one(d, one(d, policies).Spec.Ceiling).Grant
		g.Rules = some(d, g.Rules, 1)
		switch r := &g.Rules[0]; d.IntN(10) {
		case 0:
			r.Verbs = some(d, verbs, 1)
		case 1:
			r.ResourceNames = nil
		case 2:
			g.Namespaces = nil
		case 3:
			if r.Resources != nil {
				r.Resources = some(d, resources, 1)
			} else {
				r.NonResourceURLs = some(d, paths, 1)
			}
		case 4:
			*r = d.rule(g.Namespaces != nil)
		}
		p.Spec.Grants = append(p.Spec.Grants, g)
	}
	return p
}

func userOf(p accessv1.Principal) access.User {
	switch p.Kind {
	case "Group":
		return access.User{Name: "somebody", Groups: []string{p.Name}}
	case "ServiceAccount":
		return access.User{Name: "system:serviceaccount:" + p.Namespace + ":" + p.Name}
	}
	return access.User{Name: p.Name}
}

func (d dice) action() access.Action {
	a := access.Action{Verb: one(d, append(slices.Clone(verbs), "delete"))}
	if d.IntN(5) == 0 {
		a.Path = one(d, []string{"/metrics", "/metrics/x", "/logs", "/logs/", "/logs/a", "/logs/b", "/login", "/logs/*", "/"})
		return a
	}
	a.APIGroup, a.Name, a.Namespace = one(d, append(slices.Clone(groups), "batch")), one(d, append(slices.Clone(names), "")), one(d, []string{"shop", "bank", "other", ""})
	a.Resource, a.Subresource, _ = strings.Cut(one(d, append(slices.Clone(resources), "jobs", "pods/exec", "jobs/scale")), "/")
	return a
}
