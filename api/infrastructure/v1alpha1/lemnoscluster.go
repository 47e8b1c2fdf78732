package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LemnosCluster is the infrastructure of a Cluster on Hosts. It makes no load balancer.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels={"cluster.x-k8s.io/v1beta2=v1alpha1","clusterctl.cluster.x-k8s.io="}
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.spec.controlPlaneEndpoint.host`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type LemnosCluster struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	// +optional
	Spec LemnosClusterSpec `json:"spec"`

	// Status is what the provider last saw.
	// +optional
	Status LemnosClusterStatus `json:"status,omitzero"`
}

// LemnosClusterList is a list of LemnosClusters.
//
// +kubebuilder:object:root=true
type LemnosClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []LemnosCluster `json:"items"`
}

// LemnosClusterSpec says where a cluster is reached, and how it is spread.
type LemnosClusterSpec struct {
	// ControlPlaneEndpoint is a VIP or a load balancer, unless the Cluster has it. Cluster API reads it once.
	// +optional
	ControlPlaneEndpoint Endpoint `json:"controlPlaneEndpoint,omitzero"`

	// FailureDomains are values of the Hosts' label topology.kubernetes.io/zone, over
	// which the control planes are spread.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	FailureDomains []string `json:"failureDomains,omitempty"`

	// WipeInstallDisks stands for the wipeInstallDisk of each machine, and can be withdrawn.
	// +optional
	WipeInstallDisks bool `json:"wipeInstallDisks,omitempty"`

	// HostLimits is how many Hosts each pool may have before it is given no more. A pool
	// is controlplane, or else a Machine's label lemnos.dev/pool or its MachineDeployment.
	// +optional
	// +kubebuilder:validation:MaxProperties=1024
	HostLimits map[string]int32 `json:"hostLimits,omitempty"`
}

// Endpoint is that of a Kubernetes API.
type Endpoint struct {
	// Host is a name or an IP address.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Host string `json:"host"`

	// Port is 6443, as a rule.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
}

// LemnosClusterStatus is what Cluster API reads.
type LemnosClusterStatus struct {
	// Initialization is done once there is an endpoint.
	// +optional
	Initialization Initialization `json:"initialization,omitzero"`

	// FailureDomains are the spec's.
	// +optional
	FailureDomains []FailureDomain `json:"failureDomains,omitempty"`

	// Conditions has Ready and Paused, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// FailureDomain is a set of Hosts that may fail together.
type FailureDomain struct {
	// Name is their zone.
	Name string `json:"name"`

	// ControlPlane says that control planes may be put there.
	ControlPlane bool `json:"controlPlane"`
}
