package facts

import (
	"net/netip"
	"time"

	"lemnos.dev/lemnos/internal/version"
)

// Kubernetes is what the cluster's API says.
type Kubernetes struct {
	// Reachable is set when the facts below could be read.
	Reachable bool
	// Problem says why they could not.
	Problem string
	// Nodes are keyed by name.
	Nodes map[string]Node
}

// Node is a Kubernetes Node.
type Node struct {
	Name      string
	Addresses []netip.Addr
	Kubelet   version.Version
	Ready     bool
	// AwaitsCNI is set when the kubelet runs but has no pod network.
	AwaitsCNI bool
	// Message is the kubelet's explanation while the Node is not ready.
	Message string
	// Heartbeat is when the kubelet last posted its status.
	Heartbeat time.Time
	Cordoned  bool
	// StaticPods are the control plane pods that run and are ready here.
	StaticPods []StaticPod
}
