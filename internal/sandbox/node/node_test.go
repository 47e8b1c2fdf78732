package node_test

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/netip"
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

// TestAMachineRunsUnderVirtualTime also shows that Close leaves no goroutine,
// and that a config which points off loopback leads no dial there.
func TestAMachineRunsUnderVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		wire := &lantest.Wire{}
		talos, err := release.Parse(release.Default)
		check(err)
		site := &node.Site{Network: lan.New(wire), Referee: referee.New(), Talos: talos, RebootTime: time.Minute}
		m := node.New(site, node.Spec{
			Lease: netip.MustParsePrefix("127.1.0.11/24"), MAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, Link: site.Network.NewLink(),
			Etcd: absentEtcd{}, Kubernetes: absentKubernetes{t: t}, Log: slog.New(slog.DiscardHandler),
		})
		check(m.PowerOn())
		defer m.Close()

		bundle, err := secrets.NewBundle(secrets.NewClock(), config.TalosVersion1_6)
		check(err)
		input, err := generate.NewInput("test", "https://203.0.113.1:6443", "1.34.3", generate.WithSecretsBundle(bundle), generate.WithInstallDisk("/dev/sda"))
		check(err)
		cfg, err := input.Config(machinetype.TypeControlPlane)
		check(err)
		data, err := cfg.EncodeBytes(encoder.WithComments(encoder.CommentsDisabled))
		check(err)
		connect := func(settings *tls.Config) machine.MachineServiceClient {
			conn, err := grpc.NewClient("passthrough:///127.1.0.11:50000",
				grpc.WithContextDialer(site.Network.Dial), grpc.WithTransportCredentials(credentials.NewTLS(settings)))
			check(err)
			t.Cleanup(func() { _ = conn.Close() })
			return machine.NewMachineServiceClient(conn)
		}

		_, err = connect(&tls.Config{InsecureSkipVerify: true}).ApplyConfiguration(t.Context(), &machine.ApplyConfigurationRequest{Data: data})
		check(err)
		time.Sleep(2 * time.Minute)

		identity, err := bundle.GenerateTalosAPIClientCertificate(role.MakeSet(role.Admin))
		check(err)
		cert, err := pki.TLS(identity)
		check(err)
		_, err = connect(&tls.Config{Certificates: []tls.Certificate{cert}, RootCAs: pki.Pool(bundle.Certs.OS.Crt)}).Version(t.Context(), &emptypb.Empty{})
		check(err)
		for _, dialed := range wire.Dialed() {
			if !dialed.Addr().IsLoopback() {
				t.Errorf("the machine dialed %s", dialed)
			}
		}
	})
}
