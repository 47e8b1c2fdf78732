package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// Provide makes a control plane known that runs on no machine of the Site, until withdraw
// is called. A machine is its worker if the machine's config trusts its authority.
func (s *Site) Provide(plane backend.Provided) (withdraw func()) {
	s.provided.Update(func(all *[]backend.Provided) { *all = append(slices.Clip(*all), plane) })
	return func() {
		s.provided.Update(func(all *[]backend.Provided) {
			*all = slices.DeleteFunc(slices.Clone(*all), func(p backend.Provided) bool { return p == plane })
		})
	}
}

// providerOf returns nil unless cfg is that of a provided control plane's worker.
func (s *Site) providerOf(cfg config.Provider) backend.Provided {
	if cfg == nil {
		return nil
	}
	for _, plane := range s.provided.Get() {
		if bytes.Contains(pki.Bundle(cfg.Cluster().IssuingCA(), cfg.Cluster().AcceptedCAs()), bytes.TrimSpace(plane.CA())) {
			return plane
		}
	}
	return nil
}

// sliceInput is what restarts the watch of the kubernetes EndpointSlice.
type sliceInput struct {
	identity *pki.Pair
	server   string
}

// followEndpointSlice learns a provided control plane's addresses as Talos does: with the
// kubelet's rights, which do not reach so far unless someone has granted more.
func (b *boot) followEndpointSlice() {
	follow(b, func(s state) (sliceInput, bool) {
		return sliceInput{s.kubeletIdentity, s.kubernetesServer()}, s.mounted && s.kubeletIdentity != nil && b.site.providerOf(s.config) != nil
	}, func(ctx context.Context, in sliceInput) {
		var problem string
		_ = live.Retry(ctx, pace.Heartbeat, func() error { // a watch never succeeds
			err := b.watchEndpointSlice(ctx, in.identity)
			if err.Error() != problem && ctx.Err() == nil {
				problem = err.Error()
				b.log.Info("the API servers' addresses are not current", "error", err)
			}
			return err
		})
	})
}

func (b *boot) watchEndpointSlice(ctx context.Context, identity *pki.Pair) error {
	api, err := b.connectKubernetes(identity, "")
	if err != nil {
		return err
	}
	defer api.Close()
	endpoints, only := api.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault), metav1.ListOptions{FieldSelector: "metadata.name=kubernetes"}
	list, err := endpoints.List(ctx, only)
	if err != nil {
		return fmt.Errorf("list EndpointSlices: %w", err)
	}
	for i := range list.Items {
		b.learnEndpoints(&list.Items[i])
	}
	only.ResourceVersion = list.ResourceVersion
	changes, err := endpoints.Watch(ctx, only)
	if err != nil {
		return fmt.Errorf("watch EndpointSlices: %w", err)
	}
	defer changes.Stop()
	for event := range changes.ResultChan() {
		if slice, ok := event.Object.(*discoveryv1.EndpointSlice); ok && event.Type != watch.Deleted {
			b.learnEndpoints(slice)
		}
	}
	return errors.New("a watch ended")
}

func (b *boot) learnEndpoints(slice *discoveryv1.EndpointSlice) {
	var addrs []netip.Addr
	for _, endpoint := range slice.Endpoints {
		for _, text := range endpoint.Addresses {
			if addr, err := netip.ParseAddr(text); err == nil {
				addrs = append(addrs, addr)
			}
		}
	}
	b.update(func(s *state) { s.advertised = addrs })
}

// apiServers returns the addresses behind the kubernetes Service, as far as the machine knows.
func (s state) apiServers() []netip.Addr { return slices.Concat(s.neighbors.apiServers, s.advertised) }
