package facts

import (
	"net/netip"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/engine/gate"
	"lemnos.dev/lemnos/internal/version"
)

// Kubernetes is what the cluster's API says.
type Kubernetes struct {
	// Reachable is set when all that was asked for could be read.
	Reachable bool
	// Problem says why it could not.
	Problem string
	// Nodes are keyed by name.
	Nodes map[string]Node
	// Revision is etcd's, as of the list of Nodes.
	Revision int64
	// APIServer is the oldest of a hosted or an external control plane.
	APIServer version.Version

	// Pods and Volumes are those of the Node to drain. Pods leaves out those
	// that stay through a drain, and Volumes what only they have attached.
	Pods    []Pod
	Volumes []string

	Budgets     []Budget
	Gates       map[gate.Selector]Selection
	RemovedAPIs []RemovedAPI

	// Pack is the digest of the one that was asked about, if all of it is installed.
	Pack string

	// UID is that of the Namespace kube-system, which lasts as long as etcd's data.
	UID string
	// RootCA is the PEM bundle that new pods are given, if one is published.
	RootCA string
	// Time is an API server's, in whole seconds.
	Time time.Time
	// Tokens are the bootstrap tokens that were looked for and exist.
	Tokens []string
	// Clients are the pods of one Node that hold a service account token.
	Clients []Client
}

// Node is a Kubernetes Node.
type Node struct {
	Name      string
	Addresses []netip.Addr
	Kubelet   version.Version
	// ProviderID is empty until somebody has set it. Uninitialized is set while
	// the Node waits for a cloud controller manager to do so.
	ProviderID    string
	Uninitialized bool
	// Condemned is set once cluster-autoscaler keeps new pods off it.
	Condemned bool
	// BootID is the boot that the kubelet last reported from.
	BootID string
	Ready  bool
	// AwaitsCNI is set when the kubelet runs but has no pod network.
	AwaitsCNI bool
	// Silent is set when the kubelet has stopped reporting.
	Silent bool
	// Heartbeat is when it last did, by its own clock, if that was asked for.
	Heartbeat time.Time
	// Message is the kubelet's explanation while the Node is not ready.
	Message string
	// Conditions lists those that are true.
	Conditions []string
	Cordoned   bool
	// CordonedFor is why Lemnos cordoned the Node, and empty if it did not.
	CordonedFor Purpose
	// StaticPods are the control plane pods that run and are ready here.
	StaticPods []StaticPod

	// Labels, Talos and Machine are set only if they were asked for. Talos says that the
	// Node runs it, and Machine is the name of the Cluster API Machine that it claims to be.
	Labels  map[string]string
	Talos   bool
	Machine string
}

// Purpose is why Lemnos cordons a Node.
type Purpose string

// The purposes of a cordon.
const (
	// ForRollout is lifted when the step is done.
	ForRollout Purpose = "rollout"
	// ForRequest stays until somebody asks for it to be lifted.
	ForRequest Purpose = "request"
	// ForMigration stays for as long as the Node does.
	ForMigration Purpose = "migration"
)

// Pod is a pod that a drain must move.
type Pod struct {
	Namespace, Name, UID string
	Terminating          bool
	// Returns is set when the pod tolerates a cordon, so that its replacement
	// may be put on the same Node.
	Returns bool
}

// String returns namespace/name.
func (p Pod) String() string { return p.Namespace + "/" + p.Name }

// Client is a pod that holds credentials for the Kubernetes API.
type Client struct {
	Pod

	Created time.Time
	Ready   bool
	// Controller is the kind of what would replace the pod, and empty if nothing would.
	Controller string
}

// Budget is a disruption budget that allows no eviction now.
type Budget struct {
	// Name includes the namespace.
	Name string
	// Pods lists, by Node, the namespace/name of each pod that it protects.
	Pods map[string][]string
}

// Selection is the objects of a gate.
type Selection struct {
	Objects []unstructured.Unstructured
	// Problem says why they could not be listed.
	Problem string
}

// RemovedAPI is a deprecated API that some client has asked an API server for
// since that server started.
type RemovedAPI struct {
	// Name is resource.version.group.
	Name string
	In   version.Version
}
