package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// BackupSchedule is an object that creates a request for each backup.
//
// +kubebuilder:object:generate=false
type BackupSchedule interface {
	runtime.Object
	metav1.Object

	ScheduleSpec() *Schedule
	ScheduleStatus() *ScheduleStatus
	// Template returns a new request with the spec that it asks for, and no metadata.
	Template() Request
}

// BackupSchedules returns an empty object of each kind of schedule.
func BackupSchedules() []BackupSchedule {
	return []BackupSchedule{&TalosEtcdBackupSchedule{}, &TalosMachineConfigBackupSchedule{}}
}

// ScheduleSpec implements BackupSchedule.
func (s *TalosEtcdBackupSchedule) ScheduleSpec() *Schedule { return &s.Spec.Schedule }

// ScheduleStatus implements BackupSchedule.
func (s *TalosEtcdBackupSchedule) ScheduleStatus() *ScheduleStatus { return &s.Status }

// Template implements BackupSchedule.
func (s *TalosEtcdBackupSchedule) Template() Request {
	return &EtcdMaintenance{Spec: EtcdMaintenanceSpec{
		ClusterRef: s.Spec.ClusterRef, Operation: EtcdBackup, Contents: s.Spec.Contents, Storage: *s.Spec.Storage.DeepCopy(),
	}}
}

// ScheduleSpec implements BackupSchedule.
func (s *TalosMachineConfigBackupSchedule) ScheduleSpec() *Schedule { return &s.Spec.Schedule }

// ScheduleStatus implements BackupSchedule.
func (s *TalosMachineConfigBackupSchedule) ScheduleStatus() *ScheduleStatus { return &s.Status }

// Template implements BackupSchedule.
func (s *TalosMachineConfigBackupSchedule) Template() Request {
	return &TalosMachineConfigBackup{Spec: TalosMachineConfigBackupSpec{ClusterRef: s.Spec.ClusterRef, Storage: *s.Spec.Storage.DeepCopy()}}
}
