package joining

import (
	"fmt"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// SignerName is that of the signer's Secret, its container and its DaemonSet.
	SignerName = "lemnos-signer"

	signerDir   = "/etc/signer"
	metricsPort = 50002
	// nobody is the user of the image.
	nobody int64 = 65532
)

// Signer returns the container and its volume. It starts without its Secret and has no
// probe, since an API server in the same pod must not depend on it.
func Signer(image string) (corev1.Container, corev1.Volume) {
	return corev1.Container{
			Name: SignerName, Image: image, Command: []string{"/lemnosd"},
			Args: []string{
				"signer", "--dir=" + signerDir, fmt.Sprintf("--listen=[$(POD_IP)]:%d", constants.TrustdPort), fmt.Sprintf("--metrics-listen=[$(POD_IP)]:%d", metricsPort),
			},
			Env: []corev1.EnvVar{
				{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}}, {Name: "GOMEMLIMIT", Value: "96MiB"},
			},
			Ports: []corev1.ContainerPort{
				{Name: "trustd", ContainerPort: constants.TrustdPort, Protocol: corev1.ProtocolTCP}, {Name: "signer-metrics", ContainerPort: metricsPort, Protocol: corev1.ProtocolTCP},
			},
			VolumeMounts: []corev1.VolumeMount{{Name: SignerName, MountPath: signerDir, ReadOnly: true}},
			Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("5m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
				Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("192Mi")},
			},
			SecurityContext: &corev1.SecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(nobody), RunAsGroup: new(nobody), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}, corev1.Volume{
			Name: SignerName, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: SignerName, Optional: new(true)}},
		}
}

// SignerSecret carries a signer's files into an external cluster.
func SignerSecret(files map[string][]byte) *corev1.Secret {
	return &corev1.Secret{TypeMeta: kind("v1", "Secret"), ObjectMeta: named(metav1.NamespaceSystem, SignerName), Data: files}
}

// SignerDaemonSet runs one beside each API server of an external cluster, which is where workers look.
func SignerDaemonSet(image string) *appsv1.DaemonSet {
	container, volume := Signer(image)
	return daemonSet(SignerName, corev1.PodSpec{
		NodeSelector: map[string]string{constants.LabelNodeRoleControlPlane: ""}, PriorityClassName: "system-cluster-critical",
		AutomountServiceAccountToken: new(false), Containers: []corev1.Container{container}, Volumes: []corev1.Volume{volume},
	})
}

// daemonSet is on its Nodes' own network, and tolerates everything.
func daemonSet(name string, pod corev1.PodSpec) *appsv1.DaemonSet {
	labels := map[string]string{"app.kubernetes.io/name": name}
	pod.HostNetwork, pod.Tolerations = true, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	return &appsv1.DaemonSet{
		TypeMeta: kind("apps/v1", "DaemonSet"), ObjectMeta: named(metav1.NamespaceSystem, name),
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
		},
	}
}
