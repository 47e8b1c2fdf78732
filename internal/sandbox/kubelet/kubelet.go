// Package kubelet simulates a kubelet, and the part of Talos that edits its Node.
//
// It joins by TLS bootstrap and acts with a kubelet's own rights, so the API
// server refuses what it would refuse a real one. A pod is reported as running as
// soon as it could be, unless it is one that [podrun] really runs. The Node is Ready
// only once a CNI pod has been on it, and until then only host-network pods start.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"reflect"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
)

// Spec is what a kubelet starts with. A change to it takes a restart.
type Spec struct {
	Name    string
	Address netip.Addr
	Info    corev1.NodeSystemInfo
	// Labels and Taints are set only when the Node is created.
	Labels map[string]string
	Taints []corev1.Taint
	// Networked says that the machine needs no CNI pod.
	Networked bool
	// RequestServing has the cluster sign the serving certificate.
	RequestServing bool

	BootstrapToken string
	TrustedCAs     []byte
}

// Desired is what Talos wants of the Node right now.
type Desired struct {
	Labels, Annotations map[string]string
	Taints              []corev1.Taint
	// Cordon makes Talos cordon the Node. Otherwise it lifts a cordon of its own.
	Cordon bool
	// NetworkDown keeps the Node from being Ready, even with a CNI pod.
	NetworkDown bool
	// StaticPods are mirrored, each with the readiness in its status.
	StaticPods []corev1.Pod
}

// Host is the machine that a kubelet runs on.
type Host interface {
	// Connect returns a client for a certificate or, failing that, a token.
	Connect(identity *pki.Pair, token string) (backend.KubeClient, error)
	// Listen opens a port on the machine's addresses.
	Listen(port uint16) (net.Listener, error)
	// Pods returns where pods really run, or nil if all are simulated.
	Pods() *podrun.Node
	// Refuses reports whether a fault makes the kubelet turn every caller away.
	Refuses() bool
	// Identity and SaveIdentity keep the client certificate across restarts.
	Identity() *pki.Pair
	SaveIdentity(identity *pki.Pair)
	// Serving and SaveServing do the same for a serving certificate from the cluster.
	Serving() *pki.Pair
	SaveServing(certificate *pki.Pair)
	// Admin returns the certificate that Talos edits the Node with. A worker has
	// none, and uses the kubelet's.
	Admin() *pki.Pair
	// Desired also returns a channel that is closed when the answer may differ.
	Desired() (Desired, <-chan struct{})
	// Observed is given the Node after every sync, or an empty one if it is gone.
	Observed(node *corev1.Node)
	// Deleted is told of a workload that was deleted, not evicted, from a
	// cordoned Node.
	Deleted(ctx context.Context, pod *corev1.Pod)
}

type kubelet struct {
	Spec
	host Host
	real *podrun.Node
	log  *slog.Logger

	api, talos kubernetes.Interface
	// renewed is when the Lease was last written over this connection.
	renewed time.Time
	// registered is set once the Node has existed, and networked once it has had a CNI pod.
	registered, networked bool
	// known holds the pods on the Node, for the server to read.
	known      atomic.Pointer[[]corev1.Pod]
	staleSince map[string]time.Time // of mirror pods
	// verified is the client certificate, once it has been checked.
	verified *pki.Pair
	// request and key are kept from one attempt to get a certificate to the next.
	request, key []byte
	serving      servingRequest
}

// Run is the kubelet's process. It outlasts any failure of the API, and returns
// when ctx ends.
func Run(ctx context.Context, spec Spec, host Host, log *slog.Logger) {
	k := &kubelet{Spec: spec, host: host, real: host.Pods(), log: log, networked: spec.Networked, staleSince: map[string]time.Time{}}
	defer live.Go(ctx, k.serve)()
	var last string
	_ = live.Retry(ctx, pace.Retry, func() error { // a session never succeeds
		err := k.session(ctx)
		if err.Error() != last && ctx.Err() == nil {
			last = err.Error()
			log.Info("kubelet will retry", "error", err)
		}
		return err
	})
}

