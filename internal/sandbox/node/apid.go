package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/api/cluster"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/api/security"
	"github.com/siderolabs/talos/pkg/machinery/api/storage"
	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"lemnos.dev/lemnos/internal/sandbox/apid"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/release"
	"lemnos.dev/lemnos/internal/sandbox/trustd"
)

// certificateInput is what the API's certificates are issued from.
type certificateInput struct {
	request pki.Request
	ca      *pki.Pair
	trusted []byte
}

// startAPI runs apid and trustd. Neither opens its port without a certificate,
// which a worker can only get from a control plane.
func (b *boot) startAPI() {
	b.setService("apid", waiting, "Waiting for api certificates")
	follow(b, func(s state) (certificateInput, bool) {
		secrets := s.config.Machine().Security()
		names := slices.Concat(s.names(s.seen), secrets.CertSANs())
		return certificateInput{
			request: pki.Request{CommonName: s.fqdn, Names: names, Server: true, Lifetime: pace.CertificateLifetime},
			ca:      secrets.IssuingCA(), trusted: pki.Bundle(secrets.IssuingCA(), secrets.AcceptedCAs()),
		}, s.serving
	}, b.renewCertificates)
	follow(b, func(s state) (struct{}, bool) { return struct{}{}, s.serving && s.identity != nil }, b.runAPID)
	follow(b, func(s state) (struct{}, bool) {
		return struct{}{}, s.mounted && s.identity != nil && s.isControlPlane()
	}, b.runTrustd)
}

func (b *boot) renewCertificates(ctx context.Context, in certificateInput) {
	obtain := b.askTrustd
	if b.state.Get().isControlPlane() {
		obtain = signLocally
	}
	for ctx.Err() == nil {
		var problem string
		_ = live.Retry(ctx, pace.Retry, func() error { // ends only with ctx or a certificate
			identity, err := obtain(ctx, in)
			if err == nil {
				b.update(func(s *state) { s.identity = identity })
			} else if err.Error() != problem {
				problem = err.Error()
				b.log.Info("no API certificate yet", "error", err)
			}
			return err
		})
		_ = live.Sleep(ctx, pace.CertificateRenewal)
	}
}

func signLocally(_ context.Context, in certificateInput) (*apid.Identity, error) {
	server, err := issueTLS(in.ca, in.request)
	if err != nil {
		return nil, err
	}
	client, err := issueTLS(in.ca, pki.Request{
		CommonName: in.request.CommonName, Organizations: []string{string(role.Impersonator)}, Client: true, Lifetime: pace.CertificateLifetime,
	})
	if err != nil {
		return nil, err
	}
	return &apid.Identity{Server: *server, Client: client, Roots: pki.Pool(in.trusted)}, nil
}

// askTrustd trusts the authorities in the answer, not those in the config.
func (b *boot) askTrustd(ctx context.Context, in certificateInput) (*apid.Identity, error) {
	s := b.state.Get()
	errs := []error{errors.New("no control plane signed")}
	for _, host := range s.trustdHosts() {
		pair, trusted, err := trustd.Request(ctx, b.dial, host, s.config.Machine().Security(), in.request)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", host, err))
			continue
		}
		server, err := pki.TLS(pair)
		return &apid.Identity{Server: server, Roots: pki.Pool(trusted)}, err
	}
	return nil, errors.Join(errs...)
}

// trustdHosts returns where a worker asks. The server's certificate must have the very
// address or name that is dialled.
func (s state) trustdHosts() []string {
	hosts := texts(s.controlPlanes())
	if name := s.config.Cluster().Endpoint().Hostname(); s.image.Has(release.TrustdByName) && !slices.Contains(hosts, name) {
		hosts = append(hosts, name)
	}
	return hosts
}

func issueTLS(ca *pki.Pair, req pki.Request) (*tls.Certificate, error) {
	pair, err := pki.Issue(ca, req)
	if err != nil {
		return nil, err
	}
	cert, err := pki.TLS(pair)
	return &cert, err
}

func (b *boot) runAPID(ctx context.Context, _ struct{}) {
	server := apid.New(apid.Config{
		Identity: func() *apid.Identity { return b.state.Get().identity },
		IsSelf: func(target string) bool {
			s := b.state.Get()
			return slices.Contains(s.names(s.reachedAt()), target)
		},
		Dial:      b.dial,
		Intercept: b.intercept,
	})
	machine.RegisterMachineServiceServer(server.Machine, &machineAPI{boot: b})
	storage.RegisterStorageServiceServer(server.Machine, &storageAPI{boot: b})
	cluster.RegisterClusterServiceServer(server.Machine, &clusterAPI{boot: b, apid: server})
	b.store.Register(server.Machine, apid.IsAdmin)

	listener, err := b.spec.Link.Listen(constants.ApidPort)
	if err == nil {
		b.setRunning("apid")
		server.Serve(ctx, listener)
	}
	b.setEnded("apid", err)
}

func (b *boot) runTrustd(ctx context.Context, _ struct{}) {
	certificate := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &b.state.Get().identity.Server, nil }
	creds := credentials.NewTLS(&tls.Config{GetCertificate: certificate, MinVersion: tls.VersionTLS12, CurvePreferences: apid.Curves})
	server := apid.NewGRPCServer(append(apid.Intercept(b.intercept), grpc.Creds(creds))...)
	security.RegisterSecurityServiceServer(server, &trustd.Signer{
		Security: func() config.Security { return b.state.Get().config.Machine().Security() },
	})

	listener, err := b.spec.Link.Listen(constants.TrustdPort)
	if err == nil {
		b.setRunning("trustd")
		apid.Serve(ctx, server, listener)
	}
	b.setEnded("trustd", err)
}

func (b *boot) setEnded(id string, err error) {
	if err != nil {
		b.setService(id, failed, "Failed to run service: "+err.Error())
		return
	}
	b.setFinished(id)
}
