package storetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/siderolabs/crypto/x509"

	"lemnos.dev/lemnos/internal/store/s3"
	"lemnos.dev/lemnos/internal/testtool"
)

// What a Seaweed server is set up with.
const (
	Bucket          = "backups"
	Region          = "us-east-1"
	AccessKeyID     = "tester"
	SecretAccessKey = "a-secret-that-no-error-may-show"
)

const (
	loopback  = "127.0.0.1"
	startTime = 2 * time.Minute
)

// Seaweed is a SeaweedFS server with an empty Bucket. It listens only on the
// loopback interface, and reports to nobody.
type Seaweed struct {
	// Endpoint is its URL, and TLSEndpoint another with a certificate from CAFile.
	Endpoint, TLSEndpoint, CAFile string
	// Client is for looking behind a store's back.
	Client *minio.Core
}

// StartSeaweed runs a server until the test ends. SeaweedFS holds writes back for
// its first 15 seconds, so tests do well to start one early and to share it, each
// under its own prefix.
func StartSeaweed(t testing.TB) *Seaweed {
	t.Helper()
	dir, ports := t.TempDir(), freePorts(t, "master.port", "master.port.grpc", "volume.port", "volume.port.grpc",
		"filer.port", "filer.port.grpc", "s3.port", "s3.port.grpc", "s3.port.https")
	writeSettings(t, dir)
	args := []string{
		"-logtostderr", "server", "-dir=.", "-ip=" + loopback, "-ip.bind=" + loopback, "-master.telemetry=false", "-master.peers=none",
		"-volume.max=8", "-volume.minFreeSpace=0", "-filer", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.cert.file=server.crt", "-s3.key.file=server.key", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
	}
	for flag, port := range ports {
		args = append(args, "-"+flag+"="+port)
	}

	log, err := os.Create(filepath.Join(dir, "log"))
	check(t, err)
	defer log.Close()
	cmd := exec.Command(testtool.Path(t, "weed"), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = dir, log, log, endWithParent()
	// With its usual seven volumes for each bucket, it would run out.
	cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	check(t, cmd.Start())
	ctx, stop := context.WithTimeout(t.Context(), startTime)
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It is killed, or else its log says why it ended.
		stop()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
		// No flag moves these sockets.
		for _, part := range []string{"master", "volume", "filer", "s3"} {
			_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%s.sock", part, ports[part+".port.grpc"]))
		}
	})

	address := net.JoinHostPort(loopback, ports["s3.port"])
	s := &Seaweed{Endpoint: "http://" + address, TLSEndpoint: "https://" + net.JoinHostPort(loopback, ports["s3.port.https"]), CAFile: filepath.Join(dir, "ca.crt")}
	s.Client, err = minio.NewCore(address, &minio.Options{Creds: credentials.NewStaticV4(AccessKeyID, SecretAccessKey, ""), Region: Region, MaxRetries: 1})
	check(t, err)
	for err = s.prepare(ctx); err != nil; err = s.prepare(ctx) {
		if ctx.Err() != nil {
			text, _ := os.ReadFile(log.Name())
			t.Fatalf("SeaweedFS did not start: %v\n%s", err, text)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return s
}

// prepare makes the bucket, and sees that it takes an object.
func (s *Seaweed) prepare(ctx context.Context) error {
	if exists, _ := s.Client.BucketExists(ctx, Bucket); !exists {
		if err := s.Client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{}); err != nil {
			return err
		}
	}
	_, err := s.Client.Client.PutObject(ctx, Bucket, "probe", strings.NewReader("probe"), 5, minio.PutObjectOptions{})
	return errors.Join(err, s.Client.RemoveObject(ctx, Bucket, "probe", minio.RemoveObjectOptions{}))
}

// Options returns those of a store under prefix, with static keys.
func (s *Seaweed) Options(prefix string) s3.Options {
	return s3.Options{Bucket: Bucket, Prefix: prefix, Endpoint: s.Endpoint, Region: Region, Keys: &s3.Keys{AccessKeyID: AccessKeyID, SecretAccessKey: SecretAccessKey}}
}

// Store returns a store under prefix.
func (s *Seaweed) Store(t testing.TB, prefix string) *s3.Store {
	t.Helper()
	bucket, err := s3.New(s.Options(prefix))
	check(t, err)
	return bucket
}

// Env returns the variables that lead a program to this server, and nowhere else.
func (s *Seaweed) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint, "AWS_REGION=" + Region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + SecretAccessKey,
	}
}

// Uploads counts the unfinished multipart uploads under prefix.
func (s *Seaweed) Uploads(t testing.TB, prefix string) int {
	t.Helper()
	page, err := s.Client.ListMultipartUploads(t.Context(), Bucket, prefix+"/", "", "", "", 1000)
	check(t, err)
	return len(page.Uploads)
}

func writeSettings(t testing.TB, dir string) {
	t.Helper()
	ca, err := x509.NewSelfSignedCertificateAuthority(x509.ECDSA(true), x509.Organization("storetest"))
	check(t, err)
	server, err := x509.NewKeyPair(ca, x509.ECDSA(true), x509.CommonName("seaweed"), x509.IPAddresses([]net.IP{net.ParseIP(loopback)}))
	check(t, err)
	identities := fmt.Appendf(nil, `{"identities": [{"name": "tester", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`,
		AccessKeyID, SecretAccessKey)
	for name, data := range map[string][]byte{"ca.crt": ca.CrtPEM, "server.crt": server.CrtPEM, "server.key": server.KeyPEM, "s3.json": identities} {
		check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
}

// freePorts finds a port for each name. They are below the range of outgoing
// connections, one of which could otherwise take a port before the server does.
func freePorts(t testing.TB, names ...string) map[string]string {
	t.Helper()
	ports := map[string]string{}
	for port := 20000 + int(time.Now().UnixMicro()%1000)*10; len(ports) < len(names); port++ {
		listener, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port)))
		if err == nil {
			ports[names[len(ports)]] = strconv.Itoa(port)
			check(t, listener.Close())
		} else if port > 32000 {
			t.Fatalf("find a free port: %v", err)
		}
	}
	return ports
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
