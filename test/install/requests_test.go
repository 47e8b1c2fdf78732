package install_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/api/v1alpha1"
)

const (
	emergency     = v1alpha1.EmergencyAnnotation + ": "
	scheduleLabel = "labels: {" + v1alpha1.ScheduleLabel + ": nightly}"
	scheduleRef   = "apiVersion: lemnos.dev/v1alpha1, kind: TalosEtcdBackupSchedule, name: nightly, uid: "
)

var bundlePlan = "format: 1, plannedAt: '2027-01-01T00:00:00Z', basis: 'sha256:" + strings.Repeat("0", 64) + "', steps: [{id: a, action: a, cost: none}], "

// leastSpecs has what a kind needs besides its cluster.
var leastSpecs = map[string]string{
	"UpgradePolicy":     "talosVersion: v1.12.7",
	"EtcdMaintenance":   "operation: backup",
	"NodeMaintenance":   "operation: patch, patches: [{inline: a}]",
	"NodeOperation":     "operation: reboot, nodes: [a]",
	"PKIRotation":       "rotate: talos-ca",
	"MaintenanceBundle": bundlePlan + "operation: defrag",
}

func requestKinds() (kinds []string) {
	for _, r := range v1alpha1.Requests() {
		kinds = append(kinds, v1alpha1.KindOf(r))
	}
	return kinds
}

func forProd(kind, name, metadata, spec string) object {
	return manifest(v1alpha1.APIVersion, kind, "default", name, metadata, "spec: {cluster: prod, "+spec+"}")
}

func asking(kind, name, metadata string) object {
	return forProd(kind, name, metadata, leastSpecs[kind])
}

func mark(kind, name, annotations string) request {
	return patch(asking(kind, name, ""), "metadata: {annotations: {"+annotations+"}}")
}

// addRequests adds requests of each kind, named for their state.
func addRequests(t *testing.T, c *cluster) {
	write := func(as user, o object, change string, subresource ...string) {
		u, resource := o.in(c.as(as))
		_, err := resource.Patch(t.Context(), u.GetName(), types.MergePatchType, []byte(change), metav1.PatchOptions{}, subresource...)
		check(t, err)
	}
	for _, kind := range requestKinds() {
		c.create(t, requester, asking(kind, "fresh", ""))
		for name, reason := range map[string]string{"queued": v1alpha1.ReasonQueued, "waiting": v1alpha1.ReasonAwaitingApproval, "marked": v1alpha1.ReasonAwaitingApproval} {
			c.create(t, requester, asking(kind, name, ""))
			write(manager, asking(kind, name, ""), fmt.Sprintf(
				`{"status": {"conditions": [{"type": "Ready", "status": "False", "reason": %q, "message": "", "lastTransitionTime": "2027-01-01T00:00:00Z"}]}}`, reason), "status")
		}
		write(admin, asking(kind, "marked", ""), fmt.Sprintf(`{"metadata": {"annotations": {%q: "true", %q: "root", %q: "fire"}}}`,
			v1alpha1.ApprovedAnnotation, v1alpha1.ApprovedByAnnotation, v1alpha1.EmergencyAnnotation))
	}

	// The owner is real, or the garbage collector would take its requests.
	schedule := forProd("TalosEtcdBackupSchedule", "nightly", "", "interval: 24h")
	c.create(t, archivist, schedule)
	_, schedules := schedule.in(c.as(archivist))
	made, err := schedules.Get(t.Context(), "nightly", metav1.GetOptions{})
	check(t, err)
	ref := "ownerReferences: [{" + scheduleRef + string(made.GetUID())
	for name, metadata := range map[string]string{
		"scheduled": scheduleLabel + ", " + ref + ", controller: true}]", "labelled": scheduleLabel,
		"controlled": ref + ", controller: true}]", "owned": scheduleLabel + ", " + ref + "}]",
	} {
		c.create(t, manager, asking("EtcdMaintenance", name, metadata))
	}

	c.create(t, admin, role("default", "resets", "apiGroups: [lemnos.dev], resources: [clusterresets], verbs: [approve]"))
	c.create(t, admin, binding("default", "resets", "Role", "resets", "rob"))
	c.create(t, admin, binding("default", "rob", "ClusterRole", "lemnos-requester", "rob"))
	c.create(t, admin, binding("kube-public", "elsewhere", "ClusterRole", "lemnos-maintenance", requester.name))
}

