package render

import (
	"errors"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// patch is a parsed patch, which any number of nodes can apply at once.
type patch struct {
	*cluster.Patch
	// roots are its YAML documents, kept for finding lines.
	roots []*yaml.Node
	// change returns a changed copy. It is nil if the patch cannot be read.
	change func(config.Provider) (config.Provider, diag.List)
}

func parsePatch(source *cluster.Patch) (*patch, diag.List) {
	p := &patch{Patch: source}
	text := yamldoc.Normalize([]byte(source.Text))

	var problems diag.List
	if p.roots, problems = yamldoc.Parse(text); problems == nil {
		problems = p.checkShape()
	}
	switch {
	case problems != nil:
	case len(p.roots) == 0:
		p.change = func(cfg config.Provider) (config.Provider, diag.List) { return cfg, nil }
		problems.Add(diag.Warnf("", "the patch is empty").WithFix("Fill it in, or remove it."))
	case p.roots[0].Kind == yaml.SequenceNode:
		problems = p.parseOperations()
	default:
		problems = p.parseMerge(text)
	}
	for i := range problems {
		problems[i].Field = source.Field
	}
	return p, problems
}

func (p *patch) problem(line int, fix, format string, args ...any) diag.List {
	d := diag.Errorf(p.Field, format, args...).WithFix("%s", fix)
	d.TextLine = line
	return diag.List{d}
}

// checkShape refuses what machinery would misread or crash on.
func (p *patch) checkShape() diag.List {
	for _, root := range p.roots {
		if root.Kind != yaml.MappingNode && (root.Kind != yaml.SequenceNode || len(p.roots) > 1) {
			return p.problem(root.Line, "Write machine config documents, or a single list of JSON patch operations. To name a file, use file.",
				"not a Talos patch")
		}
		for n := range yamldoc.All(root) {
			if i := slices.IndexFunc(n.Content, yamldoc.IsNull); i >= 0 && n.Kind == yaml.SequenceNode {
				return p.problem(n.Content[i].Line, "Fill it in, or remove it.", "a list item is empty")
			}
			if key, _ := yamldoc.Lookup(n, "$$patch"); key != nil {
				return p.problem(key.Line, "Write $patch. Patches are used as they are, so $ needs no escape.", "$$patch means nothing to Talos")
			}
		}
	}
	return nil
}

func (p *patch) parseMerge(text []byte) diag.List {
	var docs config.Provider
	err := safely(func() (err error) {
		docs, err = configloader.NewFromBytes(text, configloader.WithAllowPatchDelete())
		return err
	})
	if err != nil {
		return p.explain(err)
	}
	merge := configpatcher.NewStrategicMergePatch(docs)
	p.change = func(cfg config.Provider) (config.Provider, diag.List) { return p.merge(cfg, merge) }
	return nil
}

func (p *patch) merge(cfg config.Provider, merge configpatcher.StrategicMergePatch) (config.Provider, diag.List) {
	const fixDelete = "Remove the deletion, or move it to the nodes that have what it deletes."
	out, err := configpatcher.StrategicMerge(withOwnEndpoint(cfg), merge)
	switch {
	case errors.Is(err, configloader.ErrLookupFailed):
		path := deletedPath(err)
		return nil, p.problem(p.lineOf(path, ""), fixDelete, "the patch deletes %s, which is not there", path)
	case err != nil:
		return nil, p.problem(p.lineOf("", describe(err)), fixInvalid, "the patch does not merge: %s", describe(err))
	}

	// When the document to delete from is absent, machinery appends the deletion
	// itself, which encodes as "{}" and makes the config unreadable.
	for _, doc := range out.Documents() {
		if _, stray := doc.(configloader.Selector); stray {
			return nil, p.problem(p.lineOf("", documentName(doc)), fixDelete,
				"the patch deletes from document %s, which is not there", documentName(doc))
		}
	}
	return out, nil
}

// withOwnEndpoint returns a copy of cfg that is safe to merge into. Machinery's
// clones share the endpoint's URL, so a patch for one node would reach others.
func withOwnEndpoint(cfg config.Provider) config.Provider {
	clone := cfg.Clone()
	if e := endpointOf(clone); e != nil && e.URL != nil {
		e.URL = new(*e.URL)
	}
	return clone
}

// apply returns a patched copy of cfg, or else what is wrong.
func (p *patch) apply(cfg config.Provider) (out config.Provider, problems diag.List) {
	err := safely(func() error {
		out, problems = p.change(cfg)
		return nil
	})
	switch {
	case err != nil:
		return nil, p.problem(p.lineOf("", ""), fixInvalid, "%s", describe(err))
	case problems == nil && diag.Path("spec.workers").Contains(p.Field) && !sameEndpoint(cfg, out):
		// Workers trust whatever the endpoint leads to with their join tokens.
		const path = "cluster.controlPlane.endpoint"
		return nil, p.problem(p.lineOf(path, ""), "Leave it out of the patch, and set spec.clusterEndpoint.", "a pool's patch may not change %s", path)
	}
	return out, problems
}

func endpointOf(cfg config.Provider) *talos.Endpoint {
	return deref(deref(deref(cfg.RawV1Alpha1()).ClusterConfig).ControlPlane).Endpoint
}

func sameEndpoint(a, b config.Provider) bool {
	return deref(deref(endpointOf(a)).URL) == deref(deref(endpointOf(b)).URL)
}

// safely turns a panic into an error. Machinery panics on some malformed input,
// such as a null where it expects a value.
func safely(f func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("a value is missing or has a shape that Talos cannot read")
		}
	}()
	return f()
}
