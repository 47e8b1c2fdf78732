package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/operator/certs"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/metrics"
	"lemnos.dev/lemnos/internal/operator/trust"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/signing"
	"lemnos.dev/lemnos/internal/testtool"
)

const (
	system, team = "lemnos-system", "default"
	managerUser  = "system:serviceaccount:lemnos-system:lemnos-manager"
	// hubVariable makes the test binary a manager with only the hub and the signing of
	// packs, so that it can be killed and measured, and the tests decide what a cluster's status says.
	hubVariable = "TEST_HUB"
	patience    = 40 * time.Second
)

type hubProcess struct {
	Kubeconfig string
	Options    env.Options
}

func TestMain(m *testing.M) {
	if text := os.Getenv(hubVariable); text != "" {
		fmt.Fprintln(os.Stderr, runHub(text))
		os.Exit(1)
	}
	log.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

func runHub(text string) error {
	log.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))
	var p hubProcess
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return err
	}
	c, config, err := connect(p.Kubeconfig, managerUser)
	if err != nil {
		return err
	}
	m, err := manager.New(config, manager.Options{
		Scheme: c.Scheme(), Metrics: server.Options{BindAddress: "0"},
		Cache: cache.Options{ReaderFailOnMissingInformer: true, DefaultTransform: cache.TransformStripManagedFields()},
	})
	if err != nil {
		return err
	}
	e := &env.Env{Options: p.Options, Client: c, Cache: m.GetCache(), Events: m.GetEventRecorder("lemnos-manager")}
	if e.Metrics, err = metrics.New(prometheus.NewRegistry(), m.GetCache(), nil); err != nil {
		return err
	}
	if err := errors.Join(Setup(m, e), trust.Setup(m, e)); err != nil {
		return err
	}
	// It ends with the test, however that does.
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return m.Start(ctx)
}

func connect(kubeconfig, user string) (client.Client, *rest.Config, error) {
	kinds := runtime.NewScheme()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err := errors.Join(err, scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds), packsv1.AddToScheme(kinds), accessv1.AddToScheme(kinds)); err != nil {
		return nil, nil, err
	}
	config.QPS, config.Impersonate.UserName = -1, user
	c, err := client.New(config, client.Options{Scheme: kinds})
	return c, config, err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await waits until what is seen contains a text.
func await(t testing.TB, want string, see func() string) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if got := see(); strings.Contains(got, want) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

// rig is a management cluster with the chart's roles and policies, and a hub.
type rig struct {
	client.Client
	hubProcess

	// manager writes what other reconcilers would.
	manager client.Client
	ring    signing.Ring
	logFile *os.File
	process *exec.Cmd
}

func newRig(t testing.TB, interval time.Duration) *rig {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	address := listener.Addr().String()
	defer listener.Close()
	r := &rig{ring: signing.Ring{}.Rotate(), hubProcess: hubProcess{sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{}).Kubeconfig, env.Options{
		Namespace: system, Interval: interval, Concurrency: 4, CredentialTTL: time.Hour, ExecutorImage: "lemnosd", AgentAddress: address, AgentBindAddress: address,
	}}}
	helm := exec.CommandContext(t.Context(), testtool.Path(t, "helm"), "install", "lemnos", "../../../charts/lemnos", "--kubeconfig", r.Kubeconfig,
		"--namespace", system, "--create-namespace", "--set", "replicas=0,agent.address="+address)
	if out, err := helm.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	r.Client, _, err = connect(r.Kubeconfig, "")
	must(t, err)
	r.manager, _, err = connect(r.Kubeconfig, managerUser)
	must(t, err)
	must(t, r.Create(t.Context(), r.ringSecret()))
	r.logFile, err = os.Create(filepath.Join(t.TempDir(), "hub.log"))
	must(t, err)
	t.Cleanup(func() {
		r.kill()
		if text, _ := os.ReadFile(r.logFile.Name()); r.logFile.Close() == nil && t.Failed() {
			t.Logf("the end of the hub's log:\n%s", text[max(0, len(text)-6000):])
		}
	})
	return r
}

func (r *rig) ringSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: signing.SecretName}, Data: r.ring.Entries()}
}

// start returns once the hub listens.
func (r *rig) start(t testing.TB) {
	t.Helper()
	text, err := json.Marshal(r.hubProcess)
	must(t, err)
	r.process = exec.CommandContext(context.WithoutCancel(t.Context()), os.Args[0])
	r.process.Env, r.process.Stderr = append(os.Environ(), hubVariable+"="+string(text)), r.logFile
	_, err = r.process.StdinPipe()
	must(t, errors.Join(err, r.process.Start()))
	await(t, "listening", func() string {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.Options.AgentAddress)
		if err != nil {
			return err.Error()
		}
		defer conn.Close()
		return "listening"
	})
}

