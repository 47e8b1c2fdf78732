package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PKIRotation replaces one of a cluster's keys, or its client certificates, once.
// The rotation of a CA waits for approval.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pkir,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Rotate",type=string,JSONPath=`.spec.rotate`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type PKIRotation struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what is asked for. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request's spec cannot change; make another, with a new name"
	Spec PKIRotationSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status RequestStatus `json:"status,omitzero"`
}

// PKIRotationList is a list of PKIRotation objects.
//
// +kubebuilder:object:root=true
type PKIRotationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []PKIRotation `json:"items"`
}

// ClusterName implements Request.
func (r *PKIRotation) ClusterName() string { return r.Spec.Cluster }

// RequestStatus implements Request.
func (r *PKIRotation) RequestStatus() *RequestStatus { return &r.Status }

// PKIRotationSpec says what is replaced.
type PKIRotationSpec struct {
	ClusterRef `json:",inline"`

	// Rotate is client-certificates, which issues the cluster's kubeconfig and
	// talosconfig anew, or as for `lemnos rotate`: talos-ca, kubernetes-ca,
	// service-account or tokens.
	// +kubebuilder:validation:Enum=client-certificates;talos-ca;kubernetes-ca;service-account;tokens
	Rotate string `json:"rotate"`

	Consents `json:",inline"`
}

// ClientCertificates is the one value of PKIRotationSpec.Rotate that is no key.
const ClientCertificates = "client-certificates"
