package node

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/kubelet"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
)

// startPods makes room for the pods that really run. They end with the boot, and
// not with the kubelet.
func (b *boot) startPods() {
	if b.site.Pods == nil {
		return
	}
	b.pods = b.site.Pods.NewNode(podrun.Host{
		DialAPI: b.dialService, Log: b.log,
		Hidden: func(image string) bool { return b.state.Get().pull(image) != nil },
	})
	b.spawn(func(ctx context.Context) {
		<-ctx.Done()
		b.pods.Close()
	})
}

// dialService picks one of the cluster's ready API servers, as kube-proxy does.
func (b *boot) dialService(ctx context.Context) (net.Conn, error) {
	s := b.state.Get()
	if s.configured() && b.site.providerOf(s.config) != nil {
		return b.dial(ctx, s.endpointServer())
	}
	servers := b.site.directory.Get()[clusterIdentity(s.identityConfig())].servers
	if len(servers) == 0 {
		return nil, errors.New("no API server is ready")
	}
	p := servers[rand.IntN(len(servers))]
	return b.dial(ctx, apiServerAt(p.serves[0], p.config.Cluster().LocalAPIServerPort()))
}

// shutDownPods is the kubelet's graceful node shutdown, which Talos waits for. The
// kubelet gets a moment to report the pods' end, if the API is there to hear it.
func (b *boot) shutDownPods(ctx context.Context) {
	if b.pods == nil || !b.pods.Shutdown(ctx) {
		return
	}
	s := b.state.Get()
	api, err := b.connectKubernetes(s.kubeletIdentity, "")
	if err != nil {
		return
	}
	defer api.Close()
	ctx, cancel := context.WithTimeout(ctx, pace.Heartbeat)
	defer cancel()
	_ = live.Retry(ctx, pace.LogPoll, func() error { // the machine goes down either way
		pods, err := kubelet.Workloads(ctx, api, s.nodename())
		if slices.ContainsFunc(pods, func(p corev1.Pod) bool { return podrun.Runs(&p) && p.Status.Phase == corev1.PodRunning }) {
			return errors.New("a pod still shows as running")
		}
		return err
	})
}
