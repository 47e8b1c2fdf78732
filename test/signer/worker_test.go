package signer_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	talosx509 "github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/api/security"
	"github.com/siderolabs/talos/pkg/machinery/client/resolver"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/signer/dir"
)

// A worker asks for its certificate with Talos's own CSR, resolver and client stub.
type worker struct {
	tokens   []string
	roots    *x509.CertPool
	csr, key []byte
}

func newWorker(tb testing.TB, caPEM []byte, token string, m dir.Machine, options ...talosx509.Option) worker {
	cas, err := dir.ParseCertificates(caPEM)
	check(tb, err)
	var ips []net.IP
	for _, address := range m.Addresses {
		ips = append(ips, address.AsSlice())
	}
	options = append([]talosx509.Option{talosx509.CommonName(m.Names[0]), talosx509.DNSNames(m.Names), talosx509.IPAddresses(ips)}, options...)
	csr, identity, err := talosx509.NewCSRAndIdentityFromCA(cas[0], options...)
	check(tb, err)
	w := worker{tokens: []string{token}, roots: x509.NewCertPool(), csr: csr.X509CertificateRequestPEM, key: identity.Key}
	w.roots.AppendCertsFromPEM(caPEM)
	return w
}

func (v *volume) blue1(tb testing.TB, token string, options ...talosx509.Option) worker {
	return newWorker(tb, v.ca.CrtPEM, token, machine("blue-1", "192.0.2.1"), options...)
}

// ask makes one attempt, on a new connection.
func (w worker) ask(address string) (*security.CertificateResponse, error) {
	conn, err := grpc.NewClient(resolver.RoundRobinResolverScheme+":///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: w.roots})), grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(metadata.NewOutgoingContext(context.Background(), metadata.MD{"token": w.tokens}), time.Minute)
	defer cancel()
	return security.NewSecurityServiceClient(conn).Certificate(ctx, &security.CertificateRequest{Csr: w.csr})
}

// join asks until the signer answers, which may be with a refusal.
func (w worker) join(address string) error {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := w.signedBy(address); status.Code(err) != codes.Unavailable || time.Now().After(deadline) {
			return err
		}
	}
}

// signedBy returns an error unless one attempt gets a certificate for the worker's key.
func (w worker) signedBy(address string) error {
	response, err := w.ask(address)
	if err == nil {
		_, err = tls.X509KeyPair(response.GetCrt(), w.key)
	}
	return err
}

// refusedBy returns an error unless one attempt is refused with the code and the text.
func (w worker) refusedBy(address string, code codes.Code, text string) error {
	_, err := w.ask(address)
	if s := status.Convert(err); s.Code() != code || !strings.Contains(s.Message(), text) || strings.Contains(s.Message(), secret) {
		return fmt.Errorf("want %s with %q and no token, got %s %q", code, text, s.Code(), s.Message())
	}
	return nil
}
