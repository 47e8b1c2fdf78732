package install_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// The names come from the API package, which the policies have to agree with.
const (
	tenant   = v1alpha1.TenantNamespacePrefix + "prod"
	managed  = v1alpha1.ManagedByLabel + ": " + v1alpha1.ManagedBy
	owner    = v1alpha1.OwnerNamespaceLabel + ": default"
	approved = v1alpha1.ApprovedAnnotation + `: "true"`
	by       = v1alpha1.ApprovedByAnnotation + ": "
)

// Each of these has one role, in the namespace default.
var (
	viewer     = user{"vera", false}
	editor     = user{"eddie", false}
	approver   = user{"alice", false}
	patcher    = user{"pat", false}
	archivist  = user{"archie", false}
	requester  = user{"rita", false}
	maintainer = user{"max", false}
)

func manifest(apiVersion, kind, namespace, name, metadata, rest string) object {
	return object(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s, %s}, %s}", apiVersion, kind, namespace, name, metadata, rest))
}

func namespace(name, labels string) object {
	return manifest("v1", "Namespace", "", name, "labels: {"+labels+"}", "")
}

func secret(name, labels, rest string) object {
	return manifest("v1", "Secret", "default", name, "labels: {"+labels+"}", rest)
}

func role(namespace, name, rule string) object {
	return manifest("rbac.authorization.k8s.io/v1", "Role", namespace, name, "", "rules: [{"+rule+"}]")
}

func binding(namespace, name, kind, role, user string) object {
	return manifest("rbac.authorization.k8s.io/v1", "RoleBinding", namespace, name, "",
		fmt.Sprintf("roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %s, name: %s}, subjects: [{kind: User, name: %s}]", kind, role, user))
}

// jobParts returns what the manager makes in a tenant namespace, with the Role before its binding.
func jobParts(namespace, name string) []object {
	return []object{
		manifest("v1", "ConfigMap", namespace, name, "", ""),
		manifest("v1", "ServiceAccount", namespace, name, "", ""),
		role(namespace, name, `apiGroups: [""], resources: [configmaps], resourceNames: [run], verbs: [get, update]`),
		binding(namespace, name, "Role", "old", "executor"),
		manifest("batch/v1", "Job", namespace, name, "", "spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}"),
		manifest("kubevirt.io/v1", "VirtualMachine", namespace, name, "", ""),
	}
}

// virtualMachines has as much of KubeVirt's definition as admission sees.
const virtualMachines object = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: virtualmachines.kubevirt.io}, spec: {
  group: kubevirt.io, scope: Namespaced, names: {kind: VirtualMachine, plural: virtualmachines},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`

func record(kind, name, metadata string) object {
	return manifest(v1alpha1.GroupVersion.String(), kind, "default", name, metadata, map[string]string{
		"RunnerConfig": "spec: {cluster: prod, operation: apply, digest: ''}",
		"TalosMachine": "spec: {cluster: prod, node: a, pool: general, role: worker, address: 192.0.2.1}",
		"Roster":       "pools: [{name: general, size: 1}]",
		"DriftSignal":  "spec: {cluster: prod, node: a, aspects: [config], state: Reported, message: a}",
		"ClusterLog":   "revisions: [{number: 1, talosVersion: v1.12.6}]",
	}[kind])
}

func run(name, annotations string) object {
	return record("RunnerConfig", name, "annotations: {"+annotations+"}")
}

func annotate(name, annotations string) request {
	return patch(run(name, ""), "metadata: {annotations: {"+annotations+"}}")
}

// newCluster adds the users, and the objects that attempts change.
func newCluster(t *testing.T, sh shell) *cluster {
	c := connect(t, sh)
	c.create(t, admin, role("default", "patcher", "apiGroups: [lemnos.dev], resources: [runnerconfigs], verbs: [patch]"))
	c.create(t, admin, binding("default", "patcher", "Role", "patcher", patcher.name))
	for u, role := range map[user]string{
		viewer: "view", editor: "lemnos-edit", approver: "lemnos-approver", archivist: "lemnos-backup", requester: "lemnos-requester", maintainer: "lemnos-maintenance",
	} {
		c.create(t, admin, binding("default", role, "ClusterRole", role, u.name))
	}

	c.create(t, admin, virtualMachines)
	c.create(t, manager, namespace(tenant, owner))
	for _, o := range append(jobParts(tenant, "old"), jobParts("default", "old")...) {
		c.create(t, admin, o)
	}
	c.create(t, admin, secret("theirs", "", ""))
	c.create(t, manager, secret("ours", managed, ""))
	for kind := range recordChanges {
		c.create(t, manager, record(kind, "old", "labels: {"+v1alpha1.ClusterLabel+": prod}, finalizers: ["+v1alpha1.Finalizer+"]"))
	}

	c.create(t, manager, run("waiting", ""))
	for name, annotations := range map[string]string{
		"approved": fmt.Sprintf(`%q: "true", %q: "alice"`, v1alpha1.ApprovedAnnotation, v1alpha1.ApprovedByAnnotation),
		"named":    fmt.Sprintf(`%q: "alice"`, v1alpha1.ApprovedByAnnotation),
	} {
		c.create(t, manager, run(name, ""))
		_, runs := run(name, "").in(c.as(approver))
		_, err := runs.Patch(t.Context(), name, types.MergePatchType, []byte(`{"metadata": {"annotations": {`+annotations+`}}}`), metav1.PatchOptions{})
		check(t, err)
	}
	return c
}
