package talos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"

	cosiapi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/resource/protobuf"
	configapi "github.com/siderolabs/talos/pkg/machinery/api/resource/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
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
	definition := (*new(R)).ResourceDefinition()
	stream, err := s.resources.List(ctx, &cosiapi.ListRequest{
		Namespace: definition.DefaultNamespace, Type: definition.Type, Options: &cosiapi.ListOptions{},
	})
	if err == nil {
		err = each(stream, func(reply *cosiapi.ListResponse) error { return decode(reply.GetResource(), use) })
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

// readConfig reads a machine config as text. The typed resource would run
// machinery's loader, which fails on any document from a newer Talos.
func (c *Client) readConfig(ctx context.Context, s *session, address netip.Addr, id resource.ID) (*machineconfig.Config, error) {
	reply, err := s.resources.Get(ctx, &cosiapi.GetRequest{
		Namespace: config.NamespaceName, Type: config.MachineConfigType, Id: id, Options: &cosiapi.GetOptions{},
	})
	if err != nil {
		return nil, err
	}
	var spec configapi.MachineConfigSpec
	if err := proto.Unmarshal(reply.GetResource().GetSpec().GetProtoSpec(), &spec); err != nil {
		return nil, fmt.Errorf("decode the machine config: %w", err)
	}

	c.mu.Lock()
	known := []*machineconfig.Config{c.parsed[configKey{address, config.ActiveID}], c.parsed[configKey{address, config.PersistentID}]}
	c.mu.Unlock()
	for _, parsed := range known {
		if parsed != nil && bytes.Equal(parsed.Bytes(), spec.GetYamlMarshalled()) {
			return parsed, nil
		}
	}

	parsed, err := machineconfig.Parse(spec.GetYamlMarshalled())
	if err != nil {
		return nil, err
	}
	c.options.Scrubber.Learn(parsed.Secrets()...)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.parsed[configKey{address, id}] = parsed
	return parsed, nil
}
