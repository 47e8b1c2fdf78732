package component

import (
	"cmp"
	"slices"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/access/catalog"
)

// Discovered is the name of a component that was found in a cluster, and not recognised.
const Discovered = "discovered"

// Finding is a principal with rights that no profile gives it. Its text is the cluster's, and not cleaned.
type Finding struct {
	Principal accessv1.Principal `json:"principal"`
	// Component is a guess from the principal's name.
	Component string `json:"component,omitempty"`
	// Bindings give the rights that are Uncovered.
	Bindings  []string       `json:"bindings"`
	Uncovered []access.Grant `json:"uncovered"`

	held []access.Rights
}

// Discover looks through all the roles and bindings of a cluster. It also names the roles that are bound and do not exist.
func Discover(cluster []access.Object) (found []Finding, missing []string, err error) {
	held, missing := access.Held(cluster, func(b *access.Object) bool {
		return !b.IsDefault() && b.Labels[v1alpha1.ManagedByLabel] != v1alpha1.ManagedBy
	})
	provisioned, _ := access.Held(cluster, func(b *access.Object) bool {
		return b.Labels[access.ScopeLabel] != "" && b.Labels[v1alpha1.ManagedByLabel] == v1alpha1.ManagedBy
	})
	byName := map[string][]access.Rights{}
	for _, r := range held {
		byName[identity(r.Principal)] = append(byName[identity(r.Principal)], r)
	}
	for _, all := range byName {
		left, err := access.Uncovered(all, provisioned)
		if err != nil {
			return nil, nil, err
		} else if len(left) == 0 {
			continue
		}
		f := Finding{Principal: all[0].Principal, Component: catalog.Recognize(all[0].Principal), Uncovered: access.Merge(left)[0].Grants, held: all}
		for i := range f.Uncovered {
			f.Uncovered[i].Rules = access.Compact(f.Uncovered[i].Rules)
		}
		for _, r := range left {
			f.Bindings = append(f.Bindings, r.Name)
		}
		f.Bindings = slices.Compact(f.Bindings)
		found = append(found, f)
	}
	slices.SortFunc(found, func(a, b Finding) int { return cmp.Compare(a.Principal.String(), b.Principal.String()) })
	return found, missing, nil
}

// identity is the same for a ServiceAccount and for the User that it logs in as.
func identity(p accessv1.Principal) string {
	if p.Kind == access.ServiceAccount {
		return "User system:serviceaccount:" + p.Namespace + ":" + p.Name
	}
	return p.String()
}

// Profile asks for all that the principal's bindings give, covered or not, so that it can replace the one from an earlier look.
func (f *Finding) Profile(t Target) (accessv1.RBACProfile, error) {
	t.Prefix = cmp.Or(t.Prefix, Discovered)
	profiles, err := (&Component{Name: cmp.Or(f.Component, Discovered), Rights: f.held}).Profiles(t)
	if err != nil {
		return accessv1.RBACProfile{}, err
	}
	return profiles[0], nil
}
