// Package engine puts render, observe, plan and run together for one cluster.
// It is all that a front end needs, and knows no files, flags or reconcilers.
//
//	spec ─ render ─▶ configs ─┐
//	                          ├─ plan ─▶ steps and blockers ─ run ─▶ machines
//	machines ─ observe ─▶ facts ─┘
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/authority"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/observe"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/kube"
	"lemnos.dev/lemnos/internal/pack/install"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/talos"
)

// Config is what a front end supplies.
type Config struct {
	Cluster *cluster.Cluster
	// Secrets may be nil if Access has Talos credentials.
	Secrets *secrets.Bundle
	Access  Access
	Options plan.Options

	// Rotation is set while one is under way, or is asked for. Keys must be set
	// for a request to rotate.
	Rotation *plan.Rotation
	Keys     KeyStore
	// Backups, if set, takes the sets of a request, and one before an upgrade of etcd.
	Backups Backups
	// Source is what a request restores. It may be nil for a restore that
	// has already given etcd its snapshot.
	Source *Source

	// CNIPack, if set, is installed. The engine gives it its cluster and its clock.
	CNIPack *install.Installation

	// Journal keeps the front end's copy of the journal.
	Journal journal.Local
	// Holder names this run in the cluster's lock. DeadHolder, if set, names a
	// run that is known to have ended.
	Holder, DeadHolder string
	// Operator is nil for the command line.
	Operator *plan.Operator
	// OwnPod is the UID of the pod that this run is in, which no drain evicts.
	OwnPod string

	// Configs, if set, lets engines share the configs that they have parsed.
	Configs *machineconfig.Cache
	// Dial and Clock default to the real ones.
	Dial  kube.Dialer
	Clock run.Clock
}

// Engine works on one cluster.
type Engine struct {
	run.Runner

	machines   *talos.Client
	kubernetes *kube.Client
}

// New returns an engine. It connects only if it has no secrets, to read them
// from a control plane where its credentials allow that.
func New(ctx context.Context, c Config) (*Engine, error) {
	if c.Dial == nil {
		c.Dial = new(net.Dialer).DialContext
	}
	if c.Clock == nil {
		c.Clock = wallClock{}
	}

	if err := c.check(); err != nil {
		return nil, err
	}

	scrubber, cache := &machineconfig.Scrubber{}, cmp.Or(c.Configs, &machineconfig.Cache{})
	machines, err := c.talosClient(scrubber, cache)
	if err != nil {
		return nil, err
	}
	if c.Secrets == nil && !c.Cluster.Sealed {
		if c.Secrets, err = liveSecrets(ctx, machines, c.Cluster); err != nil {
			return nil, err
		}
	}
	spec, err := c.spec(scrubber, cache)
	if err != nil {
		return nil, err
	}
	kubernetes, err := c.kubeClient(spec.Configs)
	if err != nil {
		return nil, err
	}

	if c.CNIPack != nil {
		c.CNIPack.Cluster, c.CNIPack.Now = kubernetes.Packs(), c.Clock.Now
	}
	return &Engine{machines: machines, kubernetes: kubernetes, Runner: run.Runner{
		Planner:  plan.New(spec, c.Options),
		Observer: observe.New(machines, kubernetes, c.Clock.Now),
		Caller:   caller{&c, machines, kubernetes},
		Journal:  journal.NewBook(c.Journal, kubernetes.Journal()),
		Lock:     kubernetes.Lease(c.Holder, c.DeadHolder),
		Clock:    c.Clock,
	}}, nil
}

// check refuses a cluster that must not, or cannot, be taken to its machines.
func (c Config) check() error {
	switch {
	case len(c.Cluster.Guessed) > 0:
		return fmt.Errorf("%s comes from a value that could not be decrypted", c.Cluster.Guessed[0])
	case c.Cluster.Sealed && c.Secrets != nil:
		return errors.New("some of the cluster's values or patches could not be decrypted")
	case c.Cluster.IsProvided() && c.Cluster.Provided.CA == nil:
		return fmt.Errorf("the control plane is %s, so only the operator can work on this cluster", c.Cluster.Provider)
	case len(c.Cluster.ControlPlanes()) == 0 && !c.Cluster.IsProvided():
		return errors.New("the control planes are counted, and only machines that are listed under nodes can be reached")
	case c.Options.Request.Action == plan.Rotate && (c.Rotation == nil || c.Keys == nil):
		return errors.New("a rotation takes new keys, and somewhere to keep them")
	case c.Options.Request.Action == plan.RestoreConfigs && c.Source == nil:
		return errors.New("there is no backup to take the configs from")
	}
	return nil
}

