package e2e

import (
	"context"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/pack/registrytest"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestAccessIsGoverned(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 1, Management: true}, 1, 0)
	g := &governed{packed: &packed{asked: &asked{project: p, m: connect(t, p.sandbox.Kubeconfig), git: map[string]string{}}, registry: registrytest.Start(t)}}
	whole := t // A connection must outlast its stage.
	inStages(t, []namedStage{
		{"the manager starts only once its profile is provisioned", g.awaitsItsProfile},
		{"with no policy the cluster has nothing of this", func(t *testing.T) {
			g.forms(t)
			g.tenant = connect(whole, filepath.Join(g.dir, "admin.kubeconfig"))
			g.isUngoverned(t)
		}},
		{"a policy sweeps, and provisions what is within its ceiling", g.provisions},
		{"nobody raises their own ceiling", g.raisesNoCeiling},
		{"a narrower ceiling, or a profile's deletion, takes rights away", g.withdraws},
		{"audit turns strict", g.turnsStrict},
		{"the service answers those who may ask", g.answers},
		{"a rollout writes RBAC in strict mode", g.rollsOut},
		{"the agent needs no management, and a dead one locks nobody out", g.outlastsManagement},
		{"a bad signature, a replay and another cluster's snapshot are refused", g.refusesSnapshots},
		{"an expired snapshot allows nothing, and stays strict", g.expires},
		{"a pack waits for a snapshot, and for a profile", g.holdsPacks},
		{"a pass undoes an edit by hand, and writes nothing else", g.undoesEdits},
		{"the last policy takes all of it away", g.isCleared},
	})
	g.expectFairPlay(t)
}

func (g *governed) awaitsItsProfile(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	address := listener.Addr().String()
	check(t, listener.Close())
	g.m.apply(t, g.start(t, binary, "compile", "launch").wait(t, 0))
	bundle := g.start(t, binary, "compile", "enable", "--set", "access.enabled=true", "--set", "access.replicas=0", "--set", "agent.address="+address).wait(t, 0)
	// Pods reach no Service in the sandbox, so the hub listens where it is dialled.
	g.m.apply(t, strings.Replace(bundle, "[$(POD_IP)]:9443", address, 1))
	g.m.apply(t, namespaceNamed(team))

	g.m.until(t, "the manager to say what it waits for", func(context.Context) bool {
		pods := g.m.pods(t, system, managerName)
		return len(pods) == 1 && pods[0].Status.Phase == corev1.PodRunning && strings.Contains(g.m.kubectl(t, 0, "-n", system, "logs", pods[0].Name), "have yet to look at it")
	})
	user := "system:serviceaccount:" + system + ":" + managerName
	if pod := g.m.pods(t, system, managerName)[0]; pod.Status.ContainerStatuses[0].Ready || g.m.allows(t, user, "get", "secrets", team) {
		t.Errorf("the manager is ready, or has its rights: %+v", pod.Status)
	}
	contains(t, g.m.kubectl(t, 1, "-n", system, "get", "lease", managerName), "NotFound")

	g.m.scale(t, system, 1, accessName)
	g.m.leader(t)
	g.m.kubectl(t, 0, "-n", system, "rollout", "status", "deployment/"+managerName, "--timeout", "3m")
	contains(t, g.m.kubectl(t, 1, "get", "clusterrolebinding", managerName), "NotFound")
	if pod := g.m.pods(t, system, managerName)[0]; pod.Status.ContainerStatuses[0].RestartCount > 0 || !g.m.allows(t, user, "get", "secrets", team) {
		t.Errorf("the manager has restarted, or lacks its rights: %+v", pod.Status)
	}
}

// inline makes some objects the cluster's inline manifests.
func (g *governed) inline(t *testing.T, objects ...string) {
	t.Helper()
	g.write(t, "inline.yaml", fmt.Sprintf("cluster: {inlineManifests: [{name: rbac, contents: %q}]}", strings.Join(objects, "\n---\n")))
	g.edit(t, func(s *v1alpha1.TalosClusterSpec) { s.Patches = []v1alpha1.Patch{{File: "inline.yaml"}} })
	g.m.submit(t, g.project)
}

func (g *governed) forms(t *testing.T) {
	g.pack(t, 0, "key", "rotate")
	g.inline(t, role("namespace: default, name: inline", coreRule("get", "pods")), roleBinding("default", "inline", "inline"))
	g.put(t, profile("web", coreRule("get, list", "pods")))
	g.m.await(t, "test", v1alpha1.ReasonHealthy)
	g.awaitEvent(t, "DocumentAccepted", protocol.PackListKind)
	g.write(t, "admin.kubeconfig", g.m.secret(t, v1alpha1.KubeconfigName("test"), v1alpha1.KubeconfigKey))
}

