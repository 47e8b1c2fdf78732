package access

import (
	"cmp"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
)

const defaultTTL = 24 * time.Hour

// Ceiling is all the policies of one cluster, by name. With none, the cluster is not governed.
type Ceiling []Policy

// Policy is an RBACPolicy with the rules of its PermissionSets.
type Policy struct {
	Name       string
	Strict     bool
	TTL        time.Duration
	Exempt     []accessv1.Principal
	Allowances []Allowance
	// Missing names the sets that do not exist, and so allow nothing.
	Missing []string
}

// Allowance is for everybody if it has no principals.
type Allowance struct {
	Principals []accessv1.Principal
	Grants     []Grant
}

// IsManagement reports whether a key is that of the management cluster's snapshot, and not a TalosCluster's.
func IsManagement(cluster types.NamespacedName) bool {
	return cluster.Name == accessv1.ManagementSnapshot
}

// IsForFleet reports whether a policy governs every TalosCluster.
func IsForFleet(p *accessv1.RBACPolicy) bool { return len(p.Spec.Clusters) == 0 && !p.Spec.Management }

// Governs reports whether a policy holds for a cluster.
func Governs(p *accessv1.RBACPolicy, cluster types.NamespacedName) bool {
	if IsManagement(cluster) {
		return p.Spec.Management
	}
	return IsForFleet(p) || slices.ContainsFunc(p.Spec.Clusters, func(c accessv1.ClusterName) bool {
		return c.Namespace == cluster.Namespace && (c.Name == "" || c.Name == cluster.Name)
	})
}

// PolicyOf shares its lists with its arguments.
func PolicyOf(p *accessv1.RBACPolicy, sets Sets) Policy {
	policy := Policy{Name: p.Name, Strict: p.Spec.Mode == accessv1.ModeStrict, TTL: defaultTTL, Exempt: p.Spec.Exempt}
	if p.Spec.SnapshotTTL != nil {
		policy.TTL = p.Spec.SnapshotTTL.Duration
	}
	for _, a := range p.Spec.Ceiling {
		grants, missing := sets.expand(a.Grant)
		policy.Allowances, policy.Missing = append(policy.Allowances, Allowance{a.Principals, grants}), append(policy.Missing, missing...)
	}
	return policy
}

// CeilingOf returns a cluster's. Until a policy governs the management cluster, whose key has the
// manager's namespace, the manager may be given its own PermissionSet there, and nobody anything else.
func CeilingOf(cluster types.NamespacedName, policies []accessv1.RBACPolicy, sets Sets) (c Ceiling) {
	for i := range policies {
		if Governs(&policies[i], cluster) {
			c = append(c, PolicyOf(&policies[i], sets))
		}
	}
	if len(c) == 0 && IsManagement(cluster) {
		manager := accessv1.Principal{Kind: rbacv1.ServiceAccountKind, Namespace: cluster.Namespace, Name: accessv1.ManagerProfile}
		own := Allowance{[]accessv1.Principal{manager}, []Grant{{Rules: sets[accessv1.ManagerProfile]}}}
		return Ceiling{{Name: "(built in)", TTL: defaultTTL, Allowances: []Allowance{own}}}
	}
	slices.SortFunc(c, func(a, b Policy) int { return cmp.Compare(a.Name, b.Name) })
	return c
}

// Names are those of its policies.
func (c Ceiling) Names() (names []string) {
	for _, p := range c {
		names = append(names, p.Name)
	}
	return names
}

// TTL is the shortest of its policies'. There must be one.
func (c Ceiling) TTL() time.Duration {
	return slices.MinFunc(c, func(a, b Policy) int { return cmp.Compare(a.TTL, b.TTL) }).TTL
}

// Enforcement reports whether any policy is strict. It returns whom all the strict ones exempt, or with none whom all do.
func (c Ceiling) Enforcement() (strict bool, exempt []accessv1.Principal) {
	strict = slices.ContainsFunc(c, func(p Policy) bool { return p.Strict })
	for i, p := range slices.DeleteFunc(slices.Clone(c), func(p Policy) bool { return p.Strict != strict }) {
		if i == 0 {
			exempt = slices.Clone(p.Exempt)
		}
		exempt = slices.DeleteFunc(exempt, func(e accessv1.Principal) bool { return !among(p.Exempt, e) })
	}
	return strict, exempt
}

