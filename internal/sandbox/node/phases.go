package node

import (
	"context"
	"fmt"

	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/kubelet"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// drainPhase waits for the cordon that the stage brings about, then evicts what
// it can. It is skipped if the kubelet never joined.
func (b *boot) drainPhase(required bool) phase {
	return phase{"drain", "cordonAndDrainNode", func(ctx context.Context) error {
		if err := b.drain(ctx); err != nil && required {
			return err
		}
		return nil
	}}
}

func (b *boot) drain(ctx context.Context) error {
	s := b.state.Get()
	if s.kubeletIdentity == nil {
		return nil
	}
	cordon, cancel := context.WithTimeout(ctx, pace.CordonTimeout)
	defer cancel()
	if _, err := b.state.Wait(cordon, func(s state) bool { return s.node() != nil && s.node().Spec.Unschedulable }); err != nil {
		return fmt.Errorf("failed to wait for node to be cordoned: %w", err)
	}
	api, err := b.connectKubernetes(s.kubeletIdentity, "")
	if err != nil {
		return err
	}
	defer api.Close()
	b.update(func(s *state) { s.kubelet.drained = true })
	return kubelet.Drain(ctx, api, s.nodename())
}

// stopPodsPhase is where the referee sees what is still on the node.
func (b *boot) stopPodsPhase(call string) phase {
	return phase{"cleanup", "stopAllPods", func(ctx context.Context) error {
		b.judgeDrain(ctx, b.state.Get(), call)
		b.shutDownPods(ctx)
		return nil
	}}
}

func (b *boot) judgeDrain(ctx context.Context, s state, call string) {
	if node := s.node(); node != nil && kubelet.NodeReady(node) && s.services["kubelet"].state == running {
		b.consultReferee(ctx, func(ctx context.Context, api kubernetes.Interface) error {
			return b.site.Referee.GoingDown(ctx, api, b.host(s), call, node.Name, s.kubelet.drained)
		})
	}
}

// stopServicesPhase stops all but apid. forGood says that etcd will not be back.
func (b *boot) stopServicesPhase(call string, forGood bool) phase {
	return phase{"stopServices", "stopServicesForUpgrade", func(ctx context.Context) error {
		b.judgeQuorum(call, forGood)
		b.update(func(s *state) { s.mounted = false })
		_, err := b.state.Wait(ctx, func(s state) bool {
			etcd := s.services["etcd"].state
			return etcd != running && etcd != preparing && len(s.vips) == 0
		})
		b.setFinished("cri")
		return err
	}}
}

func (b *boot) judgeQuorum(call string, forGood bool) {
	if s := b.state.Get(); s.etcd.member != nil {
		b.site.Referee.MemberStopped(b.host(s), call, s.etcd.member.Voters(), forGood)
	}
}

func (b *boot) stopAPIPhase() phase { return phase{"stopEverything", "stopAllServices", b.stopAPI} }

// stopAPI leaves time for the reply and the last events to get out.
func (b *boot) stopAPI(ctx context.Context) error {
	if err := live.Sleep(ctx, pace.LastWords); err != nil {
		return err
	}
	b.update(func(s *state) { s.serving = false })
	return nil
}
