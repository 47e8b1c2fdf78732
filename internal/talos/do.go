package talos

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
)

// Do makes one call, after checking on the same connection that the machine is
// the one that was seen. Its errors are those of package call.
func (c *Client) Do(ctx context.Context, request call.Talos) error {
	timeout := writeTimeout
	switch request.(type) {
	case call.Upgrade:
		timeout = upgradeTimeout
	case call.Pull:
		timeout = pullTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	s, err := c.open(ctx, request.Machine().Address)
	if err != nil {
		return fmt.Errorf("%w: %s", call.ErrNotNow, c.describe(err))
	}
	defer s.close()

	if err := checkTarget(ctx, s, request.Machine()); err != nil {
		return fmt.Errorf("%w: %s", call.ErrNotNow, c.describe(err))
	}

	switch err := c.send(ctx, s, request); status.Code(err) {
	case codes.OK:
		return nil
	case codes.FailedPrecondition, codes.AlreadyExists:
		return fmt.Errorf("%w: %s", call.ErrNotNow, c.describe(err))
	case codes.InvalidArgument, codes.PermissionDenied, codes.Unimplemented, codes.NotFound:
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
