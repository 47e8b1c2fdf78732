// Package autoscalertest connects to the manager as cluster-autoscaler does.
package autoscalertest

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// Dial goes by a cluster's Secret. It goes to address, if that is set, in place of the one in there.
func Dial(s *corev1.Secret, address string) (*grpc.ClientConn, error) {
	var config struct{ Address string }
	roots := x509.NewCertPool()
	own, err := tls.X509KeyPair(s.Data[corev1.TLSCertKey], s.Data[corev1.TLSPrivateKeyKey])
	if err != nil || !roots.AppendCertsFromPEM(s.Data["ca.crt"]) || yaml.Unmarshal(s.Data["cloud-config"], &config) != nil {
		return nil, fmt.Errorf("the Secret %s is not an autoscaler's", s.Name)
	}
	host, _, err := net.SplitHostPort(config.Address)
	if err != nil {
		return nil, fmt.Errorf("read the address in the Secret %s: %w", s.Name, err)
	}
	return grpc.NewClient("passthrough:///"+cmp.Or(address, config.Address), grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: host, RootCAs: roots, Certificates: []tls.Certificate{own},
	})))
}
