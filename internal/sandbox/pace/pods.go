package pace

import "time"

// What a kubelet takes over the pods that really run. Grace periods and liveness
// probes keep their real length, since the program is no faster than in a cluster.
const (
	// CrashBackOff is the pause before a container's second restart. It doubles up
	// to CrashBackOffLimit, and a run of CrashForgotten starts it afresh.
	CrashBackOff      = 10 * time.Second / speedup
	CrashBackOffLimit = 5 * time.Minute / speedup
	CrashForgotten    = 10 * time.Minute / speedup
	// ReadinessSecond is one second of a readiness probe's delay and period.
	ReadinessSecond = time.Second / speedup
	// VolumeRefresh is how long a mounted Secret or ConfigMap can be out of date.
	VolumeRefresh = 2 * time.Second
	// LeastGrace is the shortest time between SIGTERM and SIGKILL.
	LeastGrace = 2 * time.Second
	// ShutdownGrace is the longest, while the node shuts down.
	ShutdownGrace = 20 * time.Second
	// LogPoll is how often a followed log is read.
	LogPoll = 100 * time.Millisecond
)
