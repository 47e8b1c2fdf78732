package node

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/talos/pkg/machinery/api/cluster"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/api/storage"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"lemnos.dev/lemnos/internal/sandbox/apid"
	"lemnos.dev/lemnos/internal/sandbox/health"
)

const architecture = "amd64"

// machineAPI is the MachineService of a machine that has a config.
type machineAPI struct {
	machine.UnimplementedMachineServiceServer
	boot *boot
	// anonymous is set if it was started for maintenance mode instead, where the
	// first complete config is the last that it takes.
	anonymous bool
}

func (b *boot) requireControlPlane(what string) error {
	if !b.state.Get().isControlPlane() {
		return status.Errorf(codes.Unimplemented, "%s is only available on control plane nodes", what)
	}
	return nil
}

func (a *machineAPI) Version(context.Context, *emptypb.Empty) (*machine.VersionResponse, error) {
	s := a.boot.state.Get()
	return &machine.VersionResponse{Messages: []*machine.Version{{
		Version:  &machine.VersionInfo{Tag: s.image.Tag, Sha: "sandbox", Os: "linux", Arch: architecture},
		Platform: &machine.PlatformInfo{Name: a.boot.platform(s).Platform, Mode: a.boot.mode(s).String()},
		Features: &machine.FeaturesInfo{Rbac: true},
	}}}, nil
}

func (a *machineAPI) Hostname(context.Context, *emptypb.Empty) (*machine.HostnameResponse, error) {
	return &machine.HostnameResponse{Messages: []*machine.Hostname{{Hostname: a.boot.state.Get().hostname()}}}, nil
}

func (*machineAPI) Memory(context.Context, *emptypb.Empty) (*machine.MemoryResponse, error) {
	const kib = 1 << 10
	info := &machine.MemInfo{Memtotal: 8 * gib / kib, Memfree: 6 * gib / kib, Memavailable: 7 * gib / kib}
	return &machine.MemoryResponse{Messages: []*machine.Memory{{Meminfo: info}}}, nil
}

func (a *machineAPI) Events(req *machine.EventsRequest, stream machine.MachineService_EventsServer) error {
	return a.boot.events.Stream(stream.Context(), req, stream.Send)
}

func (a *machineAPI) ImagePull(_ context.Context, req *machine.ImagePullRequest) (*machine.ImagePullResponse, error) {
	if err := a.boot.state.Get().pull(req.GetReference()); err != nil {
		return nil, status.Errorf(codes.NotFound, "error pulling image: %s", err)
	}
	return &machine.ImagePullResponse{Messages: []*machine.ImagePull{{}}}, nil
}

func (a *machineAPI) ServiceList(context.Context, *emptypb.Empty) (*machine.ServiceListResponse, error) {
	services, list := a.boot.state.Get().services, &machine.ServiceList{}
	for _, id := range slices.Sorted(maps.Keys(services)) {
		svc := services[id]
		list.Services = append(list.Services, &machine.ServiceInfo{
			Id: id, State: stateNames[svc.state], Events: &machine.ServiceEvents{Events: svc.events}, Health: svc.health(),
		})
	}
	return &machine.ServiceListResponse{Messages: []*machine.ServiceList{list}}, nil
}

// controlService lets callers stop and start only the kubelet.
func (b *boot) controlService(id, operation string, change func(*kubeletState)) error {
	if _, known := b.state.Get().services[id]; !known {
		return fmt.Errorf("service %q not defined", id)
	}
	if id != "kubelet" {
		return fmt.Errorf("service %q doesn't support %s operation via API", id, operation)
	}
	b.update(func(s *state) { change(&s.kubelet) })
	return nil
}

func (a *machineAPI) ServiceStart(_ context.Context, req *machine.ServiceStartRequest) (*machine.ServiceStartResponse, error) {
	err := a.boot.controlService(req.GetId(), "start", func(k *kubeletState) { k.stopped = false })
	return &machine.ServiceStartResponse{Messages: []*machine.ServiceStart{{Resp: fmt.Sprintf("Service %q started", req.GetId())}}}, err
}

func (a *machineAPI) ServiceStop(_ context.Context, req *machine.ServiceStopRequest) (*machine.ServiceStopResponse, error) {
	err := a.boot.controlService(req.GetId(), "stop", func(k *kubeletState) { k.stopped = true })
	return &machine.ServiceStopResponse{Messages: []*machine.ServiceStop{{Resp: fmt.Sprintf("Service %q stopped", req.GetId())}}}, err
}

func (a *machineAPI) ServiceRestart(_ context.Context, req *machine.ServiceRestartRequest) (*machine.ServiceRestartResponse, error) {
	err := a.boot.controlService(req.GetId(), "restart", func(k *kubeletState) { k.stopped, k.restarts = false, k.restarts+1 })
	return &machine.ServiceRestartResponse{Messages: []*machine.ServiceRestart{{Resp: fmt.Sprintf("Service %q restarted", req.GetId())}}}, err
}

type storageAPI struct {
	storage.UnimplementedStorageServiceServer
	boot *boot
}

func (a *storageAPI) Disks(ctx context.Context, _ *emptypb.Empty) (*storage.DisksResponse, error) {
	s := a.boot.state.Get()
	disks, err := safe.StateListAll[*block.Disk](ctx, a.boot.store.State())
	if err != nil {
		return nil, err
	}
	list := &storage.Disks{}
	for disk := range disks.All() {
		d := disk.TypedSpec()
		list.Disks = append(list.Disks, &storage.Disk{
			DeviceName: d.DevPath, Model: d.Model, Serial: d.Serial, Size: d.Size, Wwid: d.WWID, BusPath: d.BusPath, Subsystem: d.SubSystem,
			Type: storage.Disk_SSD, SystemDisk: s.installed != nil && s.diskAt(d.DevPath) == s.systemDiskIndex(),
		})
	}
	return &storage.DisksResponse{Messages: []*storage.Disks{list}}, nil
}

type clusterAPI struct {
	cluster.UnimplementedClusterServiceServer
	boot *boot
	apid *apid.Server
}

// HealthCheck finds the machines in the request, or else through discovery, or
// else among the Nodes.
func (a *clusterAPI) HealthCheck(req *cluster.HealthCheckRequest, stream cluster.ClusterService_HealthCheckServer) error {
	if err := a.boot.requireControlPlane("kubeconfig"); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(stream.Context(), req.GetWaitTimeout().AsDuration())
	defer cancel()
	s := a.boot.state.Get()
	api, err := a.boot.connectAsAdmin(s.config, s.endpointServer())
	if err != nil {
		return err
	}
	defer api.Close()

	info := req.GetClusterInfo()
	checked := health.Cluster{ControlPlanes: info.GetControlPlaneNodes(), Workers: info.GetWorkerNodes(), Reach: a.apid.Reach, Kubernetes: api}
	if len(checked.ControlPlanes)+len(checked.Workers) == 0 {
		for _, member := range s.neighbors.members {
			list := &checked.Workers
			if member.MachineType.IsControlPlane() {
				list = &checked.ControlPlanes
			}
			*list = append(*list, texts(member.Addresses[:min(1, len(member.Addresses))])...)
		}
		if len(s.neighbors.members) == 0 {
			if err := checked.Discover(ctx); err != nil {
				return err
			}
		}
	}
	return checked.Wait(ctx, func(line string) {
		_ = stream.Send(&cluster.HealthCheckProgress{Message: line}) // a caller that left also ends ctx
	})
}
