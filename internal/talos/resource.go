package talos

import (
	"context"
	"errors"
	"fmt"
	"io"

	cosiapi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/resource/protobuf"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// absent reports whether a read failed only because there is nothing to read.
// Talos answers PermissionDenied both to a lesser role and for a resource type
// that its version does not have.
func absent(err error) bool {
	return status.Code(err) == codes.NotFound || status.Code(err) == codes.PermissionDenied
}

// get passes one resource to use, unless it is absent.
func get[R meta.ResourceWithRD](ctx context.Context, s *session, id resource.ID, use func(R)) error {
	definition := (*new(R)).ResourceDefinition()
	reply, err := s.resources.Get(ctx, &cosiapi.GetRequest{
		Namespace: definition.DefaultNamespace, Type: definition.Type, Id: id, Options: &cosiapi.GetOptions{},
	})
	if absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	return decode(reply.GetResource(), use)
}

// list passes each resource of a type to use.
func list[R meta.ResourceWithRD](ctx context.Context, s *session, use func(R)) error {
	return listRaw[R](ctx, s, func(wire *cosiapi.Resource) error { return decode(wire, use) })
}

// listRaw is list without the decoding.
func listRaw[R meta.ResourceWithRD](ctx context.Context, s *session, use func(*cosiapi.Resource) error) error {
	definition := (*new(R)).ResourceDefinition()
	stream, err := s.resources.List(ctx, &cosiapi.ListRequest{
		Namespace: definition.DefaultNamespace, Type: definition.Type, Options: &cosiapi.ListOptions{},
	})
	if err == nil {
		err = each(stream, func(reply *cosiapi.ListResponse) error { return use(reply.GetResource()) })
	}
	if absent(err) {
		return nil
	}
	return err
}

func decode[R resource.Resource](wire *cosiapi.Resource, use func(R)) error {
	raw, err := protobuf.Unmarshal(wire)
	if err != nil {
		return fmt.Errorf("decode a resource: %w", err)
	}
	decoded, err := protobuf.UnmarshalResource(raw)
	if err != nil {
		return fmt.Errorf("decode %s: %w", raw.Metadata(), err)
	}
	typed, ok := decoded.(R)
	if !ok {
		return fmt.Errorf("decode %s: it is not of the type that was asked for", raw.Metadata())
	}
	use(typed)
	return nil
}

// each passes every message of a stream to use.
func each[M any](stream grpc.ServerStreamingClient[M], use func(*M) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := use(message); err != nil {
			return err
		}
	}
}
