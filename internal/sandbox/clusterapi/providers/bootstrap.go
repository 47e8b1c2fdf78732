package providers

import (
	"context"
	"errors"
	"reflect"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// bootstrapProvider writes each TalosConfig's bootstrap data, once.
type bootstrapProvider struct{ client client.Client }

func (p bootstrapProvider) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	config := &TalosConfig{}
	if err := p.client.Get(ctx, req.NamespacedName, config); err != nil || config.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	machine, err := util.GetOwnerMachine(ctx, p.client, config.ObjectMeta)
	if err != nil || machine == nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	cluster := &clusterv1.Cluster{}
	if err := p.client.Get(ctx, beside(machine, machine.Spec.ClusterName), cluster); err != nil || annotations.IsPaused(cluster, config) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	before := clone(config)
	err = p.advance(ctx, clusterSecrets{p.client, cluster}, machine, config)
	config.Status.Conditions.summarize(dataSecretAvailable)
	config.Status.ObservedGeneration = config.Generation
	if !reflect.DeepEqual(before.Status, config.Status) {
		err = errors.Join(err, p.client.Status().Patch(ctx, config, client.MergeFrom(before)))
	}
	return reconcile.Result{}, err
}

func (bootstrapProvider) advance(ctx context.Context, store clusterSecrets, machine *clusterv1.Machine, config *TalosConfig) error {
	status := &config.Status
	switch {
	case status.Ready:
	case !infrastructureReady(store.cluster):
		status.Conditions.markFalse(dataSecretAvailable, "WaitingForClusterInfrastructure", "")
		return nil
	case machine.Spec.Bootstrap.DataSecretName != nil:
		// A move has dropped the status.
		status.DataSecretName = *machine.Spec.Bootstrap.DataSecretName
	default:
		name := machine.Name + "-bootstrap-data"
		data, err := machineConfig(ctx, store, machine, config.Spec)
		if err == nil {
			err = client.IgnoreAlreadyExists(store.create(ctx, name, config, map[string][]byte{"value": data}))
		}
		if err != nil {
			status.Conditions.mark(dataSecretAvailable, "DataSecretGenerationFailed", err)
			return err
		}
		status.DataSecretName = name
	}
	status.Ready = true
	status.Conditions.markTrue(dataSecretAvailable)

	var err error
	if kind := config.Spec.GenerateType; kind == "controlplane" || kind == "init" {
		err = store.keepTalosconfig(ctx)
	}
	status.Conditions.mark("ClientConfigAvailable", "ClientConfigGenerationFailed", err)
	return err
}
