package request

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func upgrade(spec v1alpha1.UpgradePolicySpec) *Intent {
	part := plan.Options{Nodes: spec.Nodes, Pools: spec.Pools}
	if spec.TalosVersion != "" {
		part.Only = append(part.Only, plan.AspectTalos)
	}
	if spec.KubernetesVersion != "" {
		part.Only = append(part.Only, plan.AspectKubernetes)
	}
	return &Intent{Operation: v1alpha1.OperationUpgrade, Parts: []plan.Options{part}, Retarget: func(s *v1alpha1.TalosClusterSpec) error {
		always, _ := plan.Standing(s.Allow)
		if slices.ContainsFunc(always, func(a plan.Allowance) bool { return a.What == plan.AllowDowngrade }) {
			return errors.New("the cluster's spec.allow has downgrade, so its spec would undo this upgrade: edit the versions there")
		}
		setVersions(s, spec)
		setPace(s, spec)
		return nil
	}}
}

func setVersions(s *v1alpha1.TalosClusterSpec, spec v1alpha1.UpgradePolicySpec) {
	if s.KubernetesVersion = cmp.Or(spec.KubernetesVersion, s.KubernetesVersion); spec.TalosVersion == "" {
		return
	}
	s.TalosVersion = spec.TalosVersion
	for _, g := range groups(s) {
		for i, n := range *g.nodes {
			if slices.Contains(spec.Pools, g.name) || slices.Contains(spec.Nodes, n.Name) {
				(*g.nodes)[i].TalosVersion = spec.TalosVersion
			}
		}
	}
}

func setPace(s *v1alpha1.TalosClusterSpec, spec v1alpha1.UpgradePolicySpec) {
	var limit *intstr.IntOrString
	switch spec.Strategy {
	case v1alpha1.UpgradeSequential:
		limit = new(intstr.FromInt32(1))
	case v1alpha1.UpgradeParallel:
		limit = cmp.Or(spec.MaxUnavailable, new(intstr.FromString("25%")))
	}
	s.Rollout = cmp.Or(s.Rollout, &v1alpha1.Rollout{})
	rollouts := []*v1alpha1.Rollout{s.Rollout}
	for _, pool := range s.Workers {
		if pool.Rollout != nil {
			rollouts = append(rollouts, pool.Rollout)
		}
	}
	for _, r := range rollouts {
		r.MaxUnavailable, r.Settle = cmp.Or(limit, r.MaxUnavailable), cmp.Or(spec.Settle, r.Settle)
		// A pool without gates of its own has the cluster's.
		if r.Gates != nil || r == s.Rollout {
			r.Gates = append(r.Gates, spec.Gates...)
		}
	}
}

func bundle(spec v1alpha1.MaintenanceBundleSpec) (in *Intent) {
	switch spec.Operation {
	case v1alpha1.BundleUpgrade:
		in = upgrade(v1alpha1.UpgradePolicySpec{Versions: spec.Versions, Targets: v1alpha1.Targets{Nodes: spec.Nodes}})
	case v1alpha1.BundleReboot, v1alpha1.BundleDrain:
		in = nodeOperation(v1alpha1.NodeOperationSpec{Operation: v1alpha1.NodeOperationType(spec.Operation), Nodes: spec.Nodes})
	case v1alpha1.BundleBackup, v1alpha1.BundleDefrag:
		in = etcdMaintenance(v1alpha1.EtcdMaintenanceSpec{Operation: v1alpha1.EtcdOperation(spec.Operation), Contents: v1alpha1.BackupEverything, Storage: spec.Storage})
	default:
		return nil
	}
	in.Bundle = &spec
	return in
}
