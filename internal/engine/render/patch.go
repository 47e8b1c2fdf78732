package render

import (
	"errors"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch"
	"github.com/siderolabs/talos/pkg/machinery/config"
	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"github.com/siderolabs/talos/pkg/machinery/config/container"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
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
	out, err := configpatcher.StrategicMerge(cfg, merge)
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

func (p *patch) parseOperations() diag.List {
	const fix = "Give each operation an op (add, remove, replace, move, copy or test), a path that starts with /, and its value or from."
	var problems diag.List
	for _, op := range p.roots[0].Content {
		needs, known := map[string]string{
			"add": "value", "replace": "value", "test": "value", "move": "from", "copy": "from", "remove": "path",
		}[yamldoc.Text(op, "op")]
		if operand, _ := yamldoc.Lookup(op, needs); !known || operand == nil || !strings.HasPrefix(yamldoc.Text(op, "path"), "/") {
			problems.Add(p.problem(op.Line, fix, "not a JSON patch operation")...)
		}
	}
	if problems != nil {
		return problems
	}

	text, err := yaml.Marshal(p.roots[0])
	var loaded configpatcher.Patch
	if err == nil {
		loaded, err = configpatcher.LoadPatch(text)
	}
	operations, ok := loaded.(jsonpatch.Patch)
	if err != nil || !ok {
		return p.problem(p.roots[0].Line, "Quote keys that look like numbers, and write each key once.", "the operations cannot be written as JSON")
	}
	p.change = func(cfg config.Provider) (config.Provider, diag.List) { return p.operate(cfg, operations) }
	return nil
}

// operate applies JSON patch operations to the v1alpha1 document, and leaves
// the others alone. Talos itself refuses them on a config of several documents.
func (p *patch) operate(cfg config.Provider, operations jsonpatch.Patch) (config.Provider, diag.List) {
	const fixPath = "Check the path. It starts at the v1alpha1 document, and control planes have sections that workers lack."
	before, err := encoder.NewEncoder(cfg.RawV1Alpha1(), encoder.WithComments(encoder.CommentsDisabled)).Encode()
	if err != nil {
		return nil, p.problem(0, fixInvalid, "encode the config: %s", describe(err))
	}
	after, err := configpatcher.JSON6902(before, operations)
	if err != nil {
		op := p.firstFailing(before, operations, func([]byte) bool { return true })
		return nil, p.problem(op.Line, fixPath, "cannot %s %s", yamldoc.Text(op, "op"), yamldoc.Text(op, "path"))
	}

	patched, err := configloader.NewFromBytes(after)
	if err != nil || patched.RawV1Alpha1() == nil {
		op := p.firstFailing(before, operations, func(text []byte) bool {
			_, err := configloader.NewFromBytes(text)
			return err == nil
		})
		return nil, p.explainResult(op, after, err)
	}
	out, err := container.New(append([]documents.Document{patched.RawV1Alpha1()}, cfg.Documents()[1:]...)...)
	if err != nil {
		return nil, p.problem(0, fixInvalid, "%s", describe(err))
	}
	return out, nil
}

// firstFailing returns the first operation that does not apply, or whose result
// is not acceptable.
func (p *patch) firstFailing(text []byte, operations jsonpatch.Patch, acceptable func([]byte) bool) *yaml.Node {
	nodes := p.roots[0].Content
	for i := range operations {
		var err error
		if text, err = configpatcher.JSON6902(text, operations[i:i+1]); err != nil || !acceptable(text) {
			return nodes[i]
		}
	}
	return p.roots[0]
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
	case problems == nil && diag.Path("spec.workers").Contains(p.Field) && endpoint(out) != endpoint(cfg):
		// Workers trust whatever the endpoint leads to with their join tokens.
		const path = "cluster.controlPlane.endpoint"
		return nil, p.problem(p.lineOf(path, ""), "Leave it out of the patch, and set spec.clusterEndpoint.", "a pool's patch may not change %s", path)
	}
	return out, problems
}

func endpoint(cfg config.Provider) string {
	section := deref(deref(cfg.RawV1Alpha1()).ClusterConfig)
	if u := deref(deref(section.ControlPlane).Endpoint).URL; u != nil {
		return u.String()
	}
	return ""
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
