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
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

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
	// Hidden holds the text in it that came from secret values and encrypted patches.
	Hidden []string `json:"-"`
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
	cluster     *cluster.Cluster
	clusterData *clusterData
	contract    version.Release
	secrets     *secrets.Bundle

	generated map[flavour]func() (*draft, error)
	sources   map[*cluster.Patch]*source
	recipes   []*recipe
	byName    map[string]*recipe
	encoder   encoder
}

// recipe is how to build one node's config.
type recipe struct {
	*cluster.Node
	stem *stem
	// shared is how many of the node's patches the stem has applied.
	shared int
	// checked is the config at the spec's versions, if Check has made it.
	checked *result
}

// result is a Config whose bytes are still in the pieces that nodes share.
type result struct {
	Config
	chunks [][]byte
}

// stem is the part of a build that nodes with the same settings have in
// common: everything before the first template, or patch of a node's own.
type stem struct {
	users int
	build func() (*draft, diag.List)
}

// New returns a renderer for c, which must be free of errors. With nil secrets,
// configs hold fixed placeholders and are good only for review. An error is a
// diag.List of the patches that cannot be read.
func New(c *cluster.Cluster, s *secrets.Bundle) (*Renderer, error) {
	r, problems := newRenderer(c, s)
	if problems.HasErrors() {
		return nil, r.redact(nil, problems)
	}
	return r, nil
}

func newRenderer(c *cluster.Cluster, s *secrets.Bundle) (*Renderer, diag.List) {
	r := &Renderer{
		cluster: c, clusterData: newClusterData(c), secrets: s,
		generated: map[flavour]func() (*draft, error){},
		sources:   make(map[*cluster.Patch]*source, len(c.Patches)),
		byName:    make(map[string]*recipe, len(c.Nodes)),
	}
	r.contract, _ = version.TalosRelease(c.Contract)
	for _, f := range []flavour{{cluster.ControlPlane, false}, {cluster.ControlPlane, true}, {cluster.Worker, false}, {cluster.Worker, true}} {
		r.generated[f] = sync.OnceValues(func() (*draft, error) { return r.generate(f) })
	}

	sources := make([]*source, len(c.Patches))
	inParallel(len(sources), func(i int) { sources[i] = newSource(c.Patches[i]) })
	var problems diag.List
	for i, s := range sources {
		if r.sources[c.Patches[i]] = s; s.fixed != nil {
			problems.Add(s.fixed.problems...)
		}
	}

	stems := map[string]*stem{}
	for _, nodes := range [][]cluster.Node{c.Samples, c.Nodes} {
		for i := range nodes {
			recipe := r.newRecipe(&nodes[i], stems)
			r.recipes, r.byName[recipe.Name] = append(r.recipes, recipe), recipe
		}
	}
	return r, problems
}

func (r *Renderer) newRecipe(n *cluster.Node, stems map[string]*stem) *recipe {
	shared := slices.IndexFunc(n.Patches, func(p *cluster.Patch) bool { return p.Template || n.Field.Contains(p.Field) })
	if shared < 0 {
		shared = len(n.Patches)
	}
	key := stemKey(n, shared)
	if stems[key] == nil {
		stems[key] = &stem{build: sync.OnceValues(func() (*draft, diag.List) { return r.build(n, n.Patches[:shared]) })}
	}
	stems[key].users++
	return &recipe{Node: n, stem: stems[key], shared: shared}
}

// stemKey is equal for nodes whose base, shorthand and first patches are the same.
func stemKey(n *cluster.Node, shared int) string {
	settings, err := json.Marshal(n.Settings)
	if err != nil {
		return string(n.Field)
	}
	return fmt.Sprintln(n.Role, n.Container, installer(n), fieldsOf(n.Patches[:shared]), string(settings))
}

func fieldsOf(patches []*cluster.Patch) string {
	var fields strings.Builder
	for _, p := range patches {
		fields.WriteString(string(p.Field))
	}
	return fields.String()
}

// Node renders the named node with the given versions.
func (r *Renderer) Node(name string, v Versions) (Config, error) {
	n, ok := r.byName[name]
	if !ok {
		return Config{}, fmt.Errorf("render %s: no such node", name)
	}
	made := n.checked
	if made == nil || v != (Versions{}) && v != Declared(r.cluster, *n.Node) {
		d, problems := r.patched(n)
		if problems == nil {
			made, problems = r.conclude(n.Node, d, v, nil, nil)
		}
		if made == nil {
			return Config{}, r.redact(n.Node, problems)
		}
	}
	config := made.Config
	config.Bytes = bytes.Join(made.chunks, nil)
	return config, nil
}

// conclude completes and encodes a patched draft. It adds to the findings so
// far, and returns no result if one is an error. With known, it also traces
// the warnings.
func (r *Renderer) conclude(n *cluster.Node, d *draft, v Versions, findings []finding, known *sync.Map) (*result, diag.List) {
	patchedInstaller := installImage(d.main())
	findings = append(r.complete(n, d, v), findings...)
	if slices.ContainsFunc(findings, finding.isError) {
		return nil, r.blame(n, findings, known)
	}
	chunks, err := r.encoder.encode(d)
	if err != nil {
		return nil, diag.List{diag.Errorf(n.Field, "encode the config: %s", describe(err))}
	}
	made := &result{chunks: chunks, Config: Config{
		Hidden: r.hidden(d), Installer: installerFor(n, patchedInstaller, v), VIPs: d.vips(), CNI: d.main().ClusterConfig.CNI().Name(),
	}}
	if known == nil {
		return made, nil
	}
	return made, r.blame(n, findings, known)
}

func (r *Renderer) hidden(d *draft) []string {
	return append(slices.Clip(r.cluster.Hidden), d.hidden...)
}

// patched returns a node's own copy of its config after the last patch.
func (r *Renderer) patched(n *recipe) (*draft, diag.List) {
	if n.stem.users == 1 {
		// Keeping a stem that nobody shares would only cost memory.
		return r.build(n.Node, n.Patches)
	}
	d, problems := n.stem.build()
	if problems != nil {
		return nil, problems
	}
	d = d.clone()
	return d, r.apply(n.Node, d, n.Patches[n.shared:])
}

func (r *Renderer) build(n *cluster.Node, patches []*cluster.Patch) (*draft, diag.List) {
	d, err := r.base(n)
	for _, p := range r.shorthand(n) {
		if err == nil {
			err = p.mergeInto(d)
		}
	}
	if err != nil {
		return nil, diag.List{diag.Errorf(n.Field, "generate the base config: %s", describe(err))}
	}
	return d, r.apply(n, d, patches)
}

func (r *Renderer) apply(n *cluster.Node, d *draft, patches []*cluster.Patch) diag.List {
	for _, declared := range patches {
		p := r.patchFor(n, declared)
		if p.problems.HasErrors() {
			return p.problems
		}
		if problems := p.apply(d); problems != nil {
			return problems
		}
	}
	return nil
}

// complete adds what is the node's alone, and finds what is wrong with the result.
func (r *Renderer) complete(n *cluster.Node, d *draft, v Versions) (findings []finding) {
	err := safely(func() error {
		if findings = r.guard(n, d); !d.hasBothSections() {
			return nil
		}
		r.finish(n, d, v)
		cfg, err := d.provider()
		if err == nil {
			findings = append(findings, r.validate(n, d, cfg)...)
		}
		return err
	})
	if err != nil {
		return append(findings, finding{severity: diag.Error, message: describe(err), fix: fixInvalid})
	}
	return findings
}
