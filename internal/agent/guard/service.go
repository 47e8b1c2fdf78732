package guard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	permissionv1 "lemnos.dev/lemnos/api/permission/v1"
	"lemnos.dev/lemnos/internal/access"
)

type service struct {
	permissionv1.UnimplementedPermissionServiceServer
	*Guard
}

// current returns the snapshot to answer from, or as a sentence why there is none.
func (s service) current() (*snapshot, error) {
	switch held := s.snapshot.Load(); {
	case held == nil:
		return nil, errors.New("The agent has no snapshot, so nothing is allowed.")
	case !time.Now().Before(held.Expires):
		return nil, fmt.Errorf("The snapshot expired at %s, so nothing is allowed.", held.Expires.UTC().Format(time.RFC3339))
	default:
		return held, nil
	}
}

var errOthers = status.Error(codes.PermissionDenied, "asking about others takes the right to create subjectaccessreviews; to ask about yourself, leave the user out")

// about authenticates a call, and returns whom it asks about.
func (s service) about(ctx context.Context, named *permissionv1.User) (access.User, error) {
	switch c, err := s.callers.of(ctx); {
	case err != nil || named == nil:
		return c.User, err
	case !c.inspects:
		return access.User{}, errOthers
	}
	return access.User{Name: named.GetName(), Groups: named.GetGroups()}, nil
}

// question is about for a call that has an action.
func (s service) question(ctx context.Context, named *permissionv1.User, a *permissionv1.Action) (access.User, access.Action, error) {
	action := access.Action{
		Verb: a.GetVerb(), APIGroup: a.GetApiGroup(), Resource: a.GetResource(), Subresource: a.GetSubresource(),
		Name: a.GetName(), Namespace: a.GetNamespace(), Path: a.GetPath(),
	}
	user, err := s.about(ctx, named)
	if invalid := action.Check(); err == nil && invalid != nil {
		err = status.Error(codes.InvalidArgument, invalid.Error())
	}
	return user, action, err
}

func (s service) CheckPermission(ctx context.Context, r *permissionv1.CheckPermissionRequest) (*permissionv1.CheckPermissionResponse, error) {
	user, action, err := s.question(ctx, r.GetUser(), r.GetAction())
	if err != nil {
		return nil, err
	}
	held, none := s.current()
	if held == nil {
		return &permissionv1.CheckPermissionResponse{Reason: none.Error()}, nil
	}
	d := held.index.Check(user, action)
	return &permissionv1.CheckPermissionResponse{Allowed: d.Allowed, Reason: d.Reason, SnapshotVersion: held.version}, nil
}

func (s service) ExplainDecision(ctx context.Context, r *permissionv1.ExplainDecisionRequest) (*permissionv1.ExplainDecisionResponse, error) {
	user, action, err := s.question(ctx, r.GetUser(), r.GetAction())
	if err != nil {
		return nil, err
	}
	held, none := s.current()
	if held == nil {
		return &permissionv1.ExplainDecisionResponse{Reason: none.Error()}, nil
	}
	e := held.index.Explain(user, action)
	return &permissionv1.ExplainDecisionResponse{
		Allowed: e.Allowed, Reason: e.Reason, SnapshotVersion: held.version, Allowing: toWire(e.Allowing), Near: toWire(e.Near), Policies: held.Policies,
	}, nil
}

func (s service) ListPermissions(ctx context.Context, r *permissionv1.ListPermissionsRequest) (*permissionv1.ListPermissionsResponse, error) {
	user, err := s.about(ctx, r.GetUser())
	if err != nil {
		return nil, err
	}
	held, err := s.current()
	if err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	return &permissionv1.ListPermissionsResponse{Permissions: toWire(held.index.List(user, r.GetNamespace())), SnapshotVersion: held.version}, nil
}

func (s service) WhoCanDo(ctx context.Context, r *permissionv1.WhoCanDoRequest) (*permissionv1.WhoCanDoResponse, error) {
	_, action, err := s.question(ctx, &permissionv1.User{}, r.GetAction())
	if err != nil {
		return nil, err
	}
	held, err := s.current()
	if err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	return &permissionv1.WhoCanDoResponse{Permissions: toWire(held.index.WhoCan(action)), SnapshotVersion: held.version}, nil
}

func toWire(permissions []access.Permission) (all []*permissionv1.Permission) {
	for _, p := range permissions {
		all = append(all, &permissionv1.Permission{
			Principal: &permissionv1.Principal{Kind: p.Principal.Kind, Name: p.Principal.Name, Namespace: p.Principal.Namespace},
			Profile:   p.Profile, PermissionSet: p.PermissionSet, Namespaces: p.Namespaces,
			Rule: &permissionv1.Rule{
				Verbs: p.Rule.Verbs, ApiGroups: p.Rule.APIGroups, Resources: p.Rule.Resources, ResourceNames: p.Rule.ResourceNames, NonResourceUrls: p.Rule.NonResourceURLs,
			},
		})
	}
	return all
}
