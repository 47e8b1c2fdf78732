package render

import (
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