// Close drops the engine's connections.
func (e *Engine) Close() {
	e.machines.Close()
	e.kubernetes.Close()
}

// Plan says what Apply would do. It writes nothing.
func (e *Engine) Plan(ctx context.Context) (*plan.Plan, error) {
	f, j, err := e.Look(ctx)
	if err != nil {
		return nil, err
	}
	return e.Planner.Make(f, j), nil
}

// Status judges the cluster's health. It writes nothing.
func (e *Engine) Status(ctx context.Context) (*plan.Status, error) {
	f, j, err := e.Look(ctx)
	if err != nil {
		return nil, err
	}
	return e.Planner.Status(f, j), nil
}

// Etcd describes etcd member by member. It writes nothing.
func (e *Engine) Etcd(ctx context.Context) (*plan.EtcdReport, error) {
	f, j, err := e.Look(ctx)
	if err != nil {
		return nil, err
	}
	return e.Planner.EtcdReport(f, j), nil
}

func (c Config) spec(scrubber *machineconfig.Scrubber, cache *machineconfig.Cache) (plan.Spec, error) {
	renderer, err := render.New(c.Cluster, c.Secrets)
	if err != nil {
		return plan.Spec{}, err
	}
	spec := plan.Spec{
		Cluster: c.Cluster, Configs: newConfigs(renderer, scrubber, cache),
		Secrets: c.Secrets, Rotation: c.Rotation, BacksUp: c.Backups != nil, Expiries: c.expiries(),
		Operator: c.Operator, OwnPod: c.OwnPod,
	}
	if c.Secrets != nil {
		spec.ClusterID = c.Secrets.ClusterID()
		scrubber.Learn(c.Secrets.Values()...)
	}
	if c.Rotation != nil {
		scrubber.Learn(slices.Concat(c.Rotation.From.Values(), c.Rotation.To.Values())...)
	}
	if in := c.CNIPack; in != nil {
		spec.CNIPack = &plan.Pack{Name: in.Pack.Name, Version: in.Pack.Version, Digest: in.Digest, Objects: len(in.Pack.Objects)}
	}
	if c.Source != nil {
		spec.Source = new(c.Source.Source)
		spec.Source.Configs = maps.Clone(spec.Source.Configs)
		for name, config := range spec.Source.Configs {
			spec.Source.Configs[name] = config.Hiding(c.Cluster.Hidden)
			scrubber.Learn(config.Secrets()...)
		}
	}
	// The scrubber must know every secret before a machine can echo one.
	for _, n := range c.Cluster.Nodes {
		if _, err := spec.Configs.Config(n.Name, render.Declared(c.Cluster, n)); err != nil {
			return plan.Spec{}, err
		}
	}
	return spec, nil
}

func (c Config) talosClient(scrubber *machineconfig.Scrubber, cache *machineconfig.Cache) (*talos.Client, error) {
	options := talos.Options{Endpoints: c.Cluster.TalosEndpoints, Dial: c.Dial, Now: c.Clock.Now, Scrubber: scrubber, Configs: cache}
	switch {
	case c.Access.Talos != nil:
		options.Authorities = c.Access.Talos.authorities()
	case c.Access.Issued.Talos != nil:
		options.Authorities = []authority.Authority{*c.Access.Issued.Talos}
	case c.Secrets != nil:
		options.Authorities = c.authorities(secrets.TalosCA, talosAuthority)
	default:
		return nil, errors.New("neither secrets nor Talos credentials were given")
	}
	return talos.New(options)
}

func (c Config) kubeClient(configs plan.Configs) (*kube.Client, error) {
	if c.Access.Kubernetes != nil {
		return kube.FromConfig(c.Access.Kubernetes)
	}
	var authorities []authority.Authority
	switch issued := c.Access.Issued.Kubernetes; {
	case issued != nil:
		authorities = append(authorities, *issued)
	case c.Secrets != nil:
		authorities = c.authorities(secrets.KubernetesCA, kubernetesAuthority)
	default:
		return &kube.Client{}, nil
	}

	var hosts []string
	for _, n := range c.Cluster.ControlPlanes() {
		config, err := configs.Config(n.Name, render.Declared(c.Cluster, n))
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, "https://"+netip.AddrPortFrom(n.Address, config.APIServerPort()).String())
	}
	if endpoint := c.Cluster.Endpoint.String(); !slices.Contains(hosts, endpoint) {
		hosts = append(hosts, endpoint)
	}
	return kube.New(hosts, c.Dial, authorities...)
}

type wallClock struct{}

func (wallClock) Now() time.Time                         { return time.Now() }
func (wallClock) After(d time.Duration) <-chan time.Time { return time.After(d) }
