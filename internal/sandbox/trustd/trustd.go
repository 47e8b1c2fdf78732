// Package trustd is both ends of the exchange in which a worker gets its API
// certificate from a control plane. As on Talos, whoever holds the machine
// token gets a server certificate for any name.
package trustd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"strconv"

	"github.com/siderolabs/talos/pkg/machinery/api/security"
	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

const tokenKey = "token"

// Signer is the service on a control plane.
type Signer struct {
	security.UnimplementedSecurityServiceServer
	// Security returns the host's current authorities and token.
	Security func() config.Security
}

// Certificate signs a worker's request.
func (s *Signer) Certificate(ctx context.Context, req *security.CertificateRequest) (*security.CertificateResponse, error) {
	secrets := s.Security()
	if !slices.Contains(metadata.ValueFromIncomingContext(ctx, tokenKey), secrets.Token()) {
		return nil, status.Error(codes.Unknown, codes.Unauthenticated.String())
	}
	block, _ := pem.Decode(req.GetCsr())
	if block == nil {
		return nil, status.Error(codes.InvalidArgument, "failed to decode CSR")
	}
	csr, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "failed to parse CSR: %s", err)
	}
	names := csr.DNSNames
	for _, ip := range csr.IPAddresses {
		names = append(names, ip.String())
	}
	crt, err := pki.Sign(secrets.IssuingCA(), csr.PublicKey, pki.Request{
		CommonName: csr.Subject.CommonName, Names: names, Server: true, Lifetime: pace.CertificateLifetime,
	})
	if err = errors.Join(csr.CheckSignature(), err); err != nil {
		return nil, status.Errorf(codes.Internal, "failed to sign CSR: %s", err)
	}
	return &security.CertificateResponse{Ca: pki.Bundle(secrets.IssuingCA(), secrets.AcceptedCAs()), Crt: crt}, nil
}

// Request asks the trustd on host for a certificate. It also returns the PEM
// bundle that the worker is to check its own clients against.
func Request(ctx context.Context, dial lan.DialFunc, host string, secrets config.Security, req pki.Request) (*pki.Pair, []byte, error) {
	trusted := pki.Bundle(secrets.IssuingCA(), secrets.AcceptedCAs())
	csr, key, err := pki.NewCSR(trusted, req)
	if err != nil {
		return nil, nil, err
	}
	conn, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(host, strconv.Itoa(constants.TrustdPort)),
		grpc.WithContextDialer(dial),
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: pki.Pool(trusted), MinVersion: tls.VersionTLS12})),
	)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = conn.Close() }()

	ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(ctx, tokenKey, secrets.Token()), pace.TrustdAttempt)
	defer cancel()
	resp, err := security.NewSecurityServiceClient(conn).Certificate(ctx, &security.CertificateRequest{Csr: csr})
	if err != nil {
		return nil, nil, err
	}
	return &pki.Pair{Crt: resp.GetCrt(), Key: key}, resp.GetCa(), nil
}
