package component

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
)

// maxAllowances is the CRD's limit on a ceiling.
const maxAllowances = 100

// Ceiling is a part of an RBACPolicy's spec.
type Ceiling struct {
	Ceiling []accessv1.Allowance `json:"ceiling"`
	Exempt  []accessv1.Principal `json:"exempt,omitempty"`
}

// CeilingFor returns the narrowest that admits some profiles, and what an admin should know before adopting it.
func CeilingFor(profiles []accessv1.RBACProfile, exempt []accessv1.Principal) (c Ceiling, warnings []string, err error) {
	c = Ceiling{Ceiling: []accessv1.Allowance{}, Exempt: exempt}
	for i := range profiles {
		rights, err := access.Resolve(&profiles[i], nil)
		if err != nil {
			return c, nil, fmt.Errorf("the RBACProfile %s: %w", profiles[i].Name, err)
		}
		grants := slices.Clone(profiles[i].Spec.Grants)
		exact := access.Ceiling{{Allowances: []access.Allowance{{Grants: rights.Grants}}}}
		for _, refusal := range exact.Judge(rights) {
			for _, way := range refusal.WaysOut {
				grants = append(grants, accessv1.Grant{Namespaces: way.Namespaces, Rules: []rbacv1.PolicyRule{everything()}})
				warnings = append(warnings, fmt.Sprintf("The %s could give itself any right, since it may %s. Only a ceiling that allows it everything there admits that, and this one does.",
					rights.Principal, strings.Join(access.Describe(way), "; ")))
			}
		}
		for _, g := range grants {
			c.Ceiling = append(c.Ceiling, accessv1.Allowance{Grant: g, Principals: []accessv1.Principal{rights.Principal}})
		}
	}
	if len(c.Ceiling) > maxAllowances {
		warnings = append(warnings, fmt.Sprintf("These are %d entries, and an RBACPolicy holds %d. Join some of them.", len(c.Ceiling), maxAllowances))
	}
	return c, warnings, nil
}
