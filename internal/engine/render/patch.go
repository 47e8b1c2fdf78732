package render

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// patch is a parsed patch, which any number of nodes can apply at once.
type patch struct {
	*cluster.Patch
	// roots are its YAML documents, without aliases, kept for finding lines.
	roots []*yaml.Node
	edits []edit
	// problems are those of reading it. With an error among them it has no edits.
	problems diag.List
	// hidden holds what a template has made of secret values.
	hidden []string
	// standIns is set if it holds a stand-in for a value that was not read, and
	// unread if it cannot be applied for that reason, or was not decrypted.
	standIns, unread bool
}

// edit is one part of a patch. After a problem the draft is of no further use.
type edit func(*draft) diag.List

func parsePatch(source *cluster.Patch) *patch {
	p := &patch{Patch: source}
	if source.Sealed {
		p.leaveOut("the patch is encrypted")
		return p
	}
	p.read(yamldoc.Parse([]byte(source.Text)))
	return p
}

func (p *patch) leaveOut(why string) {
	p.unread, p.edits = true, nil
	p.problems = diag.List{diag.Warnf(p.Field, "%s, so it is left out and not checked", why).WithFix("To check it, run with the keys.")}
}

// read takes in the patch's documents, or the problems of parsing them.
func (p *patch) read(roots []*yaml.Node, problems diag.List) {
	for _, root := range roots {
		p.roots = append(p.roots, yamldoc.Expand(root))
	}
	if problems == nil {
		problems = p.checkShape()
	}
	switch {
	case problems != nil:
	case len(p.roots) == 0:
		// A template may well have nothing to say about some nodes.
		if !p.Template {
			problems.Add(diag.Warnf("", "the patch is empty").WithFix("Fill it in, or remove it."))
		}
	case p.roots[0].Kind == yaml.SequenceNode:
		problems = p.parseOperations()
	default:
		problems = p.parseMerge()
	}
	if p.unread && !problems.HasErrors() {
		p.leaveOut("Talos cannot read the stand-in for a secret value in the patch")
		return
	}
	for i := range problems {
		problems[i].Field = p.Field
	}
	p.problems = problems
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
		if root.Kind == yaml.MappingNode && p.Target.Kind != "" {
			return p.problem(root.Line, "Remove target. Each document of a merge patch names its own kind.", "only JSON patch operations have a target")
		}
		if yamldoc.Text(root, "apiVersion") != "" && yamldoc.Text(root, "kind") == "" {
			return p.problem(root.Line, "Add its kind, such as kind: UserVolumeConfig.", "the document has an apiVersion but no kind")
		}
		for n := range yamldoc.All(root) {
			if problems := p.checkNode(n); problems != nil {
				return problems
			}
		}
	}
	return nil
}

func (p *patch) checkNode(n *yaml.Node) diag.List {
	if i := slices.IndexFunc(n.Content, yamldoc.IsNull); i >= 0 && n.Kind == yaml.SequenceNode {
		return p.problem(n.Content[i].Line, "Fill it in, or remove it.", "a list item is empty")
	}
	for key, value := range yamldoc.Pairs(n) {
		switch {
		case key.Kind != yaml.ScalarNode && !p.Template:
			return p.problem(key.Line, "If this is a template, set template: true on the patch. Otherwise quote the value.", "a value starts with {{, or a key is not text")
		case key.Value == "$$patch":
			return p.problem(key.Line, "Write $patch. Patches are used as they are, so $ needs no escape.", "$$patch means nothing to Talos")
		case key.Value == directive && value.Value != "delete" && value.Value != "replace":
			return p.problem(key.Line, "Write $patch: delete or $patch: replace.", "unknown $patch directive")
		}
	}
	return nil
}

// apply changes a draft, or says what is wrong.
func (p *patch) apply(d *draft) (problems diag.List) {
	d.gaps, d.hidden = d.gaps || p.unread, append(d.hidden, p.hidden...)
	endpoint := deref(deref(endpointOf(d.main())).URL)

	err := safely(func() error {
		for _, edit := range p.edits {
			if problems = edit(d); problems == nil {
				continue
			}
			// It may have failed only for want of what could not be read.
			if !d.gaps && !p.standIns {
				return nil
			}
			d.gaps, problems = true, nil
		}
		if len(d.all) < 3 {
			return nil
		}
		// Documents of different kinds can lay claim to one name.
		_, err := d.provider()
		return err
	})
	var whose string
	if diag.Path("spec.workers").Contains(p.Field) {
		whose = "pool"
	} else if cluster.HardeningName(p.Field) != "" {
		whose = "hardening profile"
	}
	switch {
	case err != nil:
		return p.problem(p.lineOf("", describe(err)), fixInvalid, "the patch does not merge: %s", describe(err))
	case problems == nil && whose != "" && endpoint != deref(deref(endpointOf(d.main())).URL):
		// Workers trust whatever the endpoint leads to with their join tokens.
		const path = "cluster.controlPlane.endpoint"
		return p.problem(p.lineOf(path, ""), "Leave it out of the patch, and set spec.clusterEndpoint.", "a %s's patch may not change %s", whose, path)
	}
	return problems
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
