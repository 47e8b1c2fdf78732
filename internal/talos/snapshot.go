package talos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/engine/call"
)

// uploadChunk is well below what apid accepts in one message.
const uploadChunk = 256 << 10

// ErrNoDatabase means that a member's data directory holds no database file.
var ErrNoDatabase = errors.New("it has no database file")

var errStalled = fmt.Errorf("no data moved for %s", stallTimeout)

// Download passes a member's snapshot, or with raw its database file, to use.
// Talos ends a snapshot cleanly even when it has failed, so use must check it.
// The error is use's, or else one of package call.
func (c *Client) Download(ctx context.Context, target call.Target, raw bool, use func(io.Reader) error) error {
	s, err := c.reach(ctx, target)
	if err != nil {
		return fmt.Errorf("%w: %s", call.ErrNotNow, c.describe(err))
	}
	defer s.close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	d := &download{client: c, ctx: ctx, watchdog: time.AfterFunc(stallTimeout, func() { cancel(errStalled) })}
	defer d.watchdog.Stop()
	if raw {
		d.stream, err = s.machine.Read(ctx, &machineapi.ReadRequest{Path: path.Join(constants.EtcdDataPath, "member/snap/db")})
	} else {
		d.stream, err = s.machine.EtcdSnapshot(ctx, &machineapi.EtcdSnapshotRequest{})
	}
	// A refusal comes with the first message, and should cost no write to a store.
	if err == nil {
		err = d.receive()
	}
	switch {
	case raw && status.Code(err) == codes.NotFound:
		return ErrNoDatabase
	case err != nil:
		return c.verdict(err)
	}
	return use(d)
}

// download reads a stream. Only time spent waiting for the machine counts as a stall.
type download struct {
	client   *Client
	ctx      context.Context //nolint:containedctx // the stream's own
	stream   grpc.ServerStreamingClient[common.Data]
	watchdog *time.Timer
	rest     []byte
}

func (d *download) receive() error {
	d.watchdog.Reset(stallTimeout)
	defer d.watchdog.Stop()
	message, err := d.stream.Recv()
	if err != nil && d.ctx.Err() != nil {
		return context.Cause(d.ctx)
	}
	d.rest = message.GetBytes()
	return err
}

func (d *download) Read(p []byte) (int, error) {
	for len(d.rest) == 0 {
		if err := d.receive(); errors.Is(err, io.EOF) {
			return 0, io.EOF
		} else if err != nil {
			return 0, errors.New(d.client.describe(err))
		}
	}
	n := copy(p, d.rest)
	d.rest = d.rest[n:]
	return n, nil
}

// Recover uploads a snapshot and has etcd start from it, both on one connection
// and so in one boot. Its errors are those of package call.
func (c *Client) Recover(ctx context.Context, request call.Recover, snapshot io.Reader) error {
	s, err := c.reach(ctx, request.Target)
	if err != nil {
		return fmt.Errorf("%w: %s", call.ErrNotNow, c.describe(err))
	}
	defer s.close()
	if err := s.upload(ctx, snapshot); err != nil {
		return c.verdict(err)
	}

	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_, err = s.machine.Bootstrap(ctx, &machineapi.BootstrapRequest{RecoverEtcd: true, RecoverSkipHashCheck: request.Raw})
	return c.verdict(err)
}

func (s *session) upload(ctx context.Context, snapshot io.Reader) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer func() {
		if watchdog.Stop(); err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()

	stream, err := s.machine.EtcdRecover(ctx)
	if err != nil {
		return err
	}
	for more := true; more; watchdog.Reset(stallTimeout) {
		chunk := make([]byte, uploadChunk)
		n, err := io.ReadFull(snapshot, chunk)
		if more = err == nil; !more && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("read the snapshot: %w", err)
		}
		// A send fails only with the stream, whose status then says why.
		if n > 0 && stream.Send(&common.Data{Bytes: chunk[:n]}) != nil {
			break
		}
	}
	// Talos syncs the file before it answers.
	watchdog.Reset(pullTimeout)
	_, err = stream.CloseAndRecv()
	return err
}
