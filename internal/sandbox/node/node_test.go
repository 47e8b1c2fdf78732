package node_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	machinetype "github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/types/known/emptypb"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/lan/lantest"
	"lemnos.dev/lemnos/internal/sandbox/node"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

// absentEtcd has no data, and no cluster to join.
type absentEtcd struct{ backend.Etcd }

func (absentEtcd) Data() fs.FS { return fstest.MapFS{} }

func (absentEtcd) Connect(*pki.Pair, []string) (backend.EtcdClient, error) {
	return nil, errors.New("no etcd")
}

// absentKubernetes has a client that only tries to reach its server.
type absentKubernetes struct {
	backend.Kubernetes
	t *testing.T
}

func (k absentKubernetes) Connect(access backend.KubeAccess) (backend.KubeClient, error) {
	_, err := access.Dial(k.t.Context(), access.Server)
	return nil, errors.Join(errors.New("no Kubernetes"), err)
}

const rebootTime = time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// install returns an admin's client of a control plane that has had time to
// install and boot. Its config points off loopback.
func install(t *testing.T, wire *lantest.Wire, log slog.Handler) machine.MachineServiceClient {
	t.Helper()
	talos, err := release.Parse(release.Default)
	check(t, err)
	site := &node.Site{Network: lan.New(wire), Referee: referee.New(), Talos: talos, RebootTime: rebootTime}
	m := node.New(site, node.Spec{
		Lease: netip.MustParsePrefix("127.1.0.11/24"), MAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, Link: site.Network.NewLink(),
		Etcd: absentEtcd{}, Kubernetes: absentKubernetes{t: t}, Log: slog.New(log),
	})
	check(t, m.PowerOn())
	t.Cleanup(m.Close)

	bundle, err := secrets.NewBundle(secrets.NewClock(), config.TalosVersion1_6)
	check(t, err)
	input, err := generate.NewInput("test", "https://203.0.113.1:6443", "1.34.3", generate.WithSecretsBundle(bundle), generate.WithInstallDisk("/dev/sda"))
	check(t, err)
	cfg, err := input.Config(machinetype.TypeControlPlane)
	check(t, err)
	data, err := cfg.EncodeBytes(encoder.WithComments(encoder.CommentsDisabled))
	check(t, err)
	connect := func(settings *tls.Config) machine.MachineServiceClient {
		conn, err := grpc.NewClient("passthrough:///127.1.0.11:50000",
			grpc.WithContextDialer(site.Network.Dial), grpc.WithTransportCredentials(credentials.NewTLS(settings)))
		check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return machine.NewMachineServiceClient(conn)
	}

	_, err = connect(&tls.Config{InsecureSkipVerify: true}).ApplyConfiguration(t.Context(), &machine.ApplyConfigurationRequest{Data: data})
	check(t, err)
	time.Sleep(2 * rebootTime)

	identity, err := bundle.GenerateTalosAPIClientCertificate(role.MakeSet(role.Admin))
	check(t, err)
	cert, err := pki.TLS(identity)
	check(t, err)
	return connect(&tls.Config{Certificates: []tls.Certificate{cert}, RootCAs: pki.Pool(bundle.Certs.OS.Crt)})
}

// TestAMachineRunsUnderVirtualTime also shows that Close leaves no goroutine,
// and that a config which points off loopback leads no dial there.
func TestAMachineRunsUnderVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire := &lantest.Wire{}
		_, err := install(t, wire, slog.DiscardHandler).Version(t.Context(), &emptypb.Empty{})
		check(t, err)
		for _, dialed := range wire.Dialed() {
			if !dialed.Addr().IsLoopback() {
				t.Errorf("the machine dialed %s", dialed)
			}
		}
	})
}

// bootLog keeps the version of every boot.
type bootLog struct {
	slog.Handler
	versions chan string
}

func (bootLog) Enabled(context.Context, slog.Level) bool { return true }

func (l bootLog) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if record.Message == "machine started" && attr.Key == "version" {
			l.versions <- attr.Value.String()
		}
	}
	return nil
}

func TestAStagedUpgradeBootsTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := bootLog{slog.DiscardHandler, make(chan string, 16)}
		c := install(t, &lantest.Wire{}, log)
		for range len(log.versions) {
			<-log.versions
		}

		// The boot has not ended, so the upgrade needs a reboot to set it off.
		_, err := c.Upgrade(t.Context(), &machine.UpgradeRequest{Image: "example.invalid/installer:v1.12.7", Stage: true, Force: true})
		check(t, err)
		_, err = c.Reboot(t.Context(), &machine.RebootRequest{})
		check(t, err)
		time.Sleep(4 * rebootTime)

		var got []string
		for range len(log.versions) {
			got = append(got, <-log.versions)
		}
		if want := []string{"v1.12.6", "v1.12.7"}; !slices.Equal(got, want) {
			t.Errorf("booted %v, want %v", got, want)
		}
	})
}
