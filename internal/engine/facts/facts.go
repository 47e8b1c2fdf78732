// Package facts holds what was seen of a cluster at one moment: plain data,
// with no judgement about what should be.
//
// A machine that does not answer is a fact like any other. Text in these types
// has been scrubbed of secrets; only machine configs and manifests hold any.
package facts

import (
	"net/netip"
	"time"

	"lemnos.dev/lemnos/internal/engine/gate"
	"lemnos.dev/lemnos/internal/engine/manifest"
	"lemnos.dev/lemnos/internal/version"
)

// Facts is one observation of some or all of a cluster.
type Facts struct {
	// Time is when the observation began.
	Time time.Time
	// Sightings holds what answered at each address that was tried. Which of
	// them is which node is decided by identity, in the planner.
	Sightings  map[netip.Addr]*Machine
	Kubernetes Kubernetes
	// Manifests is empty unless they were asked for and could all be read.
	Manifests []manifest.Manifest
	// Proof is zero unless it was asked for.
	Proof Proof
}

// Writable reports whether Kubernetes answers, and etcd is not known to refuse
// writes. The lock and the journal are out of reach otherwise.
func (f *Facts) Writable() bool {
	for _, m := range f.Sightings {
		if len(m.Etcd.Alarms) > 0 {
			return false
		}
	}
	return f.Kubernetes.Reachable
}

// Scope says what an observation must cover.
type Scope struct {
	// Addresses are tried on the Talos API.
	Addresses []netip.Addr
	// Kubernetes, if set, asks for facts from that API.
	Kubernetes *KubernetesScope
	// Manifests asks a control plane among the addresses for its bootstrap
	// manifests, and Kubernetes for each object whose hash is not in Synced.
	Manifests bool
	Synced    map[string]string
	// Probe, if set, asks for a Proof.
	Probe *Probe
}

// KubernetesScope says what to read besides Nodes and control plane pods.
type KubernetesScope struct {
	// Node, if set, is the only Node to read. Worker says that it has no
	// control plane pods to read.
	Node   string
	Worker bool
	// Drain, if set, is the Node whose pods and volumes to read.
	Drain string
	// Budgets asks for the disruption budgets that allow no eviction.
	Budgets bool
	Gates   []gate.Selector
	// Upgrade, if set, asks for the APIs in use that a later minor removes,
	// provided that some API server is of an earlier minor than this.
	Upgrade version.Version

	// Pack, if set, asks what is installed of the pack of that name.
	Pack string

	// Provided asks for the version of a control plane that is hosted or external.
	Provided bool
	// Labels asks what it takes to tell the Nodes that a pool replaces.
	Labels bool

	// Origin asks for the cluster's UID, its root CA and an API server's time.
	Origin bool
	// Heartbeats asks when each kubelet last reported.
	Heartbeats bool
	// Tokens are the IDs of bootstrap tokens to look for.
	Tokens []string
	// Clients, if set, is the Node whose pods with API credentials to read.
	Clients string
}
