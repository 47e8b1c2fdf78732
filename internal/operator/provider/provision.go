package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
)

const (
	// resend is how long a server may seem not to have heard a call before it gets that again.
	resend = time.Minute
	// upgradePatience is the same for an upgrade, which pulls its image first.
	upgradePatience = 10 * time.Minute
)

// provision takes a machine from nothing to a Node with its provider ID.
func (t *turn) provision(ctx context.Context) (*condition.State, error) {
	switch provisioned := t.cluster.Status.Initialization.InfrastructureProvisioned; {
	case t.machine.Name == "":
		return condition.Waiting(ReasonWaitingForOwner, "No Machine has taken it as its infrastructureRef. Is Cluster API installed?"), nil
	case t.machine.DeletionTimestamp != nil || t.cluster.DeletionTimestamp != nil:
		return condition.Waiting(ReasonDeleting, "Its Machine or its Cluster is being deleted."), nil
	case t.cluster.Name == "" || t.stage() == "" && (provisioned == nil || !*provisioned):
		return condition.Waiting(ReasonWaitingForCluster, "The Cluster %s does not exist, or has no infrastructure yet.", t.machine.Spec.ClusterName), nil
	}
	// After a move, this holds whether or not the server answers.
	if t.stage() == infrav1.StageRunning && t.machine.Spec.ProviderID != "" {
		t.publish()
	}
	stages := []func(context.Context) error{t.readConfig, t.readInfra, t.readKeys, t.hold, t.claim}
	if t.stage() == infrav1.StageRunning {
		stages = stages[2:]
	}
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}

	switch m := t.look(ctx); {
	case m.State == facts.Foreign:
		return condition.Stalled(ReasonHostTaken, "Another server, or one of another cluster, answers for the Host %s.", t.host.Name), nil
	case m.State == facts.Unreachable && t.stage() == infrav1.StageRunning:
		return condition.Waiting(string(plan.ReasonUnreachable), "The Host %s does not answer: %s.", t.host.Name, m.Problem), nil
	case m.State == facts.Unreachable:
		return condition.Waiting(ReasonProvisioning, "It waits for the Host %s to come up: %s.", t.host.Name, m.Problem), nil
	case m.State == facts.Maintenance:
		return t.deliver(ctx, m)
	default:
		return t.join(ctx, m)
	}
}

// publish tells Cluster API of the machine. The Talos control plane provider needs the
// addresses before there is any Node, and removes each etcd member whose hostname it does not find here.
func (t *turn) publish() {
	status, r := &t.lm.Status, t.lm.Spec.Record
	status.Initialization.Provisioned, status.Addresses = true, nil
	if r.Hostname != "" {
		status.Addresses = append(status.Addresses, infrav1.Address{Type: string(clusterv1.MachineHostName), Address: r.Hostname})
	}
	status.Addresses = append(status.Addresses, infrav1.Address{Type: string(clusterv1.MachineInternalIP), Address: r.Address})
	if t.host != nil {
		status.FailureDomain = t.host.Labels[corev1.LabelTopologyZone]
	}
}

// holdsBack reports whether a first control plane must be upgraded before etcd is started on it.
func holdsBack(l plan.Loan) bool { return l.ControlPlane && !l.Formed && l.NeedsUpgrade() }

func (t *turn) deliver(ctx context.Context, m *facts.Machine) (*condition.State, error) {
	switch {
	// A blank control plane could be bootstrapped as a second cluster.
	case t.stage() == infrav1.StageRunning:
		return condition.Stalled(ReasonConfigLost, "The Host %s is back in maintenance mode. Delete the Machine to have it replaced.", t.host.Name), nil
	case t.stage() != infrav1.StageClaimed && t.elapsed() < resend:
		return condition.Waiting(ReasonProvisioning, "The Host %s has been sent its config.", t.host.Name), nil
	}
	l := t.loan(m)
	if taint := clusterv1.NodeUninitializedTaint; l.NeedsUpgrade() && !l.ControlPlane {
		// Cluster API lifts it once the Node has its provider ID, so the upgrade disturbs no pod.
		var err error
		if l.Config, err = amend(l.Config, fmt.Appendf(nil, "machine: {kubelet: {extraConfig: {registerWithTaints: [{key: %s, effect: %s}]}}}", taint.Key, taint.Effect)); err != nil {
			return nil, err
		}
	}
	delivery, b := l.Deliver()
	if b != nil {
		return condition.Stalled(string(b.Reason), "The Host %s cannot take its config. %s", t.host.Name, b.Detail), nil
	}
	if err := t.enter(ctx, infrav1.StageSending); err != nil {
		return nil, err
	}
	switch err := t.steward.Do(ctx, delivery); {
	case errors.Is(err, call.ErrRejected):
		return condition.Stalled(v1alpha1.ReasonConfigRefused, "The Host %s refuses its config: %v.", t.host.Name, err), nil
	case err != nil:
		return condition.Waiting(ReasonProvisioning, "The Host %s may not have its config: %v.", t.host.Name, err), nil
	}
	if err := t.enter(ctx, infrav1.StageConfigured, func(r *infrav1.Record) { r.Hostname = t.config.Hostname() }); err != nil {
		return nil, err
	}
	if !holdsBack(l) {
		t.publish()
	}
	return condition.Waiting(ReasonProvisioning, "The Host %s has been sent its config.", t.host.Name), nil
}

