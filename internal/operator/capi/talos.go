package capi

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds of the two Talos providers. The types here have only the fields that Lemnos uses,
// and nothing else knows their shape.
var (
	ControlPlaneKind   = schema.GroupVersionKind{Group: "controlplane.cluster.x-k8s.io", Version: "v1alpha3", Kind: "TalosControlPlane"}
	ConfigTemplateKind = schema.GroupVersionKind{Group: "bootstrap.cluster.x-k8s.io", Version: "v1alpha3", Kind: "TalosConfigTemplate"}
)

// ControlPlane is a TalosControlPlane.
type ControlPlane struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Replicas int32                  `json:"replicas"`
		Version  string                 `json:"version"`
		Template corev1.ObjectReference `json:"infrastructureTemplate"`
		Configs  struct {
			ControlPlane Config `json:"controlplane"`
		} `json:"controlPlaneConfig"`
	} `json:"spec"`
}

// ConfigTemplate is a TalosConfigTemplate.
type ConfigTemplate struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Template struct {
			Spec Config `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// Config is the spec of a TalosConfig.
type Config struct {
	GenerateType string `json:"generateType"`
	// TalosVersion is the config's contract.
	TalosVersion string   `json:"talosVersion"`
	Patches      []string `json:"strategicPatches"`
	Hostname     struct {
		Source string `json:"source"`
	} `json:"hostname"`
}

// Object returns it for a client.
func (cp *ControlPlane) Object() *unstructured.Unstructured { return objectOf(ControlPlaneKind, cp) }

// Object returns it for a client.
func (t *ConfigTemplate) Object() *unstructured.Unstructured { return objectOf(ConfigTemplateKind, t) }

func objectOf[T any](kind schema.GroupVersionKind, value *T) *unstructured.Unstructured {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(value) // These types all convert.
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(kind)
	return object
}
