package install_test

import "lemnos.dev/lemnos/api/v1alpha1"

const (
	onlyManager = "Only the Lemnos manager creates"
	notAPerson  = "Have a person set"
)

func managerWrites() []attempt {
	const outside, unlabelled, token = "only namespaces named lemnos-tenant-*", "only Secrets labelled", "may not write service account or bootstrap tokens"
	account := manifest("v1", "Secret", "default", "new", "labels: {"+managed+"}, annotations: {kubernetes.io/service-account.name: old}", "type: kubernetes.io/service-account-token")
	attempts := []attempt{
		{"create another namespace", manager, create(namespace("lemnos-other", "")), outside},
		{"update another namespace", manager, replace(namespace("default", "a: b")), outside},
		{"update a ConfigMap outside", manager, replace(jobParts("default", "old")[0]), outside},
		{"update a ConfigMap inside", manager, replace(jobParts(tenant, "old")[0]), ""},

		{"create its Secret", manager, create(secret("new", managed, "")), ""},
		{"update its Secret", manager, replace(secret("ours", managed, "stringData: {a: b}")), ""},
		{"delete its Secret", manager, remove(secret("ours", "", "")), ""},
		{"create a Secret with no label", manager, create(secret("new", "", "")), unlabelled},
		{"create a Secret for another tool", manager, create(secret("new", v1alpha1.ManagedByLabel+": Helm", "")), unlabelled},
		{"label someone's Secret", manager, replace(secret("theirs", managed, "")), unlabelled},
		{"take the label off", manager, replace(secret("ours", "", "")), unlabelled},
		{"delete someone's Secret", manager, remove(secret("theirs", "", "")), unlabelled},
		{"create a service account token", manager, create(account), token},
		{"create a bootstrap token", manager, create(secret("new", managed, "type: bootstrap.kubernetes.io/token")), token},
		{"others write Secrets", admin, create(account), ""},
	}
	for i := range jobParts("", "") {
		name := string(jobParts("", "")[i])
		attempts = append(attempts,
			attempt{"create inside " + name, manager, create(jobParts(tenant, "new")[i]), ""},
			attempt{"delete inside " + name, manager, remove(jobParts(tenant, "old")[i]), ""},
			attempt{"create outside " + name, manager, create(jobParts("default", "new")[i]), outside},
			attempt{"delete outside " + name, manager, remove(jobParts("default", "old")[i]), outside},
			attempt{"others create " + name, admin, create(jobParts("default", "new")[i]), ""},
		)
	}
	return attempts
}

func tenantNamespaces() []attempt {
	const fixed = "owner-namespace of a tenant namespace cannot change"
	moved := namespace(tenant, v1alpha1.OwnerNamespaceLabel+": other")
	return []attempt{
		{"an admin creates one", admin, create(namespace(tenant+"2", owner)), onlyManager},
		{"the manager creates one", manager, create(namespace(tenant+"2", owner)), ""},
		{"an admin creates another namespace", admin, create(namespace("team", "")), ""},
		{"the manager adds a label", manager, replace(namespace(tenant, owner+", a: b")), ""},
		{"an admin adds a label", admin, replace(namespace(tenant, owner+", a: b")), ""},
		{"an admin deletes one", admin, remove(namespace(tenant, "")), ""},
		{"the manager changes the owner", manager, replace(moved), fixed},
		{"an admin changes the owner", admin, replace(moved), fixed},
		{"an admin removes the owner", admin, replace(namespace(tenant, "")), fixed},
		{"by way of status", admin, replace(moved, "status"), fixed},
		{"by way of finalize", admin, replace(moved, "finalize"), fixed},
	}
}

var recordChanges = map[string]string{
	"RunnerConfig": "spec: {allow: [wipe]}",
	"TalosMachine": "spec: {address: 192.0.2.2}",
	"Roster":       "pools: [{name: general, size: 2}]",
	"DriftSignal":  "spec: {state: Correcting}",
	"ClusterLog":   "revisions: [{number: 2, talosVersion: v1.12.6}]",
}

func records() []attempt {
	collector := user{"system:serviceaccount:kube-system:generic-garbage-collector", false}
	attempts := []attempt{
		{"an admin changes a Roster's machines", admin, patch(record("Roster", "old", ""), "machines: [{name: a, pool: a, site: a}]"), onlyManager},
		{"an admin changes a Roster's sites", admin, patch(record("Roster", "old", ""), "sites: [{id: a, source: {hosts: {}}}]"), onlyManager},
	}
	for kind, change := range recordChanges {
		old := record(kind, "old", "")
		attempts = append(attempts,
			attempt{"an admin creates a " + kind, admin, create(record(kind, "new", "")), onlyManager + " or changes a " + kind},
			attempt{"the manager creates a " + kind, manager, create(record(kind, "new", "")), ""},
			attempt{"an admin changes a " + kind, admin, patch(old, change), onlyManager},
			// The manager's own right on a ClusterLog or a Roster is update, not patch.
			attempt{"the manager changes a " + kind, user{manager.name, true}, patch(old, change), ""},
			attempt{"an admin unlinks a " + kind, admin, patch(old, "metadata: {labels: null}"), onlyManager},
			attempt{"an admin links a " + kind, admin, patch(old, "metadata: {labels: {"+v1alpha1.PoolLabel+": b}}"), onlyManager},
			attempt{"an admin marks a " + kind, admin, patch(old, "metadata: {labels: {a: b}, annotations: {a: b}}"), ""},
			attempt{"the garbage collector frees a " + kind, collector, patch(old, "metadata: {finalizers: null}"), ""},
			attempt{"the garbage collector moves a " + kind, collector, patch(old, "metadata: {ownerReferences: [{apiVersion: v1, kind: Node, name: a, uid: a}]}"), ""},
			attempt{"an admin deletes a " + kind, admin, remove(old), ""},
		)
		if kind != "ClusterLog" && kind != "DriftSignal" && kind != "Roster" {
			const status = "status: {observedGeneration: 7}"
			attempts = append(attempts,
				attempt{"an admin reports on a " + kind, admin, patch(old, status, "status"), onlyManager},
				attempt{"the manager reports on a " + kind, manager, patch(old, status, "status"), ""},
			)
		}
	}
	return attempts
}

func approvals() []attempt {
	const noVerb, notYou = "ClusterRole lemnos-approver", "must be your own user name. Set it to "
	return []attempt{
		{"at creation", manager, create(run("new", approved)), "cannot be created with"},
		{"an approver", approver, annotate("waiting", approved), ""},
		{"an approver, by name", approver, annotate("waiting", approved+", "+by+"alice"), ""},
		{"without the verb", patcher, annotate("waiting", approved), noVerb},
		{"changed without the verb", patcher, annotate("approved", v1alpha1.ApprovedAnnotation+": maybe"), noVerb},
		{"the manager, even with the verb", user{manager.name, true}, annotate("waiting", approved), notAPerson},
		{"Flux", flux, annotate("waiting", approved), notAPerson},
		{"Argo CD", argo, annotate("waiting", approved), notAPerson},
		{"in another's name", approver, annotate("waiting", approved+", "+by+"bob"), notYou + "alice"},
		{"renamed afterwards", approver, annotate("approved", by+"bob"), notYou + "alice"},
		{"named at creation", manager, create(run("new", by+"alice")), notYou},
		{"under a name that was left there", admin, annotate("named", approved), notYou + "root"},
		{"the manager edits an approved run", manager, annotate("approved", "a: b"), ""},
		{"withdrawn", patcher, annotate("approved", v1alpha1.ApprovedAnnotation+": null"), ""},
	}
}