// Refusal is what one policy does not allow of a profile.
type Refusal struct {
	Policy string
	// Beyond is not in the ceiling. WaysOut is, and would let its holder leave that.
	Beyond, WaysOut []Grant
}

// Lines describes each of its rules.
func (r Refusal) Lines() []string {
	lines := Describe(r.Beyond...)
	for _, line := range Describe(r.WaysOut...) {
		lines = append(lines, line+", which would lead past the ceiling")
	}
	return lines
}

// Judge returns none for rights that every policy allows. They must come from Resolve.
func (c Ceiling) Judge(r Rights) (refusals []Refusal) {
	for _, p := range c {
		allowed := p.allows(r.Principal)
		refusal := Refusal{Policy: p.Name, Beyond: excess(allowed, r.Grants)}
		if len(refusal.Beyond) == 0 {
			refusal.WaysOut = waysOut(allowed, r.Grants)
		}
		if len(refusal.Beyond)+len(refusal.WaysOut) > 0 {
			refusals = append(refusals, refusal)
		}
	}
	return refusals
}

func (p Policy) allows(principal accessv1.Principal) (grants []Grant) {
	for _, a := range p.Allowances {
		if len(a.Principals) == 0 || among(a.Principals, principal) {
			grants = append(grants, a.Grants...)
		}
	}
	return grants
}

// WiderThan returns the first part of a policy's ceiling that another does not allow.
func (p Policy) WiderThan(other Policy) []Grant {
	for _, a := range p.Allowances {
		principals := a.Principals
		if len(principals) == 0 {
			principals = []accessv1.Principal{{}}
		}
		if checkSize(a.Grants) != nil {
			continue
		}
		for _, principal := range principals {
			if beyond := excess(other.allows(principal), a.Grants); len(beyond) > 0 {
				return beyond
			}
		}
	}
	return nil
}

var (
	everything = []rbacv1.PolicyRule{{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}}}
	// exits are the rights to give oneself further ones. Only the first means anything in a namespace:
	// to act as one of its ServiceAccounts, it is enough to run a pod there.
	exits = []rbacv1.PolicyRule{
		{Verbs: []string{"bind", "escalate"}, APIGroups: []string{rbacv1.GroupName}, Resources: []string{"roles", "clusterroles"}},
		{Verbs: []string{"impersonate"}, APIGroups: []string{""}, Resources: []string{"users", "groups", "serviceaccounts"}},
		{
			Verbs:     []string{"create", "update", "patch", "delete", "deletecollection"},
			APIGroups: []string{accessv1.GroupVersion.Group}, Resources: []string{"rbacpolicies", "permissionsets"},
		},
	}
)

// waysOut returns the exits among some grants, except where the ceiling is no limit anyway.
func waysOut(allowed, grants []Grant) (ways []Grant) {
	for _, g := range byScope(grants) {
		relevant, found := exits, Grant{Namespaces: g.Namespaces}
		if len(g.Namespaces) > 0 {
			relevant = exits[:1]
		}
		for _, exit := range relevant {
			for _, rule := range g.Rules {
				common := rbacv1.PolicyRule{Verbs: shared(rule.Verbs, exit.Verbs), APIGroups: shared(rule.APIGroups, exit.APIGroups), Resources: shared(rule.Resources, exit.Resources), ResourceNames: rule.ResourceNames}
				found.Rules = append(found.Rules, Compact([]rbacv1.PolicyRule{common})...)
			}
		}
		if len(found.Rules) > 0 && len(excess(allowed, []Grant{{Namespaces: g.Namespaces, Rules: everything}})) > 0 {
			ways = append(ways, found)
		}
	}
	return ways
}

func shared(patterns, values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !matches(patterns, value) })
}
