package node

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// vipInput is what makes a machine give its VIPs up and stand again.
type vipInput struct {
	vips         []netip.Addr
	resignations int
}

// startVIPs stands for each VIP while etcd and the kubelet run, so a VIP moves
// when the holder's kubelet restarts. It does not wait for the API server.
func (b *boot) startVIPs() {
	follow(b, func(s state) (vipInput, bool) {
		return vipInput{s.network.VIPs, s.vipResignations}, s.hasStorage() && s.services["kubelet"].state == running
	}, func(ctx context.Context, in vipInput) {
		var campaigns sync.WaitGroup
		for _, vip := range in.vips {
			campaigns.Go(func() { b.campaign(ctx, vip) })
		}
		campaigns.Wait()
	})
}

func (b *boot) campaign(ctx context.Context, vip netip.Addr) {
	hold := func(ctx context.Context) {
		b.log.Info("holding the VIP", "address", vip)
		b.update(func(s *state) {
			s.vips = append(slices.Clip(s.vips), vip)
			s.remember()
		})
		<-ctx.Done()
		b.update(func(s *state) {
			s.vips = slices.DeleteFunc(slices.Clone(s.vips), func(a netip.Addr) bool { return a == vip })
		})
	}
	for ctx.Err() == nil {
		err := b.withLocalEtcd(func(client backend.EtcdClient) error {
			return client.Lead(ctx, "talos:v1:vip:election:"+vip.String(), b.state.Get().hostname(), hold)
		})
		b.log.Debug("left the VIP election", "error", err)
		_ = live.Sleep(ctx, pace.Retry)
	}
}
