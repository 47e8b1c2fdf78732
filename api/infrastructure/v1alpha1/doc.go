// Package v1alpha1 holds the kinds of Lemnos's infrastructure provider for
// Cluster API, on its contract v1beta2.
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that other objects refer to.
const (
	ClusterKind         = "LemnosCluster"
	MachineKind         = "LemnosMachine"
	MachineTemplateKind = "LemnosMachineTemplate"
)

// GroupVersion is that of every kind here.
var GroupVersion = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1alpha1"}

// AddToScheme registers every kind.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&LemnosCluster{}, &LemnosClusterList{}, &LemnosClusterTemplate{}, &LemnosClusterTemplateList{},
		&LemnosMachine{}, &LemnosMachineList{}, &LemnosMachineTemplate{}, &LemnosMachineTemplateList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

// Initialization is what Cluster API waits for.
type Initialization struct {
	// Provisioned never goes back to false.
	// +optional
	Provisioned bool `json:"provisioned,omitempty"`
}

// TemplateMeta is what an object gets from its template.
type TemplateMeta struct {
	// Labels are added to its own.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are too.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}
