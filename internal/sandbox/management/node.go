package management

import (
	"context"
	"net"
	"net/netip"
	"runtime"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/kubelet"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
)

// startNode gives a kubelet its certificate and its network, which spares the
// start a TLS bootstrap and a CNI.
func (c *Cluster) startNode(name, version string, address netip.Addr) error {
	link, err := c.plugIn(address)
	if err != nil {
		return err
	}
	identity, err := c.keys.client("system:node:"+name, "system:nodes")
	if err != nil {
		return err
	}
	log := c.options.Log.With("node", name)
	pods := c.Pods.NewNode(podrun.Host{
		DialAPI: func(ctx context.Context) (net.Conn, error) { return link.Dial(ctx, c.server.String()) },
		Hidden:  func(string) bool { return false },
		Log:     log,
	})
	c.onClose(pods.Close)
	spec := kubelet.Spec{
		Name: name, Address: address, TrustedCAs: c.keys.kubernetes.Crt, Networked: true,
		Info: corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: runtime.GOARCH, OSImage: "Lemnos sandbox", KubeletVersion: version},
	}
	c.onClose(live.Go(context.Background(), func(ctx context.Context) {
		kubelet.Run(ctx, spec, host{c, link, identity, pods}, log)
	}))
	return nil
}

// host implements [kubelet.Host] for a machine that has no Talos and no faults.
type host struct {
	cluster  *Cluster
	link     *lan.Link
	identity *pki.Pair
	pods     *podrun.Node
}

func (h host) Connect(identity *pki.Pair, _ string) (backend.KubeClient, error) {
	return h.cluster.connect(h.link.Dial, identity)
}

func (h host) Listen(port uint16) (net.Listener, error)  { return h.link.Listen(port) }
func (h host) Identity() *pki.Pair                       { return h.identity }
func (h host) Pods() *podrun.Node                        { return h.pods }
func (host) Refuses() bool                               { return false }
func (host) SaveIdentity(*pki.Pair)                      {}
func (host) Admin() *pki.Pair                            { return nil }
func (host) Desired() (kubelet.Desired, <-chan struct{}) { return kubelet.Desired{}, nil }
func (host) Observed(*corev1.Node)                       {}
func (host) Deleted(context.Context, *corev1.Pod)        {}
