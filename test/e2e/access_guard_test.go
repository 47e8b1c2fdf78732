package e2e

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	permissionv1 "lemnos.dev/lemnos/api/permission/v1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/testtool"
)

func (g *governed) turnsStrict(t *testing.T) {
	g.older = g.awaitCurrent(t, accessv1.ModeAudit)
	g.tenant.kubectl(t, 0, "create", "clusterrolebinding", "people", "--clusterrole", "cluster-admin", "--user", "alice", "--user", "oncall")
	g.awaitRight(t, true, "alice", "delete", "secrets")
	contains(t, g.makeRole(t, 0, "foreign", "--as", "alice"), "Warning: A strict RBACPolicy would deny this")
	contains(t, g.awaitEvent(t, "RBACAudited", "Role default/foreign"), "alice asked to create it")

	g.editPolicy(t, `{"mode": "strict"}`)
	g.awaitCurrent(t, accessv1.ModeStrict)
	g.tenant.kubectl(t, 0, "--as", "alice", "-n", "default", "delete", "role/foreign")
	g.expectDenied(t, "foreign", "--as", "alice")
	g.expectDenied(t, "by-admin")
	contains(t, g.awaitEvent(t, "RBACDenied", "Role default/foreign"), "alice asked to create it")
	contains(t, g.awaitEvent(t, "RBACDenied", "Role default/by-admin"), "admin asked to create it")

	forged := role("namespace: default, name: 'lemnos:cluster:forged', annotations: {"+access.OwnerAnnotation+": "+access.OwnerLemnos+"}, labels: {"+
		access.ScopeLabel+": cluster, "+v1alpha1.ManagedByLabel+": "+v1alpha1.ManagedBy+"}", coreRule("get", "secrets"))
	contains(t, g.tenant.run(t, forged, 1, testtool.Path(t, "kubectl"), "create", "-f", "-"), "is no proof")
	contains(t, g.tenant.kubectl(t, 1, "-n", "cert-manager", "patch", "role/issuer", "-p", `{"rules": []}`), "is no proof")
	contains(t, g.tenant.kubectl(t, 1, "-n", "shop", "delete", "rolebinding/lemnos:cluster:web"), "only Lemnos writes RBAC")
	g.expectObjects(t, false, "default role/foreign", "default role/by-admin", "default role/lemnos:cluster:forged")

	g.makeRole(t, 0, "exempt", "--as", "oncall")
	contains(t, g.awaitEvent(t, "RBACAllowed", "Role default/exempt"), "the policy exempts them")
	// That namespace has a provisioned Role, which only the system may delete.
	g.tenant.kubectl(t, 0, "delete", "namespace/cert-manager", "--timeout", "3m")
	g.put(t, accessManifest("RBACProfile", "auditor", `clusters: [test], principal: {kind: ServiceAccount, namespace: shop, name: auditor},
  grants: [{rules: [{apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}]}]`))
	g.awaitProfile(t, "auditor", accessv1.ReasonProvisioned)
}

func (g *governed) answers(t *testing.T) {
	version, service := g.awaitCurrent(t, accessv1.ModeStrict).Version, g.permissions(t)
	own, auditor, about := g.bearing(t, "web", protocol.Audience), g.bearing(t, "auditor", protocol.Audience), &permissionv1.User{Name: web}
	for _, action := range []*permissionv1.Action{inShop("list", "pods"), inShop("delete", "pods"), inShop("get", "services"), {Verb: "list", Resource: "pods"}} {
		want := g.tenant.allows(t, web, action.GetVerb(), action.GetResource(), action.GetNamespace())
		for ctx, user := range map[context.Context]*permissionv1.User{own: nil, auditor: about} {
			if got, err := service.CheckPermission(ctx, &permissionv1.CheckPermissionRequest{User: user, Action: action}); err != nil || got.GetAllowed() != want || got.GetSnapshotVersion() != version {
				t.Errorf("to %v the answer is %v, %v; the API server's is %t", action, got, err, want)
			}
		}
	}
	isWebs := func(found []*permissionv1.Permission) bool {
		return len(found) == 1 && found[0].GetProfile() == "web" && strings.Join(found[0].GetRule().GetVerbs(), " ") == "get list"
	}
	if got, err := service.ListPermissions(own, &permissionv1.ListPermissionsRequest{}); err != nil || !isWebs(got.GetPermissions()) {
		t.Errorf("the list is %v, %v", got, err)
	}
	if got, err := service.WhoCanDo(auditor, &permissionv1.WhoCanDoRequest{Action: inShop("list", "pods")}); err != nil || !isWebs(got.GetPermissions()) {
		t.Errorf("who can is %v, %v", got, err)
	}
	if got, err := service.ExplainDecision(own, &permissionv1.ExplainDecisionRequest{Action: inShop("delete", "pods")}); err != nil || got.GetAllowed() ||
		!isWebs(got.GetNear()) || strings.Join(got.GetPolicies(), " ") != "fleet" {
		t.Errorf("the explanation is %v, %v", got, err)
	}

	refused := func(what string, want codes.Code) func(any, error) {
		return func(_ any, err error) {
			if status.Code(err) != want {
				t.Errorf("%s: %v, want %s", what, err, want)
			}
		}
	}
	question := &permissionv1.CheckPermissionRequest{Action: inShop("get", "pods")}
	refused("no token", codes.Unauthenticated)(service.CheckPermission(t.Context(), question))
	refused("a token for the API", codes.Unauthenticated)(service.CheckPermission(g.bearing(t, "auditor"), question))
	refused("about another", codes.PermissionDenied)(service.ListPermissions(own, &permissionv1.ListPermissionsRequest{User: &permissionv1.User{Name: "alice"}}))
	refused("about everybody", codes.PermissionDenied)(service.WhoCanDo(own, &permissionv1.WhoCanDoRequest{Action: question.GetAction()}))
}
