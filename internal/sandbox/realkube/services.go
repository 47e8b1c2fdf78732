package realkube

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// throughServices does for dial what kube-proxy does for a node: a connection to a
// ClusterIP goes to one of the Service's pods, and is refused if none is ready.
// It is still dial that keeps every connection on loopback.
func throughServices(api corev1client.CoreV1Interface, dial lan.DialFunc) lan.DialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		target, err := netip.ParseAddrPort(address)
		if err != nil || lan.Reachable(target.Addr()) {
			return dial(ctx, address)
		}
		endpoints, err := findEndpoints(ctx, api, target)
		if err != nil {
			return nil, fmt.Errorf("find the Service at %s: %w", target, err)
		}
		if len(endpoints) == 0 {
			return nil, fmt.Errorf("no Service has a ready pod for %s: %w", target, syscall.ECONNREFUSED)
		}
		return dial(ctx, endpoints[rand.IntN(len(endpoints))].String())
	}
}

// findEndpoints reads pods, since an EndpointSlice may not hold a loopback address.
func findEndpoints(ctx context.Context, api corev1client.CoreV1Interface, target netip.AddrPort) ([]netip.AddrPort, error) {
	ctx, cancel := context.WithTimeout(ctx, pace.KubeRequest)
	defer cancel()
	services, err := api.Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, service := range services.Items {
		port := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool {
			return p.Port == int32(target.Port()) && p.Protocol == corev1.ProtocolTCP
		})
		if port < 0 || len(service.Spec.Selector) == 0 || !slices.Contains(service.Spec.ClusterIPs, target.Addr().String()) {
			continue
		}
		pods, err := api.Pods(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Spec.Selector)})
		if err != nil {
			return nil, err
		}
		return endpointsOf(pods.Items, service.Spec.Ports[port].TargetPort, service.Spec.PublishNotReadyAddresses), nil
	}
	return nil, nil
}

// endpointsOf settles for pods that are being deleted and still serve when there are
// no others, as kube-proxy does.
func endpointsOf(pods []corev1.Pod, targetPort intstr.IntOrString, publishNotReady bool) []netip.AddrPort {
	var ready, terminating []netip.AddrPort
	for i := range pods {
		pod := &pods[i]
		endpoint, ok := endpointOf(pod, targetPort)
		serves := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		switch {
		case !ok:
		case publishNotReady || serves && pod.DeletionTimestamp == nil:
			ready = append(ready, endpoint)
		case serves:
			terminating = append(terminating, endpoint)
		}
	}
	if len(ready) == 0 {
		return terminating
	}
	return ready
}

// endpointOf reports false for a pod that has ended, has no address, or lacks the named port.
func endpointOf(pod *corev1.Pod, targetPort intstr.IntOrString) (netip.AddrPort, bool) {
	addr, err := netip.ParseAddr(pod.Status.PodIP)
	if err != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return netip.AddrPort{}, false
	}
	if targetPort.Type == intstr.Int {
		return netip.AddrPortFrom(addr, uint16(targetPort.IntVal)), true
	}
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.Name == targetPort.StrVal && port.Protocol == corev1.ProtocolTCP {
				return netip.AddrPortFrom(addr, uint16(port.ContainerPort)), true
			}
		}
	}
	return netip.AddrPort{}, false
}