func (r *rig) kill() {
	if r.process != nil {
		_ = r.process.Process.Kill()
		_ = r.process.Wait()
		r.process = nil
	}
}

func (r *rig) addCluster(t testing.TB, name string, suspend bool, status v1alpha1.TalosClusterStatus) *v1alpha1.TalosCluster {
	t.Helper()
	tc := &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: name}}
	must(t, yaml.UnmarshalStrict([]byte(`{talosVersion: v1.12.6, kubernetesVersion: v1.34.3, configContract: v1.12,
		secrets: {generate: true}, controlPlane: {external: {kubeconfigSecretRef: {name: admin}}}}`), &tc.Spec))
	tc.Spec.Suspend = suspend
	must(t, r.Create(t.Context(), tc))
	r.setStatus(t, tc, func() { tc.Status = status })
	return tc
}

func (r *rig) setStatus(t testing.TB, tc *v1alpha1.TalosCluster, change func()) {
	t.Helper()
	before := tc.DeepCopy()
	change()
	must(t, r.Status().Patch(t.Context(), tc, client.MergeFrom(before)))
}

// addEnrolled adds a cluster that is only its TalosCluster. It is suspended, so the hub dials nothing for it.
func (r *rig) addEnrolled(t testing.TB, name string) *v1alpha1.TalosCluster {
	t.Helper()
	return r.addCluster(t, name, true, v1alpha1.TalosClusterStatus{Agent: &v1alpha1.AgentStatus{Enrolment: v1alpha1.AgentEnrolment{ID: "first"}}})
}

// enrolment has a certificate from the hub's CA, as enrolment would write it.
func (r *rig) enrolment(t testing.TB, id identity, life time.Duration) protocol.Enrolment {
	t.Helper()
	stored := get[corev1.Secret](t, r, system, env.AgentSecret)
	ca, err := pairIn(stored)
	must(t, err)
	e := protocol.Enrolment{Address: r.Options.AgentAddress, CA: stored.Data[corev1.TLSCertKey]}
	e.Cert, e.Key, err = certs.Sign(id.template(life), nil, &ca, time.Now())
	must(t, err)
	return e
}

// get returns an empty object for one that does not exist.
func get[T any, P interface {
	*T
	client.Object
}](t testing.TB, c client.Reader, namespace, name string) P {
	t.Helper()
	object := P(new(T))
	must(t, client.IgnoreNotFound(c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object)))
	return object
}

func (r *rig) agent(t testing.TB, name string) v1alpha1.AgentStatus {
	t.Helper()
	if agent := get[v1alpha1.TalosCluster](t, r, team, name).Status.Agent; agent != nil {
		return *agent
	}
	return v1alpha1.AgentStatus{}
}

func reasons(conditions []metav1.Condition) (text string) {
	var b bytes.Buffer
	for _, c := range conditions {
		fmt.Fprintf(&b, "%s=%s (%s) ", c.Type, c.Reason, c.Message)
	}
	return b.String()
}

func (r *rig) awaitAgent(t testing.TB, name, want string) {
	t.Helper()
	await(t, want, func() string {
		a := r.agent(t, name)
		return fmt.Sprintf("connected=%t enrolment=%s (%s) %s", a.Connected, a.Enrolment.Reason, a.Enrolment.Message, reasons(a.Conditions))
	})
}

func (r *rig) awaitSignal(t testing.TB, name, want string) {
	t.Helper()
	await(t, want, func() string {
		if s := get[v1alpha1.DriftSignal](t, r, team, name); s.Name != "" {
			return fmt.Sprint(s.Spec.State, " ", s.Spec.Aspects, s.Spec.Diff)
		}
		return "no signal"
	})
}

// addPack makes a ClusterPack, and the PackInstalled that a delivery would.
func (r *rig) addPack(t testing.TB, tc *v1alpha1.TalosCluster, name string) *packsv1.ClusterPack {
	t.Helper()
	p := &packsv1.ClusterPack{ObjectMeta: metav1.ObjectMeta{Name: name + "-1"}, Spec: packsv1.ClusterPackSpec{
		Name: name, Version: "1", Digest: fmt.Sprintf("sha256:%064x", name), Repository: "registry.example.com/packs/" + name,
	}}
	must(t, client.IgnoreAlreadyExists(r.Create(t.Context(), p)))
	must(t, r.manager.Create(t.Context(), &packsv1.PackInstalled{
		ObjectMeta: env.OwnedMeta(tc, packsv1.PackInstalledName(tc.Name, name)), Spec: packsv1.PackInstalledSpec{Cluster: tc.Name, Name: name, Pack: p.Name, Removal: packsv1.RemovalKeep},
	}))
	return p
}
