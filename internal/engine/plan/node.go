package plan

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// node joins what the spec, the journal and the facts say about one name.
type node struct {
	cluster.Node

	// declared is false for an owned machine that has left the spec.
	declared bool
	owned    bool
	record   journal.Machine
	// machine is never nil. It is Unreachable unless the right one answered.
	machine *facts.Machine
	// stranger says why what answered is not taken for this node.
	stranger *Blocker
	// former is the name under which the journal knows this machine, if that
	// has left the spec; record is then that name's. Renamed marks the other.
	former  string
	renamed bool
	// rekeyed is the config that the step of a rotation is to deliver.
	rekeyed *machineconfig.Config
}

func (n *node) controlPlane() bool { return n.Role == cluster.ControlPlane }
func (n *node) configured() bool   { return n.machine.State == facts.Configured }
func (n *node) waitsForConfig() bool {
	return n.machine.State == facts.Maintenance
}
func (n *node) managed() bool   { return n.Manage != v1alpha1.ManageNone }
func (n *node) container() bool { return n.Container || n.machine.System.Container() }

// nodeName is the name of the node's Node in Kubernetes.
func (n *node) nodeName() string {
	short, _, _ := strings.Cut(n.Name, ".")
	return cmp.Or(n.machine.NodeName, n.record.NodeName, short)
}

// locate finds a node's machine among those that answered.
func (v *view) locate(name string) *node {
	n := &node{}
	n.record, n.owned = v.journal.Machines[name]
	_, n.declared = v.declared[name]
	n.Node = v.lookUp(name, v.journal)
	home := v.facts.Sightings[n.Address]
	if home == nil {
		home = &facts.Machine{Address: n.Address, State: facts.Unreachable, Problem: "not looked at"}
	}

	// A machine that has proved its membership outranks one that proves nothing.
	for _, state := range []facts.State{facts.Configured, facts.Maintenance} {
		for _, address := range n.candidates(state) {
			m := v.facts.Sightings[address]
			if m == nil || m.State != state {
				continue
			}
			if stranger := v.identify(n, m); stranger == nil {
				n.machine, n.stranger = m, nil
				return v.checkHome(n, home)
			} else if n.stranger == nil && v.minds(n, m) {
				n.stranger = stranger
			}
		}
	}

	n.machine = &facts.Machine{Address: n.Address, State: facts.Unreachable, Problem: home.Problem}
	if home.State == facts.Foreign {
		n.machine = home
	} else if home.State != facts.Unreachable {
		n.machine.Problem = "another machine answers at its address"
	}
	return n
}

// candidates lists where to look for a node in some state, best first.
func (n *node) candidates(state facts.State) []netip.Addr {
	if state == facts.Maintenance {
		return []netip.Addr{n.InitialAddress, n.Address, n.record.Address}
	}
	return []netip.Addr{n.Address, n.record.Address, n.InitialAddress}
}

// identify returns why a machine is not this node's, or nil if it is.
func (v *view) identify(n *node, m *facts.Machine) *Blocker {
	wrong := func(expected string) *Blocker {
		return block(ReasonWrongMachine, n.Name, "The machine at %s has %s, but %s.", m.Address, m.Identity, expected)
	}

	// The spec's word settles it, which is how a machine is replaced on purpose.
	switch {
	// It has the cluster's CA, and such credentials can only take a snapshot.
	case m.EtcdOnly:
		return nil
	case n.UUID != "" && n.UUID != m.Identity.UUID:
		return wrong("the spec says UUID " + n.UUID).fix("Correct the node's address or its uuid.")
	case n.MAC != "" && !slices.Contains(m.Identity.MACs, n.MAC):
		return wrong("the spec says MAC " + n.MAC).fix("Correct the node's address or its mac.")
	case n.UUID != "" || n.MAC != "":
		return nil
	}

	known := n.record.Identity
	if m.State == facts.Maintenance && v.options.allows(AllowNewCluster, "") && !n.record.Pending.Open() && !v.seesCluster() {
		return nil
	}
	// What is restored onto may well be new hardware, and the plan says so. At a
	// boot-time address it may as well be a spare, while the node is only off.
	if m.State == facts.Maintenance && v.restores() && m.Address == n.Address {
		return nil
	}
	if known.Conflicts(m.Identity) {
		return wrong("this node was "+known.String()).
			fix("If it is a new machine, run `lemnos node replace %[1]s`. If it is the old one with a new UUID, run `lemnos node forget %[1]s`.", n.Name)
	}
	// A boot-time address goes to whoever asks next, members of the cluster included.
	if m.State == facts.Configured && m.Address != n.Address && !known.Same(m.Identity) && m.Hostname != n.Name {
		return wrong("it is the node " + m.Hostname).fix("Correct the node's initialAddress.")
	}
	return nil
}

