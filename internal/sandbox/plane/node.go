package plane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/kubelet"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
)

// NodeSpec describes a machine that has a kubelet, no Talos and no faults.
type NodeSpec struct {
	Name string
	// Address is the Plane's own, or one of its others.
	Address netip.Addr
	OSImage string
	Version *version.Version
	Labels  map[string]string
	// Networked says that the machine needs no CNI pod.
	Networked  bool
	StaticPods []corev1.Pod
}

// Node is such a machine. Its methods are safe for concurrent use.
type Node struct {
	NodeSpec
	plane    *Plane
	link     *lan.Link
	identity *pki.Pair

	mu     sync.Mutex
	unplug func() // nil while the machine is off
	closed bool
}

// StartNode powers a machine on. Its kubelet has a certificate already, which spares
// it a TLS bootstrap.
func (p *Plane) StartNode(spec NodeSpec) (n *Node, err error) {
	n = &Node{NodeSpec: spec, plane: p, link: p.link}
	if spec.Address != p.Address() {
		if n.link, err = p.PlugIn(spec.Address); err != nil {
			return nil, err
		}
	}
	if n.identity, err = p.keys.client(User{"system:node:" + spec.Name, "system:nodes"}); err != nil {
		return nil, err
	}
	n.PowerOn()
	p.onClose(func() {
		n.mu.Lock()
		n.closed = true
		n.mu.Unlock()
		n.PowerOff()
	})
	return n, nil
}

// PowerOn starts the machine unless it runs. Its kubelet makes the Node if that is gone.
func (n *Node) PowerOn() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.unplug == nil && !n.closed {
		n.unplug = live.Go(context.Background(), n.live)
	}
}

// PowerOff pulls the plug, and returns once the kubelet and its pods are gone.
func (n *Node) PowerOff() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.unplug != nil {
		n.unplug()
		n.unplug = nil
	}
}

func (n *Node) live(ctx context.Context) {
	p := n.plane
	log := p.options.Log.With("node", n.Name)
	pods := p.Pods.NewNode(podrun.Host{
		DialAPI: func(ctx context.Context) (net.Conn, error) { return n.link.Dial(ctx, p.Endpoint().String()) },
		Hidden:  func(string) bool { return false },
		Log:     log,
	})
	defer pods.Close()
	defer p.referee.KubeletUp(p.judged(n.Name, n.Address), n.Version)()
	kubelet.Run(ctx, kubelet.Spec{
		Name: n.Name, Address: n.Address, Labels: n.Labels, TrustedCAs: p.CA(), Networked: n.Networked,
		Info: corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: runtime.GOARCH, OSImage: n.OSImage, KubeletVersion: "v" + n.Version.String()},
	}, host{n, pods}, log)
}

// AwaitUsable waits for so many Nodes, and for what a first pod needs of the controllers.
func (p *Plane) AwaitUsable(ctx context.Context, count int) error {
	api, err := p.Admin()
	if err != nil {
		return err
	}
	defer api.Close()
	core := api.CoreV1()
	unusable := func(n corev1.Node) bool {
		return !kubelet.NodeReady(&n) || slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
	}
	return live.Await(ctx, func() error {
		nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		if len(nodes.Items) < count || slices.ContainsFunc(nodes.Items, unusable) {
			return fmt.Errorf("not all of %d Nodes are ready", count)
		}
		_, accountErr := core.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		_, rootErr := core.ConfigMaps(metav1.NamespaceDefault).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
		return errors.Join(accountErr, rootErr)
	})
}

// host implements [kubelet.Host] for one boot of a Node.
type host struct {
	*Node
	pods *podrun.Node
}

func (h host) Connect(identity *pki.Pair, _ string) (backend.KubeClient, error) {
	p := h.plane
	return p.Connect(backend.KubeAccess{Server: p.Endpoint().String(), Dial: h.link.Dial, TrustedCAs: p.CA(), Identity: identity})
}

func (h host) Desired() (kubelet.Desired, <-chan struct{}) {
	return kubelet.Desired{StaticPods: h.StaticPods}, nil
}

func (h host) Deleted(ctx context.Context, pod *corev1.Pod) {
	p := h.plane
	api, err := p.Admin()
	if err == nil {
		defer api.Close()
		err = p.referee.PodsStopped(ctx, api, p.judged(h.Name, h.Address), []corev1.Pod{*pod})
	}
	if err != nil {
		p.options.Log.Warn("the referee could not judge", "node", h.Name, "error", err)
	}
}

func (h host) Listen(port uint16) (net.Listener, error) { return h.link.Listen(port) }
func (h host) Identity() *pki.Pair                      { return h.identity }
func (h host) Pods() *podrun.Node                       { return h.pods }
func (host) Refuses() bool                              { return false }
func (host) SaveIdentity(*pki.Pair)                     {}
func (host) Serving() *pki.Pair                         { return nil }
func (host) SaveServing(*pki.Pair)                      {}
func (host) Admin() *pki.Pair                           { return nil }
func (host) Observed(*corev1.Node)                      {}
