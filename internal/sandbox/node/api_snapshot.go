package node

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/backend"
)

const chunkSize = 1 << 10

// EtcdSnapshot ends its stream cleanly even if reading fails half way.
func (a *machineAPI) EtcdSnapshot(_ *machine.EtcdSnapshotRequest, stream machine.MachineService_EtcdSnapshotServer) error {
	return a.askEtcd("etcd snapshot", a.boot.withLocalEtcd, func(c backend.EtcdClient) error {
		snapshot, err := a.boot.openSnapshot(stream.Context(), c)
		if err != nil {
			return fmt.Errorf("failed reading etcd snapshot: %w", err)
		}
		defer func() { _ = snapshot.Close() }()
		return sendChunks(stream, snapshot)
	})
}

func (b *boot) openSnapshot(ctx context.Context, c backend.EtcdClient) (io.ReadCloser, error) {
	s := b.state.Get()
	if s.etcd.member != nil && s.etcd.member.Corrupt() {
		return nil, rpctypes.ErrCorrupt
	}
	snapshot, err := c.Snapshot(ctx)
	if err != nil || !s.truncateSnapshot {
		return snapshot, err
	}

	b.update(func(s *state) { s.truncateSnapshot = false })
	size, err := io.Copy(io.Discard, snapshot)
	if err = errors.Join(err, snapshot.Close()); err != nil {
		return nil, err
	}
	snapshot, err = c.Snapshot(ctx)
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(snapshot, size/2), snapshot}, err
}

// sendChunks takes a failure to read for the end of the content, as Talos does.
func sendChunks(stream grpc.ServerStreamingServer[common.Data], content io.Reader) error {
	content = bufio.NewReaderSize(content, 64*chunkSize)
	// A message is encoded before Send returns, so the buffer can be used again.
	for chunk := make([]byte, chunkSize); ; {
		n, readErr := content.Read(chunk)
		if n > 0 {
			if err := stream.Send(&common.Data{Bytes: chunk[:n]}); err != nil {
				return err
			}
		}
		if readErr != nil {
			return nil //nolint:nilerr // see above
		}
	}
}

// EtcdRecover stores whatever it is sent, and restores nothing.
func (a *machineAPI) EtcdRecover(stream machine.MachineService_EtcdRecoverServer) error {
	if !a.boot.state.Get().mounted {
		return status.Error(codes.FailedPrecondition, "etcd service is not ready for recovery yet")
	}
	if err := a.boot.requireControlPlane("etcd recover"); err != nil {
		return err
	}
	upload := []byte{}
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		upload = append(upload, chunk.GetBytes()...)
	}
	a.boot.update(func(s *state) { s.etcdUpload = upload })
	return stream.SendAndClose(&machine.EtcdRecoverResponse{Messages: []*machine.EtcdRecover{{}}})
}