func requestApprovals() (attempts []attempt) {
	const noVerb, notWaiting = "takes the verb approve on", "is not waiting for approval"
	for _, kind := range requestKinds() {
		onlyResets := noVerb
		if kind == "ClusterReset" {
			onlyResets = ""
		}
		attempts = append(attempts,
			attempt{kind + " copied from an approved one", admin, create(asking(kind, "new", "annotations: {"+approved+"}")), "cannot be created with"},
			attempt{kind + " by an approver", approver, mark(kind, "waiting", approved+", "+by+"alice"), ""},
			attempt{kind + " in another's name", approver, mark(kind, "waiting", approved+", "+by+"bob"), "your own user name"},
			attempt{kind + " with no status", approver, mark(kind, "fresh", approved), notWaiting},
			attempt{kind + " in the queue", approver, mark(kind, "queued", approved), notWaiting},
			attempt{kind + " by its requester", requester, mark(kind, "waiting", approved), noVerb},
			attempt{kind + " by a maintainer", maintainer, mark(kind, "waiting", approved), noVerb},
			attempt{kind + " by an approver of resets", user{"rob", false}, mark(kind, "waiting", approved), onlyResets},
			attempt{kind + " by the manager", user{manager.name, true}, mark(kind, "waiting", approved), notAPerson},
			attempt{kind + " by Flux", flux, mark(kind, "waiting", approved), notAPerson},
			attempt{kind + " withdrawn by the manager", manager, mark(kind, "marked", v1alpha1.ApprovedAnnotation+": null, "+by+"null"), ""},
			attempt{kind + " held by the manager", manager, patch(asking(kind, "marked", ""), "metadata: {finalizers: ["+v1alpha1.Finalizer+"]}"), ""},
		)
	}
	return attempts
}

func emergencies() []attempt {
	const noVerb, noReason = "takes the verb override", "must say why"
	attempts := []attempt{
		{"a run, by an approver", approver, annotate("waiting", emergency+"fire"), noVerb},
		{"a run, by a maintainer", maintainer, annotate("waiting", emergency+"fire"), ""},
		{"a new run, by the manager", user{manager.name, true}, create(run("new", emergency+"fire")), notAPerson},
	}
	for _, kind := range requestKinds() {
		urgent := asking(kind, "new", "annotations: {"+emergency+"fire}")
		attempts = append(attempts,
			attempt{kind + " at creation", admin, create(urgent), ""},
			attempt{kind + " at creation, with the verb in another namespace", requester, create(urgent), noVerb},
			attempt{kind + " later", maintainer, mark(kind, "queued", emergency+"fire"), ""},
			attempt{kind + " later, without the verb", requester, mark(kind, "queued", emergency+"fire"), noVerb},
			attempt{kind + " reworded without the verb", requester, mark(kind, "marked", emergency+"flood"), noVerb},
			attempt{kind + " empty", maintainer, mark(kind, "queued", emergency+"''"), noReason},
			attempt{kind + " blank", maintainer, mark(kind, "queued", emergency+"' '"), noReason},
			attempt{kind + " by the manager", user{manager.name, true}, mark(kind, "queued", emergency+"fire"), notAPerson},
			attempt{kind + " withdrawn", requester, mark(kind, "marked", emergency+"null"), ""},
		)
	}
	return attempts
}

