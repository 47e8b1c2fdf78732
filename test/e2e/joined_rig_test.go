package e2e

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"regexp"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/security"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

// joined is a cluster whose Talos workers are under a control plane that does not run Talos.
type joined struct {
	*pooled

	requests *asked
	// api is an administrator's client, and signer the address at which workers find theirs.
	api    kubernetes.Interface
	signer string
}

func newJoined(t *testing.T, options sandboxtest.Options) *joined {
	t.Helper()
	c := newPooled(t, &project{sandbox: startClouds(t, options), dir: t.TempDir()}, 0)
	return &joined{pooled: c, requests: &asked{project: c.project, m: c.m, git: map[string]string{}}}
}

func (j *joined) put(t *testing.T, text string) string {
	t.Helper()
	return j.requests.put(t, text)
}

func (j *joined) address(t *testing.T, name string) string {
	t.Helper()
	node, err := j.api.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	check(t, err)
	return addressOf(*node)
}

// talos runs the real talosctl against a worker, with the operator's talosconfig.
func (j *joined) talos(t *testing.T, node string, args ...string) string {
	t.Helper()
	j.write(t, "talosconfig", j.m.secret(t, v1alpha1.TalosconfigName("test"), v1alpha1.TalosconfigKey))
	address := j.address(t, node)
	return j.start(t, testtool.Path(t, "talosctl"), append([]string{"--talosconfig", "talosconfig", "-e", address, "-n", address}, args...)...).wait(t, 0)
}

// expectWorkers waits for a pool, and expects Ready Nodes that each answer talosctl.
func (j *joined) expectWorkers(t *testing.T, pool string, size int) {
	t.Helper()
	j.m.until(t, fmt.Sprint(pool, " to have ", size), func(context.Context) bool {
		return j.awaitPool(t, pool, v1alpha1.ReasonHealthy).Status.ReadyReplicas == int32(size)
	})
	nodes := j.nodes(t, pool)
	if len(nodes) != size {
		t.Errorf("%s has %d Nodes, want %d", pool, len(nodes), size)
	}
	for name, node := range nodes {
		if contains(t, j.talos(t, name, "get", "hostname"), name); !isReady(node) {
			t.Errorf("%s: %+v", name, node.Status.Conditions)
		}
	}
}

// worker is what somebody who has broken into one knows.
type worker struct {
	name, token string
	address     net.IP
}

var machineToken = regexp.MustCompile(`token: (\w{6}\.\w{16})`)

func (j *joined) worker(t *testing.T, name string) worker {
	t.Helper()
	return worker{name, machineToken.FindStringSubmatch(j.talos(t, name, "get", "mc", "v1alpha1", "-o", "yaml"))[1], net.ParseIP(j.address(t, name))}
}

// request returns the one that Talos makes.
func (w worker) request() *x509.CertificateRequest {
	r := &x509.CertificateRequest{DNSNames: []string{w.name}, IPAddresses: []net.IP{w.address}}
	r.Subject.CommonName = w.name
	return r
}

func encodeRequest(t *testing.T, template *x509.CertificateRequest) ([]byte, ed25519.PrivateKey) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	check(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}), key
}

var talosconfigCA = regexp.MustCompile(`\bca: (\S+)`)

func (j *joined) trustingTalos(t *testing.T) *tls.Config {
	t.Helper()
	ca, err := base64.StdEncoding.DecodeString(talosconfigCA.FindStringSubmatch(j.m.secret(t, v1alpha1.TalosconfigName("test"), v1alpha1.TalosconfigKey))[1])
	check(t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(ca)
	return config
}

// sign asks the signer as a worker does.
func (j *joined) sign(t *testing.T, token string, template *x509.CertificateRequest) (*tls.Certificate, error) {
	t.Helper()
	conn, err := grpc.NewClient(net.JoinHostPort(j.signer, "50001"), grpc.WithTransportCredentials(credentials.NewTLS(j.trustingTalos(t))), grpc.WithNoProxy())
	check(t, err)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(t.Context(), "token", token), 10*time.Second)
	defer cancel()
	csr, key := encodeRequest(t, template)
	reply, err := security.NewSecurityServiceClient(conn).Certificate(ctx, &security.CertificateRequest{Csr: csr})
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(reply.GetCrt())
	leaf, err := x509.ParseCertificate(block.Bytes)
	check(t, err)
	return &tls.Certificate{Certificate: [][]byte{block.Bytes}, PrivateKey: key, Leaf: leaf}, nil
}

// isUnknown reports whether the signer turns a worker's token away.
func (j *joined) isUnknown(t *testing.T, w worker) bool {
	t.Helper()
	_, err := j.sign(t, w.token, w.request())
	return status.Code(err) == codes.Unauthenticated
}

func (j *joined) signerAnswers(t *testing.T) bool {
	t.Helper()
	return j.isUnknown(t, worker{name: "nobody", token: "aaaaaa.bbbbbbbbbbbbbbbb", address: net.IPv4(192, 0, 2, 1)})
}
