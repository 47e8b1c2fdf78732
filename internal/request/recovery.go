package request

import (
	"fmt"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/secrets"
)

// wipe is the consent that an approval stands for.
var wipe = plan.Allowance{What: plan.AllowWipe}

func etcdMaintenance(spec v1alpha1.EtcdMaintenanceSpec) *Intent {
	switch spec.Operation {
	case v1alpha1.EtcdBackup:
		in := &Intent{Operation: v1alpha1.OperationSnapshot, Parts: single(plan.Request{Action: plan.Backup}), Storage: &spec.Storage}
		if spec.Contents == v1alpha1.BackupEverything {
			in.Operation = v1alpha1.OperationBackup
		}
		return in
	case v1alpha1.EtcdRestore:
		return &Intent{
			Operation: v1alpha1.OperationRestore, Parts: single(plan.Request{Action: plan.Restore}, wipe), Storage: &spec.Storage, Source: &spec.BackupSource,
			Approval: "It replaces etcd's data with a backup, and what was written since is lost.", Command: "lemnos restore", Unbroken: true,
		}
	case v1alpha1.EtcdDefrag:
		return &Intent{Operation: v1alpha1.OperationDefragment, Parts: single(plan.Request{Action: plan.Defragment})}
	}
	return nil
}

func configBackup(spec v1alpha1.TalosMachineConfigBackupSpec) *Intent {
	return &Intent{Operation: v1alpha1.OperationBackupConfigs, Parts: single(plan.Request{Action: plan.BackupConfigs}), Storage: &spec.Storage}
}

func configRestore(spec v1alpha1.TalosMachineConfigRestoreSpec) *Intent {
	return &Intent{
		Operation: v1alpha1.OperationRestoreConfigs, Storage: &spec.Storage, Source: &spec.BackupSource,
		Parts: []plan.Options{{Request: plan.Request{Action: plan.RestoreConfigs}, Nodes: spec.Nodes, Pools: spec.Pools}},
	}
}

func rotation(what string) *Intent {
	in := &Intent{Operation: v1alpha1.OperationRotate}
	if what == v1alpha1.ClientCertificates {
		return in
	}
	key, err := secrets.ParseKey(what)
	if err != nil {
		return nil
	}
	in.Parts = single(plan.Request{Action: plan.Rotate, Key: key})
	if key == secrets.TalosCA || key == secrets.KubernetesCA {
		in.Approval = fmt.Sprintf("It replaces the %s, which voids every certificate that the old one has signed.", key)
	}
	// Half way through these, no pod can reach the API until it has been restarted.
	if key == secrets.KubernetesCA || key == secrets.ServiceAccount {
		in.Command, in.Unbroken = fmt.Sprintf("lemnos rotate %s --take-over", key), true
	}
	return in
}

func reset(spec v1alpha1.ClusterResetSpec) *Intent {
	return &Intent{
		Operation: v1alpha1.OperationReset, Parts: single(plan.Request{Action: plan.Reset, SystemDisk: spec.WipeSystemDisk, DataDisks: spec.WipeDataDisks}, wipe),
		Approval: "It destroys the cluster, wipes every one of its machines, and deletes its VMs.", Command: "lemnos reset", Unbroken: true,
	}
}
