package trust

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// Policies is all that ceilings are made of. It may share its lists with a cache.
type Policies struct {
	All  []accessv1.RBACPolicy
	Sets access.Sets
}

// ReadPolicies reads them from some reader.
func ReadPolicies(ctx context.Context, from client.Reader) (Policies, error) {
	var (
		policies accessv1.RBACPolicyList
		sets     accessv1.PermissionSetList
	)
	if err := errors.Join(from.List(ctx, &policies, client.UnsafeDisableDeepCopy), from.List(ctx, &sets, client.UnsafeDisableDeepCopy)); err != nil {
		return Policies{}, fmt.Errorf("list the RBACPolicies and PermissionSets: %w", err)
	}
	return Policies{policies.Items, access.SetsOf(sets.Items)}, nil
}

// Ceiling returns a cluster's.
func (p Policies) Ceiling(cluster client.ObjectKey) access.Ceiling {
	return access.CeilingOf(cluster, p.All, p.Sets)
}

// Snapshot returns what must cover the RBAC of a cluster's packs, or nil if the cluster has no
// policy. The error is a *condition.State while its snapshot is not current. It believes no condition.
func (j Judge) Snapshot(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster) (*access.Snapshot, error) {
	key := client.ObjectKeyFromObject(tc)
	policies, err := ReadPolicies(ctx, from)
	ceiling := policies.Ceiling(key)
	if err != nil || len(ceiling) == 0 {
		return nil, err
	}
	var stored accessv1.PermissionSnapshot
	if err := from.Get(ctx, key, &stored); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the PermissionSnapshot: %w", err)
	}
	wait := func(why string) error {
		return condition.Waiting(accessv1.ReasonWaitingForSnapshot, "The RBACPolicy %s governs the cluster, so the pack waits for its PermissionSnapshot: %s.", ceiling[0].Name, why)
	}
	switch s, err := access.Open(access.DocumentOf(&stored.Spec), key.String(), j.Ring.Trusted()); {
	case stored.Spec.Version == 0:
		return nil, wait("there is none yet, and none comes unless Lemnos is installed with access.enabled")
	case err != nil:
		return nil, wait(err.Error())
	case !time.Now().Before(s.Expires):
		return nil, wait("it has expired")
	case s.Ceiling != access.Digest(ceiling):
		return nil, wait("it is older than the policies")
	// A dead agent holds nothing up, since a pack may be what brings it back.
	case j.agents && tc.Status.Agent != nil && tc.Status.Agent.Connected && tc.Status.Agent.Snapshot != stored.Spec.Version:
		return nil, wait("the cluster's agent has not accepted it")
	default:
		return &s, nil
	}
}
