package autoscaler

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

// Dial returns a connection, for wire.NewCloudProviderClient, like that of an autoscaler with
// a cluster's Secret. It goes to address, if that is set, in place of the one in the Secret.
func Dial(s *corev1.Secret, address string) (*grpc.ClientConn, error) {
	var config cloudConfig
	own, roots := tlsPair(s).parse(), x509.NewCertPool()
	if own == nil || !roots.AppendCertsFromPEM(s.Data[caCertKey]) || yaml.Unmarshal(s.Data[cloudConfigKey], &config) != nil {
		return nil, fmt.Errorf("the Secret %s is not an autoscaler's", s.Name)
	}
	host, _, err := net.SplitHostPort(config.Address)
	if err != nil {
		return nil, fmt.Errorf("read the address in the Secret %s: %w", s.Name, err)
	}
	return grpc.NewClient("passthrough:///"+cmp.Or(address, config.Address), grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: host, RootCAs: roots, Certificates: []tls.Certificate{*own},
	})))
}
