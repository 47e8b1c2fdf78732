package access_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	permissionv1 "lemnos.dev/lemnos/api/permission/v1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/guard"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/operator/certs"
)

// BenchmarkCheck is the worst case: all 10,000 rules are the caller's own, and none allows what it asks.
// A call goes over TLS, with a token that a real API server vouches for.
func BenchmarkCheck(b *testing.B) {
	c, caller := startCluster(b), accessv1.Principal{Kind: "ServiceAccount", Namespace: "shop", Name: "web"}
	c.provision(b, access.Rights{Principal: caller})
	token, err := c.CoreV1().ServiceAccounts("shop").CreateToken(b.Context(), "web", &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{Audiences: []string{protocol.Audience}},
	}, metav1.CreateOptions{})
	must(b, err)
	ctx := metadata.AppendToOutgoingContext(b.Context(), "authorization", "Bearer "+token.Status.Token)

	for _, rules := range []int{10, 10_000} {
		b.Run(fmt.Sprint(rules, " rules"), func(b *testing.B) {
			service := serve(b, c, snapshotOf(b, caller, rules))
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				answer, err := service.CheckPermission(ctx, &permissionv1.CheckPermissionRequest{
					Action: &permissionv1.Action{Verb: "delete", ApiGroup: "group7.example.com", Resource: fmt.Sprintf("kind%05ds", len(times)%rules), Subresource: "status", Namespace: "shop"},
				})
				if times = append(times, time.Since(began)); err != nil || answer.GetAllowed() || answer.GetSnapshotVersion() != 1 {
					b.Fatal(answer, err)
				}
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)*99/100])/float64(time.Millisecond), "p99-ms")
		})
	}
}

func snapshotOf(b *testing.B, caller accessv1.Principal, rules int) *access.Snapshot {
	b.Helper()
	s := access.Snapshot{Expires: time.Now().Add(time.Hour)}
	for i := range rules {
		if i%100 == 0 {
			s.Profiles = append(s.Profiles, access.Rights{Name: fmt.Sprint("profile", i), Principal: caller, Grants: make([]access.Grant, 1)})
		}
		g, resource := &s.Profiles[i/100].Grants[0], fmt.Sprintf("kind%05ds", i)
		g.Rules = append(g.Rules, rbacv1.PolicyRule{Verbs: []string{"get", "list", "watch"}, APIGroups: []string{fmt.Sprintf("group%d.example.com", i%10)}, Resources: []string{resource, resource + "/status"}})
	}
	payload, err := s.Payload()
	must(b, err)
	s, err = access.ParseSnapshot(payload)
	must(b, err)
	return &s
}

func serve(b *testing.B, c cluster, s *access.Snapshot) permissionv1.PermissionServiceClient {
	b.Helper()
	cert, key, err := certs.Sign(&x509.Certificate{DNSNames: []string{protocol.AccessHost}, NotAfter: time.Now().Add(time.Hour)}, nil, nil, time.Now())
	must(b, err)
	g, listeners := guard.New(c, nil), make([]net.Listener, 2)
	must(b, g.SetKeys(cert, key))
	g.SetSnapshot(1, s)
	for i := range listeners {
		listeners[i], err = new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
		must(b, err)
	}
	go func() { _ = g.Serve(b.Context(), listeners[0], listeners[1], slog.New(slog.DiscardHandler)) }()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	conn, err := grpc.NewClient("passthrough:///"+listeners[1].Addr().String(), grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots, ServerName: protocol.AccessHost})))
	must(b, err)
	b.Cleanup(func() { _ = conn.Close() })
	return permissionv1.NewPermissionServiceClient(conn)
}