// footprint has the resource version of each object that a policy brings to the cluster.
func (g *governed) footprint(t *testing.T) map[string]string {
	t.Helper()
	found := g.tenant.versions(t, "serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings", "-A", "-l", access.ScopeLabel)
	for name, version := range g.tenant.versions(t, "services,secrets,configmaps,roles,rolebindings,clusterrolebindings,validatingwebhookconfigurations", "-n", protocol.Namespace) {
		if strings.HasSuffix(name, "-access") {
			found[name] = version
		}
	}
	return found
}

// versions has the resource versions of what kubectl gets, by KIND/NAMESPACE/NAME.
func (m *management) versions(t *testing.T, args ...string) map[string]string {
	t.Helper()
	found := map[string]string{}
	for line := range strings.FieldsSeq(m.kubectl(t, 0, append([]string{"get", "-o", "jsonpath={range .items[*]}{.kind}/{.metadata.namespace}/{.metadata.name}={.metadata.resourceVersion} {end}"}, args...)...)) {
		name, version, _ := strings.Cut(line, "=")
		found[name] = version
	}
	return found
}

func (g *governed) isUngoverned(t *testing.T) {
	g.awaitProfile(t, "web", accessv1.ReasonNoPolicy)
	if found := g.footprint(t); len(found) > 0 || g.snapshot(t).Name != "" {
		t.Errorf("the cluster has %v, and the snapshot %q", found, g.snapshot(t).Name)
	}
	g.expectObjects(t, false, "default namespace/shop", "default crd/permissionsnapshotreceipts.access.lemnos.dev")
}

func (g *governed) provisions(t *testing.T) {
	g.tenant.apply(t, strings.Join([]string{
		namespaceNamed("cert-manager"), role("namespace: cert-manager, name: issuer", coreRule("get", "configmaps")), roleBinding("cert-manager", "issuer", "cert-manager"),
	}, "\n---\n"))
	g.put(t, profile("greedy", coreRule("get, delete", "pods")+", "+coreRule("list", "secrets")))
	g.m.apply(t, accessManifest("PermissionSet", "read", "rules: ["+coreRule("get, list", "pods, configmaps, services")+"]"))
	g.m.apply(t, accessManifest("RBACPolicy", "fleet", `exempt: [{kind: User, name: oncall}], ceiling: [{permissionSets: [read]},
  {principals: [{kind: ServiceAccount, namespace: shop, name: auditor}], rules: [{apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}]}]`))

	g.awaitProfile(t, "web", accessv1.ReasonProvisioned)
	g.awaitRight(t, true, web, "list", "pods")
	g.expectObjects(t, true, "shop serviceaccount/web")
	if g.tenant.allows(t, web, "list", "pods", "default") || g.tenant.allows(t, web, "get", "services", "shop") {
		t.Error("web has more than it has asked for")
	}
	g.expectRefused(t, "greedy", "delete pods in shop", "list secrets in shop")

	swept := g.awaitProfile(t, "test.cert-manager.cert-manager", accessv1.ReasonProvisioned)
	if got := fmt.Sprint(swept.Labels[accessv1.ComponentLabel], " ", access.Describe(access.Grant{Namespaces: swept.Spec.Grants[0].Namespaces, Rules: swept.Spec.Grants[0].Rules})); got != "cert-manager [get configmaps in cert-manager]" {
		t.Errorf("the sweep has asked for %s", got)
	}
	contains(t, g.tenant.kubectl(t, 0, "-n", "cert-manager", "get", "role/issuer", "-o", "yaml"), access.OwnerAnnotation+": "+access.OwnerPreexisting)
	if strings.Contains(g.tenant.kubectl(t, 0, "get", "clusterrole/view", "clusterrole/"+protocol.Name, "-o", "yaml"), access.OwnerAnnotation) {
		t.Error("the sweep has marked what is Kubernetes's, or Lemnos's")
	}
}

// expectRefused expects the fleet's policy to refuse just some rules of a profile, which then has no rights at all.
func (g *governed) expectRefused(t *testing.T, name string, rules ...string) {
	t.Helper()
	refusals := g.awaitProfile(t, name, accessv1.ReasonBeyondCeiling).Status.Refusals
	if len(refusals) != 1 || refusals[0].Policy != "fleet" || !slices.Equal(refusals[0].Rules, rules) {
		t.Errorf("the refusals are %+v, want %q", refusals, rules)
	}
	g.awaitRight(t, false, "system:serviceaccount:shop:"+name, "get", "pods")
}

