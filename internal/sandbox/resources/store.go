// Package resources holds the COSI resources of one boot, and serves them under
// Talos's access rules.
package resources

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/cosi-project/runtime/pkg/state/impl/namespaced"
	"github.com/cosi-project/runtime/pkg/state/protobuf/server"
	"github.com/cosi-project/runtime/pkg/state/registry"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/apid"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

// Store is safe for any number of readers, but only one writer at a time.
type Store struct {
	state  state.State
	owners map[resource.Type]resource.Owner
	groups map[string][]resource.Resource
}

// New returns a Store that holds only the definitions of the release's types.
func New(ctx context.Context, talos release.Release) (*Store, error) {
	s := &Store{
		state:  state.WrapCore(namespaced.NewState(inmem.Build)),
		owners: map[resource.Type]resource.Owner{},
		groups: map[string][]resource.Resource{},
	}
	spaces, kinds := registry.NewNamespaceRegistry(s.state), registry.NewResourceRegistry(s.state)
	errs := []error{spaces.RegisterDefault(ctx), kinds.RegisterDefault(ctx)}
	for _, namespace := range namespaces {
		errs = append(errs, spaces.Register(ctx, namespace, ""))
	}
	for _, entry := range catalog {
		if kind, defined := asIn(talos, entry.kind); defined {
			s.owners[kind.ResourceDefinition().Type] = entry.owner
			errs = append(errs, kinds.Register(ctx, kind))
		}
	}
	return s, errors.Join(errs...)
}

// State returns the resources without access rules.
func (s *Store) State() state.State { return s.state }

// Publish makes wanted the whole of a named group. A resource whose spec is
// unchanged keeps its version.
func (s *Store) Publish(ctx context.Context, group string, wanted ...resource.Resource) error {
	var errs []error
	for _, r := range wanted {
		if current, err := s.state.Get(ctx, r.Metadata()); err != nil || !reflect.DeepEqual(current.Spec(), r.Spec()) {
			errs = append(errs, s.Write(ctx, r))
		}
	}
	for _, old := range s.groups[group] {
		md := old.Metadata()
		kept := func(r resource.Resource) bool {
			return r.Metadata().Type() == md.Type() && r.Metadata().ID() == md.ID()
		}
		if !slices.ContainsFunc(wanted, kept) {
			errs = append(errs, s.state.Destroy(ctx, md, state.WithDestroyOwner(s.owners[md.Type()])))
		}
	}
	s.groups[group] = wanted
	return errors.Join(errs...)
}

// Write stores r under a new version, even if nothing differs.
func (s *Store) Write(ctx context.Context, r resource.Resource) error {
	owner := s.owners[r.Metadata().Type()]
	current, err := s.state.Get(ctx, r.Metadata())
	if err != nil {
		return s.state.Create(ctx, r, state.WithCreateOwner(owner))
	}
	*r.Metadata() = current.Metadata().Copy()
	return s.state.Update(ctx, r, state.WithUpdateOwner(owner))
}

// Version returns the version of a resource, or "" if there is none.
func (s *Store) Version(ctx context.Context, of resource.Pointer) string {
	r, err := s.state.Get(ctx, of)
	if err != nil {
		return ""
	}
	return r.Metadata().Version().String()
}

// Register serves the resources read-only. isAdmin decides who sees the
// sensitive ones.
func (s *Store) Register(registrar grpc.ServiceRegistrar, isAdmin func(context.Context) bool) {
	rule := func(ctx context.Context, access state.Access) error {
		if !access.Verb.Readonly() {
			return status.Error(codes.PermissionDenied, "write access is not allowed")
		}
		definition, err := safe.StateGetByID[*meta.ResourceDefinition](ctx, s.state, strings.ToLower(access.ResourceType))
		switch {
		case err != nil:
			return unsupported("resource type", access.ResourceType)
		case definition.TypedSpec().Sensitivity == meta.Sensitive && !isAdmin(ctx):
			return apid.ErrNotAuthorized
		case access.ResourceNamespace != meta.NamespaceName && !slices.Contains(namespaces, access.ResourceNamespace):
			return unsupported("namespace", access.ResourceNamespace)
		}
		return nil
	}
	cosi.RegisterStateServer(registrar, server.NewState(state.Filter(s.state, rule)))
}

func unsupported(what, name string) error {
	return status.Error(codes.PermissionDenied, fmt.Sprintf("%s %q is not supported", what, name))
}
