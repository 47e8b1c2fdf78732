package install_test

import (
	"strings"
	"testing"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
)

func testAccessRules(t *testing.T, sh shell, c *cluster) {
	sh.run(t, "", "kubectl", "apply", "-f", "../../examples/access/policy.yaml", "-f", "../../examples/access/profile.yaml")
	const rule = `{apiGroups: [""], resources: [pods], verbs: [get]}`
	with := func(from, to string) request {
		spec := "spec: {clusters: [prod], principal: {kind: User, name: dev}, grants: [{rules: [" + rule + "]}]}"
		return create(manifest(accessv1.APIVersion, accessv1.RBACProfileKind, "default", "new", "", strings.Replace(spec, from, to, 1)))
	}
	policy := func(spec string) request {
		return create(manifest(accessv1.APIVersion, "RBACPolicy", "", "new", "", "spec: "+spec))
	}
	c.try(t, []attempt{
		{"a path", admin, with(rule, "{nonResourceURLs: [/metrics], verbs: [get]}"), ""},
		{"a rule with no group", admin, with(`apiGroups: [""], `, ""), "either apiGroups and resources"},
		{"a rule with no verb", admin, with("[get]", "[]"), "a rule has verbs"},
		{"a grant of nothing", admin, with("rules: ["+rule+"]", "namespaces: [shop]"), "name permissionSets, or give rules"},
		{"no namespaces, which would mean all", admin, with("{rules:", "{namespaces: [], rules:"), "namespaces"},
		{"an account with no namespace", admin, with("User", "ServiceAccount"), "a ServiceAccount has a namespace"},
		{"a user with one", admin, with("name: dev", "name: dev, namespace: shop"), "a User or a Group has none"},
		{"no cluster", admin, with("clusters: [prod], ", ""), "name the clusters"},
		{"a policy for no clusters, which would mean all", admin, policy("{clusters: [], ceiling: []}"), "spec.clusters"},
		{"a ceiling for no principals, which would mean all", admin, policy("{ceiling: [{principals: [], rules: [" + rule + "]}]}"), "principals"},
		{"a short life", admin, policy("{snapshotTTL: 1s, ceiling: []}"), "snapshotTTL is from"},
		{"a snapshot by hand", admin, create(manifest(accessv1.APIVersion, accessv1.PermissionSnapshotKind, "default", "prod", "", "spec: {subject: default/prod}")), "Only Lemnos's access controllers"},
	})
}
