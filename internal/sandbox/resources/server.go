package resources

import (
	"context"
	"fmt"
	"slices"
	"strings"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/cosi-project/runtime/pkg/state/protobuf/server"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/apid"
)

// Register serves the resources read-only. isAdmin decides who sees the
// sensitive ones.
func (s *Store) Register(registrar grpc.ServiceRegistrar, isAdmin func(context.Context) bool) {
	served := &service{store: s, isAdmin: isAdmin}
	served.State = server.NewState(state.Filter(s.state, served.authorize))
	cosi.RegisterStateServer(registrar, served)
}

// service is COSI's own server, behind a cache of its answers.
type service struct {
	*server.State
	store   *Store
	isAdmin func(context.Context) bool
}

// query is a Get, or a List of everything.
type query struct {
	namespace resource.Namespace
	id        resource.ID
	list      bool
}

func (s *service) authorize(ctx context.Context, access state.Access) error {
	kind, known := s.store.lookUp(access.ResourceType)
	switch {
	case !access.Verb.Readonly():
		return status.Error(codes.PermissionDenied, "write access is not allowed")
	case !known:
		return unsupported("resource type", access.ResourceType)
	case kind.spec.Sensitivity == meta.Sensitive && !s.isAdmin(ctx):
		return apid.ErrNotAuthorized
	case access.ResourceNamespace != meta.NamespaceName && !slices.Contains(namespaces, access.ResourceNamespace):
		return unsupported("namespace", access.ResourceNamespace)
	}
	return nil
}

// lookUp ignores case, as Talos's access rules do.
func (s *Store) lookUp(name resource.Type) (definition, bool) {
	if kind, known := s.types[name]; known {
		return kind, true
	}
	for other, kind := range s.types {
		if strings.EqualFold(name, other) {
			return kind, true
		}
	}
	return definition{}, false
}

func unsupported(what, name string) error {
	return status.Error(codes.PermissionDenied, fmt.Sprintf("%s %q is not supported", what, name))
}

// read returns the answer to q, from encode unless it is known.
func (s *service) read(ctx context.Context, kind resource.Type, q query, encode func() ([]*cosi.Resource, error)) ([]*cosi.Resource, error) {
	if err := s.authorize(ctx, state.Access{ResourceNamespace: q.namespace, ResourceType: kind, Verb: state.Get}); err != nil {
		return nil, err
	}
	store := s.store
	store.mu.Lock()
	defer store.mu.Unlock()
	if err := store.refresh(ctx, kind); err != nil {
		return nil, err
	}
	if answer, known := store.encoded[kind][q]; known {
		return answer, nil
	}
	answer, err := encode()
	if err == nil {
		if store.encoded[kind] == nil {
			store.encoded[kind] = map[query][]*cosi.Resource{}
		}
		store.encoded[kind][q] = answer
	}
	return answer, err
}

func (s *service) Get(ctx context.Context, req *cosi.GetRequest) (*cosi.GetResponse, error) {
	answer, err := s.read(ctx, req.GetType(), query{namespace: req.GetNamespace(), id: req.GetId()}, func() ([]*cosi.Resource, error) {
		reply, err := s.State.Get(ctx, req)
		return []*cosi.Resource{reply.GetResource()}, err
	})
	if err != nil {
		return nil, err
	}
	return &cosi.GetResponse{Resource: answer[0]}, nil
}

func (s *service) List(req *cosi.ListRequest, stream cosi.State_ListServer) error {
	answer, err := s.read(stream.Context(), req.GetType(), query{namespace: req.GetNamespace(), list: true}, func() ([]*cosi.Resource, error) {
		all := &collector{State_ListServer: stream}
		err := s.State.List(&cosi.ListRequest{Namespace: req.GetNamespace(), Type: req.GetType()}, all)
		return all.resources, err
	})
	if options := req.GetOptions(); err == nil && (len(options.GetLabelQuery()) > 0 || options.GetIdQuery() != nil) {
		return s.State.List(req, stream)
	}
	for i := 0; err == nil && i < len(answer); i++ {
		err = stream.Send(&cosi.ListResponse{Resource: answer[i]})
	}
	return err
}

type collector struct {
	cosi.State_ListServer
	resources []*cosi.Resource
}

func (c *collector) Send(reply *cosi.ListResponse) error {
	c.resources = append(c.resources, reply.GetResource())
	return nil
}

func (s *service) Watch(req *cosi.WatchRequest, stream cosi.State_WatchServer) error {
	s.store.mu.Lock()
	s.store.watched[req.GetType()] = true
	err := s.store.refresh(stream.Context(), req.GetType())
	s.store.mu.Unlock()
	if err != nil {
		return err
	}
	return s.State.Watch(req, stream)
}
