package governor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/trust"
)

// The limits of a profile's status.
const maxRefusals, maxRefusedRules = 10, 100

// answer is the making of one profile's status.
type answer struct {
	*governor

	profile  *accessv1.RBACProfile
	policies trust.Policies
	// invalid is why the profile gives no rights, and digest stands for those otherwise.
	rights  access.Rights
	invalid *condition.State
	digest  string
	// verdicts are by the names of a ceiling's policies, which most clusters share.
	verdicts map[string][]access.Refusal
}

// reportProfile reads only the cache, whose every change brings it back.
func (g *governor) reportProfile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	a := &answer{governor: g, profile: &accessv1.RBACProfile{}, verdicts: map[string][]access.Refusal{}}
	err := g.Cache.Get(ctx, request.NamespacedName, a.profile)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if a.policies, err = trust.ReadPolicies(ctx, g.Cache); err != nil {
		return reconcile.Result{}, err
	}
	names, err := a.clusters(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	before, status := a.profile.DeepCopy(), &a.profile.Status
	*status = accessv1.RBACProfileStatus{ObservedGeneration: a.profile.Generation, Clusters: int32(len(names)), Conditions: status.Conditions}
	state := a.sumUp(ctx, names)
	status.Provisioned = state.IsReady()
	g.Report(a.profile, &status.Conditions, state)
	// An update also writes the fields that are false or zero, and fails on a cache that lags.
	if !equality.Semantic.DeepEqual(before, a.profile) {
		err = g.Client.Status().Update(ctx, a.profile)
	}
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: executor.LeastBackoff}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

// clusters names the snapshot of each that the profile asks for.
func (a *answer) clusters(ctx context.Context) ([]string, error) {
	var all v1alpha1.TalosClusterList
	if err := a.Cache.List(ctx, &all, client.InNamespace(a.profile.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the TalosClusters: %w", err)
	}
	names := slices.DeleteFunc(slices.Clone(a.profile.Spec.Clusters), func(name string) bool { return name == accessv1.ManagementSnapshot })
	for i := range all.Items {
		if asksFor(a.profile, &all.Items[i]) {
			names = append(names, all.Items[i].Name)
		}
	}
	if a.profile.Spec.Management {
		names = append(names, accessv1.ManagementSnapshot)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

func (a *answer) sumUp(ctx context.Context, names []string) *condition.State {
	var err error
	if a.rights, err = access.Resolve(a.profile, a.policies.Sets); errors.As(err, new(access.MissingSetError)) {
		a.invalid = condition.Stalled(v1alpha1.ReasonReferenceMissing, "It has no rights, since %v.", err)
	} else if err != nil {
		a.invalid = condition.Stalled(v1alpha1.ReasonInvalidSpec, "It has no rights, since %v.", err)
	}
	a.digest = access.Digest(a.rights)
	var stalled, other *condition.State
	if _, err := metav1.LabelSelectorAsSelector(a.profile.Spec.ClusterSelector); err != nil {
		stalled = condition.Stalled(v1alpha1.ReasonInvalidSpec, "spec.clusterSelector selects nothing: %v.", err)
	}
	for _, name := range names {
		state := *a.stateOn(ctx, client.ObjectKey{Namespace: a.profile.Namespace, Name: name})
		switch state.Message = strings.Replace(name, accessv1.ManagementSnapshot, "The management cluster", 1) + ": " + state.Message; {
		case state.IsReady():
			a.profile.Status.Ready++
		case state.IsStalled():
			stalled = cmp.Or(stalled, &state)
		default:
			other = cmp.Or(other, &state)
		}
	}
	if len(names) == 0 {
		other = cmp.Or(a.invalid, condition.Idle(packsv1.ReasonWaitingForCluster, "It selects no cluster."))
	}
	return cmp.Or(stalled, other, condition.Ready(accessv1.ReasonProvisioned, "The %s has its rights on each of its clusters.", a.rights.Principal))
}

func (a *answer) stateOn(ctx context.Context, cluster client.ObjectKey) *condition.State {
	if access.IsManagement(cluster) && cluster != a.management() {
		return condition.Stalled(v1alpha1.ReasonNotAllowed, "Only a profile in the namespace %s can ask for it.", a.Namespace)
	}
	var (
		snapshot accessv1.PermissionSnapshot
		result   *accessv1.ProfileResult
	)
	missing := a.Cache.Get(ctx, cluster, &snapshot, client.UnsafeDisableDeepCopy)
	if i := slices.IndexFunc(snapshot.Status.Profiles, func(r accessv1.ProfileResult) bool { return r.Name == a.profile.Name }); i >= 0 {
		result = &snapshot.Status.Profiles[i]
	}
	progress := condition.Of(snapshot.Status.Conditions)
	if progress.IsReady() || progress.Reason == "" || progress.Reason == accessv1.ReasonNoAgent {
		progress = condition.Waiting(v1alpha1.ReasonQueued, "It has yet to be looked at.")
	}
	switch refusal := a.refusal(a.policies.Ceiling(cluster)); {
	case refusal != nil && result != nil:
		return condition.Waiting(accessv1.ReasonWithdrawing, "Its rights may still exist. %s %s", cmp.Or(result.Error, progress.Message), refusal.Message)
	case refusal != nil:
		return refusal
	case missing != nil:
		return condition.Waiting(packsv1.ReasonWaitingForCluster, "The namespace %s has no such cluster, or it has yet to be looked at.", cluster.Namespace)
	case result != nil && result.Digest == a.digest:
		return condition.Ready(accessv1.ReasonProvisioned, "")
	case result != nil && result.Error != "":
		return condition.Waiting(v1alpha1.ReasonError, "%s", result.Error)
	default:
		return condition.Waiting(progress.Reason, "%s", progress.Message)
	}
}

// refusal returns why a ceiling gives the profile nothing, or nil. It adds the rules to the status.
func (a *answer) refusal(ceiling access.Ceiling) *condition.State {
	if a.invalid != nil {
		return a.invalid
	} else if len(ceiling) == 0 {
		return condition.Idle(accessv1.ReasonNoPolicy, "No RBACPolicy governs it, so nothing is provisioned there.")
	}
	key, status := strings.Join(ceiling.Names(), "/"), &a.profile.Status
	if _, judged := a.verdicts[key]; !judged {
		a.verdicts[key] = ceiling.Judge(a.rights)
	}
	if len(a.verdicts[key]) == 0 {
		return nil
	}
	for _, r := range a.verdicts[key] {
		if len(status.Refusals) < maxRefusals && !slices.ContainsFunc(status.Refusals, func(listed accessv1.Refusal) bool { return listed.Policy == r.Policy }) {
			lines := r.Lines()
			listed := accessv1.Refusal{Policy: r.Policy, More: int32(max(len(lines)-maxRefusedRules, 0))}
			for _, line := range lines[:min(len(lines), maxRefusedRules)] {
				listed.Rules = append(listed.Rules, executor.Clip(line))
			}
			status.Refusals = append(status.Refusals, listed)
		}
	}
	first := a.verdicts[key][0]
	const shown = 5
	lines := first.Lines()
	if more := len(lines) - shown; more > 0 {
		lines = append(lines[:shown], fmt.Sprintf("and %d more, which are in status.refusals", more))
	}
	return condition.Stalled(accessv1.ReasonBeyondCeiling, "The RBACPolicy %s does not allow it to %s.", first.Policy, strings.Join(lines, "; "))
}