func requestWrites() (attempts []attempt) {
	const succeeded = "status: {phase: Succeeded}"
	for _, kind := range requestKinds() {
		ofBackup, ofManager := "cannot create resource", "may request only backups"
		if kind == "EtcdMaintenance" || kind == "TalosMachineConfigBackup" {
			ofBackup, ofManager = "", ""
		}
		fresh, another := asking(kind, "fresh", ""), asking(kind, "new", "")
		attempts = append(attempts,
			attempt{"an admin reports on a " + kind, admin, patch(fresh, succeeded, "status"), "Only the Lemnos manager writes the status"},
			attempt{"the manager reports on a " + kind, manager, patch(fresh, succeeded, "status"), ""},
			attempt{"an admin edits a " + kind, admin, patch(fresh, "spec: {cluster: dev}"), "spec cannot change"},
			attempt{"an admin applies a " + kind + " again", admin, patch(fresh, "spec: {cluster: prod, "+leastSpecs[kind]+"}"), ""},
			attempt{"one who may back up creates a " + kind, archivist, create(another), ofBackup},
			attempt{"an approver creates a " + kind, approver, create(another), "cannot create resource"},
			attempt{"the manager creates a " + kind, user{manager.name, true}, create(another), ofManager},
			attempt{"the manager deletes a user's " + kind, user{manager.name, true}, remove(fresh), "only requests that a schedule made"},
			attempt{"a requester cancels a " + kind, requester, mark(kind, "queued", v1alpha1.CancelAnnotation+": oops"), ""},
			attempt{"a requester deletes a " + kind, requester, remove(fresh), ""},
		)
	}
	return attempts
}

func scheduledRequests() []attempt {
	const (
		em, owners        = "EtcdMaintenance", "ownerReferences: [{" + scheduleRef + "a, controller: true}]"
		notMade, notYours = "only requests that a schedule made", "Only the Lemnos manager gives"
	)
	scheduled := asking(em, "scheduled", "")
	attempts := []attempt{
		{"the manager asks for a restore", manager, create(forProd(em, "new", scheduleLabel+", "+owners, "operation: restore")), "only backups"},
		{"the manager asks for a defragmentation", manager, create(forProd(em, "new", "", "operation: defrag")), "only backups"},
		{"the manager backs up configs", manager, create(asking("TalosMachineConfigBackup", "new", scheduleLabel+", "+owners)), ""},
		{"the manager prunes", manager, remove(scheduled), ""},
		{"with only the label", manager, remove(asking(em, "labelled", "")), notMade},
		{"with only the controller", manager, remove(asking(em, "controlled", "")), notMade},
		{"with an owner that is no controller", manager, remove(asking(em, "owned", "")), notMade},
		{"the manager adopts a user's", manager, patch(asking(em, "fresh", ""), "metadata: {"+scheduleLabel+", "+owners+"}"), notYours},
		{"an admin changes the label", admin, patch(scheduled, "metadata: {labels: {"+v1alpha1.ScheduleLabel+": weekly}}"), notYours},
		{"an admin changes the owner", admin, patch(scheduled, "metadata: {"+owners+"}"), notYours},
		{"a user cancels one", archivist, mark(em, "scheduled", v1alpha1.CancelAnnotation+": oops"), ""},
		{"the garbage collector orphans one", admin, patch(scheduled, "metadata: {ownerReferences: null}"), ""},
	}
	for _, kind := range requestKinds() {
		attempts = append(attempts,
			attempt{kind + " created with the label", admin, create(asking(kind, "new", scheduleLabel)), notYours},
			attempt{kind + " created with the owner", admin, create(asking(kind, "new", owners)), notYours},
			attempt{kind + " given the label", admin, patch(asking(kind, "fresh", ""), "metadata: {"+scheduleLabel+"}"), notYours},
			attempt{kind + " given the owner", admin, patch(asking(kind, "fresh", ""), "metadata: {"+owners+"}"), notYours},
			attempt{kind + " with another owner", admin, create(asking(kind, "new", "labels: {a: b}, ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: a}]")), ""},
		)
	}
	return attempts
}
