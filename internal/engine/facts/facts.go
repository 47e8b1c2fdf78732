// Package facts holds what was seen of a cluster at one moment: plain data,
// with no judgement about what should be.
//
// A machine that does not answer is a fact like any other. Text in these types
// has been scrubbed of secrets; only the machine configs hold any.
package facts

import (
	"net/netip"
	"time"
)

// Facts is one observation of some or all of a cluster.
type Facts struct {
	// Time is when the observation began.
	Time time.Time
	// Sightings holds what answered at each address that was tried. Which of
	// them is which node is decided by identity, in the planner.
	Sightings  map[netip.Addr]*Machine
	Kubernetes Kubernetes
}

// Scope says what an observation must cover.
type Scope struct {
	// Addresses are tried on the Talos API.
	Addresses []netip.Addr
	// Kubernetes asks for the Nodes and the control plane's pods.
	Kubernetes bool
	// Node, if set, limits the Kubernetes facts to the Node of that name.
	Node string
}
