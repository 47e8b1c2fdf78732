package providers

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The providers' kinds.
var (
	ConfigKind         = schema.GroupVersionKind{Group: "bootstrap.cluster.x-k8s.io", Version: "v1alpha3", Kind: "TalosConfig"}
	ConfigTemplateKind = ConfigKind.GroupVersion().WithKind("TalosConfigTemplate")
	ControlPlaneKind   = schema.GroupVersionKind{Group: "controlplane.cluster.x-k8s.io", Version: "v1alpha3", Kind: "TalosControlPlane"}
)

// AddToScheme adds the three kinds, without their lists.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(ConfigKind.GroupVersion(), &TalosConfig{}, &TalosConfigTemplate{})
	scheme.AddKnownTypes(ControlPlaneKind.GroupVersion(), &TalosControlPlane{})
	metav1.AddToGroupVersion(scheme, ConfigKind.GroupVersion())
	metav1.AddToGroupVersion(scheme, ControlPlaneKind.GroupVersion())
	return nil
}

// TalosConfig asks for one Machine's bootstrap data.
type TalosConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   ConfigSpec `json:"spec"`
	Status struct {
		Ready              bool       `json:"ready,omitempty"`
		DataSecretName     string     `json:"dataSecretName,omitempty"`
		ObservedGeneration int64      `json:"observedGeneration,omitempty"`
		Conditions         Conditions `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

// ConfigSpec says how a machine config is made.
type ConfigSpec struct {
	GenerateType     string            `json:"generateType"`
	TalosVersion     string            `json:"talosVersion,omitempty"`
	Data             string            `json:"data,omitempty"`
	ConfigPatches    []json.RawMessage `json:"configPatches,omitempty"`
	StrategicPatches []string          `json:"strategicPatches,omitempty"`
	Hostname         Hostname          `json:"hostname,omitzero"`
}

// Hostname names a machine after its Machine or its infrastructure object.
type Hostname struct {
	// Source is MachineName or InfrastructureName.
	Source string `json:"source,omitempty"`
}

// TalosConfigTemplate is what a MachineSet makes TalosConfigs from.
type TalosConfigTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Template struct {
			Spec ConfigSpec `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// TalosControlPlane asks for a Cluster's control plane Machines.
type TalosControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   ControlPlaneSpec   `json:"spec"`
	Status ControlPlaneStatus `json:"status,omitzero"`
}

// ControlPlaneSpec lacks upstream's deprecated init config.
type ControlPlaneSpec struct {
	Replicas               int32                  `json:"replicas,omitempty"`
	Version                string                 `json:"version"`
	InfrastructureTemplate corev1.ObjectReference `json:"infrastructureTemplate"`
	ControlPlaneConfig     struct {
		ControlPlane ConfigSpec `json:"controlplane"`
	} `json:"controlPlaneConfig"`
	RolloutStrategy struct {
		Type          string `json:"type,omitempty"`
		RollingUpdate struct {
			MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
		} `json:"rollingUpdate,omitzero"`
	} `json:"rolloutStrategy,omitzero"`
}

// ControlPlaneStatus follows the contract v1beta1.
type ControlPlaneStatus struct {
	Selector            string     `json:"selector,omitempty"`
	Replicas            int32      `json:"replicas,omitempty"`
	ReadyReplicas       int32      `json:"readyReplicas,omitempty"`
	UnavailableReplicas int32      `json:"unavailableReplicas,omitempty"`
	Initialized         bool       `json:"initialized,omitempty"`
	Ready               bool       `json:"ready,omitempty"`
	Bootstrapped        bool       `json:"bootstrapped,omitempty"`
	Version             string     `json:"version,omitempty"`
	ObservedGeneration  int64      `json:"observedGeneration,omitempty"`
	Conditions          Conditions `json:"conditions,omitempty"`
}

// DeepCopyObject implements runtime.Object.
func (c *TalosConfig) DeepCopyObject() runtime.Object { return clone(c) }

// DeepCopyObject implements runtime.Object.
func (c *TalosConfigTemplate) DeepCopyObject() runtime.Object { return clone(c) }

// DeepCopyObject implements runtime.Object.
func (c *TalosControlPlane) DeepCopyObject() runtime.Object { return clone(c) }

// clone panics on a config patch that is not JSON, which no API server returns.
func clone[T any](object *T) *T {
	copied := new(T)
	text, err := json.Marshal(object)
	if err == nil {
		err = json.Unmarshal(text, copied)
	}
	if err != nil {
		panic(err)
	}
	return copied
}
