package providers

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"go.yaml.in/yaml/v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// metal is the mode in which Talos validates a server's config.
type metal struct{}

func (metal) String() string        { return "metal" }
func (metal) RequiresInstall() bool { return true }
func (metal) InContainer() bool     { return false }

func TestMachineConfig(t *testing.T) {
	// This contract has no RSA key, which would be slow to make.
	bundle, err := secrets.NewBundle(secrets.NewFixedClock(time.Now()), config.TalosVersion1_6)
	ok(t, err)
	text, err := yaml.Marshal(bundle)
	ok(t, err)
	scheme := runtime.NewScheme()
	ok(t, corev1.AddToScheme(scheme))
	ok(t, clusterv1.AddToScheme(scheme))
	store := clusterSecrets{
		client: fake.NewClientBuilder().WithScheme(scheme).WithObjects(&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "demo-talos"}, Data: map[string][]byte{"bundle": text},
		}).Build(),
		cluster: &clusterv1.Cluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "demo"},
			Spec:       clusterv1.ClusterSpec{ControlPlaneEndpoint: clusterv1.APIEndpoint{Host: "127.0.0.1", Port: 6443}},
		},
	}
	machine := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "machine-0"}}
	machine.Spec.InfrastructureRef.Name = "server-0"
	byMachine, disk := Hostname{Source: "MachineName"}, []string{"machine: {install: {disk: /dev/sda}}"}
	operations := []json.RawMessage{[]byte(`{"op":"add","path":"/machine/install/disk","value":"/dev/sda"}`)}

	for _, test := range []struct {
		name              string
		spec              ConfigSpec
		hostname, problem string
	}{
		{name: "a hostname document", spec: ConfigSpec{TalosVersion: "v1.12", Hostname: byMachine, StrategicPatches: disk}, hostname: "machine-0"},
		{name: "the older field", spec: ConfigSpec{TalosVersion: "v1.11", Hostname: Hostname{Source: "InfrastructureName"}, ConfigPatches: operations}, hostname: "server-0"},
		{name: "both without talosVersion", spec: ConfigSpec{Hostname: byMachine, StrategicPatches: disk}, problem: "static hostname is already set"},
		{name: "no install disk", spec: ConfigSpec{TalosVersion: "v1.12"}, problem: "install disk"},
		{name: "configPatches on several documents", spec: ConfigSpec{TalosVersion: "v1.12", ConfigPatches: operations}, problem: "multi-document"},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.spec.GenerateType = "worker"
			var loaded config.Provider
			data, err := machineConfig(t.Context(), store, machine, test.spec)
			if err == nil {
				loaded, err = configloader.NewFromBytes(data)
				ok(t, err)
				_, err = loaded.Validate(metal{})
			}
			if test.problem != "" {
				if err == nil || !strings.Contains(err.Error(), test.problem) {
					t.Errorf("got %v, want an error with %q", err, test.problem)
				}
				return
			}
			ok(t, err)
			if got := loaded.NetworkHostnameConfig().Hostname(); got != test.hostname {
				t.Errorf("the hostname is %q, want %q", got, test.hostname)
			}
			if loaded.Machine().Security().Token() != bundle.TrustdInfo.Token {
				t.Error("the config was not made from the bundle that existed")
			}
		})
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
