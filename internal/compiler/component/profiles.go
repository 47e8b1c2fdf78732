package component

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
)

// The limits of the CRDs.
const maxName, maxPrincipalName, maxGrants, maxNamespaces, maxRules = 200, 253, 100, 100, 1000

// Target says where profiles are put, and which clusters they ask for.
type Target struct {
	// Prefix begins their names. The default is the component's name.
	Prefix, Namespace string
	Clusters          []string
	Selector          *metav1.LabelSelector
}

// Profiles returns one for each principal, by name.
func (c *Component) Profiles(t Target) ([]accessv1.RBACProfile, error) {
	// Unlike Compact, this refuses what is too large to take apart.
	held, err := access.Uncovered(c.Rights, nil)
	if err != nil {
		return nil, err
	}
	profiles := []accessv1.RBACProfile{}
	for _, r := range access.Merge(held) {
		p := accessv1.RBACProfile{
			TypeMeta: metav1.TypeMeta{APIVersion: accessv1.APIVersion, Kind: accessv1.RBACProfileKind},
			ObjectMeta: metav1.ObjectMeta{
				Name: profileName(cmp.Or(t.Prefix, c.Name), r.Principal), Namespace: t.Namespace, Labels: map[string]string{accessv1.ComponentLabel: c.Name},
			},
			Spec: accessv1.RBACProfileSpec{Principal: r.Principal, Grants: fold(r.Grants), Clusters: t.Clusters, ClusterSelector: t.Selector},
		}
		if err := checkProfile(&p); err != nil {
			return nil, fmt.Errorf("the rights of the %.20s %.80q fit no RBACProfile: %w", r.Principal.Kind, r.Principal.Name, err)
		}
		profiles = append(profiles, p)
	}
	slices.SortFunc(profiles, func(a, b accessv1.RBACProfile) int { return cmp.Compare(a.Name, b.Name) })
	return profiles, nil
}

// fold takes a grant for each scope, joins the namespaces that have the same rules, and splits lists that are too long.
func fold(scoped []access.Grant) (grants []accessv1.Grant) {
	at := map[string]int{}
	for _, g := range scoped {
		for rules := range slices.Chunk(access.Compact(g.Rules), maxRules) {
			key := access.Digest(rules)
			if i, ok := at[key]; ok && len(grants[i].Namespaces) > 0 && len(grants[i].Namespaces) < maxNamespaces {
				grants[i].Namespaces = slices.Concat(grants[i].Namespaces, g.Namespaces)
			} else {
				at[key], grants = len(grants), append(grants, accessv1.Grant{Namespaces: g.Namespaces, Rules: rules})
			}
		}
	}
	return grants
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// profileName depends on no other principal, so that it stays the same from one release to the next.
func profileName(prefix string, p accessv1.Principal) string {
	if name := prefix + "." + p.Namespace + "." + p.Name; p.Kind == access.ServiceAccount && len(name) <= maxName {
		return name
	}
	readable := notInName.ReplaceAllString(strings.ToLower(p.Kind+" "+p.Name+" "), "-")
	return fmt.Sprintf("%s.%.80s%.8s", prefix, readable, access.Digest(p))
}

func checkProfile(p *accessv1.RBACProfile) error {
	who := p.Spec.Principal
	switch {
	case !slices.Contains([]string{access.ServiceAccount, "User", "Group"}, who.Kind):
		return errors.New("a subject is a ServiceAccount, a User or a Group")
	case who.Name == "" || len(who.Name) > maxPrincipalName || !isPlain(who.Name):
		return fmt.Errorf("a name has 1 to %d characters, and no control characters", maxPrincipalName)
	case who.Kind == access.ServiceAccount && !IsLabel(who.Namespace):
		return fmt.Errorf("%.80q cannot name its namespace", who.Namespace)
	case len(p.Spec.Grants) > maxGrants:
		return fmt.Errorf("they take %d grants, and the limit is %d", len(p.Spec.Grants), maxGrants)
	}
	for _, g := range p.Spec.Grants {
		for _, namespace := range g.Namespaces {
			if !IsLabel(namespace) {
				return fmt.Errorf("%.80q cannot name a namespace", namespace)
			}
		}
		if !isPlain(access.Describe(access.Grant{Rules: g.Rules})...) {
			return errors.New("a rule has control characters")
		}
	}
	_, err := access.Resolve(p, nil)
	return err
}

// isPlain reports whether a reviewer sees all that some texts hold.
func isPlain(texts ...string) bool {
	return !strings.ContainsFunc(strings.Join(texts, " "), func(r rune) bool { return !unicode.IsPrint(r) })
}
