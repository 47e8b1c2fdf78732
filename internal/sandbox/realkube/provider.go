// Package realkube gives simulated hosts a real Kubernetes control plane, as
// child processes that end with this one however it ends.
//
// The programs reach anything beyond their own etcd and API server through a
// proxy that dials on the sandbox's network, so a webhook or an aggregated API
// cannot lead them off loopback. Flags that would get round it are left out.
package realkube

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"lemnos.dev/lemnos/internal/sandbox/lan"
)

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// Programs maps the name of each control plane program to its path.
type Programs map[string]string

// FindPrograms looks in dir if that is set. Otherwise it looks in any .tools/bin
// at or above the executable or the working directory, and then on PATH.
func FindPrograms(dir string) (Programs, error) {
	dirs, where := []string{dir}, dir
	if dir == "" {
		dirs, where = append(nearbyToolDirs(), filepath.SplitList(os.Getenv("PATH"))...), ".tools/bin or on PATH"
	}
	programs := Programs{}
	var errs []error
	for _, name := range []string{apiServer, controllerManager, scheduler} {
		if programs[name] = firstExecutable(dirs, name); programs[name] == "" {
			errs = append(errs, fmt.Errorf("%s is not in %s", name, where))
		}
	}
	if len(errs) > 0 {
		return nil, fmt.Errorf("%w\nrun `make tools`, or name their directory with --tools", errors.Join(errs...))
	}
	return programs, nil
}

func firstExecutable(dirs []string, name string) string {
	for _, dir := range dirs {
		if path, err := filepath.Abs(filepath.Join(dir, name)); err == nil {
			if _, err := exec.LookPath(path); err == nil {
				return path
			}
		}
	}
	return ""
}

func nearbyToolDirs() (dirs []string) {
	for _, find := range []func() (string, error){os.Executable, os.Getwd} {
		dir, err := find()
		for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, filepath.Join(dir, ".tools", "bin"))
		}
	}
	return dirs
}

// Provider makes the control plane of each host in one sandbox.
type Provider struct {
	programs  Programs
	addresses *lan.Range
	egress    *egress

	mu    sync.Mutex
	seats map[uint64]chan struct{} // by etcd cluster; full while a host runs its controllers
}

// NewProvider returns a Provider whose programs bind ports of addresses, and
// dial only with dial.
func NewProvider(ctx context.Context, programs Programs, addresses *lan.Range, dial lan.DialFunc) (*Provider, error) {
	proxy, err := startEgress(ctx, addresses.Backstage(), dial)
	if err != nil {
		return nil, fmt.Errorf("start the egress proxy: %w", err)
	}
	return &Provider{programs: programs, addresses: addresses, egress: proxy, seats: map[uint64]chan struct{}{}}, nil
}

// Close stops the proxy. The caller has stopped the programs.
func (p *Provider) Close() { p.egress.close() }

// Kubernetes implements [backend.Kubernetes].
type Kubernetes struct {
	provider  *Provider
	dir       string
	link      *lan.Link
	backstage netip.AddrPort
}

// New returns the control plane of the host on link. Its keys and logs go in dir.
func (p *Provider) New(dir string, link *lan.Link) *Kubernetes {
	return &Kubernetes{provider: p, dir: dir, link: link, backstage: p.addresses.Backstage()}
}

func (p *Provider) seat(cluster uint64) chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.seats[cluster] == nil {
		p.seats[cluster] = make(chan struct{}, 1)
	}
	return p.seats[cluster]
}
