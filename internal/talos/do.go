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
func (c *Client) Do(ctx context.Context, request call.Talos) (err error) {
	timeout := writeTimeout
	switch request.(type) {
	case call.Upgrade:
		timeout = upgradeTimeout
	case call.Pull:
		timeout = pullTimeout
	case call.Defragment:
		timeout = defragTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	s, err := c.reach(ctx, request.Machine())
	if err != nil {
		return fmt.Errorf("%w: %s", call.ErrNotNow, c.describe(err))
	}
	defer func() { c.release(s, err == nil) }()

	return c.verdict(c.send(ctx, s, request))
}

// verdict turns a machine's answer into one of the errors of package call.
func (c *Client) verdict(err error) error {
	switch status.Code(err) {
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

// reach returns a session on which the target has just proved to be itself.
func (c *Client) reach(ctx context.Context, target call.Target) (*session, error) {
	if s := c.pool.take(target.Address); s != nil {
		if checkTarget(ctx, s, target) == nil {
			return s, nil
		}
		s.close()
	}
	s, err := c.open(ctx, target.Address)
	if err != nil {
		return nil, err
	}
	if err := checkTarget(ctx, s, target); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func checkTarget(ctx context.Context, s *session, target call.Target) (err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()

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
