package kamaji

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/internal/sandbox/plane"
)

const (
	// apiPort is the name of the Service's first port.
	apiPort = "kube-apiserver"
	// serverAnnotation has the fingerprint of the API server that a pod stands for.
	serverAnnotation = "sandbox.lemnos.dev/server"
)

func caSecret(c controlPlane) string    { return c.Name + "-ca" }
func adminSecret(c controlPlane) string { return c.Name + "-admin-kubeconfig" }

type patchFunc[T any] func(ctx context.Context, name string, kind types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string) (T, error)

func apply[T metav1.Object](ctx context.Context, patch patchFunc[T], object T) (T, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return object, err
	}
	return patch(ctx, object.GetName(), types.ApplyPatchType, text, metav1.PatchOptions{FieldManager: "kamaji", Force: new(true)})
}

func labelsFor(c controlPlane, component string, additional map[string]string) map[string]string {
	labels := map[string]string{"kamaji.clastix.io/project": "kamaji", NameLabel: c.Name, "kamaji.clastix.io/component": component}
	maps.Copy(labels, additional)
	return labels
}

func partOf(c controlPlane, name, component string, additional metadata) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Labels: labelsFor(c, component, additional.Labels), Annotations: additional.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(&c, resource.GroupVersion().WithKind(kind))},
	}
}

func serviceFor(c controlPlane) *corev1.Service {
	spec, port := c.Spec.ControlPlane.Service, c.Spec.NetworkProfile.Port
	api := corev1.ServicePort{Name: apiPort, Protocol: corev1.ProtocolTCP, Port: port, TargetPort: intstr.FromInt32(port)}
	if spec.ServiceType == corev1.ServiceTypeNodePort {
		api.NodePort = port
	}
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: partOf(c, c.Name, "service", spec.AdditionalMetadata),
		Spec: corev1.ServiceSpec{
			Type: spec.ServiceType, Selector: map[string]string{NameLabel: c.Name}, Ports: append([]corev1.ServicePort{api}, spec.AdditionalPorts...),
		},
	}
}

func deploymentFor(c controlPlane, server string) *appsv1.Deployment {
	spec := c.Spec.ControlPlane.Deployment
	containers := slices.Clone(spec.AdditionalContainers)
	for _, name := range []string{"kube-apiserver", "kube-scheduler", "kube-controller-manager"} {
		containers = append(containers, corev1.Container{Name: name, Image: "registry.k8s.io/" + name + ":" + c.Spec.Kubernetes.Version, Command: []string{name}})
	}
	annotations := map[string]string{serverAnnotation: server}
	maps.Copy(annotations, spec.PodAdditionalMetadata.Annotations)
	switch spec.Strategy.Type {
	case "":
		spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromString("100%")), MaxUnavailable: new(intstr.FromInt32(0))}
	case appsv1.RecreateDeploymentStrategyType:
		spec.Strategy.RollingUpdate = nil
	case appsv1.RollingUpdateDeploymentStrategyType:
	}
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: partOf(c, c.Name, "deployment", spec.AdditionalMetadata),
		Spec: appsv1.DeploymentSpec{
			Replicas: spec.Replicas, Strategy: spec.Strategy, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{NameLabel: c.Name}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labelsFor(c, "deployment", spec.PodAdditionalMetadata.Labels), Annotations: annotations},
				Spec: corev1.PodSpec{
					Containers: containers, Volumes: spec.AdditionalVolumes, SecurityContext: spec.PodSecurityContext,
					NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, Affinity: spec.Affinity,
					ServiceAccountName: spec.ServiceAccountName, AutomountServiceAccountToken: spec.AutomountServiceAccountToken,
				},
			},
		},
	}
}

func (t *Tenant) writeSecrets(ctx context.Context, c controlPlane, endpoint string) error {
	cluster := t.cluster
	if cluster.endpoint != endpoint {
		kubeconfigs, err := kubeconfigsFor(c, cluster.plane, endpoint)
		if err != nil {
			return err
		}
		cluster.endpoint, cluster.kubeconfigs = endpoint, kubeconfigs
	}
	write := func(name, component string, data map[string][]byte) error {
		_, err := apply(ctx, t.kamaji.core.CoreV1().Secrets(c.Namespace).Patch, &corev1.Secret{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: partOf(c, name, component, metadata{}), Data: data,
		})
		return err
	}
	crt, key := cluster.plane.CA(), cluster.plane.CAKey()
	if err := write(caSecret(c), "ca", map[string][]byte{"ca.crt": crt, "ca.key": key, corev1.TLSCertKey: crt, corev1.TLSPrivateKeyKey: key}); err != nil {
		return err
	}
	return write(adminSecret(c), "admin-kubeconfig", cluster.kubeconfigs)
}

func kubeconfigsFor(c controlPlane, p *plane.Plane, endpoint string) (files map[string][]byte, err error) {
	files = map[string][]byte{}
	inCluster := fmt.Sprintf("%s.%s.svc:%d", c.Name, c.Namespace, c.Spec.NetworkProfile.Port)
	for name, user := range map[string]plane.User{"admin": plane.KubeadmAdmin, "super-admin": plane.SuperAdmin} {
		for suffix, server := range map[string]string{".conf": endpoint, ".svc": inCluster} {
			if files[name+suffix], err = p.Kubeconfig(c.Name, server, user); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
