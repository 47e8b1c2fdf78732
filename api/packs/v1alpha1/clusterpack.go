package v1alpha1

import (
	"crypto/sha256"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// ClusterPackKind is the kind of a ClusterPack.
const ClusterPackKind = "ClusterPack"

// ClusterPack is one version of an add-on: plain manifests in an OCI artifact,
// pinned by digest. `lemnos compile packbuild` writes it, and management signs it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Pack",type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Key",type=string,JSONPath=`.status.signature.keyID`,priority=1
// +kubebuilder:printcolumn:name="Digest",type=string,JSONPath=`.spec.digest`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterPack struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec says what the pack is and where it is kept.
	Spec ClusterPackSpec `json:"spec"`

	// Status is what management made of it.
	// +optional
	Status ClusterPackStatus `json:"status,omitzero"`
}

// ClusterPackList is a list of ClusterPacks.
//
// +kubebuilder:object:root=true
type ClusterPackList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ClusterPack `json:"items"`
}

// ClusterPackSpec pins an artifact.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.revoked) || !oldSelf.revoked || (has(self.revoked) && self.revoked)",message="revoked cannot be undone; build another version"
type ClusterPackSpec struct {
	// Name is shared by all versions of the add-on. It cannot change.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="name cannot change; make another ClusterPack"
	Name string `json:"name"`

	// Version tells it from the others of that name. It cannot change.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="version cannot change; make another ClusterPack"
	Version string `json:"version"`

	// Digest is that of the artifact's OCI manifest. It cannot change.
	// +kubebuilder:validation:MaxLength=71
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="digest cannot change; build another version"
	Digest string `json:"digest"`

	// Repository holds the artifact, such as registry.example.com/packs/cilium. It may
	// change, since the digest pins the content.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[^/@\s]+(/[a-z0-9][-a-z0-9_.]*)+$`
	Repository string `json:"repository"`

	// PullSecretName names a Secret of the type kubernetes.io/dockerconfigjson in the
	// manager's namespace. By default the artifact is pulled anonymously.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	PullSecretName string `json:"pullSecretName,omitempty"`

	// Revoked keeps this version from being applied anywhere again. It cannot be undone.
	// +optional
	Revoked bool `json:"revoked,omitempty"`
}

// ClusterPackStatus says whether a pack can be delivered.
type ClusterPackStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Signature is management's, over the kind, name, version, digest and key ID.
	// +optional
	Signature *Signature `json:"signature,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Signature is an Ed25519 signature.
type Signature struct {
	// KeyID names the key that made it.
	// +kubebuilder:validation:MaxLength=128
	KeyID string `json:"keyID"`

	// Value is the signature itself.
	// +kubebuilder:validation:MaxLength=128
	Value []byte `json:"value"`
}

// ClusterPackName returns the conventional metadata.name of a version of a pack.
// A version that had to be respelled gets a suffix, so that it meets no other.
func ClusterPackName(name, version string) string {
	plain := name + "-" + version
	if len(validation.IsDNS1123Subdomain(plain)) == 0 {
		return plain
	}
	sum := sha256.Sum256([]byte(version))
	return fmt.Sprintf("%s-%x", strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(plain)), sum[:4])
}
