package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	permissionv1 "lemnos.dev/lemnos/api/permission/v1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/operator/condition"
)

const (
	managerName, accessName = "lemnos-manager", "lemnos-access"
	// web is the user of the ServiceAccount that most of the story is about.
	web = "system:serviceaccount:shop:web"
)

// governed is a cluster with an agent, under an operator that has access enabled.
type governed struct {
	*packed

	// tenant is that cluster, by way of its kubeconfig for the user admin.
	tenant *management
	// older is a snapshot in audit mode, which has been replaced.
	older accessv1.PermissionSnapshotSpec
}

func accessManifest(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", accessv1.APIVersion, kind, name, spec)
}

// profile asks for rules in the namespace shop, for a ServiceAccount there.
func profile(name, rules string) string {
	return accessManifest("RBACProfile", name, fmt.Sprintf("clusters: [test], principal: {kind: ServiceAccount, namespace: shop, name: %s}, grants: [{namespaces: [shop], rules: [%s]}]", name, rules))
}

func coreRule(verbs, resources string) string {
	return fmt.Sprintf(`{apiGroups: [""], verbs: [%s], resources: [%s]}`, verbs, resources)
}

func role(metadata, rules string) string {
	return fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {%s}, rules: [%s]}", metadata, rules)
}

func roleBinding(namespace, name, account string) string {
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %s, name: %s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[2]s}, subjects: [{kind: ServiceAccount, namespace: %[1]s, name: %[3]s}]}`, namespace, name, account)
}

// allows asks the API server itself.
func (m *management) allows(t *testing.T, user, verb, resource, namespace string) bool {
	t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Resource: resource, Namespace: namespace},
	}}
	check(t, m.Create(t.Context(), review))
	return review.Status.Allowed
}

// awaitRight waits until a user has, or lacks, a right in the namespace shop.
func (g *governed) awaitRight(t *testing.T, has bool, user, verb, resource string) {
	t.Helper()
	g.m.until(t, fmt.Sprintf("whether %s can %s %s to be %t", user, verb, resource, has), func(context.Context) bool {
		return g.tenant.allows(t, user, verb, resource, "shop") == has
	})
}

// pods returns those of a Deployment.
func (m *management) pods(t *testing.T, namespace, deployment string) []corev1.Pod {
	t.Helper()
	var all corev1.PodList
	check(t, m.List(t.Context(), &all, client.InNamespace(namespace)))
	return slices.DeleteFunc(all.Items, func(p corev1.Pod) bool { return !strings.HasPrefix(p.Name, deployment+"-") })
}

func (m *management) scale(t *testing.T, namespace string, replicas int, deployments ...string) {
	t.Helper()
	m.kubectl(t, 0, append([]string{"-n", namespace, "scale", "deployment", "--replicas", strconv.Itoa(replicas)}, deployments...)...)
	for _, name := range deployments {
		m.until(t, fmt.Sprint(name, " to have ", replicas, " pods"), func(context.Context) bool { return len(m.pods(t, namespace, name)) == replicas })
	}
}

func (g *governed) editPolicy(t *testing.T, spec string) {
	t.Helper()
	g.m.kubectl(t, 0, "patch", "rbacpolicy/fleet", "--type", "merge", "-p", `{"spec": `+spec+`}`)
}

func (g *governed) awaitProfile(t *testing.T, name, reason string) (p *accessv1.RBACProfile) {
	t.Helper()
	g.m.until(t, "the profile "+name+" to be "+reason, func(ctx context.Context) bool {
		p = &accessv1.RBACProfile{}
		return g.m.Get(ctx, key(name), p) == nil && p.Status.ObservedGeneration == p.Generation && condition.Of(p.Status.Conditions).Reason == reason
	})
	if p.Status.Provisioned != (reason == accessv1.ReasonProvisioned) {
		t.Errorf("the profile %s has %+v", name, p.Status)
	}
	return p
}

func (g *governed) snapshot(t *testing.T) (s accessv1.PermissionSnapshot) {
	t.Helper()
	check(t, client.IgnoreNotFound(g.m.Get(t.Context(), key("test"), &s)))
	return s
}

func (g *governed) awaitReceipt(t *testing.T, what string, test func(accessv1.PermissionSnapshotReceiptStatus) bool) accessv1.PermissionSnapshotReceiptStatus {
	t.Helper()
	var r *accessv1.PermissionSnapshotReceipt
	g.m.until(t, "the receipt to have "+what, func(ctx context.Context) bool {
		r = &accessv1.PermissionSnapshotReceipt{}
		return g.tenant.Get(ctx, client.ObjectKey{Namespace: protocol.Namespace, Name: accessv1.ReceiptName}, r) == nil && test(r.Status)
	})
	return r.Status
}

// awaitCurrent returns the stored snapshot once it has a mode, and the agent goes by it.
func (g *governed) awaitCurrent(t *testing.T, mode accessv1.Mode) (stored accessv1.PermissionSnapshotSpec) {
	t.Helper()
	g.awaitReceipt(t, "the latest snapshot, in "+string(mode)+" mode", func(r accessv1.PermissionSnapshotReceiptStatus) bool {
		stored = g.snapshot(t).Spec
		return r.Mode == mode && r.Version == stored.Version && !slices.ContainsFunc(r.Conditions, func(c metav1.Condition) bool { return c.Status != metav1.ConditionTrue })
	})
	return stored
}

func hasReason(kind, reason string) func(accessv1.PermissionSnapshotReceiptStatus) bool {
	return func(r accessv1.PermissionSnapshotReceiptStatus) bool {
		c := meta.FindStatusCondition(r.Conditions, kind)
		return c != nil && c.Reason == reason
	}
}

func (g *governed) events(t *testing.T, reason, subject string) []v1alpha1.AgentEvent {
	t.Helper()
	var log v1alpha1.AgentLog
	check(t, client.IgnoreNotFound(g.m.Get(t.Context(), key("test"), &log)))
	return slices.DeleteFunc(log.Events, func(e v1alpha1.AgentEvent) bool { return e.Reason != reason || !strings.HasPrefix(e.Subject, subject) })
}

// awaitEvent returns the message of the first of its like in the AgentLog.
func (g *governed) awaitEvent(t *testing.T, reason, subject string) string {
	t.Helper()
	g.m.until(t, "the event "+reason+" of "+subject, func(context.Context) bool { return len(g.events(t, reason, subject)) > 0 })
	return g.events(t, reason, subject)[0].Message
}

// makeRole has kubectl create a Role in the namespace default, and returns what it prints.
func (g *governed) makeRole(t *testing.T, code int, name string, flags ...string) string {
	t.Helper()
	return g.tenant.kubectl(t, code, append([]string{"-n", "default", "create", "role", name, "--verb", "get", "--resource", "pods"}, flags...)...)
}

func (g *governed) expectDenied(t *testing.T, name string, flags ...string) {
	t.Helper()
	contains(t, g.makeRole(t, 1, name, flags...), "only Lemnos writes RBAC", "RBACPolicy fleet")
}

// bearing returns the context of a call by a ServiceAccount in the namespace shop.
func (g *governed) bearing(t *testing.T, account string, audiences ...string) context.Context {
	t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	check(t, g.tenant.SubResource("token").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: account}}, request))
	ctx, cancel := context.WithTimeout(t.Context(), g.m.patience)
	t.Cleanup(cancel)
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+request.Status.Token)
}

// permissions dials the agent's pod, since nothing in the sandbox but an API server reaches a Service.
func (g *governed) permissions(t *testing.T) permissionv1.PermissionServiceClient {
	t.Helper()
	var ca corev1.ConfigMap
	check(t, g.tenant.as(t, web).Get(t.Context(), client.ObjectKey{Namespace: protocol.Namespace, Name: protocol.AccessName}, &ca))
	config := &tls.Config{MinVersion: tls.VersionTLS13, ServerName: protocol.AccessHost, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(ca.Data["ca.crt"]))
	var address string
	g.m.until(t, "the agent to serve", func(ctx context.Context) bool {
		pods := g.tenant.pods(t, protocol.Namespace, protocol.Name)
		if len(pods) != 1 || pods[0].Status.Phase != corev1.PodRunning {
			return false
		}
		address = net.JoinHostPort(pods[0].Status.PodIP, strconv.Itoa(protocol.PermissionPort))
		conn, err := (&tls.Dialer{NetDialer: &net.Dialer{Timeout: 5 * time.Second}, Config: config}).DialContext(ctx, "tcp", address)
		return err == nil && conn.Close() == nil
	})
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(credentials.NewTLS(config)))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return permissionv1.NewPermissionServiceClient(conn)
}

func inShop(verb, resource string) *permissionv1.Action {
	return &permissionv1.Action{Verb: verb, Resource: resource, Namespace: "shop"}
}

// expectInForce expects the agent to answer from a version, and to deny a Role of some name.
func (g *governed) expectInForce(t *testing.T, version int64, name string) {
	t.Helper()
	answer, err := g.permissions(t).CheckPermission(g.bearing(t, "web", protocol.Audience), &permissionv1.CheckPermissionRequest{Action: inShop("get", "pods")})
	if err != nil || !answer.GetAllowed() || answer.GetSnapshotVersion() != version {
		t.Errorf("the answer is %v, %v; want yes, from the version %d", answer, err, version)
	}
	g.expectDenied(t, name)
}
