// Package roster decides which counted machines a cluster should have, and reads a
// Roster as the nodes of a spec. It does no I/O, and reads no clock.
package roster

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/version"
)

// ControlPlane is the pool of the control planes.
const ControlPlane = string(cluster.ControlPlane)

// HostsSite is the ID of the inventory of Hosts.
const HostsSite = "hosts"

// Group is a counted pool, or the counted control planes.
type Group struct {
	// Pool has its name, with any template expanded.
	v1alpha1.Pool

	Source v1alpha1.MachineSource
	// Sample has the settings of each of its machines.
	Sample cluster.Node

	// prefix and a number are a machine's name.
	prefix string
}

// Groups lists those of a checked spec, the control planes first.
func Groups(tc *v1alpha1.TalosCluster, c *cluster.Cluster) (groups []Group) {
	for _, sample := range c.Samples {
		cp := tc.Spec.ControlPlane
		g := Group{Pool: v1alpha1.Pool{Name: ControlPlane, Replicas: cp.Replicas, MachineTemplate: cp.MachineTemplate}, Sample: sample, prefix: tc.Name + "-cp-"}
		if sample.Role == cluster.Worker {
			g.Pool, g.prefix = tc.Spec.Workers[slices.Index(c.Pools, sample.Pool)], tc.Name+"-"+sample.Pool+"-"
			g.Name = sample.Pool
		}
		g.Source = g.MachineTemplate.Spec
		groups = append(groups, g)
	}
	return groups
}

// Find returns the group of a pool, or nil.
func Find(groups []Group, pool string) *Group {
	if i := slices.IndexFunc(groups, func(g Group) bool { return g.Name == pool }); i >= 0 {
		return &groups[i]
	}
	return nil
}

// MachineName returns that of its nth machine.
func (g *Group) MachineName(n int) string { return g.prefix + strconv.Itoa(n) }

// Names reports whether a name is that of one of its machines.
func (g *Group) Names(name string) bool { return g.MachineName(number(name)) == name }

func number(name string) int {
	n, _ := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:]) // Names tells a 0 from none.
	return n
}

// Revision changes with what only a new machine can be given. Machines carry it, so it
// must be the same in every release.
func (g *Group) Revision() string {
	source := *g.Source.DeepCopy()
	// An account's images and keys change without its machines.
	if account := source.Account(); account != nil {
		*account = v1alpha1.Account{}
	}
	return digest(struct {
		Source v1alpha1.MachineSource `json:"source"`
		Arch   string                 `json:"arch"`
		Taints map[string]string      `json:"taints,omitempty"`
	}{source, g.Sample.Image.Arch, g.Sample.Settings.Taints})
}

func digest[T any](value T) string {
	text, _ := json.Marshal(value) // These types all marshal.
	return fmt.Sprintf("%.6x", sha256.Sum256(text))
}

// SiteOf returns the ID of the site that a source leads to.
func SiteOf(source v1alpha1.MachineSource) string {
	if !backend.IsVM(source) {
		return HostsSite
	}
	parts := []string{source.Location()}
	if account := source.Account(); account != nil {
		parts = append(parts, account.SecretRef.Name)
	}
	if azure := source.Azure; azure != nil && azure.Account != nil {
		parts = append(parts, azure.Account.Subscription, azure.Account.ResourceGroup)
	}
	return string(source.Backend()) + "-" + digest(parts)
}

// Boots reports whether a machine is a worker that takes its config from its user data.
// A control plane is sent its config, which keeps the CAs' keys out of there.
func Boots(m *v1alpha1.RosterMachine) bool { return m.Site != HostsSite && m.Pool != ControlPlane }

// Replaces reports whether the group is updated by replacement.
func (g *Group) Replaces() bool {
	return g.UpdateStrategy != nil && g.UpdateStrategy.Type == v1alpha1.UpdateReplace
}

// IsOutdated reports whether a new machine would differ from one. None is outdated that
// runs a later Talos than the spec, since replacing it would be a downgrade.
func (g *Group) IsOutdated(m *v1alpha1.RosterMachine) bool {
	if has, err := version.Parse(m.TalosVersion); err == nil {
		if order := has.Compare(g.Sample.Talos); order != 0 {
			return order < 0
		}
	}
	differs := func(has, want string) bool { return cmp.Or(has, want) != cmp.Or(want, has) }
	return differs(m.SchematicID, g.Sample.Image.SchematicID) || differs(m.Revision, g.Revision())
}

// Size returns how many machines it should have.
func (g *Group) Size(r *v1alpha1.Roster) int {
	if g.Replicas != nil {
		return int(*g.Replicas)
	}
	// Its machines may have been found before the pool was applied.
	size := int32(count(r.MachinesOf(g.Name), func(m *v1alpha1.RosterMachine) bool {
		return !m.Discarded && (m.Leaving == "" || m.Leaving == v1alpha1.LeavingPoolDeleted)
	}))
	if pool := r.Pool(g.Name); pool != nil && pool.Autoscaling != nil {
		size = pool.Size
	}
	return int(min(max(size, g.Autoscaling.Min), g.Autoscaling.Max))
}

// Members returns the machines of a pool that are not on their way out.
func Members(r *v1alpha1.Roster, pool string) []*v1alpha1.RosterMachine {
	return slices.DeleteFunc(r.MachinesOf(pool), func(m *v1alpha1.RosterMachine) bool { return m.Leaving != "" || m.Discarded })
}

// Works reports whether a machine's Node was Ready when it was last seen.
func Works(m *v1alpha1.RosterMachine) bool { return m.Worked && m.UnreadySince == nil }

// exists reports whether more than a name stands behind an entry.
func exists(m *v1alpha1.RosterMachine) bool { return m.RequestedAt != nil || m.Joined }

func count(machines []*v1alpha1.RosterMachine, test func(*v1alpha1.RosterMachine) bool) (n int) {
	for _, m := range machines {
		if test(m) {
			n++
		}
	}
	return n
}
