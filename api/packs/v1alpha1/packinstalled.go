package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PackInstalledKind is the kind of a PackInstalled.
const PackInstalledKind = "PackInstalled"

// ReapplyAnnotation on a PackInstalled applies the pack again, once for each value that it is given.
const ReapplyAnnotation = "lemnos.dev/reapply"

// PackInstalledName names the PackInstalled of a pack on a cluster.
func PackInstalledName(cluster, pack string) string { return cluster + "." + pack }

// PackInstalled is one pack on one cluster. Only Lemnos writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=lemnos,path=packinstalleds
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Pack",type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.revisions[0].version`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type PackInstalled struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what was last asked for.
	Spec PackInstalledSpec `json:"spec"`

	// Status is what the cluster's own record says.
	// +optional
	Status PackInstalledStatus `json:"status,omitzero"`
}

// PackInstalledList is a list of PackInstalleds.
//
// +kubebuilder:object:root=true
type PackInstalledList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []PackInstalled `json:"items"`
}

// PackInstalledSpec remembers a delivery, which may be gone by the time that the pack is removed.
type PackInstalledSpec struct {
	// Cluster names the TalosCluster.
	Cluster string `json:"cluster"`

	// Name is the spec.name of its ClusterPacks.
	Name string `json:"name"`

	// Pack names the ClusterPack that it should have.
	Pack string `json:"pack"`

	// Delivery names the PackDelivery. It is empty for the cluster's cniPack.
	// +optional
	Delivery string `json:"delivery,omitempty"`

	// DependsOn is the delivery's.
	// +optional
	DependsOn []string `json:"dependsOn,omitempty"`

	// Removal is the delivery's.
	Removal Removal `json:"removal"`
}

// PackInstalledStatus is what a cluster has of a pack.
type PackInstalledStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Revisions are the last ten that became healthy, the current one first.
	// +optional
	Revisions []Revision `json:"revisions,omitempty"`

	// Unfinished is a revision that has been begun, and has not become healthy.
	// +optional
	Unfinished *Revision `json:"unfinished,omitempty"`

	// Inventory names each object, as in "DaemonSet kube-system/cilium".
	// +optional
	Inventory []string `json:"inventory,omitempty"`

	// Run names the RunnerConfig that is at work on it.
	// +optional
	Run string `json:"run,omitempty"`

	// Reapplied is the value of the annotation lemnos.dev/reapply that has had its run.
	// +optional
	Reapplied string `json:"reapplied,omitempty"`

	// Corrections has the time of each recent run that was to undo drift.
	// +optional
	Corrections []metav1.Time `json:"corrections,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Revision is one version of a pack, as it was applied.
type Revision struct {
	// Number counts from 1.
	Number int32 `json:"number"`

	// Pack names the ClusterPack. It is empty for one that the command line has applied.
	// +optional
	Pack string `json:"pack,omitempty"`

	// Version is the pack's.
	Version string `json:"version"`

	// Digest is the artifact's.
	Digest string `json:"digest"`

	// At is when it was begun.
	At metav1.Time `json:"at"`
}
