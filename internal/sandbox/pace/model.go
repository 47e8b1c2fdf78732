package pace

import "time"

// What the models of etcd and Kubernetes take. Each is as long as in the real
// programs of the full tier.
const (
	// Latency is the least time that a message takes. Each path has its own, of up
	// to twice as much.
	Latency = 100 * time.Microsecond
	// EtcdElection is the least time that members go without a leader.
	EtcdElection = time.Second
	// EtcdSettled is how long peers must have been connected to count as healthy.
	EtcdSettled = 5 * time.Second
	// EtcdNoLeader is how long a client retries before it reports "no leader".
	EtcdNoLeader = 3300 * time.Millisecond / speedup
	// EtcdRequest bounds a proposal, and a transfer of leadership.
	EtcdRequest = 7 * time.Second
	// APIServerStart is how long an API server takes to open its port.
	APIServerStart = 3 * time.Second
	// APIServerTimeout bounds a request that waits for etcd.
	APIServerTimeout = time.Minute
	// Reconcile is the least time that controllers take to notice a change.
	Reconcile = 50 * time.Millisecond
	// OrphanedPod is how long a pod outlives its Node.
	OrphanedPod = 40 * time.Second
)
