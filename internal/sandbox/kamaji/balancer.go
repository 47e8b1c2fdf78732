package kamaji

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/internal/sandbox/kubelet"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/plane"
)

// balancer carries each connection to a Service's address to any pod that is ready. As
// with kube-proxy, one container that is not ready takes its pod out of every port.
type balancer struct {
	link   *lan.Link
	relays sync.WaitGroup
	// listeners belong to the goroutine that calls listen and close.
	listeners map[uint16]net.Listener

	mu      sync.Mutex
	ports   []corev1.ServicePort
	pods    []corev1.Pod
	servers map[string]netip.AddrPort
	blocked map[uint16]int
}

func newBalancer(p *plane.Plane) (*balancer, error) {
	link, err := p.PlugIn(p.Other(0))
	return &balancer{link: link, listeners: map[uint16]net.Listener{}, blocked: map[uint16]int{}}, err
}

// listen moves to an address, which is dead unless it is on loopback, and opens only the TCP ports.
func (b *balancer) listen(address netip.Addr, ports []corev1.ServicePort) error {
	ports = slices.DeleteFunc(slices.Clone(ports), func(p corev1.ServicePort) bool { return p.Protocol != corev1.ProtocolTCP })
	b.mu.Lock()
	b.ports = ports
	b.mu.Unlock()
	errs := []error{b.link.SetAddresses([]netip.Addr{address})}
	for number, listener := range b.listeners {
		if !slices.ContainsFunc(ports, func(p corev1.ServicePort) bool { return uint16(p.Port) == number }) {
			errs = append(errs, listener.Close())
			delete(b.listeners, number)
		}
	}
	for _, port := range ports {
		if number := uint16(port.Port); b.listeners[number] == nil {
			errs = append(errs, b.open(number))
		}
	}
	return errors.Join(errs...)
}

func (b *balancer) close() {
	_ = b.listen(netip.Addr{}, nil) // nothing is opened, and closing does not fail
	b.relays.Wait()
}

func (b *balancer) open(port uint16) error {
	listener, err := b.link.Listen(port)
	if err != nil {
		return err
	}
	b.listeners[port] = listener
	b.relays.Go(func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			b.relays.Go(func() {
				back, err := lan.Loopback{}.Dial(context.Background(), b.pick(port))
				if err != nil {
					_ = front.Close()
					return
				}
				lan.Splice(front, back)
			})
		}
	})
	return nil
}

// route is given the Service's pods, and the API servers that they stand for.
func (b *balancer) route(pods []corev1.Pod, servers map[string]netip.AddrPort) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pods = slices.DeleteFunc(pods, func(p corev1.Pod) bool { return !kubelet.IsReady(&p) || p.DeletionTimestamp != nil })
	b.servers = servers
}

func (b *balancer) block(port uint16) (unblock func()) {
	count := func(change int) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.blocked[port] += change
	}
	count(1)
	return sync.OnceFunc(func() { count(-1) })
}

// pick returns the zero value, which cannot be dialled, if the connection has nowhere to go.
func (b *balancer) pick(number uint16) netip.AddrPort {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.ports, func(p corev1.ServicePort) bool { return uint16(p.Port) == number })
	if i < 0 || len(b.pods) == 0 || b.blocked[number] > 0 {
		return netip.AddrPort{}
	}
	pod := &b.pods[rand.IntN(len(b.pods))]
	if b.ports[i].Name == apiPort {
		return b.servers[pod.Annotations[serverAnnotation]]
	}
	address, _ := netip.ParseAddr(pod.Status.PodIP) // a pod without one is not reached
	return netip.AddrPortFrom(address, containerPort(pod, b.ports[i].TargetPort))
}

func containerPort(pod *corev1.Pod, target intstr.IntOrString) uint16 {
	for _, c := range pod.Spec.Containers {
		for _, port := range c.Ports {
			if target.Type == intstr.String && port.Name == target.StrVal {
				return uint16(port.ContainerPort)
			}
		}
	}
	return uint16(target.IntVal)
}
