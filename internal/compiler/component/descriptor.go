package component

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/access/catalog"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
)

const labelFix = "Write at most 63 lower-case letters, digits and inner hyphens."

// ReadDescriptor returns a valid descriptor, or else a diag.List of its problems.
func ReadDescriptor(path string) (*catalog.Descriptor, error) {
	d := &catalog.Descriptor{}
	document, problems := load.ReadDocument(path, accessv1.APIVersion, catalog.Kind, d)
	if document == nil {
		for i := range problems {
			problems[i].Fix = strings.Replace(problems[i].Fix, "with -f", "with --descriptor", 1)
		}
		return nil, problems
	}
	if problems.Add(document.Locate(checkDescriptor(d))...); problems.HasErrors() {
		return nil, problems.Merged()
	}
	return d, nil
}

// IsLabel reports whether a text can name a namespace or a component.
func IsLabel(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }

func checkLabel(field diag.Path, text string) diag.List {
	switch {
	case text == "":
		return diag.List{diag.Errorf(field, "required").WithFix(labelFix)}
	case !IsLabel(text):
		return diag.List{diag.Errorf(field, "%.80q is not a valid name", text).WithFix(labelFix)}
	}
	return nil
}

func checkDescriptor(d *catalog.Descriptor) diag.List {
	problems := slices.Concat(checkLabel("metadata.name", d.Metadata.Name), checkLabel("spec.namespace", d.Spec.Namespace))
	if d.Spec.Version == "" || len(d.Spec.Version) > 63 || !isPlain(d.Spec.Version) {
		problems.Add(diag.Errorf("spec.version", "required, as one line of at most 63 characters").WithFix("Name the release that needs these rights, such as 1.4.0."))
	}
	if len(d.Spec.Note) > 1000 || !isPlain(strings.Fields(d.Spec.Note)...) {
		problems.Add(diag.Errorf("spec.note", "too long, or not plain text").WithFix("Write at most 1000 characters, and no control characters."))
	}
	const principals diag.Path = "spec.principals"
	if len(d.Spec.Principals) == 0 {
		problems.Add(diag.Errorf(principals, "required").WithFix("List the component's ServiceAccounts, each with a name and grants."))
	}
	seen := map[accessv1.Principal]bool{}
	for i, p := range d.Spec.Principals {
		field, who := principals.Index(i), p.In(d.Spec.Namespace).Principal
		if seen[who] {
			problems.Add(diag.Errorf(field, "%q is listed twice", who.Name).WithFix("Put its grants in one list."))
		}
		seen[who] = true
		problems.Add(checkPrincipal(field, p)...)
		for j, g := range p.Grants {
			problems.Add(checkGrant(field.Child("grants").Index(j), g)...)
		}
	}
	return problems
}

func checkPrincipal(field diag.Path, p catalog.Principal) (problems diag.List) {
	account := p.Kind == "" || p.Kind == access.ServiceAccount
	switch {
	case !account && p.Kind != rbacv1.UserKind && p.Kind != rbacv1.GroupKind:
		problems.Add(diag.Errorf(field.Child("kind"), "unknown value %.80q", p.Kind).WithFix("Write ServiceAccount, User or Group."))
	case p.Namespace != "" && !account:
		problems.Add(diag.Errorf(field.Child("namespace"), "a %s has no namespace", p.Kind).WithFix("To confine its rights, give its grants namespaces."))
	case p.Namespace != "":
		problems.Add(checkLabel(field.Child("namespace"), p.Namespace)...)
	}
	switch {
	case p.Name == "":
		problems.Add(diag.Errorf(field.Child("name"), "required").WithFix("Write the name that the cluster knows it by."))
	case account && len(validation.IsDNS1123Subdomain(p.Name)) > 0:
		problems.Add(diag.Errorf(field.Child("name"), "%.80q cannot name a ServiceAccount", p.Name).WithFix("Correct it, or set kind to User or Group."))
	}
	if len(p.Grants) == 0 {
		problems.Add(diag.Errorf(field.Child("grants"), "required").WithFix("Give it a grant with rules, or remove the principal."))
	}
	return problems
}

func checkGrant(field diag.Path, g catalog.Grant) (problems diag.List) {
	if g.Namespaces != nil && len(g.Namespaces) == 0 {
		problems.Add(diag.Errorf(field.Child("namespaces"), "the list is empty").WithFix("Name a namespace, or for the whole cluster remove the field."))
	}
	for i, namespace := range g.Namespaces {
		if namespace != catalog.OwnNamespace && !IsLabel(namespace) {
			problems.Add(diag.Errorf(field.Child("namespaces").Index(i), "%.80q cannot name a namespace", namespace).WithFix("Write a name, or %s for the component's own.", catalog.OwnNamespace))
		}
	}
	if len(g.Rules) == 0 {
		problems.Add(diag.Errorf(field.Child("rules"), "required").WithFix("List rules as a Role has them."))
	}
	for i, rule := range g.Rules {
		one := accessv1.RBACProfile{Spec: accessv1.RBACProfileSpec{Grants: []accessv1.Grant{{Namespaces: g.Namespaces, Rules: []rbacv1.PolicyRule{rule}}}}}
		if _, err := access.Resolve(&one, nil); err != nil {
			problems.Add(diag.Errorf(field.Child("rules").Index(i), "%s", strings.Replace(err.Error(), "rule 1 of a grant", "the rule", 1)).WithFix("Write it as a Role or a ClusterRole would have it."))
		}
	}
	return problems
}
