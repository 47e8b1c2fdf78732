package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TalosEtcdBackupSchedule creates an EtcdMaintenance for each backup, and prunes them.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=etcdbs,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Suspend",type=boolean,JSONPath=`.spec.suspend`
// +kubebuilder:printcolumn:name="Last success",type=date,JSONPath=`.status.lastSuccessTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 52",message="metadata.name begins the names of its requests, so it has at most 52 characters"
type TalosEtcdBackupSchedule struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec TalosEtcdBackupScheduleSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status ScheduleStatus `json:"status,omitzero"`
}

// TalosEtcdBackupScheduleList is a list of TalosEtcdBackupSchedule objects.
//
// +kubebuilder:object:root=true
type TalosEtcdBackupScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []TalosEtcdBackupSchedule `json:"items"`
}

// TalosEtcdBackupScheduleSpec says when etcd is backed up, and to where.
type TalosEtcdBackupScheduleSpec struct {
	Schedule `json:",inline"`

	// Contents is snapshot, the default, or everything, which adds the machine
	// configs and the cluster's secrets.
	// +optional
	Contents BackupContents `json:"contents,omitempty"`
}

// TalosMachineConfigBackupSchedule creates a TalosMachineConfigBackup for each
// backup, and prunes them.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=mcbs,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Suspend",type=boolean,JSONPath=`.spec.suspend`
// +kubebuilder:printcolumn:name="Last success",type=date,JSONPath=`.status.lastSuccessTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 52",message="metadata.name begins the names of its requests, so it has at most 52 characters"
type TalosMachineConfigBackupSchedule struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec TalosMachineConfigBackupScheduleSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status ScheduleStatus `json:"status,omitzero"`
}

// TalosMachineConfigBackupScheduleList is a list of TalosMachineConfigBackupSchedule objects.
//
// +kubebuilder:object:root=true
type TalosMachineConfigBackupScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []TalosMachineConfigBackupSchedule `json:"items"`
}

// TalosMachineConfigBackupScheduleSpec says when machine configs are backed up, and to where.
type TalosMachineConfigBackupScheduleSpec struct {
	Schedule `json:",inline"`
}

// Schedule is when backups are made. One begins only once the last has ended, and
// of the times that were missed, one is made up for. Its retention counts only
// the sets that it has made.
//
// +kubebuilder:validation:XValidation:rule="has(self.cron) != has(self.interval)",message="set cron or interval"
// +kubebuilder:validation:XValidation:rule="!has(self.timeZone) || has(self.cron)",message="timeZone goes with cron"
type Schedule struct {
	ClusterRef `json:",inline"`
	Storage    `json:",inline"`

	// Cron has five fields, such as "0 */6 * * *".
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Cron string `json:"cron,omitempty"`

	// TimeZone is an IANA name, such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`

	// Interval is the time from one backup to the next, such as "6h". The first is made at once.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	Interval string `json:"interval,omitempty"`

	// Suspend starts no more backups. One that has begun goes on.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// KeepRequests is how many of its requests stay once they have ended. The default is 3.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	KeepRequests int32 `json:"keepRequests,omitempty"`
}

// ScheduleStatus is what a schedule has done, and does next.
type ScheduleStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Active names its request that has not ended, if there is one.
	// +optional
	Active string `json:"active,omitempty"`

	// LastScheduleTime is when it last created a request.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`

	// NextScheduleTime is when the next is due.
	// +optional
	NextScheduleTime *metav1.Time `json:"nextScheduleTime,omitempty"`

	// LastSuccessTime is when a backup last succeeded.
	// +optional
	LastSuccessTime *metav1.Time `json:"lastSuccessTime,omitempty"`

	// LastBackup is the set which that one wrote.
	// +optional
	LastBackup *BackupStatus `json:"lastBackup,omitempty"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
