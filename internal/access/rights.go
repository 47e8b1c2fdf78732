// Package access decides who may be given what on a cluster, and answers who has what.
// It does no I/O, so management, the agent and the command line all judge alike.
//
// Matching is that of Kubernetes' RBAC authorizer, and covering that of its check against
// escalation. Tests hold the first equal to a real API server.
package access

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
)

// MaxRights bounds the combinations of verb, resource, name and namespace in one profile,
// each of which is compared with the ceiling.
const MaxRights = 50_000

// maxWord bounds each word of a rule, and with that the text of those combinations.
const maxWord = 253

// Rights are what one principal has by one profile, or by one binding.
type Rights struct {
	Name      string             `json:"name"`
	Principal accessv1.Principal `json:"principal"`
	Grants    []Grant            `json:"grants"`
}

// Grant is some rules, and where they hold.
type Grant struct {
	// Source names the PermissionSet or the role that has them, if any.
	Source string `json:"source,omitempty"`
	// Namespaces is empty for the whole cluster.
	Namespaces []string            `json:"namespaces,omitempty"`
	Rules      []rbacv1.PolicyRule `json:"rules"`
}

// holdsIn takes no namespace for the whole cluster.
func (g *Grant) holdsIn(namespace string) bool {
	return len(g.Namespaces) == 0 || slices.Contains(g.Namespaces, namespace)
}

// scopes are its namespaces, or else the empty one.
func (g *Grant) scopes() []string {
	if len(g.Namespaces) == 0 {
		return []string{""}
	}
	return g.Namespaces
}

// Digest stands for any plain data.
func Digest[T any](data T) string {
	text, _ := json.Marshal(data)
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// Sets are the rules of all PermissionSets, by name.
type Sets map[string][]rbacv1.PolicyRule

// SetsOf shares the rules with its argument.
func SetsOf(all []accessv1.PermissionSet) Sets {
	sets := Sets{}
	for i := range all {
		sets[all[i].Name] = all[i].Spec.Rules
	}
	return sets
}

// expand also names the sets that do not exist.
func (s Sets) expand(g accessv1.Grant) (grants []Grant, missing []string) {
	for _, name := range g.PermissionSets {
		if rules, ok := s[name]; ok {
			grants = append(grants, Grant{name, g.Namespaces, rules})
		} else {
			missing = append(missing, name)
		}
	}
	if len(g.Rules) > 0 {
		grants = append(grants, Grant{"", g.Namespaces, g.Rules})
	}
	return grants, missing
}

// MissingSetError names a PermissionSet that does not exist.
type MissingSetError string

func (e MissingSetError) Error() string { return "there is no PermissionSet " + string(e) }

// Resolve returns what a profile asks for, or why Kubernetes could not be given that.
func Resolve(p *accessv1.RBACProfile, sets Sets) (Rights, error) {
	r := Rights{Name: p.Name, Principal: p.Spec.Principal}
	if r.Principal.Kind == rbacv1.ServiceAccountKind && len(validation.IsDNS1123Subdomain(r.Principal.Name)) > 0 {
		return r, fmt.Errorf("%q cannot name a ServiceAccount", r.Principal.Name)
	}
	for _, g := range p.Spec.Grants {
		grants, missing := sets.expand(g)
		if len(missing) > 0 {
			return r, MissingSetError(missing[0])
		}
		r.Grants = append(r.Grants, grants...)
	}
	for _, g := range r.Grants {
		for i, rule := range g.Rules {
			if err := checkRule(rule, len(g.Namespaces) > 0); err != nil {
				return r, fmt.Errorf("rule %d of %s %w", i+1, cmp.Or(g.Source, "a grant"), err)
			}
		}
	}
	return r, checkSize(r.Grants)
}

func checkRule(r rbacv1.PolicyRule, namespaced bool) error {
	switch urls := len(r.NonResourceURLs) > 0; {
	case len(r.Verbs) == 0:
		return errors.New("has no verbs")
	case urls && namespaced:
		return errors.New("has nonResourceURLs, which hold in no namespace; give it a grant without namespaces")
	case urls && len(r.APIGroups)+len(r.Resources)+len(r.ResourceNames) > 0:
		return errors.New("has both nonResourceURLs and resources")
	case !urls && (len(r.APIGroups) == 0 || len(r.Resources) == 0):
		return errors.New(`lacks apiGroups or resources; the core group is ""`)
	}
	return nil
}

func checkSize(grants []Grant) error {
	// The product of four long lists does not fit an integer.
	var count, bytes float64
	for _, g := range grants {
		for _, r := range g.Rules {
			targets := float64(len(r.APIGroups))*float64(len(r.Resources))*float64(max(len(r.ResourceNames), 1)) + float64(len(r.NonResourceURLs))
			combinations := targets * float64(len(r.Verbs)) * float64(len(g.scopes()))
			count += combinations
			for _, words := range [][]string{r.Verbs, r.APIGroups, r.Resources, r.ResourceNames, r.NonResourceURLs} {
				longest := 0
				for _, word := range words {
					longest = max(longest, len(word))
				}
				if bytes += combinations * float64(longest); longest > maxWord {
					return fmt.Errorf("a word of its rules has %d bytes, and the limit is %d", longest, maxWord)
				}
			}
		}
	}
	if count > MaxRights {
		return fmt.Errorf("it has %.0f combinations of verb, resource, name and namespace, and the limit is %d", count, MaxRights)
	} else if bytes > maxUnpacked {
		return fmt.Errorf("its combinations of verb, resource, name and namespace take more than %d MiB to spell out", maxUnpacked>>20)
	}
	return nil
}

// identity is the same for two principals that Kubernetes cannot tell apart.
type identity struct {
	group bool
	name  string
}

const serviceAccountPrefix = "system:serviceaccount:"

func identityOf(p accessv1.Principal) identity {
	if p.Kind == rbacv1.ServiceAccountKind {
		return identity{name: serviceAccountPrefix + p.Namespace + ":" + p.Name}
	}
	return identity{p.Kind == rbacv1.GroupKind, p.Name}
}

func among(all []accessv1.Principal, p accessv1.Principal) bool {
	return slices.ContainsFunc(all, func(other accessv1.Principal) bool { return identityOf(other) == identityOf(p) })
}

// User is somebody who makes a request, as the API server has authenticated them.
type User struct {
	Name   string   `json:"name"`
	Groups []string `json:"groups,omitempty"`
}

func (u User) is(p accessv1.Principal) bool {
	id := identityOf(p)
	return id.group && slices.Contains(u.Groups, id.name) || !id.group && id.name == u.Name
}

// Authenticated adds the groups that the API server adds when somebody logs in.
func (u User) Authenticated() User {
	u.Groups = append(slices.Clone(u.Groups), "system:authenticated")
	if account, ok := strings.CutPrefix(u.Name, serviceAccountPrefix); ok {
		namespace, _, _ := strings.Cut(account, ":")
		u.Groups = append(u.Groups, "system:serviceaccounts", "system:serviceaccounts:"+namespace)
	}
	u.Groups = slices.Compact(slices.Sorted(slices.Values(u.Groups)))
	return u
}
