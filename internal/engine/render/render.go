// Package render makes each node's Talos machine config from the cluster and
// its secrets.
//
// It does no I/O, and the same input gives the same bytes. A config is always
// built from source, never on top of a live one, so appended lists cannot grow.
// The layers are Talos's base for the contract, the shorthand, the patches in
// order, and last what is the node's alone: hostname, VIP and image versions.
//
// No config is returned that Talos's validator refuses, or in which a patch has
// changed secrets, identity or versions. Errors name the patch that is
// responsible, and quote no secret.
package render

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// Versions is what a config should name. A zero field means the spec's.
type Versions struct {
	Talos             version.Version `json:"talos,omitzero"`
	APIServer         version.Version `json:"apiServer,omitzero"`
	ControllerManager version.Version `json:"controllerManager,omitzero"`
	Scheduler         version.Version `json:"scheduler,omitzero"`
	Proxy             version.Version `json:"proxy,omitzero"`
	Kubelet           version.Version `json:"kubelet,omitzero"`
	SchematicID       string          `json:"schematicID,omitempty"`
}

// Declared returns the versions that the spec asks for on n.
func Declared(c *cluster.Cluster, n cluster.Node) Versions {
	return Versions{
		Talos:             n.Talos,
		APIServer:         c.Kubernetes,
		ControllerManager: c.Kubernetes,
		Scheduler:         c.Kubernetes,
		Proxy:             c.Kubernetes,
		Kubelet:           c.Kubernetes,
		SchematicID:       n.Image.SchematicID,
	}
}

// Config is one node's machine config.
type Config struct {
	// Bytes holds secrets.
	Bytes []byte `json:"-"`
	// Installer is the installer image, with its tag.
	Installer string
	// VIPs is every VIP in the config, sorted, including those set by patches.
	VIPs []netip.Addr
	// CNI is the pod network that Talos installs, once patches have had their
	// say: "flannel", "custom" or "none".
	CNI string
}

// Renderer renders the nodes of one cluster. It is safe for concurrent use.
type Renderer struct {
	cluster *cluster.Cluster
	secrets *secrets.Bundle
	patches map[*cluster.Patch]*patch
	nodes   map[string]*recipe
}

// recipe is how to build one node's config.
type recipe struct {
	*cluster.Node
	stem *stem
	// shared is how many of the node's patches the stem has applied.
	shared int
}

// stem is the part of a build that nodes with the same settings have in
// common: everything before the first patch of a node's own.
type stem struct {
	users int
	build func() (built, diag.List)
}

// built is a config under construction, and the base that it started from.
// Both may be shared, so whoever changes one clones it first.
type built struct {
	base, patched config.Provider
}

// New returns a renderer for c, which must be free of errors. With nil secrets,
// configs hold fixed placeholders and are good only for review. An error is a
// diag.List of the patches that cannot be read.
func New(c *cluster.Cluster, s *secrets.Bundle) (*Renderer, error) {
	r, problems := newRenderer(c, s)
	if problems.HasErrors() {
		return nil, r.redact(problems)
	}
	return r, nil
}

func newRenderer(c *cluster.Cluster, s *secrets.Bundle) (*Renderer, diag.List) {
	r := &Renderer{
		cluster: c,
		secrets: s,
		patches: make(map[*cluster.Patch]*patch, len(c.Patches)),
		nodes:   make(map[string]*recipe, len(c.Nodes)),
	}
	var problems diag.List
	for _, source := range c.Patches {
		p, found := parsePatch(source)
		r.patches[source] = p
		problems.Add(found...)
	}

	stems := map[string]*stem{}
	for i := range c.Nodes {
		n := &c.Nodes[i]
		shared := slices.IndexFunc(n.Patches, func(p *cluster.Patch) bool { return n.Field.Contains(p.Field) })
		if shared < 0 {
			shared = len(n.Patches)
		}
		key := stemKey(n, shared)
		if stems[key] == nil {
			stems[key] = &stem{build: sync.OnceValues(func() (built, diag.List) { return r.build(n, n.Patches[:shared]) })}
		}
		stems[key].users++
		r.nodes[n.Name] = &recipe{Node: n, stem: stems[key], shared: shared}
	}
	return r, problems
}

// stemKey is equal for nodes whose base and first patches are the same. Within
// a pool, the number of patches before a node's own says which they are.
func stemKey(n *cluster.Node, shared int) string {
	settings, err := json.Marshal(n.Settings)
	if err != nil {
		return string(n.Field)
	}
	return fmt.Sprint(n.Field.Parent(), " ", shared, n.Container, installer(n), string(settings))
}

// Node renders the named node with the given versions.
func (r *Renderer) Node(name string, v Versions) (Config, error) {
	n, ok := r.nodes[name]
	if !ok {
		return Config{}, fmt.Errorf("render %s: no such node", name)
	}
	b, problems := r.patched(n)
	if problems != nil {
		return Config{}, r.redact(forNode(problems, name))
	}
	cfg, findings := r.complete(n.Node, b, v)
	if slices.ContainsFunc(findings, finding.isError) {
		return Config{}, r.redact(forNode(r.blame(n.Node, findings, nil), name))
	}

	data, err := cfg.EncodeBytes(encoder.WithComments(encoder.CommentsDisabled))
	if err != nil {
		return Config{}, r.redact(forNode(diag.List{diag.Errorf(n.Field, "encode the config: %s", describe(err))}, name))
	}
	return Config{
		Bytes:     data,
		Installer: installerFor(n.Node, installImage(b.patched.RawV1Alpha1()), v),
		VIPs:      vips(cfg),
		CNI:       cfg.Cluster().Network().CNI().Name(),
	}, nil
}

// patched returns a node's config after its last patch.
func (r *Renderer) patched(n *recipe) (built, diag.List) {
	if n.stem.users == 1 {
		// Keeping a stem that nobody shares would only cost memory.
		return r.build(n.Node, n.Patches)
	}
	b, problems := n.stem.build()
	if problems != nil {
		return built{}, problems
	}
	return r.apply(b, n.Patches[n.shared:])
}

func (r *Renderer) build(n *cluster.Node, patches []*cluster.Patch) (built, diag.List) {
	base, err := r.base(n)
	if err != nil {
		return built{}, diag.List{diag.Errorf(n.Field, "generate the base config: %s", describe(err))}
	}
	return r.apply(built{base: base, patched: base}, patches)
}

func (r *Renderer) apply(b built, patches []*cluster.Patch) (built, diag.List) {
	for _, source := range patches {
		var problems diag.List
		if b.patched, problems = r.patches[source].apply(b.patched); problems != nil {
			return built{}, problems
		}
	}
	return b, nil
}

// complete adds what is the node's alone, and finds what is wrong with the
// result. The config is nil if it could not be completed.
func (r *Renderer) complete(n *cluster.Node, b built, v Versions) (cfg config.Provider, findings []finding) {
	err := safely(func() (err error) {
		if findings = r.guard(n, b); !hasBothSections(b.patched) {
			return nil
		}
		if cfg, err = r.finish(n, b.patched, v); err != nil {
			return err
		}
		findings = append(findings, r.validate(n, cfg)...)
		return nil
	})
	if err != nil {
		return nil, append(findings, finding{severity: diag.Error, message: describe(err), fix: fixInvalid})
	}
	return cfg, findings
}

func forNode(problems diag.List, name string) diag.List {
	out := slices.Clone(problems)
	for i := range out {
		out[i].Nodes = []string{name}
	}
	return out
}
