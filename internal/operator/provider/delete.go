package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/hosts"
)

// How long a deletion waits before it leaves the Host as it is. Cluster API makes no replacement meanwhile.
const (
	// silencePatience is for a server that had been running, and does not answer.
	silencePatience = 30 * time.Second
	// patience is for one that boots or wipes itself, and for word from etcd.
	patience = 10 * time.Minute
)

// giveBack wipes the Host of a deleted machine if that is safe. It returns no state once the machine may go.
func (t *turn) giveBack(ctx context.Context) (*condition.State, error) {
	_, terminating, err := t.user(ctx, t.lm.Namespace)
	switch err = errors.Join(err, t.readHost(ctx)); {
	case err != nil:
		return nil, err
	// The inventory frees a Host that is blank.
	case t.host == nil || t.stage() == infrav1.StageClaimed:
		return nil, nil
	case t.cluster.Name == "" || t.cluster.DeletionTimestamp != nil || terminating:
		return t.leave("Its cluster is deleted.")
	case t.machine.Name == "":
		return t.leave("Its Machine is gone, and may not have been drained.")
	case t.machine.DeletionTimestamp == nil:
		return condition.Stalled(ReasonDeleting, "Cluster API drains no Node whose LemnosMachine was deleted first. Delete the Machine %s, and its Host stays claimed and is not wiped.", t.machine.Name), nil
	case t.stage() == infrav1.StageRunning && !t.wasDrained():
		return t.endure(silencePatience, "Cluster API has not drained its Node.")
	}
	if err := t.readKeys(ctx); errors.As(err, new(*condition.State)) {
		return t.endure(silencePatience, err.Error())
	} else if err != nil {
		return nil, err
	}
	return t.wipe(ctx, t.look(ctx))
}

// wasDrained goes by the wait for volumes, which begins only once the drain has ended. Whoever turns the drain off is taken at their word.
func (t *turn) wasDrained() bool {
	switch deletion, m := t.machine.Status.Deletion, t.machine.ObjectMeta; {
	case metav1.HasAnnotation(m, clusterv1.ExcludeNodeDrainingAnnotation):
		return true
	case deletion == nil:
		return false
	case metav1.HasAnnotation(m, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation):
		// A drain that has only begun is not done.
		stage := meta.FindStatusCondition(t.machine.Status.Conditions, clusterv1.MachineDeletingCondition)
		return !deletion.NodeDrainStartTime.IsZero() && stage != nil && stage.Reason == clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason
	default:
		return !deletion.WaitForNodeVolumeDetachStartTime.IsZero()
	}
}

func (t *turn) wipe(ctx context.Context, m *facts.Machine) (*condition.State, error) {
	// A server takes a moment to act on a call.
	switch sent := t.stage() != infrav1.StageRunning && t.elapsed() < resend; {
	case hosts.IsBlank(t.host, m) && (!sent || t.stage() == infrav1.StageWiping):
		t.host.Status.Claim, t.host.Status.Phase = nil, ""
		if err := t.Client.Status().Update(ctx, t.host); err != nil {
			return nil, fmt.Errorf("release the Host %s: %w", t.host.Name, err)
		}
		return nil, nil
	case sent && (t.stage() == infrav1.StageWiping || m.State == facts.Maintenance):
		return condition.Waiting(ReasonDeleting, "It waits for the Host %s to be blank.", t.host.Name), nil
	}
	return t.reset(ctx, m)
}

func (t *turn) reset(ctx context.Context, m *facts.Machine) (*condition.State, error) {
	l := t.loan(m)
	if l.ControlPlane || m.ControlPlane {
		peers, err := t.siblings(ctx, plan.ControlPlanePool)
		if err != nil {
			return nil, err
		}
		l.Peers = t.steward.Look(ctx, addressesOf(peers)...)
	}
	switch reset, b := l.Wipe(); {
	// The control plane's provider removes such a member only once its Machine is gone.
	case b != nil && b.Reason != plan.ReasonUnreachable && b.Reason != plan.ReasonNoQuorum:
		return t.leave(b.Detail)
	case b != nil && b.Reason == plan.ReasonUnreachable && t.stage() == infrav1.StageRunning:
		return t.endure(silencePatience, b.Detail)
	case b != nil:
		return t.endure(patience, b.Detail)
	case t.stage() == infrav1.StageWiping && time.Since(t.lm.DeletionTimestamp.Time) > 2*patience:
		return t.leave("It keeps its config, however often it is reset.")
	default:
		if err := t.enter(ctx, infrav1.StageWiping); err != nil {
			return nil, err
		}
		if err := t.steward.Do(ctx, reset); err != nil {
			return condition.Waiting(ReasonDeleting, "The Host %s may not have been reset: %v.", t.host.Name, err), nil
		}
		return condition.Waiting(ReasonDeleting, "It waits for the Host %s to be blank.", t.host.Name), nil
	}
}

func (t *turn) endure(longest time.Duration, why string) (*condition.State, error) {
	if time.Since(t.lm.DeletionTimestamp.Time) > longest {
		return t.leave(why)
	}
	return condition.Waiting(ReasonDeleting, "The Host %s is not wiped yet. %s", t.host.Name, why), nil
}

func (t *turn) leave(why string) (*condition.State, error) {
	t.Events.Eventf(t.host, nil, corev1.EventTypeWarning, "NotWiped", "Release", "It stays claimed, as it is, and the machine %s/%s is gone. %s", t.lm.Namespace, t.lm.Name, why)
	return nil, nil
}
