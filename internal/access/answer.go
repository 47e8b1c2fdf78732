package access

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
)

const (
	// Masters is the group that may do anything, whatever RBAC says.
	Masters = "system:masters"
	// maxExplained bounds each list of an Explanation.
	maxExplained = 100
)

// Action is a request to the API server, for a resource or a path.
type Action struct {
	Verb        string `json:"verb"`
	APIGroup    string `json:"apiGroup,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Name        string `json:"name,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Path        string `json:"path,omitempty"`
}

// Check refuses an action that no request could be.
func (a Action) Check() error {
	switch {
	case a.Verb == "":
		return errors.New("the action has no verb")
	case a.Resource == "" && a.Path == "":
		return errors.New("the action has neither a resource nor a path")
	case a.Path != "" && a != (Action{Verb: a.Verb, Path: a.Path}):
		return errors.New("an action with a path has nothing else but a verb")
	}
	return nil
}

// String is for messages, as in "get pods/log named web in shop".
func (a Action) String() string {
	if a.Path != "" {
		return a.Verb + " " + a.Path
	}
	rule := rbacv1.PolicyRule{Verbs: []string{a.Verb}, APIGroups: []string{a.APIGroup}, Resources: []string{a.target()}, ResourceNames: strings.Fields(a.Name)}
	return Describe(Grant{Namespaces: strings.Fields(a.Namespace), Rules: []rbacv1.PolicyRule{rule}})[0]
}

func (a Action) target() string {
	if a.Subresource == "" {
		return a.Resource
	}
	return a.Resource + "/" + a.Subresource
}

func matches(patterns []string, value string) bool {
	for _, p := range patterns {
		if p == value || p == "*" {
			return true
		}
	}
	return false
}

// question is an action with the spellings that rules are compared with.
type question struct {
	Action

	target, anyResource string
}

func ask(a Action) *question { return &question{a, a.target(), "*/" + a.Subresource} }

// concerns reports whether a rule is about the action's resource or path.
func (q *question) concerns(rule *rbacv1.PolicyRule) bool {
	if q.Path != "" {
		return slices.ContainsFunc(rule.NonResourceURLs, func(p string) bool {
			return p == q.Path || strings.HasSuffix(p, "*") && strings.HasPrefix(q.Path, strings.TrimRight(p, "*"))
		})
	}
	return (matches(rule.Resources, q.target) || q.Subresource != "" && slices.Contains(rule.Resources, q.anyResource)) && matches(rule.APIGroups, q.APIGroup)
}

// allowedBy leaves the namespace to the caller. A name is never a wildcard.
func (q *question) allowedBy(rule *rbacv1.PolicyRule) bool {
	return q.concerns(rule) && matches(rule.Verbs, q.Verb) && (len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, q.Name))
}

// Permission is one rule, and where it comes from.
type Permission struct {
	Principal     accessv1.Principal `json:"principal"`
	Profile       string             `json:"profile"`
	PermissionSet string             `json:"permissionSet,omitempty"`
	Namespaces    []string           `json:"namespaces,omitempty"`
	Rule          rbacv1.PolicyRule  `json:"rule"`
}

// String describes the rule.
func (p Permission) String() string {
	return Describe(Grant{Namespaces: p.Namespaces, Rules: []rbacv1.PolicyRule{p.Rule}})[0]
}

// permissions yields those of some profiles that hold where one function says, and that another accepts.
func permissions(profiles []*Rights, where func(*Grant) bool, which func(*rbacv1.PolicyRule) bool) iter.Seq[Permission] {
	return func(yield func(Permission) bool) {
		for _, p := range profiles {
			for i := range p.Grants {
				g := &p.Grants[i]
				if !where(g) {
					continue
				}
				for j := range g.Rules {
					if which(&g.Rules[j]) && !yield(Permission{p.Principal, p.Name, g.Source, g.Namespaces, g.Rules[j]}) {
						return
					}
				}
			}
		}
	}
}

func (q *question) allowing(profiles ...*Rights) iter.Seq[Permission] {
	return permissions(profiles, func(g *Grant) bool { return g.holdsIn(q.Namespace) }, q.allowedBy)
}

func first(n int, all iter.Seq[Permission]) (some []Permission) {
	for p := range all {
		if some = append(some, p); len(some) == n {
			break
		}
	}
	return some
}

// Index answers questions about some profiles. It is safe for concurrent use.
type Index struct {
	profiles []Rights
	of       map[identity][]*Rights
}

// NewIndex keeps its argument, which must not change.
func NewIndex(profiles []Rights) *Index {
	x := &Index{profiles: profiles, of: map[identity][]*Rights{}}
	for i := range profiles {
		id := identityOf(profiles[i].Principal)
		x.of[id] = append(x.of[id], &profiles[i])
	}
	return x
}

func (x *Index) profilesOf(u User) []*Rights {
	found := slices.Clone(x.of[identity{name: u.Name}])
	for _, group := range slices.Compact(slices.Sorted(slices.Values(u.Groups))) {
		found = append(found, x.of[identity{true, group}]...)
	}
	return found
}

// Decision is an answer, with its reason as a sentence.
type Decision struct {
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason"`
}

// Check decides as the API server would, if the profiles were all the RBAC that it had.
func (x *Index) Check(u User, a Action) Decision {
	if slices.Contains(u.Groups, Masters) {
		return Decision{true, "Kubernetes allows the group " + Masters + " everything."}
	}
	profiles := x.profilesOf(u)
	for p := range ask(a).allowing(profiles...) {
		return Decision{true, fmt.Sprintf("The RBACProfile %s gives it to the %s.", p.Profile, p.Principal)}
	}
	if len(profiles) == 0 {
		return Decision{false, fmt.Sprintf("No RBACProfile is provisioned for %s, or for one of its groups.", cmp.Or(u.Name, "the user"))}
	}
	return Decision{false, fmt.Sprintf("No RBACProfile of %s has a rule to %s.", cmp.Or(u.Name, "the user"), a)}
}

// Explanation is a decision with the rules behind it.
type Explanation struct {
	Decision

	Allowing []Permission `json:"allowing,omitempty"`
	// Near, after a denial, are about the same resource, for other verbs, names or namespaces.
	Near []Permission `json:"near,omitempty"`
}

// Explain is Check at more length.
func (x *Index) Explain(u User, a Action) Explanation {
	q, profiles := ask(a), x.profilesOf(u)
	e := Explanation{Decision: x.Check(u, a), Allowing: first(maxExplained, q.allowing(profiles...))}
	if !e.Allowed {
		e.Near = first(maxExplained, permissions(profiles, func(*Grant) bool { return true }, q.concerns))
	}
	return e
}

// List returns a user's rules that hold in a namespace, or with none all of them.
func (x *Index) List(u User, namespace string) []Permission {
	return slices.Collect(permissions(x.profilesOf(u), func(g *Grant) bool { return namespace == "" || g.holdsIn(namespace) }, func(*rbacv1.PolicyRule) bool { return true }))
}

// WhoCan returns the first rule of each profile that allows an action.
func (x *Index) WhoCan(a Action) (found []Permission) {
	q := ask(a)
	for i := range x.profiles {
		found = append(found, first(1, q.allowing(&x.profiles[i]))...)
	}
	return found
}
