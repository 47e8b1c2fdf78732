// Package pace is the table of every delay in a simulated host.
//
// Long waits are a fifth of what Talos and Kubernetes take, so a test is quick
// but can still catch a learner or a stale health check. Short race windows
// keep their real length.
package pace

import "time"

const speedup = 5

// Waits that are shortened in proportion.
const (
	// EtcdFirstCheck, EtcdCheckPeriod and EtcdCheckTimeout drive etcd's health check.
	EtcdFirstCheck   = 5 * time.Second / speedup
	EtcdCheckPeriod  = 20 * time.Second / speedup
	EtcdCheckTimeout = 15 * time.Second / speedup
	// EtcdJoinRetry separates attempts to join, each bounded by EtcdAttempt.
	EtcdJoinRetry = 3 * time.Second / speedup
	EtcdAttempt   = 30 * time.Second / speedup
	// EtcdPromote separates a learner's attempts to become a voter, which end
	// after EtcdPromoteTimeout.
	EtcdPromote        = 15 * time.Second / speedup
	EtcdPromoteTimeout = 10 * time.Minute / speedup
	// EtcdMemberWait bounds the wait for a healthy local member.
	EtcdMemberWait = 3 * time.Minute / speedup
	// EtcdLeaveRetry and EtcdLeaveTimeout pace leaving an unhealthy cluster.
	EtcdLeaveRetry   = 10 * time.Second / speedup
	EtcdLeaveTimeout = 5 * time.Minute / speedup
	// ServiceRestart is the pause before a crashed service starts again.
	ServiceRestart = 5 * time.Second / speedup
	// VIPLease is how long a silent holder keeps the VIP.
	VIPLease = time.Minute / speedup
	// TrustdAttempt bounds a worker's request for a certificate.
	TrustdAttempt = 10 * time.Second / speedup
	// ProxyBackoff caps apid's pause before it dials a node again.
	ProxyBackoff = 15 * time.Second / speedup
	// ProxyConnect bounds one such dial.
	ProxyConnect = 20 * time.Second / speedup
	// NoRoute is how long a dial looks for a machine that is not there.
	NoRoute = 3 * time.Second / speedup
	// CordonTimeout, DrainRetry and DrainTimeout pace Talos's own drain.
	CordonTimeout = time.Minute / speedup
	DrainRetry    = 5 * time.Second / speedup
	DrainTimeout  = 5 * time.Minute / speedup
	// Heartbeat is how often a kubelet renews its Lease.
	Heartbeat = 10 * time.Second / speedup
	// ServingWait is how long a kubelet waits for a serving certificate before it asks
	// again, and ServingRetry how long after a refusal.
	ServingWait  = 15 * time.Minute / speedup
	ServingRetry = 32 * time.Second / speedup
	// Retry is the pause of the controllers that have no schedule of their own.
	Retry = 2500 * time.Millisecond / speedup
)

// Windows and bounds that are not shortened in proportion.
const (
	// ServiceStart is how long apid answers before EPHEMERAL is mounted and the
	// other services exist.
	ServiceStart = 400 * time.Millisecond
	// EtcdStart is how long etcd takes to write its first data. A repeated
	// Bootstrap succeeds until then.
	EtcdStart = 400 * time.Millisecond
	// EtcdNotice is how long a waiting control plane takes to notice a cluster.
	// A second Bootstrap succeeds on it until then.
	EtcdNotice = 1500 * time.Millisecond
	// LastWords is how long an API that is going away still answers.
	LastWords = 300 * time.Millisecond
	// Discovery is the least time that a machine takes to hear of another.
	Discovery = 10 * time.Millisecond
	// AlarmNotice is how long a control plane takes to notice that etcd is corrupt.
	AlarmNotice = 100 * time.Millisecond
	// EtcdFault is how long a fault waits for etcd to have quorum.
	EtcdFault = 30 * time.Second
	// Install is how long the installer runs.
	Install = time.Second
	// MirrorLag is how long a mirror pod outlives the static pod it shows.
	MirrorLag = 5 * time.Second
	// NodeGrace is how long a silent Node stays Ready. A fifth of the real 50
	// seconds would make Nodes flap on a busy computer.
	NodeGrace = 20 * time.Second
	// KubeRequest bounds one exchange with an API server.
	KubeRequest = 10 * time.Second
	// CertificateLifetime and CertificateRenewal apply to apid and trustd.
	CertificateLifetime = 24 * time.Hour
	CertificateRenewal  = 12 * time.Hour
)
