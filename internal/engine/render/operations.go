package render

import (
	"strings"

	jsonpatch "github.com/evanphx/json-patch"
	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// parseOperations reads a JSON 6902 patch, written as JSON or as YAML.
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

	text, err := textOf(p.roots[0])
	var loaded configpatcher.Patch
	if err == nil {
		loaded, err = configpatcher.LoadPatch(text)
	}
	operations, ok := loaded.(jsonpatch.Patch)
	if err != nil || !ok {
		return p.problem(p.roots[0].Line, "Quote keys that look like numbers, and write each key once.", "the operations cannot be written as JSON")
	}
	p.edits = []edit{func(d *draft) diag.List { return p.operate(d, operations) }}
	return nil
}

func (p *patch) target() documentID {
	if p.Target.Kind == "" {
		return mainID
	}
	return documentID{p.Target.Kind, p.Target.Name}
}

// operate applies JSON patch operations to one document, and leaves the others
// alone. Talos itself refuses them on a config of several documents.
func (p *patch) operate(d *draft, operations jsonpatch.Patch) diag.List {
	id := p.target()
	i := d.find(id)
	if i < 0 {
		return p.problem(p.roots[0].Line, "Check the target's kind and name, and that an earlier patch adds it.", "the config has no document %s", id)
	}
	before, err := yamldoc.Marshal(d.all[i])
	if err != nil {
		return p.problem(0, fixInvalid, "encode the config: %s", describe(err))
	}
	after, err := configpatcher.JSON6902(before, operations)
	if err != nil {
		const fixPath = "Check the path. It starts at the v1alpha1 document, unless the patch has a target, and control planes have sections that workers lack."
		op := p.firstFailing(before, operations, func([]byte) bool { return true })
		return p.problem(op.Line, fixPath, "cannot %s %s", yamldoc.Text(op, "op"), yamldoc.Text(op, "path"))
	}

	patched, err := readBack(after, id)
	if patched == nil {
		op := p.firstFailing(before, operations, func(text []byte) bool {
			doc, _ := readBack(text, id)
			return doc != nil
		})
		return p.explainResult(op, after, err)
	}
	if written, _ := yamldoc.Parse(after); len(written) > 0 {
		d.hidden = append(d.hidden, p.respelt(written[0], patched)...)
	}
	d.all[i] = patched
	return nil
}

// readBack returns nil unless some text is still the document that it was.
func readBack(text []byte, id documentID) (documents.Document, error) {
	roots, _ := yamldoc.Parse(text)
	if len(roots) != 1 || idOfRoot(roots[0]) != id {
		return nil, nil //nolint:nilnil // there is nothing more to say about it
	}
	return documentOf(roots[0])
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
