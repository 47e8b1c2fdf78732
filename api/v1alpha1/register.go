package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// APIVersion is the apiVersion of every object in this package.
const APIVersion = "lemnos.dev/v1alpha1"

// The kinds.
const (
	TalosClusterKind = "TalosCluster"
	NodePoolKind     = "NodePool"
	TalosMachineKind = "TalosMachine"
	HostKind         = "Host"
	RunnerConfigKind = "RunnerConfig"
	ClusterLogKind   = "ClusterLog"
	RosterKind       = "Roster"

	HardeningProfileKind = "HardeningProfile"
)

// GroupVersion is APIVersion in its parts.
var GroupVersion = schema.GroupVersion{Group: "lemnos.dev", Version: "v1alpha1"}

// AddToScheme registers every kind.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&TalosCluster{}, &TalosClusterList{}, &NodePool{}, &NodePoolList{}, &TalosMachine{}, &TalosMachineList{},
		&Host{}, &HostList{}, &RunnerConfig{}, &RunnerConfigList{}, &ClusterLog{}, &ClusterLogList{},
		&UpgradePolicy{}, &UpgradePolicyList{}, &EtcdMaintenance{}, &EtcdMaintenanceList{},
		&NodeMaintenance{}, &NodeMaintenanceList{}, &NodeOperation{}, &NodeOperationList{},
		&PKIRotation{}, &PKIRotationList{}, &ClusterReset{}, &ClusterResetList{},
		&MaintenanceBundle{}, &MaintenanceBundleList{}, &TalosMachineConfigBackup{}, &TalosMachineConfigBackupList{},
		&TalosMachineConfigRestore{}, &TalosMachineConfigRestoreList{}, &HardeningProfile{}, &HardeningProfileList{},
		&ClusterMaintenance{}, &ClusterMaintenanceList{}, &TalosEtcdBackupSchedule{}, &TalosEtcdBackupScheduleList{},
		&TalosMachineConfigBackupSchedule{}, &TalosMachineConfigBackupScheduleList{}, &DriftSignal{}, &DriftSignalList{},
		&Location{}, &LocationList{}, &Roster{}, &RosterList{}, &AgentLog{}, &AgentLogList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
