// Package cluster turns a TalosCluster into the model that the engine works
// on: checked, with defaults filled in and settings layered onto each node.
//
// It does no I/O and knows no files. The model does not depend on the order in
// which nodes and pools were written, apart from the field paths that it keeps
// for messages. Callers treat it as read-only, since nodes share its slices.
package cluster

import (
	"net/netip"
	"net/url"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
)

// Role is what a node does in the cluster, in Talos's own words.
type Role string

// The roles.
const (
	ControlPlane Role = "controlplane"
	Worker       Role = "worker"
)

// Cluster is a cluster as it should be.
type Cluster struct {
	Name     string
	Endpoint *url.URL
	// Provider is empty if the control planes are nodes. Provided has no CA until
	// the operator has reached the control plane.
	Provider Provider
	Provided Provided
	// VIP is the zero address if the spec declares none. A patch can add more.
	VIP netip.Addr
	CNI v1alpha1.CNI
	// CNIPack is zero if there is none.
	CNIPack v1alpha1.CNIPack

	// Talos is the cluster's version, which a node can override.
	Talos      version.Version
	Kubernetes version.Version
	Contract   version.Version

	PodSubnets        []netip.Prefix
	ServiceSubnets    []netip.Prefix
	DNSDomain         string
	APIServerCertSANs []string

	// TalosEndpoints are each a host, or a host and port.
	TalosEndpoints []string
	// CAFingerprint is in lower case, and empty if the spec pins no CA.
	CAFingerprint string

	// Nodes holds the control planes and then the workers, each sorted by name.
	Nodes []Node
	// Rollout is for control planes, and PoolRollouts for the workers of each pool.
	Rollout      Rollout
	PoolRollouts map[string]Rollout
	// Backup is zero if the spec has none.
	Backup Backup
	// Allow holds the standing consents, each WHAT or WHAT=NODE.
	Allow []string
	// Pools names the pools of workers, in the order of the spec.
	Pools []string
	// CountedPools names the pools that have replicas instead of nodes.
	CountedPools []string
	// Migrations are in the order of the spec.
	Migrations []Migration
	// Hardening names the HardeningProfiles in use, sorted.
	Hardening []string
	// Patches holds every patch in the spec once, whether or not a node uses it.
	Patches []*Patch
	// Samples stands for the machines of each counted pool, and of counted
	// control planes, so that their configs can be checked. They have no address.
	Samples []Node

	// Declared lists the cluster's own fields that the spec sets, and that have a default.
	Declared        []diag.Path
	AllowScheduling bool

	// Hidden holds the text that must never be shown, besides the cluster's secrets.
	Hidden []string
	// Sealed is set if some value or patch could not be read, so that configs are
	// good only for review. Guessed lists the fields that hold a stand-in for one.
	Sealed  bool
	Guessed []diag.Path
}

// Node returns the node with the given name.
func (c *Cluster) Node(name string) (Node, bool) {
	i := slices.IndexFunc(c.Nodes, func(n Node) bool { return n.Name == name })
	if i < 0 {
		return Node{}, false
	}
	return c.Nodes[i], true
}

// ControlPlanes returns the control plane nodes, sorted by name.
func (c *Cluster) ControlPlanes() []Node {
	n := 0
	for n < len(c.Nodes) && c.Nodes[n].Role == ControlPlane {
		n++
	}
	return c.Nodes[:n:n]
}

// Node is one machine with all its layers of settings applied.
type Node struct {
	Name string
	Role Role
	// Pool is empty on a control plane.
	Pool string
	// Field is where the spec declares the node.
	Field diag.Path
	// Layers are where its settings come from, the outermost first.
	Layers []diag.Path

	Address netip.Addr
	// InitialAddress is the zero address unless it differs from Address.
	InitialAddress netip.Addr
	// UUID and MAC are in lower case, and empty if not declared.
	UUID, MAC string

	// VM is set on the sample of some.
	VM        bool
	Container bool
	Manage    v1alpha1.Manage

	Talos version.Version
	Image Image

	Settings Settings
	// OwnHostname is set if the node's name is not made its hostname.
	OwnHostname bool
	Values      map[string]Value
	// VIPLink is zero unless the spec names the link that carries the VIP.
	VIPLink Link
	// Patches are in the order in which they apply.
	Patches []*Patch
}

// Settings is the shorthand that goes into a machine config before any patch.
type Settings struct {
	// At most one of Disk and DiskSelector is set. A patch may supply either.
	Disk         string
	DiskSelector *v1alpha1.DiskSelector

	Labels, Annotations, Taints map[string]string

	CertSANs    []string
	Nameservers []netip.Addr
	Interfaces  []Interface
	Mirrors     map[string]v1alpha1.RegistryMirror
}

// Patch is the text of a Talos machine config patch. Nodes that use the same
// patch hold the same pointer.
type Patch struct {
	// Field is where the spec declares the patch.
	Field diag.Path
	Content
	Template bool
	// Late patches apply after all the others.
	Late bool
	// Target is zero for the v1alpha1 document.
	Target v1alpha1.PatchTarget
}
