package kamaji

import (
	"cmp"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// controlPlane is the part of a TenantControlPlane that the stand-in reads.
type controlPlane struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		DataStore    string `json:"dataStore"`
		ControlPlane struct {
			Deployment deploymentSpec `json:"deployment"`
			Service    serviceSpec    `json:"service"`
		} `json:"controlPlane"`
		Kubernetes struct {
			Version              string   `json:"version"`
			AdmissionControllers []string `json:"admissionControllers"`
		} `json:"kubernetes"`
		NetworkProfile networkProfile `json:"networkProfile"`
		Addons         struct {
			CoreDNS   *struct{} `json:"coreDNS"`
			KubeProxy *struct{} `json:"kubeProxy"`
		} `json:"addons"`
	} `json:"spec"`
	Status status `json:"status"`
}

type metadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

type deploymentSpec struct {
	Replicas                     *int32                     `json:"replicas"`
	Strategy                     appsv1.DeploymentStrategy  `json:"strategy"`
	AdditionalMetadata           metadata                   `json:"additionalMetadata"`
	PodAdditionalMetadata        metadata                   `json:"podAdditionalMetadata"`
	AdditionalContainers         []corev1.Container         `json:"additionalContainers"`
	AdditionalVolumes            []corev1.Volume            `json:"additionalVolumes"`
	NodeSelector                 map[string]string          `json:"nodeSelector"`
	Tolerations                  []corev1.Toleration        `json:"tolerations"`
	Affinity                     *corev1.Affinity           `json:"affinity"`
	PodSecurityContext           *corev1.PodSecurityContext `json:"podSecurityContext"`
	ServiceAccountName           string                     `json:"serviceAccountName"`
	AutomountServiceAccountToken *bool                      `json:"automountServiceAccountToken"`
	ExtraArgs                    struct {
		APIServer         []string `json:"apiServer"`
		ControllerManager []string `json:"controllerManager"`
		Scheduler         []string `json:"scheduler"`
	} `json:"extraArgs"`
}

type serviceSpec struct {
	ServiceType        corev1.ServiceType   `json:"serviceType"`
	AdditionalMetadata metadata             `json:"additionalMetadata"`
	AdditionalPorts    []corev1.ServicePort `json:"additionalPorts"`
}

type networkProfile struct {
	Address          string   `json:"address"`
	AdvertiseAddress string   `json:"advertiseAddress"`
	Port             int32    `json:"port"`
	CertSANs         []string `json:"certSANs"`
	ClusterDomain    string   `json:"clusterDomain"`
	PodCIDR          string   `json:"podCidr"`
	PodCIDRs         []string `json:"podCidrs"`
	ServiceCIDR      string   `json:"serviceCidr"`
	ServiceCIDRs     []string `json:"serviceCidrs"`
	DNSServiceIPs    []string `json:"dnsServiceIPs"`
}

// defaultAdmission is the schema's list, which has no NodeRestriction.
var defaultAdmission = []string{
	"CertificateApproval", "CertificateSigning", "CertificateSubjectRestriction", "DefaultIngressClass", "DefaultStorageClass",
	"DefaultTolerationSeconds", "LimitRanger", "MutatingAdmissionWebhook", "NamespaceLifecycle", "PersistentVolumeClaimResize",
	"Priority", "ResourceQuota", "RuntimeClass", "ServiceAccount", "StorageObjectInUseProtection", "TaintNodesByCondition",
	"ValidatingAdmissionWebhook",
}

// parse fills in the defaults that a CRD without a schema leaves out.
func parse(text []byte) (c controlPlane, err error) {
	err = json.Unmarshal(text, &c)
	network, deployment := &c.Spec.NetworkProfile, &c.Spec.ControlPlane.Deployment
	network.Port, network.ClusterDomain = cmp.Or(network.Port, 6443), cmp.Or(network.ClusterDomain, "cluster.local")
	if len(network.PodCIDRs) == 0 {
		network.PodCIDRs = []string{cmp.Or(network.PodCIDR, "10.244.0.0/16")}
	}
	if len(network.ServiceCIDRs) == 0 {
		network.ServiceCIDRs = []string{cmp.Or(network.ServiceCIDR, "10.96.0.0/16")}
	}
	if c.Spec.Kubernetes.AdmissionControllers == nil {
		c.Spec.Kubernetes.AdmissionControllers = defaultAdmission
	}
	deployment.Replicas = cmp.Or(deployment.Replicas, new(int32(2)))
	return c, err
}
