package engine

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/kube"
	"lemnos.dev/lemnos/internal/secrets"
)

// Record reads a cluster's journal and, unless change is nil, changes it. It
// looks at no machine, and does with a spec that could be read only in part: the
// journal's copy knows the control planes too. After journal.ErrNotShared, only
// that copy has been read or changed.
func Record(ctx context.Context, c *cluster.Cluster, bundle *secrets.Bundle, local journal.Local, change func(*journal.Journal)) (journal.Journal, error) {
	stored, err := local.Read()
	if err != nil {
		return journal.Journal{}, err
	}
	var hosts []string
	add := func(address netip.Addr) {
		if host := "https://" + netip.AddrPortFrom(address, 6443).String(); address.IsValid() && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	for _, m := range stored.Current.Machines {
		if m.ControlPlane {
			add(m.Address)
		}
	}
	for _, n := range c.ControlPlanes() {
		add(n.Address)
	}
	if c.Endpoint != nil {
		hosts = append(hosts, c.Endpoint.String())
	}
	kubernetes, err := kube.New(hosts, new(net.Dialer).DialContext, kubernetesAuthority(bundle, wallClock{}))
	if err != nil {
		return journal.Journal{}, err
	}
	defer kubernetes.Close()

	book := journal.NewBook(local, kubernetes.Journal())
	if err = book.Load(ctx, change == nil); err == nil && change != nil {
		err = book.Update(ctx, true, change)
	}
	return book.Current(), err
}
