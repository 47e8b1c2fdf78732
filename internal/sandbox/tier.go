package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/modeletcd"
	"lemnos.dev/lemnos/internal/sandbox/modelkube"
	"lemnos.dev/lemnos/internal/sandbox/realetcd"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
	"lemnos.dev/lemnos/internal/sandbox/seed"
)

// tier gives each host its etcd and its Kubernetes.
type tier interface {
	// equip prepares the host on link. No other host has its name.
	equip(name string, link *lan.Link) (backend.Etcd, backend.Kubernetes, error)
	// close is called once every host has stopped.
	close()
}

// fullTier runs the real programs.
type fullTier struct {
	dir        string
	etcd       *realetcd.Provider
	kubernetes *realkube.Provider
}

func newFullTier(ctx context.Context, options Options, addresses *lan.Range, dial lan.DialFunc) (tier, error) {
	dir, err := filepath.Abs(filepath.Join(options.Dir, "sandbox-hosts"))
	if err != nil {
		return nil, err
	}
	if err := os.RemoveAll(dir); err != nil {
		return nil, fmt.Errorf("clear the data of an earlier sandbox: %w", err)
	}
	kubernetes, err := realkube.NewProvider(ctx, options.Programs, addresses, dial)
	return fullTier{dir, realetcd.NewProvider(addresses), kubernetes}, err
}

func (t fullTier) equip(name string, link *lan.Link) (backend.Etcd, backend.Kubernetes, error) {
	dir := filepath.Join(t.dir, name)
	return t.etcd.New(dir, link), t.kubernetes.New(dir, link), os.MkdirAll(dir, 0o700)
}

func (t fullTier) close() { t.kubernetes.Close() }

// lightTier runs the models.
type lightTier struct {
	seed       seed.Seed
	etcd       *modeletcd.Provider
	kubernetes *modelkube.Provider
}

func newLightTier(s seed.Seed) tier {
	return lightTier{s, modeletcd.NewProvider(modelkube.NewDatabase), &modelkube.Provider{}}
}

func (t lightTier) equip(name string, link *lan.Link) (backend.Etcd, backend.Kubernetes, error) {
	etcd := t.etcd.New(link, t.seed.For(name, "etcd"))
	return etcd, t.kubernetes.New(link, etcd, t.seed.For(name, "kubernetes")), nil
}

func (lightTier) close() {}
