package kamaji

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is Kamaji's. The types here have only the fields that Lemnos uses.
var Kind = schema.GroupVersionKind{Group: "kamaji.clastix.io", Version: "v1alpha1", Kind: "TenantControlPlane"}

// ControlPlane is a TenantControlPlane.
type ControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   spec   `json:"spec"`
	Status status `json:"status,omitzero"`
}

type spec struct {
	DataStore    string `json:"dataStore,omitempty"`
	ControlPlane struct {
		Deployment deployment `json:"deployment"`
		Service    service    `json:"service"`
	} `json:"controlPlane"`
	Kubernetes struct {
		Version              string   `json:"version"`
		Kubelet              struct{} `json:"kubelet"`
		AdmissionControllers []string `json:"admissionControllers"`
	} `json:"kubernetes"`
	Network network `json:"networkProfile"`
	// Each is off unless it is present.
	Addons struct {
		CoreDNS      struct{}  `json:"coreDNS"`
		KubeProxy    struct{}  `json:"kubeProxy"`
		Konnectivity *struct{} `json:"konnectivity,omitempty"`
	} `json:"addons"`
}

type deployment struct {
	Replicas   *int32             `json:"replicas,omitempty"`
	Containers []corev1.Container `json:"additionalContainers"`
	Volumes    []corev1.Volume    `json:"additionalVolumes"`
}

type service struct {
	Type     string               `json:"serviceType"`
	Ports    []corev1.ServicePort `json:"additionalPorts"`
	Metadata struct {
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"additionalMetadata,omitzero"`
}

type network struct {
	Address       string   `json:"address,omitempty"`
	CertSANs      []string `json:"certSANs,omitempty"`
	ClusterDomain string   `json:"clusterDomain"`
	// Older releases of Kamaji read only the two that are no lists.
	PodCIDR       string   `json:"podCidr"`
	ServiceCIDR   string   `json:"serviceCidr"`
	PodCIDRs      []string `json:"podCidrs,omitempty"`
	ServiceCIDRs  []string `json:"serviceCidrs,omitempty"`
	DNSServiceIPs []string `json:"dnsServiceIPs"`
}

type status struct {
	// Endpoint is host:port.
	Endpoint  string `json:"controlPlaneEndpoint"`
	Resources struct {
		Version struct {
			Version string `json:"version"`
			Status  string `json:"status"`
		} `json:"version"`
	} `json:"kubernetesResources"`
	Kubeconfig struct {
		Admin struct {
			SecretName string `json:"secretName"`
		} `json:"admin"`
	} `json:"kubeconfig"`
}
