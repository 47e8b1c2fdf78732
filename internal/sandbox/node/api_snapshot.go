package node

import (
	"errors"
	"fmt"
	"io"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/backend"
)

const chunkSize = 1 << 10

// EtcdSnapshot ends its stream cleanly even if reading fails half way.
func (a *machineAPI) EtcdSnapshot(_ *machine.EtcdSnapshotRequest, stream machine.MachineService_EtcdSnapshotServer) error {
	return a.askEtcd("etcd snapshot", a.boot.withLocalEtcd, func(c backend.EtcdClient) error {
		snapshot, err := c.Snapshot(stream.Context())
		if err != nil {
			return fmt.Errorf("failed reading etcd snapshot: %w", err)
		}
		defer func() { _ = snapshot.Close() }()
		for more := true; more && err == nil; {
			chunk := make([]byte, chunkSize)
			n, readErr := snapshot.Read(chunk)
			if more = readErr == nil; n > 0 {
				err = stream.Send(&common.Data{Bytes: chunk[:n]})
			}
		}
		return err
	})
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
