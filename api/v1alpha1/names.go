package v1alpha1

import "strings"

// Labels on what Lemnos creates. Those that cross namespaces stand in for owner references.
const (
	// ManagedByLabel has the value ManagedBy.
	ManagedByLabel = "app.kubernetes.io/managed-by"
	ManagedBy      = "lemnos"
	// ClusterLabel and OwnerNamespaceLabel name the TalosCluster.
	ClusterLabel        = "lemnos.dev/cluster"
	OwnerNamespaceLabel = "lemnos.dev/owner-namespace"
	// RoleLabel and PoolLabel are on a TalosMachine. Both are "controlplane" for a control plane.
	RoleLabel = "lemnos.dev/role"
	PoolLabel = "lemnos.dev/pool"
	// RunLabel names the RunnerConfig that a Job, its pods and its credentials serve.
	RunLabel = "lemnos.dev/run"
	// ScheduleLabel names the schedule that has created a request.
	ScheduleLabel = "lemnos.dev/schedule"
)

// ShardLabel on a TalosCluster names the manager that is to keep it. Without it, that is the main one.
const ShardLabel = "lemnos.dev/shard"

// Annotations that people set.
const (
	// ApprovedAnnotation is set to "true" on a request, or on the RunnerConfig of a
	// spec's edit, that waits for approval.
	ApprovedAnnotation = "lemnos.dev/approved"
	// ApprovedByAnnotation may go with it. Admission holds it to the approver's user name.
	ApprovedByAnnotation = "lemnos.dev/approved-by"
	// CancelAnnotation stops a request or a run at a safe point. Its value says why.
	CancelAnnotation = "lemnos.dev/cancel"
	// EmergencyAnnotation lets a request, or the run of a spec's edit, go ahead
	// outside the cluster's windows. Its value says why, and is logged.
	EmergencyAnnotation = "lemnos.dev/emergency"
	// TakeOverAnnotation on a TalosCluster takes the cluster from whoever manages
	// it, once for each value that it is given.
	TakeOverAnnotation = "lemnos.dev/take-over"
)

// Finalizer holds a TalosCluster until it is released, a request or a RunnerConfig
// until it has stopped, and a Host while it is claimed.
const Finalizer = "lemnos.dev/finalizer"

// Keys in a cluster's Secrets.
const (
	// SecretsKey holds the cluster's secrets, in the format of `talosctl gen secrets`.
	SecretsKey = "secrets.yaml"
	// RotationKey holds the old and the new keys while a rotation lasts.
	RotationKey = "rotating.secrets.yaml"
	// KubeconfigKey is the one that Flux and Cluster API read by default.
	KubeconfigKey  = "value"
	TalosconfigKey = "talosconfig"
)

// TenantNamespacePrefix begins the name of each tenant namespace.
const TenantNamespacePrefix = "lemnos-tenant-"

// TenantNamespace names the namespace of what runs for a cluster.
func TenantNamespace(cluster string) string { return TenantNamespacePrefix + cluster }

// SecretsName names the Secret, beside a TalosCluster, in which Lemnos keeps its secrets.
func SecretsName(cluster string) string { return cluster + "-lemnos-secrets" }

// KubeconfigName names the Secret with a cluster's kubeconfig.
func KubeconfigName(cluster string) string { return cluster + "-kubeconfig" }

// TalosconfigName names the Secret with a cluster's talosconfig.
func TalosconfigName(cluster string) string { return cluster + "-talosconfig" }

// AutoscalerName names the Secret for a cluster's autoscaler.
func AutoscalerName(cluster string) string { return cluster + "-autoscaler" }

// ChildName names the TalosMachine of a node.
func ChildName(cluster, name string) string {
	if strings.HasPrefix(name, cluster+"-") {
		return name
	}
	return cluster + "-" + name
}
