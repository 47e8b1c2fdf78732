package engine

import (
	"context"
	"net"
	"net/netip"

	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/kube"
	"lemnos.dev/lemnos/internal/secrets"
)

// Resign has a cluster's journal forget a manager. It needs no spec, whose parts
// may be deleted along with it: the journal's copy knows the control planes, and
// the endpoint may be empty. After journal.ErrNotShared only the copy has forgotten.
func Resign(ctx context.Context, manager journal.Manager, local journal.Local, bundle *secrets.Bundle, endpoint string) error {
	stored, err := local.Read()
	if err != nil {
		return err
	}
	var hosts []string
	for _, m := range stored.Current.Machines {
		if m.ControlPlane {
			hosts = append(hosts, "https://"+netip.AddrPortFrom(m.Address, 6443).String())
		}
	}
	if endpoint != "" {
		hosts = append(hosts, endpoint)
	}
	kubernetes, err := kube.New(hosts, new(net.Dialer).DialContext, kubernetesAuthority(bundle, wallClock{}))
	if err != nil {
		return err
	}
	defer kubernetes.Close()

	book := journal.NewBook(local, kubernetes.Journal())
	if err := book.Load(ctx, false); err != nil {
		return err
	}
	return book.Update(ctx, true, func(j *journal.Journal) {
		if j.Manager == manager {
			j.Manager = journal.Manager{}
		}
	})
}
