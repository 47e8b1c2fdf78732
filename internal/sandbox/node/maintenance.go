package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/api/storage"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"lemnos.dev/lemnos/internal/sandbox/apid"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/release"
	"lemnos.dev/lemnos/internal/sandbox/settings"
)

// maintain serves anyone who connects, until a complete config has arrived.
func (b *boot) maintain(ctx context.Context, listener net.Listener) error {
	var issued anonymousCertificate
	certificate := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		s := b.state.Get()
		return issued.get(append(s.names(s.seen), "127.0.0.1", "::1"))
	}
	creds := credentials.NewTLS(&tls.Config{GetCertificate: certificate, MinVersion: tls.VersionTLS12, CurvePreferences: apid.Curves})
	options := append(apid.Intercept(b.intercept), grpc.Creds(creds))
	var service machine.MachineServiceServer = &maintenanceAPI{boot: b}
	if b.state.Get().image.Has(release.ReaderMaintenance) {
		options, service = append(options, apid.Intercept(apid.AuthorizeAnonymous)...), &machineAPI{boot: b, anonymous: true}
	}
	server := apid.NewGRPCServer(options...)
	machine.RegisterMachineServiceServer(server, service)
	storage.RegisterStorageServiceServer(server, &storageAPI{boot: b})
	b.store.Register(server, func(context.Context) bool { return false })

	stop := live.Go(ctx, func(ctx context.Context) { apid.Serve(ctx, server, listener) })
	_, err := b.state.Wait(ctx, state.configured)
	if err == nil {
		err = live.Sleep(ctx, pace.LastWords/2)
	}
	stop()
	if err != nil {
		return err
	}
	b.update(func(s *state) {
		b.bringUpNetwork(s)
		if s.installed != nil || b.site.Containers {
			s.saved, s.persistent = s.config, s.config
		}
	})
	return nil
}

// anonymousCertificate is that of maintenance mode, from a throwaway authority.
type anonymousCertificate struct {
	mu    sync.Mutex
	names []string
	cert  *tls.Certificate
}

// get issues it when it is first needed, and again for other names or on expiry.
func (c *anonymousCertificate) get(names []string) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cert != nil && slices.Equal(names, c.names) && time.Now().Before(c.cert.Leaf.NotAfter) {
		return c.cert, nil
	}
	ca, err := pki.NewAnonymousCA()
	if err != nil {
		return nil, err
	}
	cert, err := issueTLS(ca, pki.Request{CommonName: constants.MaintenanceServiceCommonName, Names: names, Server: true, Lifetime: pace.CertificateLifetime})
	if err == nil {
		c.names, c.cert = names, cert
	}
	return cert, err
}

// leaveMaintenance begins the boot, if a complete config has just arrived.
func (s *state) leaveMaintenance() {
	if s.stage == runtime.MachineStageMaintenance && s.configured() {
		s.stage = runtime.MachineStageBooting
	}
}

// maintenanceAPI is the MachineService of releases that have a server of its own
// for maintenance mode.
type maintenanceAPI struct {
	machine.UnimplementedMachineServiceServer
	boot *boot
}

// ApplyConfiguration treats its three modes alike: a try is never reverted, and
// the reply's mode is the zero value, which reads as REBOOT.
func (a *maintenanceAPI) ApplyConfiguration(ctx context.Context, req *machine.ApplyConfigurationRequest) (*machine.ApplyConfigurationResponse, error) {
	if mode := req.GetMode(); mode == machine.ApplyConfigurationRequest_NO_REBOOT || mode == machine.ApplyConfigurationRequest_STAGED {
		name := strings.ToLower(strings.ReplaceAll(mode.String(), "_", "-"))
		return nil, status.Errorf(codes.Unimplemented, "apply configuration --mode='%s' is not supported in maintenance mode", name)
	}
	b, s := a.boot, a.boot.state.Get()
	cfg, err := s.load(req.GetData())
	if err != nil {
		return nil, fmt.Errorf("failed to parse config: %w", err)
	}
	// On metal, Talos here demands an install disk even if it is installed.
	mode := settings.Mode{Container: b.site.Containers, Cloud: b.spec.Guest != nil}
	warnings, err := cfg.Validate(mode)
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "configuration validation failed: %s", err)
	}
	if err := settings.CheckAgainstHost(ctx, cfg, mode, s.image.Release, b.store.State()); err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "runtime configuration validation failed: %s", err)
	}

	reply := &machine.ApplyConfiguration{Warnings: warnings}
	if req.GetDryRun() {
		reply.ModeDetails = "Dry run summary:\nNode is running in maintenance mode and does not have a config yet."
	} else {
		b.update(func(s *state) {
			if !s.configured() { // the first complete config wins
				b.activate(s, cfg)
			}
			s.leaveMaintenance()
		})
	}
	return &machine.ApplyConfigurationResponse{Messages: []*machine.ApplyConfiguration{reply}}, nil
}

var errMaintenance = status.Error(codes.Unimplemented, "API is not implemented in maintenance mode")

func (*maintenanceAPI) Version(context.Context, *emptypb.Empty) (*machine.VersionResponse, error) {
	return nil, errMaintenance
}

func (*maintenanceAPI) Upgrade(context.Context, *machine.UpgradeRequest) (*machine.UpgradeResponse, error) {
	return nil, errMaintenance
}

func (*maintenanceAPI) Reset(context.Context, *machine.ResetRequest) (*machine.ResetResponse, error) {
	return nil, errMaintenance
}

func (*maintenanceAPI) MetaWrite(context.Context, *machine.MetaWriteRequest) (*machine.MetaWriteResponse, error) {
	return nil, errMaintenance
}

func (*maintenanceAPI) MetaDelete(context.Context, *machine.MetaDeleteRequest) (*machine.MetaDeleteResponse, error) {
	return nil, errMaintenance
}

func (*maintenanceAPI) GenerateClientConfiguration(context.Context, *machine.GenerateClientConfigurationRequest) (*machine.GenerateClientConfigurationResponse, error) {
	return nil, status.Error(codes.Unimplemented, "client configuration (talosconfig) can't be generated in the maintenance mode")
}
