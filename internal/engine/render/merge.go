package render

import (
	"errors"
	"slices"
	"strings"

	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// directive is the key under which a merge patch says delete or replace.
const directive = "$patch"

const fixDelete = "Remove the deletion, or move it to the nodes that have what it deletes."

func idOfRoot(root *yaml.Node) documentID {
	if kind := yamldoc.Text(root, "kind"); kind != "" {
		return documentID{kind, yamldoc.Text(root, "name")}
	}
	return mainID
}

// parseMerge reads a strategic merge patch, document by document.
func (p *patch) parseMerge() (problems diag.List) {
	var seen []documentID
	for _, written := range p.roots {
		id, root := idOfRoot(written), yamldoc.Expand(written)
		if yamldoc.Text(root, directive) != "delete" && len(root.Content) > 0 {
			if slices.Contains(seen, id) {
				problems.Add(p.problem(root.Line, "Join the two, or make them two patches.", "the patch has document %s twice", id)...)
			}
			seen = append(seen, id)
		}

		if trails := takeReplacements(root, nil); id == mainID && slices.ContainsFunc(trails, func(t trail) bool { return len(t) < 2 }) {
			problems.Add(p.problem(root.Line, "Replace single fields instead.", "a patch cannot replace the machine or cluster section")...)
		} else if len(trails) > 0 {
			p.edits = append(p.edits, func(d *draft) diag.List { return p.clear(d, id, trails, root.Line) })
		}

		switch {
		case len(root.Content) == 0:
		case id != mainID && !machineryKnows(id.kind):
			problems.Add(p.parseNewer(root)...)
		default:
			problems.Add(p.parseDocument(root)...)
		}
	}
	return problems
}

func (p *patch) parseDocument(root *yaml.Node) diag.List {
	text, err := textOf(root)
	var docs []documents.Document
	if err == nil {
		docs, err = loadDocuments(text, configloader.WithAllowPatchDelete())
	}
	if err != nil {
		return p.explain(root, text, err)
	}
	for _, doc := range docs {
		p.hidden = append(p.hidden, p.respelt(root, doc)...)
		p.edits = append(p.edits, func(d *draft) diag.List { return p.mergeDocument(d, doc) })
	}
	return nil
}

func loadDocuments(text []byte, options ...configloader.Opt) (docs []documents.Document, err error) {
	err = safely(func() error {
		cfg, err := configloader.NewFromBytes(text, options...)
		if err == nil {
			docs = cfg.Documents()
		}
		return err
	})
	return docs, err
}

// textOf writes a tree with each key on a line of its own, and no value on more than one.
func textOf(root *yaml.Node) ([]byte, error) {
	root = yamldoc.Expand(root)
	for n := range yamldoc.All(root) {
		if n.Style &^= yaml.FlowStyle; n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(n.Value, "\n") {
			n.Style = n.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
		}
	}
	return yaml.Marshal(root)
}

func (p *patch) mergeDocument(d *draft, doc documents.Document) diag.List {
	deletion, deletes := doc.(configloader.Selector)
	if !deletes {
		if err := d.merge(cloneDocument(doc)); err != nil {
			return p.problem(p.lineOf("", describe(err)), fixInvalid, "the patch does not merge: %s", describe(err))
		}
		return nil
	}

	i := d.find(idOf(doc))
	if i < 0 {
		return p.absent(idOf(doc))
	}
	switch err := deletion.ApplyTo(d.all[i]); {
	case errors.Is(err, configloader.ErrZeroedDocument) && i > 0:
		d.all = slices.Delete(d.all, i, i+1)
	case errors.Is(err, configloader.ErrLookupFailed):
		path := deletedPath(err)
		return p.problem(p.lineOf(path, ""), fixDelete, "the patch deletes %s, which is not there", path)
	case err != nil:
		return p.problem(p.lineOf("", describe(err)), fixInvalid, "the patch does not merge: %s", describe(err))
	}
	return nil
}

func (p *patch) absent(id documentID) diag.List {
	return p.problem(p.lineOf("", id.String()), fixDelete, "the patch deletes from document %s, which is not there", id)
}