// join gives a server that has its config the right Talos, and only then gives its Node to the Machine.
func (t *turn) join(ctx context.Context, m *facts.Machine) (*condition.State, error) {
	if t.stage() != infrav1.StageRunning {
		if t.stage() != infrav1.StageConfigured {
			if err := t.enter(ctx, infrav1.StageConfigured, func(r *infrav1.Record) { r.Hostname = t.config.Hostname() }); err != nil {
				return nil, err
			}
		}
		l := t.loan(m)
		if !holdsBack(l) {
			t.publish()
		}
		if l.NeedsUpgrade() {
			return t.upgrade(ctx, l)
		}
	} else if err := t.awaitAdoption(ctx); err != nil {
		return nil, err
	}

	if err := t.link(ctx, m); err != nil {
		return nil, err
	}
	if t.stage() != infrav1.StageRunning {
		if err := t.enter(ctx, infrav1.StageRunning, func(r *infrav1.Record) { r.Hostname = m.Hostname }); err != nil {
			return nil, err
		}
	}
	t.publish()
	return condition.Ready(ReasonProvisioned, "It is the Host %s, on Talos %s.", t.host.Name, m.System.Talos), nil
}

// awaitAdoption reports no control plane of a running cluster before each of its members has a Machine.
func (t *turn) awaitAdoption(ctx context.Context) error {
	if t.lm.Status.Initialization.Provisioned || t.pool() != plan.ControlPlanePool {
		return nil
	}
	shelf, err := t.shelf(ctx)
	if err == nil && slices.ContainsFunc(shelf.Claimed(), t.isKept) {
		return condition.Waiting(ReasonProvisioning, "It waits until each of the running control planes has a Machine.")
	}
	return err
}

func (t *turn) upgrade(ctx context.Context, l plan.Loan) (*condition.State, error) {
	waiting := func(format string, args ...any) *condition.State {
		return condition.Waiting(ReasonProvisioning, "The Host %s came with Talos %s. %s", t.host.Name, l.Machine.System.Talos, fmt.Sprintf(format, args...))
	}
	if l.ControlPlane {
		t.upgrading.Lock()
		defer t.upgrading.Unlock()
		peers, err := t.siblings(ctx, plan.ControlPlanePool)
		if err != nil {
			return nil, err
		}
		l.Peers = t.steward.Look(ctx, addressesOf(peers)...)
		for i, peer := range peers {
			// It still votes, and is about to go down.
			if peer.BootID != "" && peer.BootID == l.Peers[i].BootID && l.Formed {
				return waiting("Its upgrade waits for that of %s.", peer.Address), nil
			}
		}
	}
	upgrade, b := l.Upgrade()
	switch r := t.lm.Spec.Record; {
	case r.Installer == upgrade.Installer && r.BootID != l.Machine.BootID:
		return condition.Stalled(ReasonUpgradeFailed, "The Host %s has come back with Talos %s after its upgrade to %s. Check that image, and delete the Machine.",
			t.host.Name, l.Machine.System.Talos, r.Installer), nil
	case r.Installer == upgrade.Installer && t.elapsed() < upgradePatience:
		return waiting("It is being upgraded."), nil
	case b != nil:
		return waiting("Its upgrade waits. %s", b.Detail), nil
	}
	if err := t.enter(ctx, infrav1.StageConfigured, func(r *infrav1.Record) { r.Installer, r.BootID = upgrade.Installer, l.Machine.BootID }); err != nil {
		return nil, err
	}
	if err := t.steward.Do(ctx, upgrade); errors.Is(err, call.ErrNotNow) || errors.Is(err, call.ErrRejected) {
		return nil, errors.Join(fmt.Errorf("upgrade the Host %s: %w", t.host.Name, err), t.enter(ctx, infrav1.StageConfigured, func(r *infrav1.Record) { r.Installer, r.BootID = "", "" }))
	}
	return waiting("It is being upgraded."), nil
}

// inside lets do at the cluster's Nodes.
func (t *turn) inside(ctx context.Context, do func(*engine.Inside) error) error {
	controlPlanes, err := t.siblings(ctx, plan.ControlPlanePool)
	if err != nil {
		return err
	}
	if r := t.lm.Spec.Record; r != nil && r.Pool == plan.ControlPlanePool {
		controlPlanes = append(controlPlanes, r)
	}
	in, err := t.steward.Enter(addressesOf(controlPlanes))
	if err != nil {
		return err
	}
	defer in.Close()
	return do(in)
}

func (t *turn) node(ctx context.Context, m *facts.Machine) (node facts.Node, err error) {
	err = t.inside(ctx, func(in *engine.Inside) error {
		k := in.Node(ctx, cmp.Or(m.NodeName, m.Hostname))
		if node = k.Nodes[m.NodeName]; !k.Reachable {
			return condition.Waiting(ReasonProvisioning, "It waits for the cluster's Kubernetes API: %s.", k.Problem)
		} else if node.Name == "" {
			return condition.Waiting(ReasonProvisioning, "It waits for its Node.")
		}
		return nil
	})
	return node, err
}

// link gives the Node its provider ID, which Talos does not. That is how Cluster API finds it.
func (t *turn) link(ctx context.Context, m *facts.Machine) error {
	if t.stage() == infrav1.StageRunning {
		t.publish()
		if meta.IsStatusConditionTrue(t.machine.Status.Conditions, clusterv1.MachineNodeReadyCondition) {
			return nil
		}
	}
	switch node, err := t.node(ctx, m); {
	case err != nil || node.ProviderID == t.lm.Spec.ProviderID:
		return err
	case node.ProviderID != "":
		return condition.Stalled(v1alpha1.ReasonNameTaken, "The Node %s has the provider ID %q. If it is left over from an earlier machine, delete it and reboot the Host.", node.Name, node.ProviderID)
	default:
		return t.inside(ctx, func(in *engine.Inside) error { return in.SetProviderID(ctx, node.Name, t.lm.Spec.ProviderID) })
	}
}
