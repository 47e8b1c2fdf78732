package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// excess returns what is wanted and not had, with a grant for each namespace that has any.
func excess(have, want []Grant) (beyond []Grant) {
	for _, g := range byScope(want) {
		var rules []rbacv1.PolicyRule
		for i := range have {
			if have[i].holdsIn(g.scopes()[0]) {
				rules = append(rules, have[i].Rules...)
			}
		}
		if covered, left := validation.Covers(rules, g.Rules); !covered {
			beyond = append(beyond, Grant{Namespaces: g.Namespaces, Rules: Compact(left)})
		}
	}
	return beyond
}

// byScope returns one grant for the whole cluster and one for each namespace, as far as there are rules for them.
func byScope(grants []Grant) (merged []Grant) {
	at := map[string]int{}
	for _, g := range grants {
		for _, scope := range g.scopes() {
			if _, ok := at[scope]; !ok {
				at[scope], merged = len(merged), append(merged, Grant{Namespaces: strings.Fields(scope)})
			}
			merged[at[scope]].Rules = append(merged[at[scope]].Rules, g.Rules...)
		}
	}
	slices.SortFunc(merged, func(a, b Grant) int { return slices.Compare(a.Namespaces, b.Namespaces) })
	return merged
}

// Compact returns few rules that allow exactly the same, in the order of their first mention.
func Compact(rules []rbacv1.PolicyRule) (merged []rbacv1.PolicyRule) {
	for _, rule := range rules {
		merged = append(merged, validation.BreakdownRule(rule)...)
	}
	merged = mergeOn(merged, func(r *rbacv1.PolicyRule) *[]string { return &r.Verbs })
	merged = mergeOn(merged, func(r *rbacv1.PolicyRule) *[]string { return &r.ResourceNames })
	merged = mergeOn(merged, func(r *rbacv1.PolicyRule) *[]string { return &r.NonResourceURLs })
	return mergeOn(merged, func(r *rbacv1.PolicyRule) *[]string { return &r.Resources })
}

// mergeOn joins the rules that differ in only one list. An empty list means something else, and is joined with no other.
func mergeOn(rules []rbacv1.PolicyRule, list func(*rbacv1.PolicyRule) *[]string) (merged []rbacv1.PolicyRule) {
	at := map[string]int{}
	for _, rule := range rules {
		rest, values := rule, *list(&rule)
		*list(&rest) = nil
		key := fmt.Sprintf("%t %q", len(values) == 0, [][]string{rest.Verbs, rest.APIGroups, rest.Resources, rest.ResourceNames, rest.NonResourceURLs})
		if _, ok := at[key]; !ok {
			at[key], merged = len(merged), append(merged, rest)
		}
		into := list(&merged[at[key]])
		*into = append(*into, values...)
	}
	for i := range merged {
		slices.Sort(*list(&merged[i]))
		*list(&merged[i]) = slices.Compact(*list(&merged[i]))
	}
	return merged
}

// Uncovered returns what some principals have, and no profile of the very same principal gives.
func Uncovered(held, profiles []Rights) (left []Rights, err error) {
	given := map[identity][]Grant{}
	for _, p := range profiles {
		given[identityOf(p.Principal)] = append(given[identityOf(p.Principal)], p.Grants...)
	}
	for _, r := range held {
		if err := checkSize(r.Grants); err != nil {
			return nil, fmt.Errorf("the %s is too large: %w", r.Name, err)
		}
		if r.Grants = excess(given[identityOf(r.Principal)], r.Grants); len(r.Grants) > 0 {
			left = append(left, r)
		}
	}
	return left, nil
}

// Describe returns a line for each rule, as in "get, list deployments.apps named web in shop".
func Describe(grants ...Grant) (lines []string) {
	for _, g := range grants {
		for _, rule := range g.Rules {
			targets := slices.Clone(rule.NonResourceURLs)
			for _, group := range rule.APIGroups {
				for _, r := range rule.Resources {
					targets = append(targets, qualify(r, group))
				}
			}
			line := strings.Join(rule.Verbs, ", ") + " " + strings.Join(targets, ", ")
			if len(rule.ResourceNames) > 0 {
				line += " named " + strings.Join(rule.ResourceNames, ", ")
			}
			if len(rule.NonResourceURLs) == 0 {
				line += " in " + cmp.Or(strings.Join(g.Namespaces, ", "), "the whole cluster")
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// qualify spells a resource as kubectl does, as in deployments.apps/scale.
func qualify(resource, group string) string {
	if group == "" {
		return resource
	} else if name, sub, ok := strings.Cut(resource, "/"); ok {
		return name + "." + group + "/" + sub
	}
	return resource + "." + group
}
