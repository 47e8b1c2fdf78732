package podrun

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// Host is the machine that pods run on.
type Host struct {
	// DialAPI connects to any API server that is ready, as the kubernetes Service does.
	DialAPI func(ctx context.Context) (net.Conn, error)
	// Hidden reports whether a fault keeps an image from being pulled.
	Hidden func(image string) bool
	Log    *slog.Logger
}

// Node holds the pods of one boot of a machine. They outlast a restart of its
// kubelet, and the loss of the API. Its methods are safe for concurrent use.
type Node struct {
	runtime *Runtime
	host    Host
	changed chan struct{}
	kubelet live.Value[Kubelet]

	// power ends when the machine loses it.
	power context.Context
	cut   context.CancelFunc
	tasks sync.WaitGroup

	mu           sync.Mutex
	pods         map[types.UID]*pod
	service      netip.AddrPort // invalid until a pod needs it
	shuttingDown bool
}

// Kubelet is what pods need of the kubelet that runs now.
type Kubelet struct {
	API     kubernetes.Interface
	Address netip.Addr
	// Allocatable stands in for the limits that a container does not set.
	Allocatable corev1.ResourceList
}

// NewNode returns a Node with no pod.
func (r *Runtime) NewNode(host Host) *Node {
	n := &Node{runtime: r, host: host, changed: make(chan struct{}, 1), pods: map[types.UID]*pod{}}
	n.power, n.cut = context.WithCancel(context.Background())
	return n
}

// Close kills every process, as a power cut does.
func (n *Node) Close() {
	n.mu.Lock()
	n.cut()
	n.mu.Unlock()
	n.tasks.Wait()
}

// Changed holds a signal whenever a pod's status may differ from its last [Node.Sync].
func (n *Node) Changed() <-chan struct{} { return n.changed }

func (n *Node) notify() {
	select {
	case n.changed <- struct{}{}:
	default:
	}
}

// Attach is given every pod that is bound to the node. It stops those that were
// removed by force.
func (n *Node) Attach(kubelet Kubelet, bound []corev1.Pod) {
	n.kubelet.Update(func(k *Kubelet) { *k = kubelet })
	n.mu.Lock()
	defer n.mu.Unlock()
	for uid, p := range n.pods {
		if slices.ContainsFunc(bound, func(b corev1.Pod) bool { return b.UID == uid }) {
			continue
		}
		if p.stop(p.grace()); hasEnded(p.done) {
			delete(n.pods, uid)
		}
	}
}

// Sync starts or stops a pod that has not finished, and brings its status up to
// date in place. firstNotice is set by the call that first sees its deletion.
func (n *Node) Sync(object *corev1.Pod) (firstNotice bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p, known := n.pods[object.UID]
	if !known && (n.shuttingDown || n.power.Err() != nil) {
		return false
	}
	if !known {
		p = n.newPod(object.DeepCopy())
		n.pods[object.UID] = p
	}
	if object.DeletionTimestamp != nil {
		firstNotice = p.stop(seconds(object.DeletionGracePeriodSeconds))
	}
	if !known {
		n.tasks.Go(p.run)
	}
	p.describe(object)
	return firstNotice
}

// Shutdown is a graceful node shutdown. It ends every pod for good and starts no
// other. It returns once their processes are gone, and reports whether there were any.
func (n *Node) Shutdown(ctx context.Context) (stopped bool) {
	var ending []*pod
	n.mu.Lock()
	n.shuttingDown = true
	for _, p := range n.pods {
		if !hasEnded(p.done) {
			p.state.Update(func(s *podState) { s.shutDown = s.killAt.IsZero() })
			p.stop(min(p.grace(), pace.ShutdownGrace))
			ending = append(ending, p)
		}
	}
	n.mu.Unlock()
	for _, p := range ending {
		select {
		case <-p.done:
		case <-ctx.Done():
		}
	}
	return len(ending) > 0
}

func seconds(count *int64) time.Duration {
	if count == nil {
		return 0
	}
	return time.Duration(*count) * time.Second
}
