package sandboxtest

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/sandbox/kamaji"
	"lemnos.dev/lemnos/internal/sandbox/live"
)

// tenantPatience leaves room for a busy computer.
const tenantPatience = 3 * time.Minute

// InstallKamaji does to a running sandbox what [Options.Kamaji] does at the start.
func (s *Sandbox) InstallKamaji(t testing.TB) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), tenantPatience)
	defer cancel()
	if err := s.running.InstallKamaji(ctx); err != nil {
		t.Fatal(err)
	}
}

// Tenant is the cluster of a TenantControlPlane.
type Tenant struct {
	// Kubeconfig is the path of a copy of its admin.conf, which goes through the Service.
	Kubeconfig string
	// Config and Client are an administrator's, and work even while the Service does not.
	Config *rest.Config
	Client kubernetes.Interface

	namespace, name string
	management      *Management
	running         *kamaji.Tenant
}

// Tenant waits until the TenantControlPlane exists and has an API server. Its pods may come later.
func (s *Sandbox) Tenant(t testing.TB, namespace, name string) *Tenant {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), tenantPatience)
	defer cancel()
	tenant := &Tenant{Kubeconfig: filepath.Join(t.TempDir(), "admin.conf"), namespace: namespace, name: name, management: s.Management}
	if err := live.Await(ctx, func() (err error) {
		tenant.running, err = s.running.Tenant(namespace, name)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	tenant.Config = tenant.running.AdminConfig()
	tenant.Client = clientFor(t, tenant.Config)
	secret, err := clientFor(t, s.Management.running.AdminConfig()).CoreV1().Secrets(namespace).Get(ctx, name+"-admin-kubeconfig", metav1.GetOptions{})
	if err == nil {
		err = os.WriteFile(tenant.Kubeconfig, secret.Data["admin.conf"], 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return tenant
}

// StopSidecars kills the additional containers, and holds them down until resume is called.
// Their pods are then not ready, so the Service takes no new connection on any port.
func (c *Tenant) StopSidecars() (resume func()) {
	return c.management.running.Pods.Hold(c.namespace, labels.SelectorFromSet(labels.Set{kamaji.NameLabel: c.name}))
}

// BlockPort turns away new connections to one port of the Service, until unblock is called.
func (c *Tenant) BlockPort(port uint16) (unblock func()) { return c.running.BlockPort(port) }

func clientFor(t testing.TB, config *rest.Config) kubernetes.Interface {
	t.Helper()
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}
