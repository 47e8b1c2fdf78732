package sandbox_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	machinetype "github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

const (
	modeAuto     = machine.ApplyConfigurationRequest_AUTO
	modeReboot   = machine.ApplyConfigurationRequest_REBOOT
	modeNoReboot = machine.ApplyConfigurationRequest_NO_REBOOT
	modeStaged   = machine.ApplyConfigurationRequest_STAGED
	modeTry      = machine.ApplyConfigurationRequest_TRY

	noDiscovery = "cluster: {discovery: {enabled: false}}"
	needsReboot = "machine: {env: {GRPC_GO_LOG_SEVERITY_LEVEL: info}}"

	// patience is generous, since the computer may be busy with other tests.
	patience = 90 * time.Second
)

func newSecrets() (*secrets.Bundle, error) {
	// This contract has no RSA key, which would be slow to make.
	return secrets.NewBundle(secrets.NewFixedClock(time.Now().Add(-time.Hour)), config.TalosVersion1_6)
}

var sharedSecrets = sync.OnceValues(newSecrets)

// rig is a sandbox and the secrets of one cluster. Host i is called node-i.
type rig struct {
	*sandboxtest.Sandbox
	secrets  *secrets.Bundle
	endpoint string
	// patches go into every config.
	patches []string
	dir     string
	// through is how clients reach a virtual sandbox.
	through []client.OptionFunc
}

func newRig(t *testing.T, options sandboxtest.Options, patches ...string) *rig {
	t.Helper()
	r := &rig{Sandbox: sandboxtest.Start(t, options), secrets: must(sharedSecrets())(t), patches: patches, dir: t.TempDir()}
	r.endpoint = r.at(0)
	return r
}

// inBothTiers holds the models to what the real programs do.
func inBothTiers(t *testing.T, test func(t *testing.T, light bool)) {
	t.Parallel()
	for _, tier := range []string{"full", "light"} {
		t.Run(tier, func(t *testing.T) {
			t.Parallel()
			test(t, tier == "light")
		})
	}
}

func (r *rig) at(i int) string { return r.Hosts[i].Address }

// withoutKubernetes saves the cost of API servers in tests that need none.
func (r *rig) withoutKubernetes(t *testing.T) *rig {
	t.Helper()
	for _, host := range r.Hosts {
		r.Fault(t, host.Address, "missing-image", "kube-apiserver")
	}
	return r
}

func hostname(name string) string {
	return "{apiVersion: v1alpha1, kind: HostnameConfig, auto: 'off', hostname: " + name + "}"
}

func (r *rig) controlPlane(t *testing.T, i int, patches ...string) []byte {
	t.Helper()
	return r.config(t, machinetype.TypeControlPlane, i, patches)
}

func (r *rig) worker(t *testing.T, i int, patches ...string) []byte {
	t.Helper()
	return r.config(t, machinetype.TypeWorker, i, patches)
}

func (r *rig) config(t *testing.T, kind machinetype.Type, i int, patches []string) []byte {
	t.Helper()
	input := must(generate.NewInput("test", "https://"+net.JoinHostPort(r.endpoint, "6443"), "1.34.3",
		generate.WithSecretsBundle(r.secrets), generate.WithInstallDisk("/dev/sda")))(t)
	var loaded []configpatcher.Patch
	for _, patch := range append(append([]string{hostname(fmt.Sprint("node-", i))}, r.patches...), patches...) {
		loaded = append(loaded, must(configpatcher.LoadPatch([]byte(patch)))(t))
	}
	patched := must(configpatcher.Apply(configpatcher.WithConfig(must(input.Config(kind))(t)), loaded))(t)
	return must(must(patched.Config())(t).EncodeBytes(encoder.WithComments(encoder.CommentsDisabled)))(t)
}

func (r *rig) certificate(t *testing.T, as role.Role) *x509.PEMEncodedCertificateAndKey {
	t.Helper()
	return must(r.secrets.GenerateTalosAPIClientCertificate(role.MakeSet(as)))(t)
}

func (r *rig) talosconfig(address string, identity *x509.PEMEncodedCertificateAndKey) *clientconfig.Config {
	return clientconfig.NewConfig("test", []string{address}, r.secrets.Certs.OS.Crt, identity)
}

func (r *rig) admin(t *testing.T, address string) *client.Client {
	t.Helper()
	return dial(t, append(r.through, client.WithConfig(r.talosconfig(address, r.certificate(t, role.Admin))))...)
}

