// Package catalog knows the RBAC of some common components.
package catalog

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
)

// accounts has the component of each ServiceAccount, under the names that its manifests and its chart use.
var accounts = []struct{ name, component string }{
	{"cilium", "cilium"}, {"cilium-operator", "cilium"}, {"hubble-ui", "cilium"},
	{"cert-manager", "cert-manager"}, {"cert-manager-cainjector", "cert-manager"}, {"cert-manager-webhook", "cert-manager"},
	{"cert-manager-startupapicheck", "cert-manager"},
	{"cnpg-manager", "cloudnative-pg"}, {"cloudnative-pg", "cloudnative-pg"},
	{"kueue-controller-manager", "kueue"},
	{"local-path-provisioner-service-account", "local-path-provisioner"}, {"local-path-provisioner", "local-path-provisioner"},
}

// Recognize names the component that a principal seems to belong to, or none. It goes by
// the name, with any Helm release's in front, so the answer is a guess and must grant nothing.
func Recognize(p accessv1.Principal) string {
	for _, a := range accounts {
		if p.Kind == rbacv1.ServiceAccountKind && (p.Name == a.name || strings.HasSuffix(p.Name, "-"+a.name)) {
			return a.component
		}
	}
	return ""
}
