// Package management runs a Kubernetes cluster for the operator to live on: real
// etcd, API server, controller manager and scheduler, and Nodes whose kubelets run
// its pods. No Talos is under it, and no referee watches it.
//
// It has a loopback range of its own, and its pods reach every sandbox on this computer.
package management

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/podrun"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
)

// startTimeout leaves room for a busy computer. An idle one needs a few seconds.
const startTimeout = 3 * time.Minute

// The last bytes of the cluster's addresses.
const controlPlaneHost, firstNodeHost = 10, 11

const nodeCount = 2

// Options describe a management cluster.
type Options struct {
	// Dir gets the cluster's data and logs. Start empties it.
	Dir      string
	Programs realkube.Programs
	// Lemnosd is the program that pods run, as for [podrun.NewRuntime].
	Lemnosd string
	// Prepare, if set, runs before the controllers start, so that the garbage collector
	// knows from the first of the kinds that it adds.
	Prepare func(ctx context.Context, admin *rest.Config) error
	Log     *slog.Logger
}

// Cluster is a running management cluster.
type Cluster struct {
	// Kubeconfig is the absolute path of an administrator's kubeconfig.
	Kubeconfig string
	// Pods has the processes of the cluster's pods.
	Pods *podrun.Runtime

	options    Options
	keys       keys
	addresses  *lan.Range
	network    *lan.Network
	server     netip.AddrPort
	kubernetes *realkube.Kubernetes

	// release undoes the start, in reverse order.
	release []func()
	closing sync.Once
	closed  atomic.Bool
}

// Start returns once a pod could be scheduled and run. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	c := &Cluster{options: options, network: lan.New(lan.Loopback{})}
	if err := c.start(ctx); err != nil {
		c.Close()
		return nil, fmt.Errorf("start the management cluster, whose logs are in %s: %w", options.Dir, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.options.Dir, err = filepath.Abs(c.options.Dir); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(c.options.Dir), os.MkdirAll(c.in(controlPlaneDir), 0o700)); err != nil {
		return err
	}
	if c.keys, err = newKeys(); err != nil {
		return err
	}
	if c.addresses, err = lan.ClaimRange(ctx, lan.Loopback{}, 1); err != nil {
		return err
	}
	c.onClose(c.addresses.Close)
	c.onClose(c.network.Close)
	if c.Pods, err = podrun.NewRuntime(c.options.Lemnosd, c.in("pods"), c.addresses); err != nil {
		return err
	}
	c.onClose(c.Pods.Close)

	// A program that exits ends the wait for it.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := c.startControlPlane(ctx, fail); err != nil {
		return err
	}
	admin, err := c.connect(c.network.Dial, c.keys.admin)
	if err != nil {
		return err
	}
	defer admin.Close()
	version, err := admin.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	for i := range nodeCount {
		if err := c.startNode(fmt.Sprintf("management-%d", i), version.GitVersion, c.addresses.Addr(0, byte(firstNodeHost+i))); err != nil {
			return err
		}
	}
	c.Kubeconfig = c.in("kubeconfig")
	if err := c.writeKubeconfig(); err != nil {
		return err
	}
	return awaitUsable(ctx, admin)
}

// Close kills every pod and program, and frees the range. The files stay. It may be
// called again.
func (c *Cluster) Close() {
	c.closed.Store(true)
	c.closing.Do(func() {
		for _, release := range slices.Backward(c.release) {
			release()
		}
	})
}

// Closed reports whether Close has been called.
func (c *Cluster) Closed() bool { return c.closed.Load() }

func (c *Cluster) onClose(release func()) { c.release = append(c.release, release) }

func (c *Cluster) in(name string) string { return filepath.Join(c.options.Dir, name) }

func (c *Cluster) plugIn(address netip.Addr) (*lan.Link, error) {
	link := c.network.NewLink()
	return link, link.SetAddresses([]netip.Addr{address})
}
