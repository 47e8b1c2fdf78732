package plane

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/live"
)

// Spec describes an API server, and the controllers beside it.
type Spec struct {
	// Version, such as v1.33.4, picks the programs' builds by its minor. Empty means the plain ones.
	Version string
	// Names go into the serving certificate, besides the Plane's address and the kubernetes Service's.
	Names                  []string
	Domain                 string
	PodCIDRs, ServiceCIDRs []string
	// Plugins are the admission plugins to enable beyond Kubernetes's defaults.
	Plugins   []string
	Admission []backend.AdmissionPlugin

	APIServerArgs, ManagerArgs, SchedulerArgs map[string]string
}

// Prepare runs once an API server answers and before its controllers start, so that the
// garbage collector knows from the first of the kinds that it adds.
type Prepare func(ctx context.Context, admin *rest.Config) error

// Start runs a server at [Plane.Endpoint] until the Plane closes, and returns once it is
// ready. prepare may be nil. ctx bounds only the start.
func (p *Plane) Start(ctx context.Context, spec Spec, prepare Prepare) error {
	outcome := make(chan error, 2)
	stop := sync.OnceFunc(live.Go(context.Background(), func(ctx context.Context) {
		err := p.Run(ctx, spec, p.Endpoint().Port(), func(ctx context.Context) error {
			if prepare != nil {
				if err := prepare(ctx, p.AdminConfig()); err != nil {
					return err
				}
			}
			outcome <- nil
			return nil
		})
		if ctx.Err() == nil {
			p.options.Log.Error("a control plane has stopped", "cluster", p.Name(), "error", err)
			outcome <- err
		}
	}))
	p.onClose(stop)
	p.started.Store(&started{spec: spec, stop: stop})
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return fmt.Errorf("wait for the API server: %w", context.Cause(ctx))
	}
}

// started is the server that [Plane.Start] ran last.
type started struct {
	spec Spec
	stop func()
}

// Restart kills the server that [Plane.Start] has run, with its controllers, and after a
// time away returns once another is ready. It must not overlap another Restart, or Close.
func (p *Plane) Restart(ctx context.Context, away time.Duration) error {
	last := p.started.Load()
	last.stop()
	select {
	case <-time.After(away):
		return p.Start(ctx, last.spec, nil)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Run serves at a port of the Plane's address until ctx ends or a program exits. It calls
// ready before the controllers start. Of several servers, one at a time runs them.
func (p *Plane) Run(ctx context.Context, spec Spec, port uint16, ready func(context.Context) error) error {
	dir := p.in(controlPlaneDir)
	if port != p.Endpoint().Port() {
		dir = fmt.Sprint(dir, "-", port)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	programs, answers := p.programs.New(dir, p.link), make(chan struct{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return programs.RunAPIServer(ctx, p.apiServerSpec(spec, port), func() { close(answers) })
	})
	group.Go(func() error {
		select {
		case <-answers:
		case <-ctx.Done():
			return ctx.Err()
		}
		at := netip.AddrPortFrom(p.Address(), port)
		defer p.list(at)()
		v, err := p.version(spec)
		if err != nil {
			return err
		}
		defer p.referee.APIServerUp(p.judged(at.String(), at.Addr()), v)()
		if err := ready(ctx); err != nil {
			return err
		}
		return programs.RunControllers(ctx, p.controllersSpec(spec))
	})
	return group.Wait()
}

func (p *Plane) list(server netip.AddrPort) (unlist func()) {
	p.servers.Update(func(all *[]netip.AddrPort) { *all = append(slices.Clip(*all), server) })
	return func() {
		p.servers.Update(func(all *[]netip.AddrPort) {
			*all = slices.DeleteFunc(slices.Clone(*all), func(s netip.AddrPort) bool { return s == server })
		})
	}
}

// version returns the one that was asked for, whatever build stands in for it.
func (p *Plane) version(spec Spec) (*version.Version, error) {
	if spec.Version != "" {
		return version.ParseSemantic(spec.Version)
	}
	return p.Build()
}

// Build returns the version that the newest API server reports.
func (p *Plane) Build() (*version.Version, error) {
	admin, err := p.Admin()
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	info, err := admin.Discovery().ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("ask the API server for its version: %w", err)
	}
	return version.ParseSemantic(info.GitVersion)
}

func (p *Plane) apiServerSpec(spec Spec, port uint16) backend.APIServerSpec {
	service := "kubernetes.default.svc." + cmp.Or(spec.Domain, "cluster.local")
	names := []string{p.Address().String(), "kubernetes", "kubernetes.default", "kubernetes.default.svc", service}
	for _, cidr := range spec.ServiceCIDRs {
		if subnet, err := netip.ParsePrefix(cidr); err == nil { // the API server refuses any other
			names = append(names, subnet.Masked().Addr().Next().String())
		}
	}
	if site := p.options.Site; site != nil && site.Pods != nil {
		names = append(names, site.Pods.ServiceAddress().String())
	}
	return backend.APIServerSpec{
		Image: "kube-apiserver:" + spec.Version, Address: p.Address(), Port: port, Names: append(names, spec.Names...),
		Endpoint: "https://" + service, ServiceCIDRs: spec.ServiceCIDRs,
		Plugins: &spec.Plugins, Admission: spec.Admission, ExtraArgs: spec.APIServerArgs,
		CA: p.keys.kubernetes, AggregatorCA: p.keys.aggregator, EtcdCA: p.keys.etcd, TrustedCAs: p.CA(), ServiceAccountKey: p.keys.serviceAccount,
	}
}

func (p *Plane) controllersSpec(spec Spec) backend.ControllersSpec {
	return backend.ControllersSpec{
		Manager:   backend.Component{Enabled: true, Image: "kube-controller-manager:" + spec.Version, ExtraArgs: spec.ManagerArgs},
		Scheduler: backend.Component{Enabled: true, Image: "kube-scheduler:" + spec.Version, ExtraArgs: spec.SchedulerArgs},
		PodCIDRs:  spec.PodCIDRs, ServiceCIDRs: spec.ServiceCIDRs,
		CA: p.keys.kubernetes, TrustedCAs: p.CA(), ServiceAccountKey: p.keys.serviceAccount,
	}
}
