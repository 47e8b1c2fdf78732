package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

// patience bounds every command and every wait, so that a hang is a failure.
const patience = 12 * time.Minute

// project is a directory that `lemnos init` made, and the sandbox that it names.
// Node i of the cluster is host i of the sandbox.
type project struct {
	sandbox *sandboxtest.Sandbox
	dir     string
	// environment and input are given to each program that is started.
	environment []string
	input       string
}

func newProject(t testing.TB, options sandboxtest.Options, controlPlanes, workers int, flags ...string) *project {
	t.Helper()
	options.Lemnosd = daemon
	return projectOn(t, sandboxtest.Start(t, options), controlPlanes, workers, flags...)
}

func projectOn(t testing.TB, sandbox *sandboxtest.Sandbox, controlPlanes, workers int, flags ...string) *project {
	t.Helper()
	p := &project{sandbox: sandbox, dir: t.TempDir()}

	var addresses []string
	for i := range controlPlanes + workers {
		addresses = append(addresses, p.host(i))
	}
	vip := p.sandbox.VIP
	args := []string{
		"init", "test", "--dir", ".", "--no-encrypt", "--endpoint", "https://" + vip + ":6443", "--vip", vip,
		"--control-plane", strings.Join(addresses[:controlPlanes], ","),
	}
	if workers > 0 {
		args = append(args, "--workers", strings.Join(addresses[controlPlanes:], ","))
	}
	p.lemnos(t, 0, append(args, flags...)...)
	return p
}

func (p *project) host(i int) string { return p.sandbox.Hosts[i].Address }

// elsewhere returns a checkout of the project on another laptop.
func (p *project) elsewhere(t testing.TB) *project {
	t.Helper()
	other := &project{sandbox: p.sandbox, dir: t.TempDir()}
	for _, name := range []string{"cluster.yaml", "secrets.yaml"} {
		other.write(t, name, p.read(t, name))
	}
	return other
}

func (p *project) read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	check(t, err)
	return string(text)
}

func (p *project) write(t testing.TB, name, text string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

// edit changes the cluster file, and returns the way back.
func (p *project) edit(t testing.TB, change func(*v1alpha1.TalosClusterSpec)) (undo func()) {
	t.Helper()
	before := p.read(t, "cluster.yaml")
	var cluster v1alpha1.TalosCluster
	check(t, yaml.UnmarshalStrict([]byte(before), &cluster))
	change(&cluster.Spec)
	text, err := yaml.Marshal(cluster)
	check(t, err)
	p.write(t, "cluster.yaml", string(text))
	return func() { p.write(t, "cluster.yaml", before) }
}

// process is a running program.
type process struct {
	cmd    *exec.Cmd
	stdout bytes.Buffer

	mu     sync.Mutex
	stderr bytes.Buffer
}

// Write collects standard error, which is read while the program runs.
func (r *process) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stderr.Write(text)
}

func (r *process) progress() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stderr.String()
}

func (p *project) start(t testing.TB, program string, args ...string) *process {
	t.Helper()
	return p.startWith(t, append([]string{"HOME=" + p.dir, "USER=tester"}, p.environment...), program, args...)
}

func (p *project) startWith(t testing.TB, env []string, program string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &process{cmd: exec.CommandContext(ctx, program, args...)}
	r.cmd.Dir, r.cmd.Env, r.cmd.Stdout, r.cmd.Stderr = p.dir, env, &r.stdout, r
	r.cmd.Stdin = strings.NewReader(p.input)
	check(t, r.cmd.Start())
	return r
}

// wait returns standard output, once the program has ended with one of some codes.
func (r *process) wait(t testing.TB, codes ...int) string {
	t.Helper()
	_ = r.cmd.Wait() // The exit code tells.
	if code := r.cmd.ProcessState.ExitCode(); !slices.Contains(codes, code) {
		t.Fatalf("%s: exit code %d, want %v\n%s%s", r.cmd, code, codes, r.progress(), &r.stdout)
	}
	return r.stdout.String()
}

// await returns once the program has reported some progress.
func (r *process) await(t testing.TB, text string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log(r.progress())
		}
	}()
	eventually(t, "the progress "+text, func() bool { return strings.Contains(r.progress(), text) })
}

// lemnos runs lemnos, and returns all that it printed.
func (p *project) lemnos(t testing.TB, code int, args ...string) string {
	t.Helper()
	r := p.start(t, binary, args...)
	out := r.wait(t, code)
	return r.progress() + out
}

func (p *project) plan(t testing.TB, code int, args ...string) (result plan.Plan) {
	t.Helper()
	check(t, json.Unmarshal([]byte(p.start(t, binary, append([]string{"plan", "-o", "json"}, args...)...).wait(t, code)), &result))
	return result
}

func (p *project) status(t testing.TB) (result plan.Status) {
	t.Helper()
	check(t, json.Unmarshal([]byte(p.start(t, binary, "status", "-o", "json").wait(t, 0)), &result))
	return result
}

// talosctl runs the real talosctl against one host, with credentials from Lemnos.
func (p *project) talosctl(t testing.TB, address string, args ...string) string {
	t.Helper()
	p.write(t, "talosconfig", p.start(t, binary, "talosconfig").wait(t, 0))
	args = append([]string{"--talosconfig", "talosconfig", "--endpoints", address, "--nodes", address}, args...)
	return p.start(t, testtool.Path(t, "talosctl"), args...).wait(t, 0)
}

// kubectl runs the real kubectl, with credentials from Lemnos.
func (p *project) kubectl(t testing.TB, args ...string) string {
	t.Helper()
	if _, err := os.Stat(filepath.Join(p.dir, "kubeconfig")); err != nil {
		p.write(t, "kubeconfig", p.start(t, binary, "kubeconfig").wait(t, 0))
	}
	return p.start(t, testtool.Path(t, "kubectl"), append([]string{"--kubeconfig", "kubeconfig"}, args...)...).wait(t, 0)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience / 4); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
