// Package resources holds the COSI resources of one boot, and serves them under
// Talos's access rules.
//
// A resource that is offered is built only when someone asks for it, and each
// version is encoded for the wire once.
package resources

import (
	"context"
	"errors"
	"reflect"
	"sync"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/impl/inmem"
	"github.com/cosi-project/runtime/pkg/state/impl/namespaced"

	"lemnos.dev/lemnos/internal/sandbox/release"
)

// Store is safe for concurrent use.
type Store struct {
	state state.State
	types map[resource.Type]definition

	mu     sync.Mutex
	groups map[string]map[key]bool
	// offers holds the types that are out of date, and watched those that may not be.
	offers  map[resource.Type]func() []resource.Resource
	watched map[resource.Type]bool
	encoded map[resource.Type]map[query][]*cosi.Resource
}

type key struct {
	namespace resource.Namespace
	kind      resource.Type
	id        resource.ID
}

// New returns a Store that holds only the definitions of the release's types.
func New(talos release.Release) *Store {
	s := &Store{
		state: state.WrapCore(namespaced.NewState(func(namespace resource.Namespace) state.CoreState {
			return inmem.NewStateWithOptions(inmem.WithHistoryInitialCapacity(8), inmem.WithHistoryMaxCapacity(4096))(namespace)
		})),
		types:  typesOf(talos),
		groups: map[string]map[key]bool{}, watched: map[resource.Type]bool{}, encoded: map[resource.Type]map[query][]*cosi.Resource{},
	}
	s.offers = map[resource.Type]func() []resource.Resource{meta.NamespaceType: namespaceResources, meta.ResourceDefinitionType: s.definitionResources}
	return s
}

// State returns the published resources without access rules. Those that are
// offered may be out of date in it.
func (s *Store) State() state.State { return s.state }

// Publish makes wanted the whole of a named group. A resource whose spec is
// unchanged keeps its version.
func (s *Store) Publish(ctx context.Context, group string, wanted ...resource.Resource) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.publish(ctx, group, wanted)
}

// Offer is Publish for all resources of a type, put off until a client asks for
// them. build must not use the Store.
func (s *Store) Offer(ctx context.Context, kind resource.Type, build func() []resource.Resource) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offers[kind] = build; s.watched[kind] {
		return s.refresh(ctx, kind)
	}
	return nil
}

func (s *Store) refresh(ctx context.Context, kind resource.Type) error {
	build := s.offers[kind]
	if build == nil {
		return nil
	}
	delete(s.offers, kind)
	return s.publish(ctx, kind, build())
}

func (s *Store) publish(ctx context.Context, group string, wanted []resource.Resource) error {
	var errs []error
	kept := make(map[key]bool, len(wanted))
	for _, r := range wanted {
		md := r.Metadata()
		kept[key{md.Namespace(), md.Type(), md.ID()}] = true
		if current, err := s.state.Get(ctx, md); err != nil || !reflect.DeepEqual(current.Spec(), r.Spec()) {
			errs = append(errs, s.write(ctx, r))
		}
	}
	for old := range s.groups[group] {
		if !kept[old] {
			delete(s.encoded, old.kind)
			md := resource.NewMetadata(old.namespace, old.kind, old.id, resource.VersionUndefined)
			errs = append(errs, s.state.Destroy(ctx, md, state.WithDestroyOwner(s.types[old.kind].owner)))
		}
	}
	s.groups[group] = kept
	return errors.Join(errs...)
}

// Write stores r under a new version, even if nothing differs.
func (s *Store) Write(ctx context.Context, r resource.Resource) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.write(ctx, r)
}

func (s *Store) write(ctx context.Context, r resource.Resource) error {
	delete(s.encoded, r.Metadata().Type())
	owner := s.types[r.Metadata().Type()].owner
	current, err := s.state.Get(ctx, r.Metadata())
	if err != nil {
		return s.state.Create(ctx, r, state.WithCreateOwner(owner))
	}
	*r.Metadata() = current.Metadata().Copy()
	return s.state.Update(ctx, r, state.WithUpdateOwner(owner))
}

// Version returns the version of a published resource, or "" if there is none.
func (s *Store) Version(ctx context.Context, of resource.Pointer) string {
	r, err := s.state.Get(ctx, of)
	if err != nil {
		return ""
	}
	return r.Metadata().Version().String()
}
