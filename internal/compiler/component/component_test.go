package component

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/access/catalog"
)

func TestCatalog(t *testing.T) {
	for _, name := range catalog.Names() {
		t.Run(name, func(t *testing.T) {
			embedded, err := catalog.Find(name)
			check(t, err)
			read, err := ReadDescriptor("../../access/catalog/components/" + name + ".yaml")
			check(t, err)
			if !reflect.DeepEqual(embedded, read) || read.Metadata.Name != name {
				t.Errorf("as a file it is %+v, and in the catalog %+v", read, embedded)
			}
			for _, p := range compile(t, Of(embedded, "")) {
				if got := catalog.Recognize(p.Spec.Principal); got != name {
					t.Errorf("the %s is recognised as %q", p.Spec.Principal, got)
				}
			}
		})
	}
}

func TestExample(t *testing.T) {
	d, err := ReadDescriptor("../../../examples/access/component.yaml")
	check(t, err)
	if profiles := compile(t, Of(d, "elsewhere")); len(profiles) != 2 || profiles[0].Name != "reporter.elsewhere.reporter" {
		t.Errorf("got %+v", profiles)
	}
}

func TestDescriptorFromWindows(t *testing.T) {
	const example = "../../../examples/access/component.yaml"
	text, err := os.ReadFile(example)
	check(t, err)
	path := filepath.Join(t.TempDir(), "component.yaml")
	check(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))
	want, err := ReadDescriptor(example)
	check(t, err)
	if got, err := ReadDescriptor(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestProfilesFitTheCRD(t *testing.T) {
	// each returns n grants.
	each := func(n int, grant func(i string) access.Grant) (grants []access.Grant) {
		for i := range n {
			grants = append(grants, grant(fmt.Sprint("n", i)))
		}
		return grants
	}
	grant := func(namespace, verb, group, resource string) access.Grant {
		return access.Grant{Namespaces: strings.Fields(namespace), Rules: []rbacv1.PolicyRule{{Verbs: []string{verb}, APIGroups: []string{group}, Resources: []string{resource}}}}
	}
	for name, c := range map[string]struct {
		user    string
		grants  []access.Grant
		want    int
		refusal string
	}{
		"namespaces with the same rules share grants": {user: "ada", grants: each(250, func(i string) access.Grant { return grant(i, "get", "", "pods") }), want: 3},
		"a long list of rules is split":               {user: "ada", grants: each(1001, func(i string) access.Grant { return grant("", "get", i, "things") }), want: 2},
		"a namespace is not joined with the cluster":  {user: "ada", grants: []access.Grant{grant("shop", "get", "", "pods"), grant("", "get", "", "pods")}, want: 2},
		"a way out gets a ceiling that admits it":     {user: "ada", grants: []access.Grant{grant("shop", "escalate", rbacv1.GroupName, "roles")}, want: 1},
		"a long name is shortened":                    {user: strings.Repeat("Å.b", 60), grants: []access.Grant{grant("", "get", "", "pods")}, want: 1},
		"too many different namespaces":               {user: "ada", grants: each(101, func(i string) access.Grant { return grant(i, "get", "", i) }), refusal: "101 grants"},
		"a name that hides something":                 {user: "ad\u202ea", grants: []access.Grant{grant("", "get", "", "pods")}, refusal: "control characters"},
	} {
		t.Run(name, func(t *testing.T) {
			component := &Component{Name: "test", Rights: []access.Rights{{Principal: accessv1.Principal{Kind: rbacv1.UserKind, Name: c.user}, Grants: c.grants}}}
			if c.refusal != "" {
				if _, err := component.Profiles(Target{}); err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("got %v, want %q", err, c.refusal)
				}
			} else if p := compile(t, component)[0]; len(p.Spec.Grants) != c.want || len(p.Name) > maxName {
				t.Errorf("%s has %d grants, want %d", p.Name, len(p.Spec.Grants), c.want)
			}
		})
	}
}

// compile checks that the profiles give exactly the component's rights, and that their ceiling admits them.
func compile(t *testing.T, c *Component) []accessv1.RBACProfile {
	t.Helper()
	profiles, err := c.Profiles(Target{})
	check(t, err)
	entries, _, err := CeilingFor(profiles, c.Exempt)
	check(t, err)
	ceiling := access.Ceiling{access.PolicyOf(&accessv1.RBACPolicy{Spec: accessv1.RBACPolicySpec{Ceiling: entries.Ceiling}}, nil)}
	var given []access.Rights
	for i := range profiles {
		rights, err := access.Resolve(&profiles[i], nil)
		check(t, err)
		if given = append(given, rights); len(ceiling.Judge(rights)) > 0 {
			t.Errorf("the ceiling refuses %v", ceiling.Judge(rights)[0].Lines())
		}
		if rights.Principal.Name += "-other"; len(ceiling.Judge(rights)) == 0 {
			t.Errorf("the ceiling admits the %s", rights.Principal)
		}
	}
	lacking, err := access.Uncovered(c.Rights, given)
	check(t, err)
	extra, err := access.Uncovered(given, c.Rights)
	check(t, err)
	if len(lacking)+len(extra) > 0 {
		t.Errorf("the profiles lack %v, and add %v", lacking, extra)
	}
	return profiles
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