func (g *governed) raisesNoCeiling(t *testing.T) {
	wide := accessManifest("RBACPolicy", "wide", "clusters: [{namespace: "+team+`, name: test}], ceiling: [{rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}]`)
	g.m.kubectl(t, 0, "create", "clusterrolebinding", "dev", "--clusterrole", "lemnos-access-requester", "--user", "dev")
	g.m.until(t, "the binding to count", func(ctx context.Context) bool {
		return g.m.as(t, "dev").Get(ctx, key("web"), &accessv1.RBACProfile{}) == nil
	})
	g.m.applyIn(t, 0, profile("spare", coreRule("get", "pods, services")), "--as=dev")
	contains(t, g.m.applyIn(t, 1, wide, "--as=dev"), "forbidden")
	for i, edit := range [][]string{
		{"rbacpolicy/fleet", "-p", `{"spec": {"ceiling": []}}`},
		{"permissionset/read", "-p", `{"spec": {"description": "mine"}}`},
		{"permissionsnapshot/test", "-p", `{"spec": {"version": 1}}`},
		{"rbacprofile/greedy", "--subresource", "status", "-p", `{"status": {"provisioned": true}}`},
	} {
		args := append([]string{"-n", team, "patch", "--type", "merge"}, edit...)
		contains(t, g.m.kubectl(t, 1, append(args, "--as=dev")...), `User "dev" cannot`)
		// The last two are closed even to an administrator.
		if i >= 2 {
			contains(t, g.m.kubectl(t, 1, args...), "Only Lemnos's access controllers")
		}
	}

	g.awaitProfile(t, "spare", accessv1.ReasonProvisioned)
	before := g.snapshot(t).Spec.Version
	g.m.apply(t, wide)
	g.m.until(t, "the wider policy to be in force", func(ctx context.Context) bool {
		var p accessv1.RBACPolicy
		return g.m.Get(ctx, client.ObjectKey{Name: "wide"}, &p) == nil && condition.Of(p.Status.Conditions).Reason == accessv1.ReasonWiderThanFleet && g.snapshot(t).Spec.Version > before
	})
	g.expectRefused(t, "greedy", "delete pods in shop", "list secrets in shop")
	g.m.kubectl(t, 0, "delete", "rbacpolicy/wide")
}

func (g *governed) withdraws(t *testing.T) {
	const spare = "system:serviceaccount:shop:spare"
	g.awaitRight(t, true, spare, "get", "services")
	g.m.apply(t, accessManifest("PermissionSet", "read", "rules: ["+coreRule("get, list", "pods, configmaps")+"]"))
	g.expectRefused(t, "spare", "get services in shop")
	g.expectObjects(t, true, "shop serviceaccount/spare")

	name := g.put(t, profile("spare", coreRule("get", "pods")))
	g.awaitRight(t, true, spare, "get", "pods")
	g.drop(t, name)
	g.awaitRight(t, false, spare, "get", "pods")
	g.tenant.kubectl(t, 0, "-n", "shop", "wait", "--for=delete", "serviceaccount/spare", "--timeout", "3m")
	g.awaitRight(t, true, web, "get", "pods")
}

func (g *governed) rollsOut(t *testing.T) {
	// Lemnos changes the one Role, which the sweep has marked, and Talos creates the other.
	g.inline(t, role("namespace: default, name: inline", coreRule("get, watch", "pods")), roleBinding("default", "inline", "inline"),
		role("namespace: default, name: later", coreRule("get", "services")), roleBinding("default", "later", "inline"))
	g.m.until(t, "the new rules", func(context.Context) bool {
		const user = "system:serviceaccount:default:inline"
		return g.tenant.allows(t, user, "watch", "pods", "default") && g.tenant.allows(t, user, "get", "services", "default")
	})
	g.m.await(t, "test", v1alpha1.ReasonHealthy)
	g.expectDenied(t, "after-the-rollout")
	g.awaitEvent(t, "RBACDenied", "Role default/after-the-rollout")
	if denied := slices.Concat(g.events(t, "RBACDenied", "Role default/inline"), g.events(t, "RBACDenied", "Role default/later")); len(denied) > 0 {
		t.Errorf("the rollout has met %+v", denied)
	}
}

