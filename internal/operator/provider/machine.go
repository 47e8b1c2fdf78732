package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/hosts"
)

// turn is one reconciliation of one LemnosMachine. Each stage fills in its fields.
type turn struct {
	*provider

	lm *infrav1.LemnosMachine
	// machine and cluster have no name if they do not exist.
	machine clusterv1.Machine
	cluster clusterv1.Cluster
	// infra is read only for a machine that has yet to run.
	infra infrav1.LemnosCluster

	// config is nil once it is no longer needed.
	config  *machineconfig.Config
	steward *engine.Steward
	host    *v1alpha1.Host
}

// reconcileMachine moves a machine on, and every way out of it goes through one write of the status.
func (p *provider) reconcileMachine(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	// The spec remembers, so it is never read from a cache.
	t := &turn{provider: p, lm: &infrav1.LemnosMachine{}}
	if err := p.Client.Get(ctx, request.NamespacedName, t.lm); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	lm := t.lm
	_, machineErr := p.find(ctx, lm.Namespace, ownerOf(lm, "Machine"), &t.machine)
	_, clusterErr := p.find(ctx, lm.Namespace, cmp.Or(t.machine.Spec.ClusterName, lm.Labels[clusterv1.ClusterNameLabel]), &t.cluster)
	if err := errors.Join(machineErr, clusterErr); err != nil {
		return reconcile.Result{}, err
	}

	before := lm.Status.DeepCopy()
	if notePause(lm, &t.cluster, &lm.Status.Conditions) {
		return reconcile.Result{RequeueAfter: p.Interval}, t.writeStatus(ctx, before)
	}
	advance := t.provision
	if lm.DeletionTimestamp != nil {
		advance = t.giveBack
	}
	state, err := advance(ctx)
	switch ended, ok := errors.AsType[*condition.State](err); {
	case ok:
		state, err = ended, nil
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case err != nil:
		state = condition.Waiting(v1alpha1.ReasonError, "%v", err)
	case state == nil:
		return reconcile.Result{}, p.Hold(ctx, lm, false)
	}
	p.Report(lm, &lm.Status.Conditions, state)
	if err := errors.Join(err, t.writeStatus(ctx, before)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: t.next(state)}, nil
}

func (t *turn) writeStatus(ctx context.Context, before *infrav1.LemnosMachineStatus) error {
	was := t.lm.DeepCopy()
	was.Status = *before
	return t.PatchStatus(ctx, was, t.lm)
}

func (t *turn) next(state *condition.State) time.Duration {
	switch r := t.lm.Spec.Record; {
	case state.IsReady():
		return t.Interval
	case r != nil && r.Stage != infrav1.StageRunning:
		return min(t.Poll(r.Since.Time), 15*time.Second)
	}
	return t.Poll(meta.FindStatusCondition(t.lm.Status.Conditions, v1alpha1.ConditionReady).LastTransitionTime.Time)
}

// save writes the spec, unless the object has changed since it was read.
func (t *turn) save(ctx context.Context, change func(*infrav1.LemnosMachineSpec)) error {
	next := t.lm.DeepCopy()
	change(&next.Spec)
	if err := t.Client.Patch(ctx, next, client.MergeFromWithOptions(t.lm, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("write the LemnosMachine: %w", err)
	}
	t.lm.ObjectMeta, t.lm.Spec = next.ObjectMeta, next.Spec
	return nil
}

// hold adds the finalizer to a copy, since the reply would replace the status that is being worked on.
func (t *turn) hold(ctx context.Context) error {
	held := t.lm.DeepCopy()
	err := t.Hold(ctx, held, true)
	t.lm.ObjectMeta = held.ObjectMeta
	return err
}

// enter records a stage.
func (t *turn) enter(ctx context.Context, stage infrav1.Stage, edits ...func(*infrav1.Record)) error {
	return t.save(ctx, func(s *infrav1.LemnosMachineSpec) {
		s.Record.Stage, s.Record.Since = stage, metav1.Now()
		for _, edit := range edits {
			edit(s.Record)
		}
	})
}

func (t *turn) stage() infrav1.Stage {
	if t.lm.Spec.Record == nil {
		return ""
	}
	return t.lm.Spec.Record.Stage
}

func (t *turn) elapsed() time.Duration { return time.Since(t.lm.Spec.Record.Since.Time) }

func isControlPlane(machine metav1.Object) bool {
	_, is := machine.GetLabels()[clusterv1.MachineControlPlaneLabel]
	return is
}

// pool goes by the config too, since whatever holds etcd must be treated so.
func (t *turn) pool() string {
	switch labels := t.machine.Labels; {
	case t.lm.Spec.Record != nil:
		return t.lm.Spec.Record.Pool
	case isControlPlane(&t.machine) || t.config.Type() != "worker":
		return plan.ControlPlanePool
	default:
		return cmp.Or(labels[v1alpha1.PoolLabel], labels[clusterv1.MachineDeploymentNameLabel], "workers")
	}
}

func addressOf(r *infrav1.Record) netip.Addr {
	address, _ := netip.ParseAddr(r.Address) // It is that of a Host.
	return address
}

// look returns the machine's server. Any other that answers in its place counts as foreign.
func (t *turn) look(ctx context.Context) *facts.Machine {
	r := t.lm.Spec.Record
	// Whoever may edit the machine can write its record, and only the Host is known to be theirs.
	if t.host == nil || addressOf(r) != hosts.Address(t.host) {
		return &facts.Machine{Address: addressOf(r), State: facts.Foreign}
	}
	m := t.steward.Look(ctx, addressOf(r))[0]
	if m.Identity.Conflicts(facts.Identity{UUID: r.UUID, MACs: r.MACs}) {
		return &facts.Machine{Address: m.Address, State: facts.Foreign}
	}
	return m
}

func (t *turn) loan(m *facts.Machine) plan.Loan {
	initialized := t.cluster.Status.Initialization.ControlPlaneInitialized
	return plan.Loan{
		Name: t.lm.Name, ControlPlane: t.pool() == plan.ControlPlanePool, Machine: m, Config: t.config,
		Formed: initialized != nil && *initialized, WipeDisk: t.lm.Spec.WipeInstallDisk || t.infra.Spec.WipeInstallDisks,
	}
}

// siblings returns the cluster's other machines of a pool that have a Host.
func (t *turn) siblings(ctx context.Context, pool string) (records []*infrav1.Record, err error) {
	var all infrav1.LemnosMachineList
	if err := t.Client.List(ctx, &all, client.InNamespace(t.lm.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: t.cluster.Name}); err != nil {
		return nil, fmt.Errorf("list the LemnosMachines: %w", err)
	}
	for i := range all.Items {
		if r := all.Items[i].Spec.Record; r != nil && r.Pool == pool && all.Items[i].UID != t.lm.UID {
			records = append(records, r)
		}
	}
	return records, nil
}

func addressesOf(records []*infrav1.Record) (addresses []netip.Addr) {
	for _, r := range records {
		addresses = append(addresses, addressOf(r))
	}
	return addresses
}
