package sandbox

import (
	"context"
	"errors"
	"net/netip"
	"path/filepath"
	"sync"

	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/sandbox/kamaji"
	"lemnos.dev/lemnos/internal/sandbox/kubeadm"
)

// kamajiHost is the last byte of the address of Kamaji's webhooks.
const kamajiHost = 255

// hosted holds Kamaji, which may come at any time.
type hosted struct {
	mu     sync.Mutex
	kamaji *kamaji.Kamaji
}

// InstallKamaji does to a running sandbox what [Options.Kamaji] does at the start.
func (s *Sandbox) InstallKamaji(ctx context.Context) error {
	if s.Management == nil {
		return errKamajiAlone
	}
	return s.startKamaji(ctx, s.Management.AdminConfig())
}

var errKamajiAlone = errors.New("Kamaji needs a management cluster")

func (s *Sandbox) startKamaji(ctx context.Context, admin *rest.Config) (err error) {
	s.hosted.mu.Lock()
	defer s.hosted.mu.Unlock()
	if s.hosted.kamaji != nil {
		return errors.New("Kamaji is installed already")
	}
	o, link := s.options, s.site.Network.NewLink()
	if err := link.SetAddresses([]netip.Addr{s.addresses.Addr(0, kamajiHost)}); err != nil {
		return err
	}
	s.hosted.kamaji, err = kamaji.Start(ctx, kamaji.Options{
		Admin: admin, Webhook: link, CRDs: o.CRDs, Dir: filepath.Join(o.Dir, "sandbox-kamaji"), Programs: o.Programs, Site: s.site, Log: o.Log,
	})
	return err
}

// Tenant returns the control plane of a TenantControlPlane, once that has an API server.
func (s *Sandbox) Tenant(namespace, name string) (*kamaji.Tenant, error) {
	s.hosted.mu.Lock()
	defer s.hosted.mu.Unlock()
	if s.hosted.kamaji == nil {
		return nil, errors.New("Kamaji is not installed")
	}
	return s.hosted.kamaji.Tenant(namespace, name)
}

func (s *Sandbox) startKubeadm(ctx context.Context) (err error) {
	if o := s.options; o.KubeadmWorkers > 0 {
		s.Kubeadm, err = kubeadm.Start(ctx, kubeadm.Options{
			Workers: o.KubeadmWorkers, Dir: filepath.Join(o.Dir, "sandbox-kubeadm"), Programs: o.Programs, Lemnosd: o.Lemnosd, Site: s.site, Log: o.Log,
		})
	}
	return err
}

func (s *Sandbox) closeHosted() {
	s.hosted.mu.Lock()
	defer s.hosted.mu.Unlock()
	if s.hosted.kamaji != nil {
		s.hosted.kamaji.Close()
	}
	if s.Kubeadm != nil {
		s.Kubeadm.Close()
	}
}
