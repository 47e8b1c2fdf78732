package hosts

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/roster"
	"lemnos.dev/lemnos/internal/secrets"
)

// Backend lends Hosts to one cluster. Create claims one, and Delete releases it as it
// is: installing and wiping are the engine's. A server that already is the machine comes
// first, which is how a rebuilt management cluster finds its machines again.
type Backend struct {
	*env.Env

	Cluster  *v1alpha1.TalosCluster
	Groups   []roster.Group
	Secrets  *secrets.Bundle
	Endpoint *url.URL
	Journal  journal.Journal

	// adopted is set once the unclaimed Hosts have been asked, and silent names one that has not answered.
	adopted bool
	silent  string
}

// shortage is backend.ErrNoCapacity in the inventory's own words.
type shortage string

func (s shortage) Error() string { return string(s) }
func (shortage) Unwrap() error   { return backend.ErrNoCapacity }

// known reports whether the journal tells which machines the cluster has.
func (b *Backend) known() bool { return b.Journal.Cluster != "" }

// complete reports whether it tells of them all. An import may have met only some.
func (b *Backend) complete() bool {
	return b.known() && (b.Cluster.Spec.Mode != v1alpha1.ModeImport || b.Cluster.Status.Adopted)
}

// with gives do the inventory, once the cluster's own servers in it are claimed.
func (b *Backend) with(ctx context.Context, do func(*inventory, *engine.Sight) error) error {
	sight, err := engine.NewSight(b.Secrets)
	if err != nil {
		return err
	}
	b.Claiming.Lock()
	defer b.Claiming.Unlock()
	in, err := survey(ctx, b.Env, b.Cluster)
	if err == nil && !b.adopted {
		err = b.adopt(ctx, in, sight)
	}
	if err != nil {
		return err
	}
	b.adopted = true
	return do(in, sight)
}

// List implements backend.Backend.
func (b *Backend) List(ctx context.Context) (machines []backend.Machine, err error) {
	err = b.with(ctx, func(in *inventory, _ *engine.Sight) error {
		for _, host := range in.claimed() {
			machines = append(machines, machineOf(host))
		}
		return nil
	})
	return machines, err
}

// Get implements backend.Backend.
func (b *Backend) Get(ctx context.Context, name string) (backend.Machine, error) {
	in, err := survey(ctx, b.Env, b.Cluster)
	if err != nil {
		return backend.Machine{}, err
	}
	if host := in.holding(name); host != nil {
		return machineOf(host), nil
	}
	return backend.Machine{}, backend.ErrNotFound
}

// Create implements backend.Backend.
func (b *Backend) Create(ctx context.Context, spec backend.Spec) (m backend.Machine, err error) {
	err = b.with(ctx, func(in *inventory, sight *engine.Sight) (err error) {
		host := in.holding(spec.Name)
		if host == nil {
			if host, err = b.choose(ctx, in, sight, spec); err == nil {
				err = b.claim(ctx, host, spec.Name, spec.Marks)
			}
		}
		if err == nil {
			m = machineOf(host)
		}
		return err
	})
	return m, err
}

// Delete implements backend.Backend.
func (b *Backend) Delete(ctx context.Context, name string) error {
	in, err := survey(ctx, b.Env, b.Cluster)
	if err != nil {
		return err
	}
	if host := in.holding(name); host != nil {
		host.Status.Claim, host.Status.Phase = nil, ""
		if err := b.Client.Status().Update(ctx, host); err != nil {
			return fmt.Errorf("release the Host %s: %w", host.Name, err)
		}
	}
	return nil
}

// Capacity implements backend.Backend, with the smallest Host that the source selects.
func (b *Backend) Capacity(ctx context.Context, source v1alpha1.MachineSource) (v1alpha1.Capacity, error) {
	in, err := survey(ctx, b.Env, b.Cluster)
	if err != nil {
		return v1alpha1.Capacity{}, err
	}
	least := smallest(slices.Concat(in.candidates(source), in.claimed()), source)
	if least == (v1alpha1.Capacity{}) {
		return least, shortage("no Host that has been seen matches its selector")
	}
	return least, nil
}

