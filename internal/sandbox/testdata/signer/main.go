// Command signer takes the place of lemnosd in the tests of hosted control planes. It serves
// trustd on the address in its first argument. For each call it reads the directory in its
// second: the Talos CA, the token, and the name that its own certificate is to have.
package main

import (
	"crypto/tls"
	"log"
	"net"
	"os"
	"path/filepath"

	"github.com/siderolabs/talos/pkg/machinery/api/security"
	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/trustd"
)

func read(name string) []byte {
	content, _ := os.ReadFile(filepath.Join(os.Args[2], name)) // the Secret may come later
	return content
}

func authority() *pki.Pair { return &pki.Pair{Crt: read("crt"), Key: read("key")} }

func certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	pair, err := pki.Issue(authority(), pki.Request{Names: []string{string(read("name"))}, Server: true, Lifetime: pki.Year})
	if err != nil {
		return nil, err
	}
	cert, err := pki.TLS(pair)
	return &cert, err
}

func main() {
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{GetCertificate: certificate})))
	security.RegisterSecurityServiceServer(server, &trustd.Signer{Security: func() config.Security {
		return &v1alpha1.MachineConfig{MachineCA: authority(), MachineToken: string(read("token"))}
	}})
	log.Fatal(server.Serve(listener))
}
