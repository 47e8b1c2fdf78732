package providers

import (
	"context"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/collections"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// observe fills in the status. The control plane is initialized once its API server
// answers, and ready once a Node is, which takes a CNI.
func (cp *controlPlane) observe(ctx context.Context) error {
	machines, err := controlPlaneMachines(ctx, cp.client, cp.cluster)
	if err != nil {
		return err
	}
	status := &cp.object.Status
	status.ObservedGeneration = cp.object.Generation
	status.Selector = labels.Set(controlPlaneLabels(cp.cluster)).String()
	status.Replicas, status.ReadyReplicas = int32(len(machines)), 0
	if lowest := collections.FromMachineList(&clusterv1.MachineList{Items: machines}).LowestVersion(); lowest != "" {
		status.Version = lowest
	}
	if nodes, err := cp.nodes(ctx); err == nil {
		status.Initialized = true
		status.Conditions.markTrue(available)
		readyNodes := slices.DeleteFunc(nodes, func(n corev1.Node) bool { return !util.IsNodeReady(&n) })
		status.ReadyReplicas = min(int32(len(readyNodes)), status.Replicas)
	}
	status.UnavailableReplicas, status.Ready = status.Replicas-status.ReadyReplicas, status.ReadyReplicas > 0

	if i := slices.IndexFunc(machines, unprovisioned); i >= 0 {
		status.Conditions.markFalse(machinesReady, "WaitingForMachines", "Machine "+machines[i].Name+" is not ready")
	} else {
		status.Conditions.markTrue(machinesReady)
	}
	status.Conditions.summarize(machinesCreated, resized, machinesReady, available, bootstrapped)
	return nil
}

// unprovisioned is the opposite of a Machine's Ready in v1beta1, which does not look at its Node.
func unprovisioned(m clusterv1.Machine) bool {
	return !meta.IsStatusConditionTrue(m.Status.Conditions, clusterv1.MachineBootstrapConfigReadyCondition) ||
		!meta.IsStatusConditionTrue(m.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition)
}

func (cp *controlPlane) nodes(ctx context.Context) ([]corev1.Node, error) {
	workload, err := cp.workloads.GetClient(ctx, client.ObjectKeyFromObject(cp.cluster))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var nodes corev1.NodeList
	err = workload.List(ctx, &nodes, client.HasLabels{constants.LabelNodeRoleControlPlane})
	return nodes.Items, err
}