// adopt claims the servers that prove to be the cluster's machines.
func (b *Backend) adopt(ctx context.Context, in *inventory, sight *engine.Sight) error {
	lost := map[netip.Addr]string{}
	for name, record := range b.Journal.Machines {
		if g := b.groupOf(name); g != nil && !record.VM && in.holding(name) == nil {
			lost[record.Address] = name
		}
	}
	if b.complete() && len(lost) == 0 {
		return nil
	}
	hosts := slices.DeleteFunc(in.candidates(sourcesOf(b.Groups)...), func(h *v1alpha1.Host) bool { return h.Status.Phase == v1alpha1.HostAvailable })
	for i, m := range sight.Look(ctx, addressesOf(hosts)...) {
		name := lost[m.Address]
		if m.State == facts.Configured && b.groupOf(m.Hostname) != nil {
			name = m.Hostname
		}
		switch g := b.groupOf(name); {
		case g != nil && m.State != facts.Foreign && in.holding(name) == nil:
			if m.State == facts.Configured {
				hosts[i].Status.Hardware = hardwareOf(m, sight.Capacity(ctx, m.Address))
			}
			if err := b.claim(ctx, hosts[i], name, backend.Marks{Pool: g.Name}); err != nil {
				return err
			}
		case m.State == facts.Unreachable:
			b.silent = hosts[i].Name
		}
	}
	return nil
}

func (b *Backend) groupOf(name string) *roster.Group {
	if i := slices.IndexFunc(b.Groups, func(g roster.Group) bool { return g.Source.Hosts != nil && g.Names(name) }); i >= 0 {
		return &b.Groups[i]
	}
	return nil
}

// choose finds a blank Host, unless the machine may be one that exists.
func (b *Backend) choose(ctx context.Context, in *inventory, sight *engine.Sight, spec backend.Spec) (*v1alpha1.Host, error) {
	isConfigured := func(m *facts.Machine) bool { return m.State == facts.Configured }
	switch {
	case !b.known() && (slices.ContainsFunc(sight.Look(ctx, addressesOf(in.claimed())...), isConfigured) || engine.Serves(ctx, b.Endpoint)):
		return nil, shortage("The cluster exists, and its journal has yet to say which machines it has. Add the Hosts of its control planes")
	case b.silent != "" && !b.complete():
		return nil, shortage(fmt.Sprintf("The Host %s does not answer, and may be a machine of this cluster already. Bring it up, or take it out of the selector", b.silent))
	case b.Cluster.Spec.Mode == v1alpha1.ModeImport && !b.known():
		return nil, shortage("An import begins with the Hosts that already are the cluster's machines")
	}

	record, remembered := b.Journal.Machines[spec.Name]
	for _, host := range in.candidates(spec.Source) {
		if host.Status.Phase != v1alpha1.HostAvailable || remembered && record.Address != addressOf(host) {
			continue
		}
		// What the inventory says may be minutes old.
		m := sight.Look(ctx, addressOf(host))[0]
		if isBlank(m) && !m.Identity.Conflicts(identityOf(host)) && len(in.where(func(other *v1alpha1.Host) bool { return other.Status.Claim != nil && twins(host, other) })) == 0 {
			return host, nil
		}
	}
	if remembered {
		return nil, shortage(fmt.Sprintf("The cluster's machine %s is at %s, and no Host that it may claim has that address. "+
			"Add that Host and, if the server is gone for good, delete it again", spec.Name, record.Address))
	}
	return nil, shortage("No available Host matches the selector of the pool " + spec.Pool)
}

func (b *Backend) claim(ctx context.Context, host *v1alpha1.Host, name string, marks backend.Marks) error {
	host.Status.Claim = &v1alpha1.Claim{Namespace: b.Cluster.Namespace, Cluster: b.Cluster.Name, Pool: marks.Pool, Machine: name, Revision: marks.Revision}
	b.Report(host, &host.Status.Conditions, claimed(host))
	if err := b.Client.Status().Update(ctx, host); err != nil {
		return fmt.Errorf("claim the Host %s: %w", host.Name, err)
	}
	return nil
}

// machineOf pins the machine by its MAC address where it can, since boards share UUIDs.
func machineOf(host *v1alpha1.Host) backend.Machine {
	c := host.Status.Claim
	m := backend.Machine{
		Name: c.Machine, Marks: backend.Marks{Pool: c.Pool, Revision: c.Revision}, State: v1alpha1.MachineRunning,
		ProviderID: "lemnos://" + host.Name, Address: addressOf(host), Host: host.Name,
	}
	if host.DeletionTimestamp != nil {
		m.State = v1alpha1.MachineDeleting
	}
	if identity := identityOf(host); len(identity.MACs) > 0 {
		m.MAC = identity.MACs[0]
	} else {
		m.UUID = identity.UUID
	}
	return m
}

func addressesOf(hosts []*v1alpha1.Host) (addresses []netip.Addr) {
	for _, host := range hosts {
		addresses = append(addresses, addressOf(host))
	}
	return addresses
}
