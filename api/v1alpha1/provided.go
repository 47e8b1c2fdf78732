package v1alpha1

// IsProvided reports whether the control plane is hosted or external, so that
// every machine of the cluster is a worker.
func (cp *ControlPlane) IsProvided() bool { return cp.Hosted != nil || cp.External != nil }

// HostedControlPlane is one that Kamaji runs as pods in the management cluster.
type HostedControlPlane struct {
	// Replicas is how many pods it has. The default is 2.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=15
	Replicas *int32 `json:"replicas,omitempty"`

	// DataStore names one of Kamaji's, and defaults to Kamaji's own default. It is
	// read only when the control plane is created.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	DataStore string `json:"dataStore,omitempty"`

	// ServiceType is LoadBalancer, the default, or ClusterIP for workers that are on
	// the management cluster's own network. A running cluster cannot change it.
	// +optional
	ServiceType ServiceType `json:"serviceType,omitempty"`

	// Address is the one to ask the load balancer for. A running cluster cannot change it.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self)",message="address must be an IP address"
	Address string `json:"address,omitempty"`

	// ServiceAnnotations are for the load balancer.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	ServiceAnnotations map[string]string `json:"serviceAnnotations,omitempty"`

	// Konnectivity has the API server reach pods and kubelets through a tunnel that the workers open.
	// +optional
	Konnectivity bool `json:"konnectivity,omitempty"`
}

// ServiceType is a kind of Service that can serve port 50001, as a NodePort cannot.
//
// +kubebuilder:validation:Enum=LoadBalancer;ClusterIP
type ServiceType string

// The values of ServiceType.
const (
	ServiceLoadBalancer ServiceType = "LoadBalancer"
	ServiceClusterIP    ServiceType = "ClusterIP"
)

// ExternalControlPlane is one that exists, does not run Talos, and stays somebody else's to manage.
type ExternalControlPlane struct {
	// KubeconfigSecretRef has an administrator's kubeconfig, with its CA and a certificate
	// or a token in it. Its key defaults to value.
	// +required
	KubeconfigSecretRef KeyRef `json:"kubeconfigSecretRef"`

	// Signer says who runs the signer of the workers' certificates. With daemonset, the
	// default, Lemnos does, on the control plane's Nodes. With manual you do, from
	// the Secret kube-system/lemnos-signer.
	// +optional
	Signer SignerMode `json:"signer,omitempty"`
}

// SignerMode says who runs a signer.
//
// +kubebuilder:validation:Enum=daemonset;manual
type SignerMode string

// The values of SignerMode.
const (
	SignerDaemonSet SignerMode = "daemonset"
	SignerManual    SignerMode = "manual"
)
