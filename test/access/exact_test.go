package access_test

import (
	"testing"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
)

// These go by Check, which the other test holds equal to Kubernetes, and so can ask many more questions.
func TestARefusalNamesExactlyWhatIsBeyond(t *testing.T) {
	t.Parallel()
	for seed := range uint64(1000) {
		d := newDice(seed)
		policies := d.policies()[:1]
		policy := access.CeilingOf(prod, policies, nil)
		rights, err := access.Resolve(d.profile("p", policies), nil)
		must(t, err)
		var allowed, beyond, compact []access.Grant
		for _, a := range policy[0].Allowances {
			for _, p := range a.Principals {
				if standIn("", p) == standIn("", rights.Principal) {
					allowed = append(allowed, a.Grants...)
				}
			}
			if a.Principals == nil {
				allowed = append(allowed, a.Grants...)
			}
		}
		for _, r := range policy.Judge(rights) {
			beyond = r.Beyond
		}
		for _, g := range rights.Grants {
			compact = append(compact, access.Grant{Namespaces: g.Namespaces, Rules: access.Compact(g.Rules)})
		}
		held, unknown := access.Held(access.ScopeCluster.Objects(rights), func(*access.Object) bool { return true })
		if len(unknown) > 0 {
			t.Fatalf("seed %d binds %v", seed, unknown)
		}
		for range 200 {
			a := d.action()
			asked := lets(rights.Grants, a)
			switch {
			case asked && !lets(allowed, a) && !lets(beyond, a):
				t.Fatalf("seed %d: %+v is beyond the ceiling, and not among %v", seed, a, access.Describe(beyond...))
			case lets(beyond, a) && !asked:
				t.Fatalf("seed %d: %+v is refused, and was not asked for", seed, a)
			case lets(compact, a) != asked || lets(access.Merge(held)[0].Grants, a) != asked:
				t.Fatalf("seed %d: compacting, or reading back, changes the answer to %+v", seed, a)
			}
		}
	}
}

func lets(grants []access.Grant, a access.Action) bool {
	return access.NewIndex([]access.Rights{{Principal: accessv1.Principal{Kind: "User", Name: "u"}, Grants: grants}}).Check(access.User{Name: "u"}, a).Allowed
}
