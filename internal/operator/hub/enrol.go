package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
)

// enrolTimeout bounds the work on one cluster, and enrolRetry is how soon one with no way in is tried again.
const enrolTimeout, enrolRetry = time.Minute, 10 * time.Second

func (h *hub) setupEnrolment(m manager.Manager) error {
	moved := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, _ := e.ObjectOld.(*v1alpha1.TalosCluster)
		after, _ := e.ObjectNew.(*v1alpha1.TalosCluster)
		return before.UID != after.UID || before.Generation != after.Generation || reenrolment(after) != "" || (obstacle(before) == nil) != (obstacle(after) == nil)
	}}
	// The agent's rights follow the kinds that its packs have, and those are served by the time that a revision is.
	applied := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, _ := e.ObjectOld.(*packsv1.PackInstalled)
		after, _ := e.ObjectNew.(*packsv1.PackInstalled)
		return !slices.Equal(before.Status.Inventory, after.Status.Inventory) || (before.Status.Unfinished == nil) != (after.Status.Unfinished == nil)
	}}
	return builder.ControllerManagedBy(m).Named("enrolment").WithOptions(env.ControllerOptions(h.Concurrency)).
		For(&v1alpha1.TalosCluster{}, builder.WithPredicates(moved)).
		Watches(&packsv1.PackInstalled{}, handler.EnqueueRequestsFromMapFunc(clusterOfPack), builder.WithPredicates(applied)).
		WatchesRawSource(&h.enrolments).Complete(h.Metrics.Measure("enrolment", reconcile.Func(h.enrol)))
}

// obstacle returns why a cluster is left alone, or nil. One that has been enrolled need not be healthy to be renewed.
func obstacle(tc *v1alpha1.TalosCluster) *condition.State {
	switch elsewhere := string(plan.ReasonManagedElsewhere); {
	case tc.Spec.Suspend:
		return condition.Idle(v1alpha1.ReasonSuspended, "Nothing is written to a suspended cluster, and its agent's certificate is not renewed.")
	case condition.Of(tc.Status.Conditions).Reason == elsewhere:
		return condition.Idle(elsewhere, "The agent belongs to whoever manages the cluster.")
	case enrolmentOf(tc).ID != "":
	case meta.IsStatusConditionTrue(tc.Status.Conditions, v1alpha1.ConditionCNIPending):
		return condition.Waiting(v1alpha1.ReasonCNIPending, "The agent is installed once the cluster has its CNI.")
	case tc.Status.Phase != v1alpha1.ClusterRunning:
		return condition.Waiting(packsv1.ReasonWaitingForCluster, "The agent is installed once the cluster runs.")
	}
	return nil
}

// enrol keeps all that a cluster's agent needs in that cluster.
func (h *hub) enrol(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// The status remembers what is revoked, so it is never read from a cache.
	tc, k := &v1alpha1.TalosCluster{}, h.keys.Load()
	if err := h.Client.Get(ctx, request.NamespacedName, tc); err != nil || tc.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	state, next := obstacle(tc), min(h.Interval, h.CredentialTTL/6)
	// A revocation is on record before anything is issued, and whatever is in the way.
	if e, asked := enrolmentOf(tc), reenrolment(tc); asked != "" || e.ID == "" && state == nil {
		if e.Reenrolled = cmp.Or(asked, e.Reenrolled); e.ID != "" || state == nil {
			e.ID = rand.Text()
		}
		if err := h.record(ctx, tc, e); err != nil {
			return reconcile.Result{}, err
		}
	}
	var err error
	if state == nil && k == nil {
		// Every cluster is woken once the keys have been read.
		return reconcile.Result{RequeueAfter: enrolRetry}, nil
	} else if state == nil {
		state, err = condition.Ready(v1alpha1.ReasonEnrolled, "The cluster has the agent and its credentials."), h.install(ctx, tc, k)
	}
	if blocked, ok := errors.AsType[*condition.State](err); ok {
		state, err, next = blocked, nil, min(next, enrolRetry)
	} else if err != nil {
		state = condition.Waiting(v1alpha1.ReasonError, "%v", err)
	}
	e := enrolmentOf(tc)
	e.Reason, e.Message = state.Reason, executor.Clip(state.Message)
	if err := errors.Join(err, h.record(ctx, tc, e)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

func (h *hub) record(ctx context.Context, tc *v1alpha1.TalosCluster, e v1alpha1.AgentEnrolment) error {
	before := tc.DeepCopy()
	tc.Status.Agent = cmp.Or(tc.Status.Agent, &v1alpha1.AgentStatus{})
	tc.Status.Agent.Enrolment = e
	return h.PatchStatus(ctx, before, tc)
}

func (h *hub) install(ctx context.Context, tc *v1alpha1.TalosCluster, k *keys) error {
	ctx, cancel := context.WithTimeout(ctx, enrolTimeout)
	defer cancel()
	access, err := desired.Access(ctx, h.Client, tc)
	if err != nil {
		return err
	}
	issued, err := h.keepCertificate(ctx, tc, k)
	if err != nil {
		return err
	}
	// Nothing here loads the journal.
	inside, err := engine.EnterProvided(access, nil)
	if err != nil {
		return err
	}
	defer inside.Close()
	objects, err := agentObjects(tc, h.ExecutorImage, protocol.Enrolment{
		Address: h.AgentAddress, Subject: identityOf(tc).cluster.String(), Trusted: k.ring.Trusted(),
		CA: k.caPEM, Cert: issued.Data[corev1.TLSCertKey], Key: issued.Data[corev1.TLSPrivateKeyKey],
	})
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := inside.Keep(ctx, object, true); err != nil {
			return err
		}
	}
	// This comes last, so that a pack's API which does not answer holds up no renewal.
	resources, err := inside.PackResources(ctx)
	if err != nil {
		return err
	}
	return inside.Keep(ctx, watcherRole(resources), true)
}

// keepCertificate keeps a copy beside the cluster, so that a pass with nothing due writes nothing.
func (h *hub) keepCertificate(ctx context.Context, tc *v1alpha1.TalosCluster, k *keys) (*corev1.Secret, error) {
	s, name := &corev1.Secret{}, v1alpha1.AgentSecretName(tc.Name)
	if err := h.Client.Get(ctx, client.ObjectKey{Namespace: tc.Namespace, Name: name}, s); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the Secret %s: %w", name, err)
	} else if err == nil && !env.Belongs(s, tc) {
		return nil, condition.Stalled(v1alpha1.ReasonNameTaken, "The Secret %s is not Lemnos's, which keeps the agent's certificate under that name. Rename it.", name)
	}
	if pair, err := pairIn(s); err == nil && !env.Due(s) && identityIn(pair.Leaf) == identityOf(tc) && pair.Leaf.CheckSignatureFrom(k.ca.Leaf) == nil {
		return s, nil
	}
	env.Own(&s.ObjectMeta, env.OwnedMeta(tc, name))
	env.MarkRenewed(s, h.CredentialTTL)
	if err := h.issueInto(ctx, s, &k.ca, identityOf(tc).template(h.CredentialTTL)); err != nil {
		return nil, fmt.Errorf("write the Secret %s: %w", name, err)
	}
	return s, nil
}
