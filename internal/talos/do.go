package talos

import (
	"context"
	"errors"
	"fmt"
	"strings"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
)

// Do makes one call, after checking on the same connection that the machine is
// the one that was seen. Its errors are those of package call.
func (c *Client) Do(ctx context.Context, request call.Talos) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()

	s, err := c.open(ctx, request.Machine().Address)
	if err != nil {
		return fmt.Errorf("%w: %s", call.ErrNotNow, c.describe(err))
	}
	defer s.close()

	if err := checkTarget(ctx, s, request.Machine()); err != nil {
		return fmt.Errorf("%w: %s", call.ErrNotNow, c.describe(err))
	}

	err = c.send(ctx, s, request)
	switch status.Code(err) {
	case codes.OK:
		return nil
	case codes.FailedPrecondition, codes.AlreadyExists:
		return fmt.Errorf("%w: %s", call.ErrNotNow, c.describe(err))
	case codes.InvalidArgument, codes.PermissionDenied, codes.Unimplemented:
		return fmt.Errorf("%w: %s", call.ErrRejected, c.describe(err))
	default:
		return errors.New(c.describe(err))
	}
}

func checkTarget(ctx context.Context, s *session, target call.Target) (err error) {
	if s.state != target.State {
		return fmt.Errorf("the machine at %s is no longer in state %s", target.Address, target.State)
	}
	var m facts.Machine
	if err := readIdentity(ctx, s, &m); err != nil {
		return err
	}
	if m.Identity.String() != target.Identity.String() || m.Identity.NodeID != target.Identity.NodeID {
		return fmt.Errorf("another machine (%s) now answers at %s", m.Identity, target.Address)
	}
	if target.BootID == "" {
		return nil
	}
	if m.BootID, err = readBootID(ctx, s); err == nil && m.BootID != target.BootID {
		return errors.New("the machine has rebooted since it was seen")
	}
	return err
}

// applyModes never maps to REBOOT, the zero value, and to AUTO only where
// maintenance mode accepts nothing else: both can reboot a node undrained.
var applyModes = map[call.Mode]machineapi.ApplyConfigurationRequest_Mode{
	call.First: machineapi.ApplyConfigurationRequest_AUTO,
	call.Live:  machineapi.ApplyConfigurationRequest_NO_REBOOT,
}

// send drops every reply unread: the details in one can quote the config.
func (c *Client) send(ctx context.Context, s *session, request call.Talos) (err error) {
	switch request := request.(type) {
	case call.ApplyConfig:
		mode, ok := applyModes[request.Mode]
		if !ok || (request.Mode == call.First) != (s.state == facts.Maintenance) {
			return status.Errorf(codes.InvalidArgument, "a machine in state %s takes no config in mode %q", s.state, request.Mode)
		}
		c.options.Scrubber.Learn(request.Config.Secrets()...)
		_, err = s.machine.ApplyConfiguration(ctx, &machineapi.ApplyConfigurationRequest{Data: request.Config.Bytes(), Mode: mode})
		// Maintenance mode gives this refusal no code of its own.
		if text := status.Convert(err).Message(); strings.HasPrefix(text, "failed to parse config") {
			err = status.Error(codes.InvalidArgument, text)
		}
	case call.Bootstrap:
		_, err = s.machine.Bootstrap(ctx, &machineapi.BootstrapRequest{})
	case call.RestartKubelet:
		_, err = s.machine.ServiceRestart(ctx, &machineapi.ServiceRestartRequest{Id: "kubelet"})
	default:
		err = status.Errorf(codes.Unimplemented, "%s is not a Talos call", request.Name())
	}
	return err
}
