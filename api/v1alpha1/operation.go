package v1alpha1

// Operation is what a run is for.
//
// +kubebuilder:validation:Enum=apply;upgrade;patch;scale-up;decommission;reboot;drain;uncordon;rollback;replace;forget;snapshot;backup;backup-configs;defragment;restore;restore-configs;rotate;reset;install-pack;remove-pack
type Operation string

// The values of Operation. All but the first and those of packs are a request's.
const (
	// OperationApply makes the machines match the spec.
	OperationApply Operation = "apply"

	OperationUpgrade      Operation = "upgrade"
	OperationPatch        Operation = "patch"
	OperationScaleUp      Operation = "scale-up"
	OperationDecommission Operation = "decommission"

	OperationReboot   Operation = "reboot"
	OperationDrain    Operation = "drain"
	OperationUncordon Operation = "uncordon"
	OperationRollback Operation = "rollback"
	OperationReplace  Operation = "replace"
	OperationForget   Operation = "forget"

	// OperationSnapshot stores a snapshot of etcd, with the role os:etcd:backup.
	OperationSnapshot Operation = "snapshot"
	// OperationBackup stores the machine configs and the secrets with it, and
	// OperationBackupConfigs only those.
	OperationBackup        Operation = "backup"
	OperationBackupConfigs Operation = "backup-configs"
	// OperationDefragment shrinks etcd's members, with the role os:operator.
	OperationDefragment Operation = "defragment"

	OperationRestore        Operation = "restore"
	OperationRestoreConfigs Operation = "restore-configs"
	OperationRotate         Operation = "rotate"
	OperationReset          Operation = "reset"

	OperationInstallPack Operation = "install-pack"
	OperationRemovePack  Operation = "remove-pack"
)

// IsPack reports whether a run is a pack's. Those keep to the windows, and run beside any other.
func (o Operation) IsPack() bool { return o == OperationInstallPack || o == OperationRemovePack }

// Disrupts reports whether a run changes its cluster's machines. Those that do go one at a
// time, and within its windows.
func (o Operation) Disrupts() bool {
	return o != OperationSnapshot && o != OperationBackup && o != OperationBackupConfigs && !o.IsPack()
}

// TakesOver reports whether a run stops the one that is at work, and does not
// wait for it. Those always wait for approval, and work on a suspended cluster.
func (o Operation) TakesOver() bool { return o == OperationRestore || o == OperationReset }
