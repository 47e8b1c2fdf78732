// Package realetcd gives simulated hosts real etcd members, embedded in this
// process. Members speak mutual TLS and keep etcd's strict checks on
// reconfiguration. They do not fsync, since only simulated hosts lose power.
package realetcd

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
)

// Provider makes the etcd of each host in one sandbox.
type Provider struct {
	addresses *lan.Range

	mu      sync.Mutex
	hosts   []*Etcd
	running map[*member]struct{}
	// tunings holds what faults have changed, by the certificate of a cluster's authority.
	tunings map[string]tuning
}

// NewProvider returns a Provider whose members bind ports of addresses.
func NewProvider(addresses *lan.Range) *Provider {
	return &Provider{addresses: addresses, running: map[*member]struct{}{}, tunings: map[string]tuning{}}
}

// Etcd implements [backend.Etcd].
type Etcd struct {
	provider     *Provider
	dir          string
	link         *lan.Link
	client, peer netip.AddrPort
}

// New returns the etcd of the host on link. It keeps its data and log in dir.
func (p *Provider) New(dir string, link *lan.Link) *Etcd {
	e := &Etcd{provider: p, dir: dir, link: link, client: p.addresses.Backstage(), peer: p.addresses.Backstage()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hosts = append(p.hosts, e)
	return e
}

// Data implements [backend.Etcd].
func (e *Etcd) Data() fs.FS { return os.DirFS(e.dataDir()) }

// Wipe implements [backend.Etcd].
func (e *Etcd) Wipe() error { return os.RemoveAll(e.dataDir()) }

// Restore implements [backend.Etcd].
func (e *Etcd) Restore(spec backend.EtcdSpec, data []byte, skipHashCheck bool) error {
	path := filepath.Join(e.dir, "etcd.snapshot")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	if err := checkLength(path, len(data)); err != nil {
		return fmt.Errorf("error verifying snapshot: %w", err)
	}
	manager := snapshot.NewV3(zap.NewNop())
	if _, err := manager.Status(path); err != nil {
		return fmt.Errorf("error verifying snapshot: %w", err)
	}
	err := manager.Restore(snapshot.RestoreConfig{
		SnapshotPath:        path,
		Name:                spec.Name,
		OutputDataDir:       e.dataDir(),
		PeerURLs:            []string{peerURL(spec.Address)},
		InitialCluster:      spec.Name + "=" + peerURL(spec.Address),
		InitialClusterToken: e.token("restored"),
		SkipHashCheck:       skipHashCheck,
	})
	if err != nil {
		return fmt.Errorf("error recovering from the snapshot: %w", err)
	}
	return os.Remove(path)
}

// checkLength refuses a database that is cut short. Reading past its end would
// crash the whole sandbox.
func checkLength(path string, length int) error {
	db, err := bbolt.Open(path, 0o400, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	return db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > int64(length) {
			return errors.New("snapshot file integrity check failed: the file is cut short")
		}
		return nil
	})
}

func (e *Etcd) dataDir() string { return filepath.Join(e.dir, "etcd") }

func (e *Etcd) hasData() bool {
	entries, _ := os.ReadDir(e.dataDir()) // a missing directory holds nothing
	return len(entries) > 0
}

// token returns the seed of a new cluster's IDs. Talos always uses the same
// one, so a host that is bootstrapped again gets its old IDs. Surviving members
// would then take it for their peer and make it panic, and a panic here would
// end the whole sandbox. So the seed is random while any other host has data.
func (e *Etcd) token(usual string) string {
	e.provider.mu.Lock()
	defer e.provider.mu.Unlock()
	if slices.ContainsFunc(e.provider.hosts, func(other *Etcd) bool { return other != e && other.hasData() }) {
		return rand.Text()
	}
	return usual
}

func peerURL(addr netip.Addr) string {
	return "https://" + netip.AddrPortFrom(addr, constants.EtcdPeerPort).String()
}
