package kamaji

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/plane"
)

// converge returns the status as far as it has got, even with an error.
func (t *Tenant) converge(ctx context.Context, c controlPlane) (status, error) {
	next := c.Status
	next.Resources.Version.Status = cmp.Or(next.Resources.Version.Status, provisioning)
	service, err := t.expose(ctx, c)
	if err != nil {
		return next, fmt.Errorf("write the Service: %w", err)
	}
	network := c.Spec.NetworkProfile
	next.Resources.Service = &serviceStatus{service.Status, service.Name, service.Namespace, network.Port}
	address, err := declaredAddress(c, service)
	if err != nil {
		return next, err
	}
	next.ControlPlaneEndpoint = net.JoinHostPort(address, strconv.Itoa(int(network.Port)))
	if err := t.writeSecrets(ctx, c, next.ControlPlaneEndpoint); err != nil {
		return next, fmt.Errorf("write the Secrets: %w", err)
	}
	next.Certificates.CA, next.Kubeconfig.Admin = secretStatus{caSecret(c)}, secretStatus{adminSecret(c)}

	deployment, done, err := t.roll(ctx, c, address)
	if err != nil {
		return next, err
	}
	if deployment != nil {
		next.Resources.Deployment = &deploymentStatus{deployment.Status, deployment.Name, deployment.Namespace, NameLabel + "=" + c.Name}
	}
	next.Resources.Version, next.ObservedGeneration = judgeVersion(c, deployment, done), c.Generation
	return next, nil
}

// expose also plays the load balancer's controller.
func (t *Tenant) expose(ctx context.Context, c controlPlane) (*corev1.Service, error) {
	services := t.kamaji.core.CoreV1().Services(c.Namespace)
	service, err := apply(ctx, services.Patch, serviceFor(c))
	if err != nil {
		return nil, err
	}
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return service, t.cluster.balancer.listen(netip.Addr{}, nil)
	}
	address, err := netip.ParseAddr(c.Spec.NetworkProfile.Address)
	if err != nil {
		address = t.cluster.plane.Other(0)
	}
	if err := t.cluster.balancer.listen(address, service.Spec.Ports); err != nil {
		return nil, err
	}
	if ingress := service.Status.LoadBalancer.Ingress; len(ingress) == 1 && ingress[0].IP == address.String() {
		return service, nil
	}
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address.String()}}
	return services.UpdateStatus(ctx, service, metav1.UpdateOptions{})
}

func declaredAddress(c controlPlane, service *corev1.Service) (string, error) {
	switch {
	case c.Spec.NetworkProfile.Address != "":
		return c.Spec.NetworkProfile.Address, nil
	case service.Spec.Type == corev1.ServiceTypeLoadBalancer:
		return service.Status.LoadBalancer.Ingress[0].IP, nil
	case service.Spec.Type == corev1.ServiceTypeClusterIP:
		return service.Spec.ClusterIP, nil
	}
	return "", fmt.Errorf("a Service of type %s needs networkProfile.address", service.Spec.Type)
}

// roll takes the pods to the spec. A pod is ready as soon as its additional containers
// are, so the Deployment is held back until the API server of its template answers.
func (t *Tenant) roll(ctx context.Context, c controlPlane, address string) (deployment *appsv1.Deployment, done bool, err error) {
	deployments, servers := t.kamaji.core.AppsV1().Deployments(c.Namespace), t.cluster.servers
	spec := serverSpec(c, address)
	id := fingerprint(spec)
	if *c.Spec.ControlPlane.Deployment.Replicas == 0 {
		servers.keep(func(*server) bool { return false })
		deployment, err = apply(ctx, deployments.Patch, deploymentFor(c, id))
		return deployment, true, err
	}

	wanted := servers.ensure(id, spec)
	servers.keep(func(s *server) bool { return s == wanted || s.published })
	if !wanted.ready.Load() {
		if deployment, err = deployments.Get(ctx, c.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return nil, false, nil
		}
		return deployment, false, err
	}
	if err := t.install(ctx, c, address); err != nil {
		return nil, false, err
	}
	t.running.Store(&access{t.cluster.plane.AdminConfig(), t.cluster.balancer})
	wanted.published = true
	if deployment, err = apply(ctx, deployments.Patch, deploymentFor(c, id)); err != nil {
		return nil, false, fmt.Errorf("write the Deployment: %w", err)
	}
	if done = rolledOut(deployment); done {
		servers.keep(func(s *server) bool { return s == wanted })
	}
	return deployment, done, nil
}

func (t *Tenant) install(ctx context.Context, c controlPlane, address string) error {
	network := c.Spec.NetworkProfile
	advertised, err := netip.ParseAddr(cmp.Or(network.AdvertiseAddress, address))
	if err != nil {
		return fmt.Errorf("the API server can advertise only an IP address: %w", err)
	}
	wanted := plane.Kubeadm{
		Version: c.Spec.Kubernetes.Version, Domain: network.ClusterDomain, PodCIDRs: network.PodCIDRs, ServiceCIDRs: network.ServiceCIDRs,
		Endpoint: netip.AddrPortFrom(advertised, uint16(network.Port)),
	}
	if c.Spec.Addons.CoreDNS != nil {
		wanted.Addons = append(wanted.Addons, plane.CoreDNS)
	}
	if c.Spec.Addons.KubeProxy != nil {
		wanted.Addons = append(wanted.Addons, plane.KubeProxy)
	}
	if reflect.DeepEqual(wanted, t.cluster.installed) {
		return nil
	}
	if err := t.cluster.plane.InstallKubeadm(ctx, wanted); err != nil {
		return err
	}
	t.cluster.installed = wanted
	return nil
}

// route tells the load balancer of the pods.
func (t *Tenant) route(ctx context.Context) error {
	pods, err := t.kamaji.core.CoreV1().Pods(t.key.Namespace).List(ctx, metav1.ListOptions{LabelSelector: NameLabel + "=" + t.key.Name})
	if err == nil {
		t.cluster.balancer.route(pods.Items, t.cluster.servers.addresses())
	}
	return err
}
