package packs

import (
	"context"
	"errors"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// apply is start for an installation, which waits for the cluster's policy. Only an executor
// reads a pack, so one that has found its RBAC uncovered is not asked again until the profiles change.
func (it *item) apply(ctx context.Context, spec v1alpha1.RunnerConfigSpec) (*condition.State, error) {
	if !spec.Pack.FirstCNI {
		snapshot, err := it.judge.Snapshot(ctx, it.Cache, it.tc)
		if state, ok := errors.AsType[*condition.State](err); ok {
			return state, nil
		} else if err != nil {
			return nil, err
		}
		if snapshot != nil {
			spec.Pack.Profiles = access.Digest(snapshot.Profiles)
		}
	}
	if last := it.latest; last != nil && last.Spec.Digest == spec.Digest {
		switch ended := condition.Of(last.Status.Conditions); {
		case ended.Reason != accessv1.ReasonWaitingForProfile:
		case last.Spec.Pack.Profiles == spec.Pack.Profiles:
			return condition.Waiting(ended.Reason, "%s It is checked again when the profiles change, or if you delete the run %s.", ended.Message, last.Name), nil
		default:
			it.latest = nil
		}
	}
	return it.start(ctx, spec)
}
