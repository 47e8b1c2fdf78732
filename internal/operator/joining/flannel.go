package joining

import (
	"encoding/json"
	"net/netip"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	flannel      = "kube-flannel"
	flannelImage = "ghcr.io/siderolabs/flannel:" + constants.FlannelVersion
	flannelCNI   = `{"name":"cbr0","cniVersion":"1.0.0","plugins":[{"type":"flannel","delegate":{"hairpinMode":true,"isDefaultGateway":true}},{"type":"portmap","capabilities":{"portMappings":true}}]}`
)

// flannelNetwork is Flannel's net-conf.json.
type flannelNetwork struct {
	Network     string `json:"Network,omitempty"`
	IPv6Network string `json:"IPv6Network,omitempty"`
	EnableIPv4  bool   `json:"EnableIPv4"`
	EnableIPv6  bool   `json:"EnableIPv6"`
	Backend     struct {
		Type string `json:"Type"`
		Port int    `json:"Port"`
	} `json:"Backend"`
}

// Flannel returns the CNI that a Talos control plane would have deployed. Talos has its plugins on every machine.
func Flannel(podSubnets []netip.Prefix) []runtime.Object {
	var network flannelNetwork
	network.Backend.Type, network.Backend.Port = "vxlan", 4789
	for _, subnet := range podSubnets {
		if subnet.Addr().Is4() {
			network.Network, network.EnableIPv4 = subnet.String(), true
		} else {
			network.IPv6Network, network.EnableIPv6 = subnet.String(), true
		}
	}
	text, _ := json.Marshal(network) // It holds only scalars.

	const role = "lemnos:flannel"
	return []runtime.Object{
		&corev1.ServiceAccount{TypeMeta: kind("v1", "ServiceAccount"), ObjectMeta: named(metav1.NamespaceSystem, flannel)},
		&rbacv1.ClusterRole{TypeMeta: rbac("ClusterRole"), ObjectMeta: named("", role), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}},
			{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"get", "list", "watch"}},
			{APIGroups: []string{""}, Resources: []string{"nodes/status"}, Verbs: []string{"patch"}},
		}},
		bind(role, role, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceSystem, Name: flannel}),
		&corev1.ConfigMap{
			TypeMeta: kind("v1", "ConfigMap"), ObjectMeta: named(metav1.NamespaceSystem, flannel), Data: map[string]string{"cni-conf.json": flannelCNI, "net-conf.json": string(text)},
		},
		daemonSet(flannel, flannelPod()),
	}
}

func flannelPod() corev1.PodSpec {
	field := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	host := func(name, path string) corev1.Volume {
		return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path, Type: new(corev1.HostPathDirectoryOrCreate)}}}
	}
	config := corev1.VolumeMount{Name: "config", MountPath: "/etc/kube-flannel"}
	return corev1.PodSpec{
		ServiceAccountName: flannel, PriorityClassName: "system-node-critical",
		InitContainers: []corev1.Container{{
			Name: "install-config", Image: flannelImage, Command: []string{"cp", "-f", "/etc/kube-flannel/cni-conf.json", "/etc/cni/net.d/10-flannel.conflist"},
			VolumeMounts: []corev1.VolumeMount{config, {Name: "cni", MountPath: "/etc/cni/net.d"}},
		}},
		Containers: []corev1.Container{{
			Name: flannel, Image: flannelImage, Command: []string{"/opt/bin/flanneld", "--ip-masq", "--kube-subnet-mgr"},
			Env:             []corev1.EnvVar{field("POD_NAME", "metadata.name"), field("POD_NAMESPACE", "metadata.namespace"), {Name: "EVENT_QUEUE_DEPTH", Value: "5000"}},
			Resources:       corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("50Mi")}},
			SecurityContext: &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}}},
			VolumeMounts:    []corev1.VolumeMount{config, {Name: "run", MountPath: "/run/flannel"}},
		}},
		Volumes: []corev1.Volume{
			host("run", "/run/flannel"), host("cni", "/etc/cni/net.d"),
			{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: flannel}}}},
		},
	}
}