func insecure(t *testing.T, address string, options ...client.OptionFunc) *client.Client {
	t.Helper()
	return dial(t, append(options, client.WithEndpoints(address), client.WithTLSConfig(&tls.Config{InsecureSkipVerify: true}))...)
}

func dial(t *testing.T, options ...client.OptionFunc) *client.Client {
	t.Helper()
	eager := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 50 * time.Millisecond, MaxDelay: 50 * time.Millisecond}, MinConnectTimeout: patience}
	c := must(client.New(t.Context(), append(options, client.WithGRPCDialOptions(grpc.WithConnectParams(eager)))...))(t)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func apply(t *testing.T, c *client.Client, req *machine.ApplyConfigurationRequest) (*machine.ApplyConfiguration, error) {
	t.Helper()
	resp, err := c.ApplyConfiguration(bounded(t), req)
	if err != nil {
		return nil, err
	}
	return resp.GetMessages()[0], nil
}

func auto(data []byte) *machine.ApplyConfigurationRequest {
	return &machine.ApplyConfigurationRequest{Data: data, Mode: modeAuto}
}

func withoutReboot(data []byte) *machine.ApplyConfigurationRequest {
	return &machine.ApplyConfigurationRequest{Data: data, Mode: modeNoReboot}
}

// configure gives host i its first config, and returns an admin client once its services run.
func (r *rig) configure(t *testing.T, i int, data []byte) *client.Client {
	t.Helper()
	must(apply(t, insecure(t, r.at(i), r.through...), auto(data)))(t)
	c := r.admin(t, r.at(i))
	awaitService(t, c, "kubelet", "Running", true)
	return c
}

func bootstrap(t *testing.T, c *client.Client) {
	t.Helper()
	ok(t, c.Bootstrap(bounded(t), &machine.BootstrapRequest{}))
	awaitService(t, c, "etcd", "Running", true)
}

// run starts a pinned program with the rig's directory as its home.
func (r *rig) run(t *testing.T, program string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(within(t, 2*patience), testtool.Path(t, program), args...)
	cmd.Dir = r.dir
	cmd.Env = []string{"HOME=" + r.dir, "TALOSCONFIG=" + filepath.Join(r.dir, "talosconfig"), "KUBECONFIG=" + filepath.Join(r.dir, "kubeconfig")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out), err
}

func (r *rig) talosctl(t *testing.T, args ...string) string {
	t.Helper()
	return must(r.run(t, "talosctl", args...))(t)
}

func (r *rig) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return must(r.run(t, "kubectl", args...))(t)
}

func (r *rig) write(t *testing.T, name, content string) string {
	t.Helper()
	ok(t, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
	return name
}

// useTalosctl points talosctl at the first host.
func (r *rig) useTalosctl(t *testing.T) {
	t.Helper()
	r.write(t, "talosconfig", string(must(r.talosconfig(r.at(0), r.certificate(t, role.Admin)).Bytes())(t)))
}

// awaitOutput repeats a command until its output, trimmed, is want.
func (r *rig) awaitOutput(t *testing.T, want, program string, args ...string) {
	t.Helper()
	eventually(t, func() error {
		got, err := r.run(t, program, args...)
		return errors.Join(err, differs(strings.TrimSpace(got), want))
	})
}

func (r *rig) rules(t *testing.T) (rules []referee.Rule) {
	t.Helper()
	for _, violation := range r.Report(t).Violations {
		rules = append(rules, violation.Rule)
	}
	return rules
}

func within(t *testing.T, d time.Duration) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func bounded(t *testing.T) context.Context {
	t.Helper()
	return within(t, 20*time.Second)
}

// wantHang expects no answer before the caller's deadline.
func wantHang(t *testing.T, call func(context.Context) error) {
	t.Helper()
	ctx := within(t, 500*time.Millisecond)
	err := call(ctx)
	// The server may notice the same deadline a moment before the caller does.
	if deadline, _ := ctx.Deadline(); err == nil || time.Until(deadline) > 20*time.Millisecond {
		t.Errorf("got an answer (%v), want a hang", err)
	}
}

func wantStatus(t *testing.T, err error, code codes.Code, parts ...string) {
	t.Helper()
	if status.Code(err) != code {
		t.Errorf("got %v, want code %s with %q", err, code, parts)
		return
	}
	wantText(t, status.Convert(err).Message(), parts...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", err)
		}
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must unwraps a call's results: must(f())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

// collect reads a stream to its end.
func collect[T any](stream grpc.ServerStreamingClient[T], err error) (messages []*T, _ error) {
	for err == nil {
		var message *T
		if message, err = stream.Recv(); err == nil {
			messages = append(messages, message)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return messages, err
}
