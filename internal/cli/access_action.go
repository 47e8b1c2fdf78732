package cli

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/fleet"
)

var (
	shortNames = map[string]string{
		"cj": "cronjobs", "cm": "configmaps", "crd": "customresourcedefinitions", "crds": "customresourcedefinitions", "csr": "certificatesigningrequests",
		"deploy": "deployments", "ds": "daemonsets", "ep": "endpoints", "ev": "events", "hpa": "horizontalpodautoscalers", "ing": "ingresses",
		"netpol": "networkpolicies", "no": "nodes", "ns": "namespaces", "pdb": "poddisruptionbudgets", "po": "pods", "pv": "persistentvolumes",
		"pvc": "persistentvolumeclaims", "rs": "replicasets", "sa": "serviceaccounts", "sc": "storageclasses", "sts": "statefulsets", "svc": "services",
	}
	commonSubresources = []string{"attach", "eviction", "exec", "finalizers", "log", "portforward", "proxy", "scale", "status", "token"}
	leadingVersion     = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?(\.|$)`)
)

// action reads arguments as kubectl auth can-i does, and leaves the group in the resource. With none it returns nil.
func (o *accessOptions) action(args []string) (action *access.Action, err error) {
	if len(args) == 0 {
		return action, nil
	}
	if strings.HasPrefix(args[1], "/") {
		if o.in != "" || o.subresource != "" {
			return nil, usagef("a path has no namespace or subresource")
		}
		return &access.Action{Verb: args[0], Path: args[1]}, nil
	}
	resource, name, named := strings.Cut(args[1], "/")
	if strings.HasPrefix(resource, ".") || named && (name == "" || strings.Contains(name, "/")) {
		return nil, usagef("%q is not RESOURCE[.GROUP][/NAME]; a subresource goes in --subresource", args[1])
	}
	return &access.Action{Verb: args[0], Resource: strings.ToLower(resource), Subresource: o.subresource, Name: name, Namespace: o.in}, nil
}

// resolveResource stands in for the cluster's discovery, and says what it has made of a name that it had to interpret.
func (a *app) resolveResource(action *access.Action, profiles []access.Rights) error {
	typed, why := action.Resource, ""
	name, group, qualified := strings.Cut(typed, ".")
	found := schema.GroupResource{Group: leadingVersion.ReplaceAllString(group, ""), Resource: name}
	known := slices.DeleteFunc(builtInResources(cmp.Or(shortNames[name], name)), func(r schema.GroupResource) bool { return qualified && r.Group != found.Group })
	switch groups := groupsWith(name, profiles); {
	case len(known) > 0:
		found = known[0]
	case qualified:
	case name == "*":
		found.Group = "*"
	case len(groups) > 1:
		return fmt.Errorf("the snapshot has %s in the groups %q: name one, as in %[1]s.%[3]s", name, fleet.Cleaned(groups), fleet.Cleaned(groups[len(groups)-1]))
	case len(groups) == 1:
		found.Group, why = groups[0], " The snapshot has that resource in no other group."
	default:
		why = fmt.Sprintf(" Neither Kubernetes nor the snapshot has %s, so it is taken for the core group's; for another, write PLURAL.GROUP.", name)
	}
	if action.Subresource == "" && slices.Contains(commonSubresources, action.Name) {
		why += fmt.Sprintf(" For the subresource, write --subresource %s.", action.Name)
	}
	if action.APIGroup, action.Resource = found.Group, found.Resource; why != "" || found.String() != typed {
		fmt.Fprintf(a.Err, "The action is: %s.%s\n", fleet.Cleaned(action), why)
	}
	return nil
}

// builtInResources returns those of Kubernetes with a plural or a singular, the core group's first.
func builtInResources(name string) (found []schema.GroupResource) {
	kinds := []schema.GroupVersionKind{{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}, {Group: "apiregistration.k8s.io", Kind: "APIService"}}
	for kind, t := range scheme.Scheme.AllKnownTypes() {
		// No supported release serves the group extensions.
		if reflect.PointerTo(t).Implements(reflect.TypeFor[metav1.Object]()) && kind.Group != "extensions" {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		if plural, singular := meta.UnsafeGuessKindToResource(kind); name == plural.Resource || name == singular.Resource {
			found = append(found, plural.GroupResource())
		}
	}
	slices.SortFunc(found, func(a, b schema.GroupResource) int { return cmp.Compare(a.Group, b.Group) })
	return found
}

// groupsWith returns those in which some rule names a resource, or a subresource of it.
func groupsWith(resource string, profiles []access.Rights) (groups []string) {
	names := func(r string) bool { return r == resource || strings.HasPrefix(r, resource+"/") }
	for _, p := range profiles {
		for _, g := range p.Grants {
			for _, rule := range g.Rules {
				if slices.ContainsFunc(rule.Resources, names) {
					groups = append(groups, rule.APIGroups...)
				}
			}
		}
	}
	slices.Sort(groups)
	return slices.DeleteFunc(slices.Compact(groups), func(group string) bool { return group == "*" })
}