// holdsPacks begins with no access controllers, and a snapshot that has expired.
func (g *governed) holdsPacks(t *testing.T) {
	const user = "system:serviceaccount:shop:app"
	shipped := []string{"shop configmap/app", "shop role/app", "shop rolebinding/app"}
	g.publish(t, "app", "1", "shop", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}",
		configMap("app", "x"), role("name: app", coreRule("get, list", "configmaps")), roleBinding("shop", "app", "app"))
	g.deliver(t, "app", "pack: app-1, clusters: [test]")
	contains(t, g.awaitDelivery(t, "app", accessv1.ReasonWaitingForSnapshot), "it has expired")
	g.expectObjects(t, false, shipped...)

	g.put(t, profile("app", coreRule("get", "configmaps")))
	g.editPolicy(t, `{"snapshotTTL": null}`)
	g.m.scale(t, system, 1, accessName)
	contains(t, g.awaitDelivery(t, "app", accessv1.ReasonWaitingForProfile), "ServiceAccount shop/app could list configmaps in shop")
	g.expectObjects(t, false, shipped...)
	g.awaitRight(t, false, user, "list", "configmaps")

	g.put(t, profile("app", coreRule("get, list", "configmaps")))
	g.awaitDelivery(t, "app", packsv1.ReasonInstalled)
	g.expectObjects(t, true, shipped...)
	g.expectInForce(t, g.awaitCurrent(t, accessv1.ModeStrict).Version, "after-the-pack")
}

func (g *governed) undoesEdits(t *testing.T) {
	const edited = "lemnos:cluster:web"
	written := func() map[string]string {
		all := g.footprint(t)
		maps.Copy(all, g.tenant.versions(t, "permissionsnapshotreceipts", "-A"))
		maps.Copy(all, g.m.versions(t, "permissionsnapshots,rbacprofiles,rbacpolicies", "-A"))
		maps.Copy(all, g.m.versions(t, "clusterroles,clusterrolebindings", "-l", access.ScopeLabel))
		delete(all, "Role/shop/"+edited)
		return all
	}
	before := written()
	g.m.kubectl(t, 0, "-n", system, "set", "env", "deployment/"+accessName, "LEMNOS_RECONCILE_INTERVAL=1s")
	// Each undoing shows that a pass has been made. The first is that of a new process.
	for range 3 {
		g.tenant.kubectl(t, 0, "--as=oncall", "-n", "shop", "patch", "role", edited, "--type", "json", "-p", `[{"op": "add", "path": "/rules/0/resources/-", "value": "secrets"}]`)
		g.m.until(t, "the edit to be undone", func(context.Context) bool {
			return !strings.Contains(g.tenant.kubectl(t, 0, "-n", "shop", "get", "role", edited, "-o", "jsonpath={.rules}"), "secrets")
		})
	}
	g.awaitRight(t, false, web, "get", "secrets")
	g.awaitRight(t, true, web, "get", "pods")
	if after := written(); !maps.Equal(before, after) || len(after) < 25 {
		t.Errorf("the versions were\n%v, and are\n%v", before, after)
	}
}

func (g *governed) isCleared(t *testing.T) {
	g.m.kubectl(t, 0, "delete", "rbacpolicy/fleet")
	g.m.until(t, "the snapshot to go", func(context.Context) bool { return g.snapshot(t).Name == "" })
	g.awaitProfile(t, "web", accessv1.ReasonNoPolicy)
	g.awaitRight(t, false, web, "get", "pods")
	g.m.until(t, "the agent to say no more of a snapshot", func(context.Context) bool {
		return !strings.Contains(g.m.kubectl(t, 0, "-n", team, "get", "taloscluster/test", "-o", "jsonpath={.status.agent}"), accessv1.ConditionSnapshotCurrent)
	})
	left, receipts := g.footprint(t), g.tenant.versions(t, "permissionsnapshotreceipts", "-A")
	// The profiles still name their accounts.
	maps.DeleteFunc(left, func(object, _ string) bool { return strings.HasPrefix(object, "ServiceAccount/") })
	if len(left)+len(receipts) > 0 {
		t.Errorf("the cluster still has %v and %v", left, receipts)
	}
	if out := g.makeRole(t, 0, "free"); strings.Contains(out, "Warning") {
		t.Error(out)
	}
	// What was there before, and what a pack has brought, is not the policy's to take.
	g.expectObjects(t, true, "default rolebinding/inline", "shop rolebinding/app", "shop serviceaccount/app", "shop serviceaccount/web")
}