// seesCluster reports whether anything that was observed shows a live cluster.
func (v *view) seesCluster() bool {
	for _, m := range v.facts.Sightings {
		if m.Etcd.Data == facts.DataPresent {
			return true
		}
	}
	return v.facts.Kubernetes.Reachable
}

// minds reports whether a stranger at one of a node's addresses is a problem.
// One at an address that the node has left is not.
func (v *view) minds(n *node, stranger *facts.Machine) bool {
	return stranger.Address == n.Address && (!n.InitialAddress.IsValid() || n.owned) ||
		stranger.Address == n.InitialAddress && !n.owned
}

// checkHome blocks a node whose config would move it onto another machine.
func (v *view) checkHome(n *node, home *facts.Machine) *node {
	taken := home != n.machine && home.State != facts.Unreachable && !home.Identity.Same(n.machine.Identity)
	if taken && n.declared {
		n.stranger = block(ReasonAddressTaken, n.Name, "It is at %s, and another machine answers at its address %s.", n.machine.Address, n.Address).
			fix("Free that address, or give the node another.")
	}
	return n
}

// markDuplicates blocks nodes that are one machine under two names.
func (v *view) markDuplicates() {
	byPart := map[string]*node{}
	for _, n := range v.nodes {
		if !n.declared {
			continue
		}
		id := n.machine.Identity
		for _, part := range append([]string{id.UUID, id.NodeID}, id.MACs...) {
			other := byPart[part]
			if part != "" && other == nil {
				byPart[part] = n
			} else if other != nil && id.Same(other.machine.Identity) {
				duplicate := func(a, b *node) *Blocker {
					return block(ReasonDuplicateMachine, a.Name, "It is the same machine (%s) as %s.", id, b.Name).
						fix("Declare each machine once.")
				}
				n.stranger, other.stranger = duplicate(n, other), duplicate(other, n)
			}
		}
	}
}

// absence returns the blocker for a node whose machine cannot be worked on.
func (n *node) absence() *Blocker {
	switch {
	case n.stranger != nil:
		return n.stranger
	case n.machine.State == facts.Foreign:
		return block(ReasonOtherSecrets, n.Name, "A machine of another cluster answers at %s.", n.Address).fix("Run this again.")
	case n.machine.State != facts.Unreachable:
		return nil
	}
	where := n.Address.String()
	if n.InitialAddress.IsValid() && !n.record.Joined {
		where += " or " + n.InitialAddress.String()
	}
	return block(ReasonUnreachable, n.Name, "It does not answer at %s: %s.", where, n.machine.Problem).
		fix("Check its power and network. It may also be booting, or be a worker that cannot reach a control plane.")
}

// markRenamed finds the owned machines that the spec now calls otherwise.
func (v *view) markRenamed() {
	for _, n := range v.nodes {
		if !n.declared || n.owned || !n.configured() || v.delegates() {
			continue
		}
		for name, record := range v.journal.Machines {
			if _, declared := v.declared[name]; !declared && record.Identity.Same(n.machine.Identity) {
				n.former, n.record = name, record
				if old := v.node(name); old != nil {
					old.renamed = true
				}
			}
		}
	}
}

// joined reports whether a node has been part of the cluster.
func (v *view) joined(n *node) bool {
	if formed := v.etcd.exists || v.partial && v.journal.Formed; !formed || n.waitsForConfig() {
		return false
	}
	if n.owned {
		return n.record.Joined
	}
	_, registered := v.facts.Kubernetes.Nodes[n.nodeName()]
	return registered || !v.facts.Kubernetes.Reachable
}
