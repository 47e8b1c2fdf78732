package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TalosMachine is one node of a cluster, with all its layers of settings applied.
// Lemnos writes it, and it holds no secret.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=tm,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Pool",type=string,JSONPath=`.spec.pool`
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.spec.address`
// +kubebuilder:printcolumn:name="Talos",type=string,JSONPath=`.status.talosVersion`
// +kubebuilder:printcolumn:name="Kubernetes",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type TalosMachine struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec TalosMachineSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	Status TalosMachineStatus `json:"status,omitzero"`
}

// TalosMachineList is a list of TalosMachines.
//
// +kubebuilder:object:root=true
type TalosMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []TalosMachine `json:"items"`
}

// TalosMachineSpec is what the cluster's spec asks of a node.
type TalosMachineSpec struct {
	// Cluster names the TalosCluster.
	Cluster string `json:"cluster"`

	// Node is the name in the cluster's spec.
	Node string `json:"node"`

	// Role is controlplane or worker.
	// +kubebuilder:validation:Enum=controlplane;worker
	Role string `json:"role"`

	// Pool is controlplane for a control plane.
	Pool string `json:"pool"`

	// Address is where the configured machine is found.
	Address string `json:"address"`

	// Host names the Host of a counted machine.
	// +optional
	Host string `json:"host,omitempty"`

	// ProviderID is that of a counted machine's Node.
	// +optional
	ProviderID string `json:"providerID,omitempty"`

	// Manage is how much Lemnos may do to it.
	// +optional
	Manage Manage `json:"manage,omitempty"`

	// TalosVersion is the release that it should run.
	// +optional
	TalosVersion string `json:"talosVersion,omitempty"`

	// KubernetesVersion is the release that it should run.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Installer is the image that Talos is installed from.
	// +optional
	Installer string `json:"installer,omitempty"`

	// InstallDisk says how its system disk is chosen.
	// +optional
	InstallDisk string `json:"installDisk,omitempty"`

	// Labels are set on its Node.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Taints are set on its Node.
	// +optional
	Taints map[string]string `json:"taints,omitempty"`

	// Patches lists the fields of the cluster's spec that patch its config, in order.
	// +optional
	Patches []string `json:"patches,omitempty"`
}

// TalosMachineStatus is a machine as it was last seen.
type TalosMachineStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// State is unreachable, maintenance, configured or foreign.
	// +optional
	State string `json:"state,omitempty"`

	// Stage is Talos's own word, such as booting or running.
	// +optional
	Stage string `json:"stage,omitempty"`

	// TalosVersion is what it runs.
	// +optional
	TalosVersion string `json:"talosVersion,omitempty"`

	// KubernetesVersion is what its kubelet runs.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Etcd is leader, voter, learner or down, and empty for a worker.
	// +optional
	Etcd string `json:"etcd,omitempty"`

	// Config is current, outdated, reboot-pending or drifted.
	// +optional
	Config string `json:"config,omitempty"`

	// Cordoned is set while its Node is.
	// +optional
	Cordoned bool `json:"cordoned,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
