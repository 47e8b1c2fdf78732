package kamaji

import (
	"context"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

type phase string

const (
	provisioning phase = "Provisioning"
	notReady     phase = "NotReady"
	ready        phase = "Ready"
	upgrading    phase = "Upgrading"
	sleeping     phase = "Sleeping"
	unknown      phase = "Unknown"
)

type status struct {
	ObservedGeneration   int64  `json:"observedGeneration,omitempty"`
	ControlPlaneEndpoint string `json:"controlPlaneEndpoint,omitempty"`
	Certificates         struct {
		CA secretStatus `json:"ca,omitzero"`
	} `json:"certificates,omitzero"`
	Kubeconfig struct {
		Admin secretStatus `json:"admin,omitzero"`
	} `json:"kubeconfig,omitzero"`
	Resources struct {
		Version    versionStatus     `json:"version"`
		Deployment *deploymentStatus `json:"deployment,omitempty"`
		Service    *serviceStatus    `json:"service,omitempty"`
	} `json:"kubernetesResources"`
}

type secretStatus struct {
	SecretName string `json:"secretName"`
}

type versionStatus struct {
	// Version is the last that was rolled out in full.
	Version string `json:"version,omitempty"`
	Status  phase  `json:"status"`
}

type deploymentStatus struct {
	appsv1.DeploymentStatus
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Selector  string `json:"selector"`
}

type serviceStatus struct {
	corev1.ServiceStatus
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Port      int32  `json:"port"`
}

// judgeVersion follows the Deployment, which is nil until the first API server answers.
// done is set once every pod has the spec.
func judgeVersion(c controlPlane, deployment *appsv1.Deployment, done bool) versionStatus {
	wanted, had := c.Spec.Kubernetes.Version, c.Status.Resources.Version.Version
	switch {
	case *c.Spec.ControlPlane.Deployment.Replicas == 0:
		return versionStatus{wanted, sleeping}
	case deployment == nil && had == "":
		return versionStatus{had, provisioning}
	case deployment == nil || deployment.Status.ReadyReplicas == 0:
		return versionStatus{had, notReady}
	case done:
		return versionStatus{wanted, ready}
	case had == "":
		return versionStatus{had, provisioning}
	case had != wanted:
		return versionStatus{had, upgrading}
	default:
		return versionStatus{had, unknown}
	}
}

func rolledOut(d *appsv1.Deployment) bool {
	s, wanted := d.Status, *d.Spec.Replicas
	return s.ObservedGeneration == d.Generation && s.Replicas == wanted && s.UpdatedReplicas == wanted && s.ReadyReplicas == wanted
}

// operation is an item of a JSON patch.
type operation[T any] struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value T      `json:"value"`
}

func add[T any](path string, value T) operation[T] { return operation[T]{"add", path, value} }

func (t *Tenant) show(ctx context.Context, c controlPlane, next status) error {
	if equality.Semantic.DeepEqual(c.Status, next) {
		return nil
	}
	patch, err := json.Marshal([]operation[status]{add("/status", next)})
	if err == nil {
		_, err = t.objects().Patch(ctx, c.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}
