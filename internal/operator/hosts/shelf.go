package hosts

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/operator/env"
)

// Shelf is the inventory as a cluster of Cluster API sees it. Whoever claims from it holds Env.Claiming.
type Shelf struct {
	in  *inventory
	env *env.Env
	// of has the namespace and the name of that cluster.
	of v1alpha1.Claim
}

// NewShelf reads the inventory for a Cluster, which may use the Hosts that are open to the namespace user.
func NewShelf(ctx context.Context, e *env.Env, namespace, cluster, user string) (*Shelf, error) {
	in, err := survey(ctx, e, &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: user}})
	return &Shelf{in, e, v1alpha1.Claim{Namespace: namespace, Cluster: cluster, CAPI: true}}, err
}

// Has reports whether the cluster has claimed a Host.
func (s *Shelf) Has(host *v1alpha1.Host) bool {
	c := host.Status.Claim
	return c != nil && c.CAPI && c.Namespace == s.of.Namespace && c.Cluster == s.of.Cluster
}

// Claimed returns the cluster's Hosts.
func (s *Shelf) Claimed() []*v1alpha1.Host { return s.in.where(s.Has) }

// Unclaimed returns those that it may take, in whatever phase, and that some selector picks.
func (s *Shelf) Unclaimed(selector *metav1.LabelSelector) []*v1alpha1.Host {
	return slices.DeleteFunc(s.in.candidates(v1alpha1.MachineSource{Hosts: &v1alpha1.HostSource{Selector: selector}}), func(host *v1alpha1.Host) bool {
		return len(s.in.where(func(other *v1alpha1.Host) bool { return other.Status.Claim != nil && twins(host, other) })) > 0
	})
}

// Named returns a Host, or nil.
func (s *Shelf) Named(name string) *v1alpha1.Host {
	if found := s.in.where(func(host *v1alpha1.Host) bool { return host.Name == name }); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Claim gives a Host to a machine of a pool or, with none, keeps it for the next. It fails if the Host has changed.
func (s *Shelf) Claim(ctx context.Context, host *v1alpha1.Host, pool, machine string, keptUntil *metav1.Time) error {
	claim := s.of
	claim.Pool, claim.Machine, claim.KeptUntil = pool, machine, keptUntil
	host.Status.Claim = &claim
	s.env.Report(host, &host.Status.Conditions, claimed(host))
	if err := s.env.Client.Status().Update(ctx, host); err != nil {
		return fmt.Errorf("claim the Host %s: %w", host.Name, err)
	}
	return nil
}

// Address returns where a Host answers.
func Address(host *v1alpha1.Host) netip.Addr { return addressOf(host) }

// IsBlank reports whether what answers for a Host is that server, with neither a config nor the data of one.
func IsBlank(host *v1alpha1.Host, m *facts.Machine) bool {
	return isBlank(m) && !m.Identity.Conflicts(identityOf(host))
}

// Smallest returns the least that a namespace could get by a selector, if any such Host has been seen.
func Smallest(ctx context.Context, from client.Reader, namespace string, selector *metav1.LabelSelector) (least v1alpha1.Capacity, known bool, err error) {
	var all v1alpha1.HostList
	if err := from.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return least, false, fmt.Errorf("list the Hosts: %w", err)
	}
	open := (&inventory{all: all.Items}).where(func(host *v1alpha1.Host) bool { return isOpenTo(host, namespace) })
	least = smallest(open, v1alpha1.MachineSource{Hosts: &v1alpha1.HostSource{Selector: selector}})
	return least, least != v1alpha1.Capacity{}, nil
}

// Is reports whether a Host is the server that a request names.
func Is(host *v1alpha1.Host, n v1alpha1.NewNode) bool {
	address, _ := netip.ParseAddr(n.Address) // Admission has checked it.
	identity := identityOf(host)
	return addressOf(host) == address && (n.UUID == "" || strings.EqualFold(n.UUID, identity.UUID)) && (n.MAC == "" || slices.Contains(identity.MACs, strings.ToLower(n.MAC)))
}
