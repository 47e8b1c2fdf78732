package e2e

import (
	"math"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	permissionv1 "lemnos.dev/lemnos/api/permission/v1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
)

// outlastsManagement leaves the access controllers stopped.
func (g *governed) outlastsManagement(t *testing.T) {
	version := g.awaitCurrent(t, accessv1.ModeStrict).Version
	g.m.scale(t, system, 0, managerName, accessName)
	g.expectInForce(t, version, "while-down")

	pid := g.sandbox.PodPID(t, protocol.Namespace, g.tenant.pods(t, protocol.Namespace, protocol.Name)[0].Name)
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	g.makeRole(t, 0, "while-it-hangs")
	check(t, syscall.Kill(pid, syscall.SIGCONT))
	g.tenant.scale(t, protocol.Namespace, 0, protocol.Name)
	g.makeRole(t, 0, "while-it-is-gone")

	g.tenant.scale(t, protocol.Namespace, 1, protocol.Name)
	g.expectInForce(t, version, "after-a-restart")
	g.m.scale(t, system, 1, managerName)
	g.awaitEvent(t, "RBACDenied", "Role default/after-a-restart")
	if events := g.events(t, "RBACDenied", "Role default/while-down"); len(events) != 1 {
		t.Errorf("of the last pod's denial, the log has %+v", events)
	}
}

// refusesSnapshots stands in for the access controllers, and then starts them.
func (g *governed) refusesSnapshots(t *testing.T) {
	var other accessv1.PermissionSnapshot
	check(t, g.m.Get(t.Context(), client.ObjectKey{Namespace: system, Name: accessv1.ManagementSnapshot}, &other))
	good, controller := g.snapshot(t).Spec, g.m.as(t, "system:serviceaccount:"+system+":"+accessName)
	forged := g.older
	forged.Version = math.MaxInt64 - 1
	for _, bad := range []struct {
		reason string
		spec   accessv1.PermissionSnapshotSpec
	}{{packsv1.ReasonReplayed, g.older}, {packsv1.ReasonForeign, other.Spec}, {packsv1.ReasonUntrusted, forged}} {
		stored := g.snapshot(t)
		stored.Spec = bad.spec
		check(t, controller.Update(t.Context(), &stored))
		if r := g.awaitReceipt(t, bad.reason, hasReason(packsv1.ConditionDocumentAccepted, bad.reason)); r.Version != good.Version || r.Mode != accessv1.ModeStrict {
			t.Errorf("the receipt has %+v", r)
		}
		g.expectInForce(t, good.Version, "despite-it")
	}
	g.awaitEvent(t, "DocumentRefused", accessv1.PermissionSnapshotKind)

	g.m.scale(t, system, 1, accessName)
	if mended := g.awaitCurrent(t, accessv1.ModeStrict); mended.Version <= good.Version {
		t.Errorf("the version is %d, after %d", mended.Version, good.Version)
	}
}

// expires leaves the access controllers stopped.
func (g *governed) expires(t *testing.T) {
	g.editPolicy(t, `{"snapshotTTL": "10s"}`)
	first := g.awaitReceipt(t, "a short life", func(r accessv1.PermissionSnapshotReceiptStatus) bool { return time.Until(r.Expires.Time) < time.Minute })
	g.awaitReceipt(t, "a renewal", func(r accessv1.PermissionSnapshotReceiptStatus) bool { return r.Expires.After(first.Expires.Time) })
	g.m.scale(t, system, 0, managerName, accessName)
	// The last that was issued may not have reached the agent.
	time.Sleep(time.Until(g.snapshot(t).Spec.Expires.Time))
	g.awaitReceipt(t, "expired", hasReason(v1alpha1.ConditionReady, accessv1.ReasonExpired))

	service, own := g.permissions(t), g.bearing(t, "web", protocol.Audience)
	answer, err := service.CheckPermission(own, &permissionv1.CheckPermissionRequest{Action: inShop("get", "pods")})
	if contains(t, answer.GetReason(), "expired"); err != nil || answer.GetAllowed() {
		t.Errorf("the answer is %v, %v", answer, err)
	}
	if _, err := service.ListPermissions(own, &permissionv1.ListPermissionsRequest{}); status.Code(err) != codes.FailedPrecondition {
		t.Errorf("a list gives %v", err)
	}
	g.expectDenied(t, "after-expiry")
	g.awaitRight(t, true, web, "get", "pods")

	g.m.scale(t, system, 1, managerName)
	g.awaitEvent(t, "RBACDenied", "Role default/after-expiry")
	g.awaitEvent(t, "SnapshotExpired", "")
}
