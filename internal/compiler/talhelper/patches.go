package talhelper

import (
	"cmp"
	"slices"
	"strings"

	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/yamldoc"
)

// stage is a step of talhelper's work. All the templates of one see the config
// as it was when the stage began.
type stage int

const (
	labelStage stage = iota
	nodeStage
	globalStage
	manifestStage
	stages
)

// patch is an item of patches or of extraManifests.
type patch struct {
	entry *yaml.Node
	stage stage
	// file is nil for a patch that is written in talconfig.yaml.
	file *file
	// start is where its text begins.
	start position
}

// expands reports whether talhelper fills in the patch's variables on reading
// it. An inline patch had that done with the rest of talconfig.yaml.
func (p *patch) expands() bool { return p.file != nil && p.stage != manifestStage }

func (p *patch) source() string {
	if p.file != nil {
		return p.file.text
	}
	return p.entry.Value
}

func (p *patch) isTemplate() bool { return strings.Contains(p.source(), "{{") }

// textStart returns where the text of a scalar begins.
func (im *importer) textStart(n *yaml.Node) position {
	at := im.at(n)
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		at.line++
	}
	return at
}

func (im *importer) readPatches(entries *yaml.Node, s stage) []*patch {
	var patches []*patch
	for _, entry := range items(entries) {
		p, ok := im.patchAt[entry]
		if !ok {
			p = im.readPatch(entry, s)
			im.patchAt[entry] = p
		}
		if p != nil {
			patches = append(patches, p)
		}
	}
	return patches
}

func (im *importer) readPatch(entry *yaml.Node, s stage) *patch {
	p := &patch{entry: entry, stage: s, start: im.textStart(entry)}
	path, isFile := strings.CutPrefix(entry.Value, "@")
	// Talos takes a single word for the name of a file, which it reads as it is.
	if isFile || s == manifestStage || path != "" && !strings.ContainsAny(path, "\n [{") {
		_, known := im.files[im.beside(path)]
		if p.file = im.read(im.beside(path), im.at(entry)); p.file == nil {
			return nil
		}
		if p.start = p.file.start(); !known && p.expands() {
			im.count(im.markLines(p.file.text))
		}
	}
	if roots, problems := yamldoc.Parse([]byte(p.source())); problems == nil && len(roots) == 0 {
		im.Add(im.at(entry).warnf("the patch is empty, so it is left out"))
		return nil
	}
	if line := lineOf(p.source(), `<([^a-zA-Z/!?]|$)`); line > 0 {
		im.escaped.Add(p.start.down(line).warnf("talhelper 3.0 turns this < into &lt;, and its last release does not; the import keeps the <").
			WithFix(`See with "lemnos plan" which of the two the nodes have.`))
	}
	return p
}

// expand returns what a patch comes to for a config.
func (im *importer) expand(p *patch, data *talos.Config) (string, bool) {
	if done, ok := im.expanded[p]; ok {
		return done, true
	}
	result, ok := p.source(), true
	if p.isTemplate() {
		result, ok = im.execute(result, data, p.start)
	}
	if ok && p.expands() {
		result, _, ok = im.substitute(result, p.start)
	}
	if ok && !p.isTemplate() {
		im.expanded[p] = result
	}
	return result, ok
}

// markLines puts markers for the variables in text, and leaves all else as it
// was written. What cannot be expanded is a comment, or is reported elsewhere.
func (im *importer) markLines(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		marked, err := im.markVariables(line)
		if code, comment, found := strings.Cut(line, " #"); err != nil && found {
			marked, err = im.markVariables(code)
			marked += " #" + comment
		}
		if err != nil || isComment(line) {
			marked = line
		}
		b.WriteString(marked)
	}
	return b.String()
}

// markFile returns the text of a patch file with markers for its variables,
// with its comments if those can be told from its values.
func (im *importer) markFile(source string, at position) string {
	_, exact, _ := im.substitute(source, at)
	if sameYAML(source, exact) {
		return source
	}
	if kept := im.markLines(source); sameYAML(kept, exact) {
		return kept
	}
	return exact
}

func sameYAML(a, b string) bool {
	left, problems := yamldoc.Parse([]byte(a))
	right, others := yamldoc.Parse([]byte(b))
	return problems == nil && others == nil && slices.EqualFunc(left, right, yamldoc.Equal)
}

// readContents replaces each @file under key, in the items of a list, with the
// file's content.
func (im *importer) readContents(entries *yaml.Node, key string) {
	for _, entry := range items(entries) {
		verbatim := isSet(get(entry, "skipEnvsubst"))
		yamldoc.Remove(entry, "skipEnvsubst")
		content := get(entry, key)
		path, isFile := strings.CutPrefix(value(content), "@")
		if !isFile || im.contents[content] != nil {
			continue
		}
		f := im.read(im.beside(path), im.at(content))
		if f == nil {
			continue
		}

		plain := contentOf(f)
		marked := plain
		if !verbatim {
			plain, marked, _ = im.substitute(plain, f.start())
		}
		if f.encrypted {
			// The whole of it is the secret.
			marked = im.mark(action{variable: im.fileVariable(f, plain)})
		}
		im.count(marked)
		im.contents[content] = f
		content.Value, im.markedText[content] = plain, marked
	}
}

// contentOf returns the text of a file that is embedded in a config.
func contentOf(f *file) string {
	if !f.encrypted {
		return string(f.stored)
	}
	// SOPS keeps a file that is neither YAML nor JSON under this one key.
	roots, _ := yamldoc.Parse([]byte(f.text))
	if len(roots) == 1 && len(roots[0].Content) == 2 && strings.HasPrefix(string(f.stored), "{") {
		return cmp.Or(yamldoc.Text(roots[0], "data"), f.text)
	}
	return f.text
}
