package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
)

// Configs renders a node's config. The same arguments give the same config.
type Configs interface {
	Config(node string, versions render.Versions) (*machineconfig.Config, error)
}

// Spec is what a cluster should be.
type Spec struct {
	Cluster *cluster.Cluster
	Configs Configs
	// ClusterID comes from the secrets. Without them it is empty, Configs holds
	// placeholders, and configs are neither compared nor delivered.
	ClusterID string
	// Secrets are those that Configs renders with, and may be nil.
	Secrets *secrets.Bundle
	// Rotation is set if one is under way, or is asked for.
	Rotation *Rotation
	// Source is set for a request to restore.
	Source *Source
	// CNIPack is set if this front end installs it.
	CNIPack *Pack
	// BacksUp is set if the front end has somewhere to keep backups.
	BacksUp bool
	// Expiries are those of the certificates that the cluster is reached with.
	Expiries []secrets.Expiry
	// Operator is nil for the command line.
	Operator *Operator
	// OwnPod is the UID of the pod that the front end runs in, if it does.
	OwnPod string
}

// Planner plans for one spec. It is immutable and safe for concurrent use.
type Planner struct {
	cluster *cluster.Cluster
	configs Configs
	cniPack *Pack
	// digest stands for the cluster's ID in the journal.
	digest   string
	options  Options
	declared map[string]cluster.Node

	secrets  *secrets.Bundle
	rotation *rotation
	source   *Source
	backsUp  bool
	expiries []secrets.Expiry
	operator *Operator
	ownPod   string
	// requested is set for the part of a request that is planned as the spec is.
	requested bool
}

// New returns a Planner.
func New(spec Spec, options Options) *Planner {
	p := &Planner{
		cluster: spec.Cluster, configs: spec.Configs, declared: map[string]cluster.Node{},
		secrets: spec.Secrets, rotation: newRotation(spec.Rotation, spec.Cluster), source: spec.Source, backsUp: spec.BacksUp, expiries: spec.Expiries,
		operator: spec.Operator, ownPod: spec.OwnPod, cniPack: spec.CNIPack,
	}
	if spec.ClusterID != "" {
		sum := sha256.Sum256([]byte(spec.ClusterID))
		p.digest = hex.EncodeToString(sum[:8])
	}
	for _, n := range spec.Cluster.Nodes {
		p.declared[n.Name] = n
	}
	return p.With(options)
}

// With returns a Planner for the same spec, and other options.
func (p *Planner) With(options Options) *Planner {
	next := *p
	next.options = options
	if always, _ := Standing(p.cluster.Allow); options.Request.Action == "" {
		next.options.Allow = slices.Concat(options.Allow, always)
	}
	return &next
}

// HasSecrets reports whether configs can be compared and delivered.
func (p *Planner) HasSecrets() bool { return p.digest != "" }

// CanRun reports whether the planner has the secrets, or a request that needs none.
func (p *Planner) CanRun() bool {
	return p.HasSecrets() || p.ReadsOnly() || p.options.Request.Action == Defragment
}

// ReadsOnly reports whether the request changes neither the cluster nor its
// journal, and so can run beside any other.
func (p *Planner) ReadsOnly() bool { return p.options.Request.ReadsOnly() }

// OptionError means that the options name something which the cluster does not have.
type OptionError struct{ error }

// CheckOptions refuses a node or pool that neither the spec nor the journal
// knows: a misspelt name must not pass for "nothing to do".
func (p *Planner) CheckOptions(j journal.Journal) error {
	if err := p.checkOptions(j); err != nil {
		return OptionError{err}
	}
	return nil
}

func (p *Planner) checkOptions(j journal.Journal) error {
	checks := cluster.Checks()
	for _, g := range p.gates() {
		checks = append(checks, g.Name)
	}
	for _, skip := range p.options.Skip {
		if !slices.Contains(checks, skip.Check) {
			return fmt.Errorf("there is no check %q; there are %s", skip.Check, list(checks))
		}
		if action := p.options.Request.Action; skip.Check == cluster.CheckEveryNode && action != Rotate && action != Reset {
			return fmt.Errorf("the check %s belongs to a rotation or a reset", skip.Check)
		}
		if skip.Check == cluster.CheckDrain && p.options.Request == (Request{Action: Drain, Node: skip.Node}) {
			return fmt.Errorf("--skip drain=%s would leave nothing of the drain; to only cordon the Node, use `kubectl cordon`", skip.Node)
		}
	}
	names := append([]string{p.options.Request.Node}, p.options.Nodes...)
	for _, name := range names {
		_, declared := p.declared[name]
		if _, owned := j.Machines[name]; name != "" && !declared && !owned {
			return fmt.Errorf("the cluster has no node %q; it has %s", name, list(slices.Sorted(maps.Keys(p.declared))))
		}
	}

	var pools []string
	for _, name := range p.names(j, false) {
		if pool := poolOf(p.lookUp(name, j)); !slices.Contains(pools, pool) {
			pools = append(pools, pool)
		}
	}
	for _, pool := range p.options.Pools {
		if !slices.Contains(pools, pool) {
			return fmt.Errorf("the cluster has no pool %q with named nodes; it has %s", pool, list(pools))
		}
	}
	return nil
}

// view is a planner's reading of one observation.
type view struct {
	*Planner

	facts   *facts.Facts
	journal journal.Journal
	// nodes are those that were observed, in the order of names.
	nodes  []*node
	byName map[string]*node
	etcd   etcd

	// The rest is for Next, whose facts are partial: they cover one step.
	partial bool
	attempt Attempt
	needed  look
	timers  map[string]time.Time
}

func (p *Planner) view(f *facts.Facts, j journal.Journal, names []string) *view {
	v := &view{Planner: p, facts: f, journal: j, byName: make(map[string]*node, len(names)), timers: map[string]time.Time{}}
	for _, name := range names {
		v.byName[name] = v.locate(name)
		v.nodes = append(v.nodes, v.byName[name])
	}
	v.markDuplicates()
	v.markRenamed()
	v.etcd = readEtcd(v.nodes)
	v.etcd.exists = v.etcd.exists || p.cluster.IsProvided()
	return v
}

// node returns nil for a name that was not observed.
func (v *view) node(name string) *node { return v.byName[name] }

// where returns the observed nodes that pass a test.
func (v *view) where(test func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(v.nodes), func(n *node) bool { return !test(n) })
}

func namesOf(nodes []*node) string {
	names := make([]string, 0, len(nodes))
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return list(names)
}

// render returns the config that a node should have, at some versions.
func (v *view) render(n *node, versions render.Versions) (*machineconfig.Config, *Blocker) {
	if v.options.Request.Action == RestoreConfigs && v.source.Configs[n.Name] != nil {
		return v.source.Configs[n.Name], nil
	}
	config, b := v.declaredConfig(n, versions)
	if b == nil && v.restores() && n.controlPlane() {
		config = config.WithMark()
	}
	return config, b
}

// declaredConfig returns what the spec and the secrets make of a node.
func (v *view) declaredConfig(n *node, versions render.Versions) (*machineconfig.Config, *Blocker) {
	config, err := v.configs.Config(n.Name, versions)
	if err == nil && v.rotation != nil {
		config, err = v.keysFor(n).Into(config)
	}
	if err != nil {
		return nil, block(ReasonInvalidConfig, n.Name, "Its config cannot be rendered: %v.", err).fix("Correct the cluster file.")
	}
	// Talos changes a machine's type only with a reboot.
	if n.machine.Config.IsInit() {
		return config.AsInit(), nil
	}
	return config, nil
}
