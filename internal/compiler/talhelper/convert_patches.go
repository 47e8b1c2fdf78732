package talhelper

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// longestInline is how many lines a patch that the importer makes may have
// before it gets a file.
const longestInline = 30

// fieldPatch adds a patch that puts a setting at a path of the config.
func (c *converter) fieldPatch(name, path string, from *yaml.Node) {
	if isSet(from) {
		c.generatedPatch(name, from, nest(path, from))
	}
}

func (c *converter) generatedPatch(name string, from *yaml.Node, docs ...*yaml.Node) *item {
	marked := c.markedTree(list(docs...))
	shared := name == networkGroup && c.generalize(marked)
	b := &body{text: encode(marked.Content...), name: name + ".yaml"}
	b.ownFile = strings.Count(b.text, "\n") > longestInline
	if name != networkGroup && !b.ownFile && get(docs[0], "kind") == nil {
		b.fields = marked.Content[0]
	}
	it := c.addPatch(b, from, footprint(encode(docs...)))
	if shared {
		it.form = particularsForm
	}
	return it
}

func (c *converter) addPatch(b *body, from *yaml.Node, touches []string) *item {
	it := &item{key: fmt.Sprintf("%p %s", b.source, b.text), at: c.at(from), origin: c.origin(from), body: b, touches: touches, lines: 2}
	if !b.ownFile && b.source == nil {
		it.lines = 1 + strings.Count(b.text, "\n")
	}
	it.hint, _, _ = strings.Cut(filepath.Base(b.name), ".")
	c.patches = append(c.patches, it)
	return it
}

// embedded adds a list whose items can hold the content of files. A file that
// is embedded as it is stays the source of that content.
func (c *converter) embedded(name, path string, entries *yaml.Node) {
	if !isSet(entries) {
		return
	}
	linked := each(entries, func(entry *yaml.Node) *yaml.Node {
		out := &yaml.Node{Kind: yaml.MappingNode}
		for _, field := range entry.Content {
			if f := c.contents[field]; f != nil && !f.encrypted && c.marked(field) == f.text && c.uses(filesForm) {
				field = text(f.text)
				c.markedText[field] = c.mark(action{variable: c.fileVariable(f, f.text)})
			}
			out.Content = append(out.Content, field)
		}
		return out
	})
	c.generatedPatch(name, entries, nest(path, linked))
}

var notIdentifier = regexp.MustCompile(`\W+`)

// fileVariable returns the variable that stands for a file's whole content.
func (im *importer) fileVariable(f *file, content string) *variable {
	key := variable{value: content, file: f, secret: true}
	if im.fileVariables[key] == nil {
		v := key
		v.name = numbered("file_"+notIdentifier.ReplaceAllString(im.withoutHidden(filepath.Base(f.path)), "_"), func(name string) bool {
			for _, other := range im.fileVariables {
				if other.name == name {
					return true
				}
			}
			return false
		})
		im.fileVariables[key] = &v
	}
	return im.fileVariables[key]
}

// withoutHidden takes secrets out of text that becomes a name.
func (im *importer) withoutHidden(name string) string {
	for _, a := range im.actions {
		if v := a.variable; v != nil && v.secret && v.uses > 0 && holds(name, v.value) {
			return "secret"
		}
	}
	return name
}

// templateValue converts a label or annotation that is a template.
func (c *converter) templateValue(from *yaml.Node) *yaml.Node {
	out := text("")
	c.markedText[out], _ = c.template(c.marked(from), labelStage, c.textStart(from), func(s string) string { return s })
	return out
}

// template translates a template, or else gives its result for this node.
func (c *converter) template(source string, s stage, at position, literal func(string) string) (marked string, translated bool) {
	marked, err := c.translate(source, literal)
	if err == nil && c.uses(templatesForm) {
		return marked, true
	}
	if err == nil {
		err = errNotTheSame
	}
	return c.freeze(source, c.node, s, at, err), false
}

func (c *converter) userPatch(p *patch) {
	b := c.bodies[p]
	if b == nil {
		if b = c.userBody(p); !p.isTemplate() {
			c.bodies[p] = b
		}
	}
	if b.source == nil && strings.TrimSpace(b.text) == "" {
		return
	}
	source := c.node.applied[p]
	if c.footprints[source] == nil {
		c.footprints[source] = footprint(source)
	}
	c.addPatch(b, p.entry, c.footprints[source])
}

func (c *converter) userBody(p *patch) *body {
	b := &body{source: p.file, text: cmp.Or(c.markedText[p.entry], p.entry.Value), name: "shared.yaml"}
	if p.file != nil {
		b.text, b.name, b.ownFile = p.file.text, c.withoutHidden(filepath.Base(p.file.path)), true
	}
	literal := func(s string) string { return s }
	if p.expands() {
		literal = c.markLines
	}

	translated := false
	if p.isTemplate() {
		b.text, translated = c.template(b.text, p.stage, p.start, literal)
	}
	if p.expands() && !translated {
		b.text = c.markFile(b.text, p.start)
	}
	b.text = c.settle(c.followVersions(b.text))

	switch roots, problems := yamldoc.Parse([]byte(b.text)); {
	case problems == nil && len(roots) == 0:
		return &body{}
	case p.file != nil && b.text == p.file.text && !marker.MatchString(c.reveal(c.marked(p.entry))):
		b.text = ""
	case !strings.HasSuffix(b.text, "\n") && sameYAML(b.text, b.text+"\n"):
		b.text += "\n"
	}
	return b
}
