package kamaji

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/joining"
	"lemnos.dev/lemnos/internal/version"
)

// admissionControllers are Kamaji's default, which a list replaces, and NodeRestriction.
var admissionControllers = []string{
	"CertificateApproval", "CertificateSigning", "CertificateSubjectRestriction", "DefaultIngressClass", "DefaultStorageClass", "DefaultTolerationSeconds",
	"LimitRanger", "MutatingAdmissionWebhook", "NamespaceLifecycle", "NodeRestriction", "PersistentVolumeClaimResize", "Priority", "ResourceQuota",
	"RuntimeClass", "ServiceAccount", "StorageObjectInUseProtection", "TaintNodesByCondition", "ValidatingAdmissionWebhook",
}

// Describe returns the control plane that a cluster asks for, with a signer from an image.
func Describe(tc *v1alpha1.TalosCluster, c *cluster.Cluster, image string) *ControlPlane {
	hosted, cp := tc.Spec.ControlPlane.Hosted, &ControlPlane{ObjectMeta: env.Meta(tc, v1alpha1.TenantNamespace(tc.Name), tc.Name)}
	cp.SetGroupVersionKind(Kind)

	s := &cp.Spec
	s.DataStore, s.Kubernetes.Version, s.Kubernetes.AdmissionControllers = hosted.DataStore, c.Kubernetes.String(), admissionControllers
	container, volume := joining.Signer(image)
	s.ControlPlane.Deployment = deployment{Replicas: hosted.Replicas, Containers: []corev1.Container{container}, Volumes: []corev1.Volume{volume}}
	s.ControlPlane.Service = service{
		Type:  string(cmp.Or(hosted.ServiceType, v1alpha1.ServiceLoadBalancer)),
		Ports: []corev1.ServicePort{{Name: "trustd", Protocol: corev1.ProtocolTCP, Port: constants.TrustdPort, TargetPort: intstr.FromInt32(constants.TrustdPort)}},
	}
	s.ControlPlane.Service.Metadata.Annotations = hosted.ServiceAnnotations
	if hosted.Konnectivity {
		s.Addons.Konnectivity = &struct{}{}
	}

	s.Network = network{
		Address: hosted.Address, CertSANs: slices.Clone(c.APIServerCertSANs), ClusterDomain: c.DNSDomain,
		PodCIDR: c.PodSubnets[0].String(), ServiceCIDR: c.ServiceSubnets[0].String(),
	}
	if tc.Spec.ClusterEndpoint != "" && !slices.Contains(s.Network.CertSANs, c.Endpoint.Hostname()) {
		s.Network.CertSANs = append(s.Network.CertSANs, c.Endpoint.Hostname())
	}
	// A Kamaji without the lists would refuse the object, which is right only if they are needed.
	if len(c.PodSubnets) > 1 || len(c.ServiceSubnets) > 1 {
		s.Network.PodCIDRs, s.Network.ServiceCIDRs = texts(c.PodSubnets), texts(c.ServiceSubnets)
	}
	// Talos tells each kubelet that DNS is at the tenth address.
	for _, subnet := range c.ServiceSubnets {
		address := subnet.Addr()
		for range 10 {
			address = address.Next()
		}
		s.Network.DNSServiceIPs = append(s.Network.DNSServiceIPs, address.String())
	}
	return cp
}

func texts(subnets []netip.Prefix) (out []string) {
	for _, subnet := range subnets {
		out = append(out, subnet.String())
	}
	return out
}

// Succeed makes a description that of a control plane which exists, and is to be at a
// version. It refuses what that cannot change.
func (cp *ControlPlane) Succeed(live *ControlPlane, at version.Version) error {
	want, has := &cp.Spec, &live.Spec
	want.DataStore, want.Kubernetes.Version = has.DataStore, at.String()
	all := func(first string, list []string) string {
		if len(list) > 1 {
			return fmt.Sprint(list)
		}
		return first
	}
	for _, f := range []struct{ reason, field, has, want string }{
		{v1alpha1.ReasonSubnetConflict, "podSubnets", all(has.Network.PodCIDR, has.Network.PodCIDRs), all(want.Network.PodCIDR, want.Network.PodCIDRs)},
		{v1alpha1.ReasonSubnetConflict, "serviceSubnets", all(has.Network.ServiceCIDR, has.Network.ServiceCIDRs), all(want.Network.ServiceCIDR, want.Network.ServiceCIDRs)},
		{v1alpha1.ReasonInvalidSpec, "dnsDomain", has.Network.ClusterDomain, want.Network.ClusterDomain},
		{v1alpha1.ReasonInvalidSpec, "controlPlane.hosted.serviceType", has.ControlPlane.Service.Type, want.ControlPlane.Service.Type},
		// The address that it has been given can be pinned.
		{v1alpha1.ReasonInvalidSpec, "controlPlane.hosted.address", cmp.Or(live.Host(), want.Network.Address), cmp.Or(want.Network.Address, live.Host())},
	} {
		if f.has != f.want {
			return condition.Stalled(f.reason, "spec.%s: the hosted control plane has %s, which cannot change. Put that back.", f.field, f.has)
		}
	}
	want.Network.Address = cmp.Or(want.Network.Address, has.Network.Address)
	return nil
}