// session keeps the Node and its pods in step over one connection.
func (k *kubelet) session(ctx context.Context) error {
	identity, err := k.identity(ctx)
	if err != nil {
		return fmt.Errorf("get a client certificate: %w", err)
	}
	api, err := k.host.Connect(identity, "")
	if err != nil {
		return err
	}
	defer api.Close()
	k.api, k.talos, k.renewed = api, api, time.Time{}
	if identity := k.host.Admin(); identity != nil {
		admin, err := k.host.Connect(identity, "")
		if err != nil {
			return err
		}
		defer admin.Close()
		k.talos = admin
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A connection can fall silent without closing.
	watchdog := time.AfterFunc(pace.KubeRequest, func() { cancel(errors.New("the API server does not answer")) })
	defer watchdog.Stop()

	changed := make(chan struct{}, 1)
	nodes, err := api.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + k.Name, ResourceVersion: "0"})
	if err != nil {
		return fmt.Errorf("watch the node: %w", err)
	}
	defer live.Go(ctx, func(ctx context.Context) { cancel(relay(ctx, nodes, changed)) })()
	pods, err := api.CoreV1().Pods(metav1.NamespaceAll).Watch(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + k.Name, ResourceVersion: "0"})
	if err != nil {
		return fmt.Errorf("watch pods: %w", err)
	}
	defer live.Go(ctx, func(ctx context.Context) { cancel(relay(ctx, pods, changed)) })()

	model, modelled := api.(backend.Heartbeater)
	if modelled {
		defer live.Go(ctx, func(ctx context.Context) { cancel(model.KeepAlive(ctx, k.Name)) })()
	}
	for {
		watchdog.Reset(pace.KubeRequest + pace.Heartbeat)
		if modelled && live.Sleep(ctx, model.Latency()) != nil {
			return context.Cause(ctx)
		}
		select {
		case <-changed: // this sync covers it
		default:
		}
		desired, reconfigured := k.host.Desired()
		settled, err := k.sync(ctx, desired)
		if err != nil {
			return err
		}
		var next <-chan time.Time
		if modelled && settled {
			watchdog.Stop()
		} else {
			next = time.After(pace.Heartbeat)
		}
		if !k.awaitWork(ctx, desired, reconfigured, changed, next) {
			return context.Cause(ctx)
		}
	}
}

// awaitWork returns once there is a reason to sync, or false once ctx has ended.
func (k *kubelet) awaitWork(ctx context.Context, synced Desired, reconfigured, changed <-chan struct{}, next <-chan time.Time) bool {
	for {
		select {
		case <-reconfigured:
			var desired Desired
			if desired, reconfigured = k.host.Desired(); reflect.DeepEqual(desired, synced) {
				continue
			}
		case <-changed:
		case <-k.realChanged():
		case <-next:
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}
}

// relay turns a watch's events into at most one pending signal.
func relay(ctx context.Context, w watch.Interface, changed chan<- struct{}) error {
	defer w.Stop()
	for {
		select {
		case _, open := <-w.ResultChan():
			if !open {
				return errors.New("a watch ended")
			}
			select {
			case changed <- struct{}{}:
			default:
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// sync reports whether time alone could give it no more to do.
func (k *kubelet) sync(ctx context.Context, desired Desired) (settled bool, err error) {
	node, err := k.register(ctx)
	if apierrors.IsNotFound(err) {
		k.host.Observed(&corev1.Node{})
	}
	if err != nil {
		return false, fmt.Errorf("register the node: %w", err)
	}
	k.registered = true
	if err := k.renewLease(ctx, node); err != nil {
		return false, fmt.Errorf("renew the lease: %w", err)
	}
	pods, err := podsOn(ctx, k.api, k.Name)
	if err != nil {
		return false, err
	}
	k.remember(pods)
	if k.real != nil {
		k.real.Attach(podrun.Kubelet{API: k.api, Address: k.Address, Allocatable: node.Status.Allocatable}, pods)
	}
	// A CNI's config stays on disk when its pod goes.
	k.networked = k.networked || hasCNI(pods)
	// One object that is refused must not hold up the others.
	err = errors.Join(
		k.syncPods(ctx, node, pods),
		k.syncMirrors(ctx, node, pods, desired.StaticPods),
		k.reportStatus(ctx, node, k.networked && !desired.NetworkDown),
		k.decorate(ctx, node, desired),
		k.syncServing(ctx),
	)
	if err != nil {
		k.log.Debug("kubelet sync is incomplete", "error", err)
	}
	k.host.Observed(node)
	return (err == nil || apierrors.IsForbidden(err)) && len(k.staleSince) == 0 && !k.lacksServing(), nil
}
