package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterMaintenance says when the operator may change a cluster. Backups go on at
// any time. Where a cluster has several, all that block must be open.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=cmaint,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Open",type=boolean,JSONPath=`.status.open`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.nextOpening`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ClusterMaintenance struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec ClusterMaintenanceSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status ClusterMaintenanceStatus `json:"status,omitzero"`
}

// ClusterMaintenanceList is a list of ClusterMaintenance objects.
//
// +kubebuilder:object:root=true
type ClusterMaintenanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ClusterMaintenance `json:"items"`
}

// ClusterMaintenanceSpec is a cluster's windows.
type ClusterMaintenanceSpec struct {
	ClusterRef `json:",inline"`

	// Windows are the times for changes. One that closes lets the current node
	// finish, and starts no other.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	Windows []Window `json:"windows,omitzero"`

	// BlockOutsideWindows holds every change until a window is open. With no
	// windows that is a freeze. Without it, the windows are only reported.
	// +optional
	BlockOutsideWindows bool `json:"blockOutsideWindows,omitempty"`
}

// Window is a stretch of time that recurs.
type Window struct {
	// Cron is when it opens, in five fields, such as "0 2 * * SAT".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Cron string `json:"cron"`

	// Duration is how long it stays open, such as "4h", in elapsed time.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	Duration string `json:"duration"`

	// TimeZone is an IANA name, such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}

// ClusterMaintenanceStatus is where the clock stands in the windows.
type ClusterMaintenanceStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Open is true while one of its windows is.
	// +optional
	Open bool `json:"open"`

	// ClosesAt is when that ends.
	// +optional
	ClosesAt *metav1.Time `json:"closesAt,omitempty"`

	// NextOpening is when a window next opens after being closed. It is unset if none does.
	// +optional
	NextOpening *metav1.Time `json:"nextOpening,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
