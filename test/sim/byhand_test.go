package sim

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"lemnos.dev/lemnos/internal/engine/render"
)

// talosctl makes calls to one host as a person would, past the engine.
func (r *rig) talosctl(node string, calls func(context.Context, machineapi.MachineServiceClient) error) {
	r.t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+r.hosts[node]+":50000",
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return r.sandbox.Dial(ctx, "tcp", address)
		}),
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{
			InsecureSkipVerify: true, //nolint:gosec // maintenance mode has no CA
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				admin, err := r.secrets.TalosClient(time.Now(), time.Hour, "os:admin")
				if err != nil {
					return nil, err
				}
				pair, err := tls.X509KeyPair(admin.Cert, admin.Key)
				return &pair, err
			},
		})))
	r.check(err)
	defer conn.Close()
	r.check(calls(r.t.Context(), machineapi.NewMachineServiceClient(conn)))
}

// adopt gives the engine a running cluster, for a fraction of the calls that
// forming one with care takes.
func (r *rig) adopt() {
	r.t.Helper()
	r.formByHand()
	if o := r.converge(); len(o.done) > 0 {
		r.t.Fatalf("adopting the cluster took steps: %v", o.done)
	}
}

// formByHand forms the cluster from its rendered configs.
func (r *rig) formByHand() {
	r.t.Helper()
	c := r.cluster()
	renderer, err := render.New(c, r.secrets)
	r.check(err)
	for _, n := range c.Nodes {
		config, err := renderer.Node(n.Name, render.Declared(c, n))
		r.check(err)
		r.talosctl(n.Name, func(ctx context.Context, api machineapi.MachineServiceClient) error {
			_, err := api.ApplyConfiguration(ctx, &machineapi.ApplyConfigurationRequest{Data: config.Bytes, Mode: machineapi.ApplyConfigurationRequest_AUTO})
			return err
		})
	}
	time.Sleep(r.rebootTime + 4*time.Second)
	r.talosctl("cp-0", func(ctx context.Context, api machineapi.MachineServiceClient) error {
		_, err := api.Bootstrap(ctx, &machineapi.BootstrapRequest{})
		return err
	})
	time.Sleep(40 * time.Second)
}
