// Package joining describes what a Talos worker needs of a control plane that does
// not run Talos: a signer, a bootstrap token, some rights, a CNI, and a verdict
// on its kubelet's certificate. It does no I/O.
package joining

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/signer/dir"
)

// Machine is a worker, as far as its certificates go.
type Machine struct {
	Name, NodeName string
	// Pools are two while it moves from one to another.
	Pools []string
	Names []string
	// Addresses are those that it is known to have. Its Talos API is at the first.
	Addresses []netip.Addr
}

// Machines lists, by name, those that a spec, a roster or a journal has. Nothing that
// a machine says of itself counts. The cluster's own admins can write its journal, so
// that only keeps what an earlier directory of the signer has granted.
func Machines(c *cluster.Cluster, r *v1alpha1.Roster, j journal.Journal, earlier map[string][]byte) (all []Machine) {
	byName := map[string]*Machine{}
	note := func(name, pool string, address netip.Addr) *Machine {
		short, _, _ := strings.Cut(name, ".")
		m := cmp.Or(byName[name], &Machine{Name: name, NodeName: short})
		byName[name], m.Pools, m.Names, m.Addresses = m, with(m.Pools, pool), with(m.Names, name, m.NodeName), with(m.Addresses, address)
		return m
	}

	shared := map[string]int{}
	for i := range c.Nodes {
		for _, san := range c.Nodes[i].Settings.CertSANs {
			shared[san]++
		}
	}
	for i := range c.Nodes {
		n := &c.Nodes[i]
		m := note(n.Name, n.Pool, n.Address)
		m.Addresses = with(m.Addresses, n.KnownAddresses()...)
		// A name that several have would let each pose as the others.
		for _, san := range n.Settings.CertSANs {
			if address, err := netip.ParseAddr(san); shared[san] == 1 && err == nil {
				m.Addresses = with(m.Addresses, address)
			} else if shared[san] == 1 {
				m.Names = with(m.Names, san)
			}
		}
	}
	for i := range r.Machines {
		if m := &r.Machines[i]; !m.Discarded && m.State != v1alpha1.MachineGone {
			address, _ := netip.ParseAddr(m.Address) // It is empty at first.
			note(m.Name, m.Pool, address)
		}
	}
	grants, _ := dir.Decode(earlier[dir.Grants]) // At first there are none.
	for name, record := range j.Machines {
		// Its backend may have given a VM's former address to somebody else.
		if m := r.Machine(name); (m == nil || !record.VM) && granted(grants, name, record) {
			note(name, record.Pool, record.Address)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, *byName[name])
	}
	return all
}

func granted(grants dir.GrantFile, name string, record journal.Machine) bool {
	return slices.ContainsFunc(grants.Pools, func(pool dir.Pool) bool {
		return pool.Name == record.Pool && slices.ContainsFunc(pool.Machines, func(m dir.Machine) bool {
			return slices.Index(m.Names, name) == 0 && slices.Contains(m.Addresses, record.Address)
		})
	})
}

// with adds the items that are new, and not zero.
func with[T comparable](list []T, items ...T) []T {
	var zero T
	for _, item := range items {
		if item != zero && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Pools lists those whose tokens work: the spec's, and any that still has a machine.
func Pools(c *cluster.Cluster, machines []Machine) []string {
	pools := slices.Clone(c.Pools)
	for _, m := range machines {
		pools = with(pools, m.Pools...)
	}
	slices.Sort(pools)
	return pools
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedBy}}
}

func kind(apiVersion, name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: name}
}
